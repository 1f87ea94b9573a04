//! Divergence analysis: decides which control flow can stay as it is, and which must be predicated.
//!
//! A value is *uniform* in a group if all of the group's items have the same value, and *divergent*
//! otherwise. A *construct* is an `If`, a `Loop` or a `Scope`. One that holds a collective *needs*
//! that collective's group: all of its items must enter and leave the construct together.
//!
//! An exit stays a *jump* if all the items that must stay together take it together. Any other exit
//! is *predicated*: it masks off its items, which follow the rest as far as the exit's target, or
//! to the end after a `Return`. Items that are masked off still compute every uniform value, so a
//! loop with a uniform bound stays a plain loop when an item in it panics.
//!
//! Predicating one exit can make values divergent, which can predicate another. So the two halves
//! of the analysis, `constructs` and `uniformity`, alternate until they reach a fixpoint.
//!
//! ```text
//! %n: u32 = param $n             ; uniform in the work-group
//! %i: u32 = builtin local_id.0   ; divergent
//! %none: bool = eq %n %zero
//! if %none { return }            ; a jump, since all items take it or none does
//! %out: bool = ge %i %n
//! if %out { return }             ; predicated, since a barrier follows
//! collective work_group barrier  ; some items may be masked off here
//! ```

mod constructs;
mod lanes;
mod loops;
mod uniformity;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use lanes::use_lane_builtin;

use super::{Avoid, GroupConfig, Lanes};
use lanefold_ir::target::{Dialect, Features};
use lanefold_ir::{BinaryOp, Block, Constant, Exit, Function, Inst, Label, Op, Value};

/// The widest group in which a value or a branch is uniform. `Item` means that it is divergent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Uniformity {
    #[default]
    Group,
    /// The driver's subgroup.
    Subgroup,
    Item,
}

/// Where an exit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ExitTarget {
    Break(Label),
    Continue(Label),
    Return,
}

impl ExitTarget {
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

/// What is known of a construct or a collective.
#[derive(Clone, Debug)]
struct ConstructInfo {
    /// The group that its collectives need together.
    holds: Uniformity,
    /// The same, including what the targets of its jumps need.
    need: Uniformity,
    /// The exits that leave it, each with whether it is predicated.
    escapes: SmallVec<[(ExitTarget, bool); 2]>,
}

/// The results for one body. They are keyed by address, so the body must not move while they are in
/// use.
pub(super) struct DivergenceAnalysis {
    config: GroupConfig,
    constants: Vec<Option<Constant>>,
    levels: Vec<Uniformity>,
    lanes: lanes::LaneFacts,
    constructs: FxHashMap<*const Inst, ConstructInfo>,
    /// The group that must take each exit together. For `Return` it changes along the body.
    needs: FxHashMap<ExitTarget, Uniformity>,
    predicated_targets: FxHashSet<ExitTarget>,
    predicated_returns: FxHashSet<*const Block>,
    /// Where some items may be inactive.
    masked_insts: FxHashSet<*const Inst>,
    masked_exits: FxHashSet<*const Block>,
    /// The loops with a small constant trip count.
    short_loops: FxHashSet<Label>,
    /// The only `Continue` of a loop, at its end, and the only `Break` of such a loop, in its test.
    simple_exits: FxHashSet<*const Block>,
    /// Uniform loops that could run on after all their items are masked off. They poll for an
    /// active item, and end if there is none.
    polled_loops: FxHashSet<Label>,
}

impl DivergenceAnalysis {
    pub fn of(function: &Function, body: &Block, config: &GroupConfig) -> Self {
        let constants = constants(function, body);
        let mut analysis = Self {
            config: *config,
            levels: vec![Uniformity::Group; function.values.len()],
            lanes: lanes::LaneFacts::of(function, body, &constants, config),
            short_loops: loops::short_loops(function, body, &constants),
            simple_exits: loops::simple_exits(body),
            constants,
            constructs: FxHashMap::default(),
            needs: FxHashMap::default(),
            predicated_targets: FxHashSet::default(),
            predicated_returns: FxHashSet::default(),
            masked_insts: FxHashSet::default(),
            masked_exits: FxHashSet::default(),
            polled_loops: FxHashSet::default(),
        };
        uniformity::solve(&mut analysis, function, body);
        analysis
    }

    pub fn level(&self, value: Value) -> Uniformity {
        self.levels[value.index()]
    }

    pub fn is_true(&self, value: Value) -> bool {
        self.constants[value.index()] == Some(Constant::bool(true))
    }

