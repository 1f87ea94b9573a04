//! Decides which control flow can stay as it is.
//!
//! A *real* exit is a jump that the hardware takes. It is allowed if all items that must stay
//! together take it together. Any other exit *parks* its items: they become inactive, and follow
//! the rest until the exit's target, or for good after a `Return`. Parked items still compute every
//! uniform value, so a loop with a uniform bound stays a plain loop when an item in it panics.
//!
//! Parking one exit can make values differ, which can park another, so the two halves of the
//! analysis, `regions` and `uniformity`, run in turn until neither changes.

mod lanes;
mod regions;
mod trips;
mod uniformity;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use lanes::name_lanes;

use super::Machine;
use lanefold_ir::{BinaryOp, Block, Constant, Exit, Function, Inst, Label, Op, Value};

/// The widest group throughout which something is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Group,
    /// The driver's subgroup.
    Subgroup,
    Item,
}

/// Where an exit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Break(Label),
    Continue(Label),
    Return,
}

impl Target {
    pub fn of(exit: &Exit) -> Option<Self> {
        match *exit {
            Exit::Break(label, _) => Some(Self::Break(label)),
            Exit::Continue(label, _) => Some(Self::Continue(label)),
            Exit::Return => Some(Self::Return),
            Exit::Yield(_) | Exit::Unreachable => None,
        }
    }

    fn label(self) -> Option<Label> {
        match self {
            Self::Break(label) | Self::Continue(label) => Some(label),
            Self::Return => None,
        }
    }
}

/// What is known of an instruction that holds blocks or is a collective.
#[derive(Clone, Debug)]
struct Region {
    /// The group that its collectives need together.
    holds: Level,
    /// The same, counting the targets of its real exits.
    need: Level,
    /// The exits that leave it, each with whether it parks.
    escapes: SmallVec<[(Target, bool); 2]>,
}

/// The facts about one body, which must stay where it is: they are kept by address.
pub(super) struct Analysis {
    machine: Machine,
    constants: Vec<Option<Constant>>,
    levels: Vec<Level>,
    lanes: lanes::LaneFacts,
    regions: FxHashMap<*const Inst, Region>,
    /// The group that must take each exit together. For `Return` it changes along the body.
    needs: FxHashMap<Target, Level>,
    parked_targets: FxHashSet<Target>,
    parked_returns: FxHashSet<*const Block>,
    /// Where some items may be inactive.
    masked_insts: FxHashSet<*const Inst>,
    masked_exits: FxHashSet<*const Block>,
    /// The loops that end soon whatever their items do.
    short_loops: FxHashSet<Label>,
    /// The only `Continue` of a loop, at its end, and the only `Break` of such a loop, in its test.
    simple_exits: FxHashSet<*const Block>,
    /// Other loops that could run on after their last item has stopped.
    guarded_loops: FxHashSet<Label>,
}

impl Analysis {
    pub fn of(function: &Function, body: &Block, machine: &Machine) -> Self {
        let constants = constants(function, body);
        let mut analysis = Self {
            machine: *machine,
            levels: vec![Level::Group; function.values.len()],
            lanes: lanes::LaneFacts::of(function, body, &constants, machine),
            short_loops: trips::short_loops(function, body, &constants),
            simple_exits: trips::simple_exits(body),
            constants,
            regions: FxHashMap::default(),
            needs: FxHashMap::default(),
            parked_targets: FxHashSet::default(),
            parked_returns: FxHashSet::default(),
            masked_insts: FxHashSet::default(),
            masked_exits: FxHashSet::default(),
            guarded_loops: FxHashSet::default(),
        };
        uniformity::settle(&mut analysis, function, body);
        analysis
    }

    pub fn level(&self, value: Value) -> Level {
        self.levels[value.index()]
    }

    pub fn is_true(&self, value: Value) -> bool {
        self.constants[value.index()] == Some(Constant::bool(true))
    }

    /// Whether inactive items must compute `value` too.
    pub fn is_for_all(&self, value: Value) -> bool {
        self.level(value) != Level::Item || self.lanes.counts_lanes(value)
    }

    /// Whether `mask` is the same throughout each of the kernel's subgroups.
    pub fn is_subgroup_wide(&self, mask: Value) -> bool {
        self.level(mask) != Level::Item || self.lanes.is_ballot(mask)
    }

    /// The group that must enter and leave `inst` together. `Item` means that it is plain code.
    pub fn need(&self, inst: &Inst) -> Level {
        self.region(inst).map_or(Level::Item, |r| r.need)
    }

    /// Whether `inst` is an `If` both of whose arms every item must walk through.
    pub fn is_flattened(&self, inst: &Inst) -> bool {
        let Op::If { condition, .. } = inst.op else {
            return false;
        };
        let holds = |region: &Region| region.holds != Level::Item;
        self.level(condition) > self.need(inst)
            || self.machine.avoid.conditional_barriers && self.region(inst).is_some_and(holds)
    }

    /// Whether items may come out of `inst` inactive that went in active.
    pub fn parks(&self, inst: &Inst) -> bool {
        self.escapes(inst).iter().any(|exit| exit.1)
    }

    /// Whether an exit inside `inst` goes to `target`, which is outside it.
    pub fn leaves_to(&self, inst: &Inst, target: Target) -> bool {
        let mut exits = self.escapes(inst).iter();
        exits.any(|exit| exit.0 == target)
    }

    pub fn is_parked(&self, target: Target) -> bool {
        self.parked_targets.contains(&target)
    }

    /// Whether the exit of `block` parks its items.
    pub fn exit_parks(&self, block: &Block) -> bool {
        match Target::of(&block.exit) {
            Some(Target::Return) => self.parked_returns.contains(&std::ptr::from_ref(block)),
            Some(target) => self.is_parked(target),
            None => false,
        }
    }

    /// Whether some items may reach `inst` inactive.
    pub fn is_masked(&self, inst: &Inst) -> bool {
        self.masked_insts.contains(&std::ptr::from_ref(inst))
    }

    pub fn is_masked_at_exit(&self, block: &Block) -> bool {
        self.masked_exits.contains(&std::ptr::from_ref(block))
    }

    pub fn is_guarded(&self, label: Label) -> bool {
        self.guarded_loops.contains(&label)
    }

    /// Whether an item may run `inst` on any operands, with no effect and no trap.
    pub fn is_harmless(&self, function: &Function, inst: &Inst) -> bool {
        let harms = |inst: &Inst| match inst.op {
            Op::If { .. } | Op::Scope { .. } => {
                let mut blocks = inst.op.blocks().into_iter();
                blocks.any(|block| block.exit == Exit::Unreachable)
            }
            _ => !inst.op.is_pure() || self.may_trap(function, inst),
        };
        let harms_inside = |block: &Block| block.any(&mut |inst| harms(inst));
        self.escapes(inst).is_empty()
            && !harms(inst)
            && !inst.op.blocks().into_iter().any(harms_inside)
    }

    /// Whether `inst` is an integer division whose divisor is not known to be safe.
    pub fn may_trap(&self, function: &Function, inst: &Inst) -> bool {
        let Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) = inst.op else {
            return false;
        };
        let safe = |constant: Constant| !matches!(constant.to_int(), 0 | -1);
        function.scalar(divisor).is_int() && !self.constants[divisor.index()].is_some_and(safe)
    }

    fn region(&self, inst: &Inst) -> Option<&Region> {
        self.regions.get(&std::ptr::from_ref(inst))
    }

    fn escapes(&self, inst: &Inst) -> &[(Target, bool)] {
        self.region(inst).map_or(&[], |r| &r.escapes)
    }
}

/// The constant that each value is, if any.
fn constants(function: &Function, body: &Block) -> Vec<Option<Constant>> {
    let mut constants = vec![None; function.values.len()];
    body.visit(&mut |inst| {
        if let Op::Const(constant) = inst.op {
            constants[inst.results[0].index()] = Some(constant);
        }
    });
    constants
}