    /// Whether inactive items must compute `value` too.
    pub fn is_needed_when_inactive(&self, value: Value) -> bool {
        self.level(value) != Uniformity::Item || self.lanes.is_consecutive(value)
    }

    /// Whether `mask` is the same throughout each of the kernel's subgroups.
    pub fn is_subgroup_wide(&self, mask: Value) -> bool {
        self.level(mask) != Uniformity::Item || self.lanes.is_ballot(mask)
    }

    /// The group that must enter and leave `inst` together. `Item` means that it is plain code.
    pub fn need(&self, inst: &Inst) -> Uniformity {
        self.info(inst).map_or(Uniformity::Item, |r| r.need)
    }

    /// Whether `inst` is an `If` that must be if-converted: every item runs both arms, each under a
    /// mask.
    pub fn is_if_converted(&self, inst: &Inst) -> bool {
        let Op::If { condition, .. } = inst.op else {
            return false;
        };
        let holds = |info: &ConstructInfo| info.holds != Uniformity::Item;
        self.level(condition) > self.need(inst)
            || self.config.avoid.conditional_barriers && self.info(inst).is_some_and(holds)
    }

    /// Whether an item that is active before `inst` may be masked off after it.
    pub fn masks_off(&self, inst: &Inst) -> bool {
        self.escapes(inst).iter().any(|exit| exit.1)
    }

    /// Whether an exit inside `inst` goes to `target`, which is outside it.
    pub fn leaves_to(&self, inst: &Inst, target: ExitTarget) -> bool {
        let mut exits = self.escapes(inst).iter();
        exits.any(|exit| exit.0 == target)
    }

    pub fn is_predicated(&self, target: ExitTarget) -> bool {
        self.predicated_targets.contains(&target)
    }

    /// Whether the exit of `block` masks off its items instead of jumping.
    pub fn is_exit_predicated(&self, block: &Block) -> bool {
        match ExitTarget::of(&block.exit) {
            Some(ExitTarget::Return) => {
                self.predicated_returns.contains(&std::ptr::from_ref(block))
            }
            Some(target) => self.is_predicated(target),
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

    pub fn is_polled(&self, label: Label) -> bool {
        self.polled_loops.contains(&label)
    }

    /// Whether `inst` can be executed speculatively: on any operands, it has no effect and does not
    /// trap.
    pub fn is_speculatable(&self, function: &Function, inst: &Inst) -> bool {
        let has_effect = |inst: &Inst| match inst.op {
            Op::If { .. } | Op::Scope { .. } => {
                let mut blocks = inst.op.blocks().into_iter();
                blocks.any(|block| block.exit == Exit::Unreachable)
            }
            _ => !inst.op.is_pure() || self.may_trap(function, inst),
        };
        let has_effect_inside = |block: &Block| block.any(&mut |inst| has_effect(inst));
        self.escapes(inst).is_empty()
            && !has_effect(inst)
            && !inst.op.blocks().into_iter().any(has_effect_inside)
    }

    /// Whether `inst` is an integer division whose divisor is not known to be safe.
    pub fn may_trap(&self, function: &Function, inst: &Inst) -> bool {
        let Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) = inst.op else {
            return false;
        };
        let safe = |constant: Constant| !matches!(constant.to_int(), 0 | -1);
        function.scalar(divisor).is_int() && !self.constants[divisor.index()].is_some_and(safe)
    }

    fn info(&self, inst: &Inst) -> Option<&ConstructInfo> {
        self.constructs.get(&std::ptr::from_ref(inst))
    }

    fn escapes(&self, inst: &Inst) -> &[(ExitTarget, bool)] {
        self.info(inst).map_or(&[], |r| &r.escapes)
    }
}

/// What is the same in all lanes of a subgroup, in a kernel whose ids are not yet expanded.
pub(crate) struct SubgroupUniformity(DivergenceAnalysis);

impl SubgroupUniformity {
    /// The body must not move while the result is in use.
    pub fn of(function: &Function, body: &Block, width: u32) -> Self {
        let config = GroupConfig {
            dialect: Dialect::Vulkan,
            features: Features::ALL,
            size: [width, 1, 1],
            lanes: Some(Lanes {
                width,
                native: Some(width),
            }),
            parallel: true,
            serialize_on_item_zero: false,
            avoid: Avoid::default(),
        };
        Self(DivergenceAnalysis::of(function, body, &config))
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.0.level(value) != Uniformity::Item
    }

    /// Whether the lanes of a subgroup reach a collective all together or not at all.
    pub fn all_reach(&self, inst: &Inst) -> bool {
        !self.0.is_masked(inst)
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
