//! Builds each collective from the driver's instructions or from shared memory, at a place that
//! every item reaches. Inactive items run this code too, with operands that mean nothing.

mod combine;
mod exchange;
mod lanes;
mod native;
mod scratch;
mod serial;
mod work_group;

pub(super) use combine::simple_operations;

use super::Machine;
use super::analysis::{Analysis, Level};
use lanefold_ir::Native;
use lanefold_ir::{
    BinaryOp, Builder, CollectiveOp, Fold, Inst, MemoryId, Op, Scalar, Team, UnaryOp, Value,
    Values, Var,
};

/// Who calls a collective.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub team: Team,
    /// Whether this item takes part, unless all do.
    pub active: Option<Value>,
}

/// Which values a fold combines for each item.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent<'v> {
    All,
    Inclusive,
    /// Those before the caller's, after these.
    Exclusive(&'v [Value]),
}

/// The state that a kernel's collectives share.
pub(super) struct Lowering<'a> {
    machine: Machine,
    facts: &'a Analysis,
    /// Cleared when a fold's operator fails a check.
    active: Var,
    /// The ballot of the active lanes, while it is current.
    members: Option<Value>,
    scratch: Option<MemoryId>,
    /// Whether an item may still be reading the scratch memory.
    busy: bool,
    /// The work-group's three ballot boxes, and which is next.
    votes: Option<(MemoryId, Var)>,
}

impl<'a> Lowering<'a> {
    pub fn new(machine: &Machine, facts: &'a Analysis, active: Var) -> Self {
        Self {
            machine: *machine,
            facts,
            active,
            members: None,
            scratch: None,
            busy: false,
            votes: None,
        }
    }

    /// To call when the active items change.
    pub fn forget_members(&mut self) {
        self.members = None;
    }

    /// To call where control flow splits or joins.
    pub fn forget(&mut self) {
        self.members = None;
        self.busy = true;
    }

    /// To call at the end of a loop's body. A driver that mistakes conditional barriers also needs
    /// one there, or it takes the way out of an inner loop for the way round the outer one.
    pub fn end_iteration(&mut self, b: &mut Builder<'_>) {
        let acts =
            |inst: &&Inst| !inst.op.is_pure() && !matches!(inst.op, Op::Get(_) | Op::Set(..));
        let last = b.insts.iter().rfind(acts).map(|inst| &inst.op);
        let closed = matches!(last, Some(Op::Native(Native::GroupBarrier, _)));
        if self.machine.avoid.conditional_barriers && !closed {
            self.barrier(b);
        }
    }

    /// Appends the code of one collective, and gives its results.
    pub fn collective(&mut self, b: &mut Builder<'_>, site: Site, op: &CollectiveOp) -> Values {
        let whole = site.team == Team::WorkGroup;
        let one = |value: Value| Values::from_slice(&[value]);
        match op {
            CollectiveOp::Barrier => {
                match self.machine.native() {
                    Some(_) if !whole => {
                        b.effect(Op::Native(Native::SubgroupBarrier, Values::new()))
                    }
                    _ => self.barrier(b),
                }
                Values::new()
            }
            CollectiveOp::Ballot(p) => one(self.lane_ballot(b, site, *p)),
            CollectiveOp::Leader if whole => one(self.group_leader(b, site.active)),
            CollectiveOp::Leader => one(self.lane_leader(b, site)),
            CollectiveOp::Any(p) => one(self.team_any(b, site, *p)),
            CollectiveOp::All(p) => {
                let fails = b.unary(UnaryOp::Not, *p);
                let any = self.team_any(b, site, fails);
                one(b.unary(UnaryOp::Not, any))
            }
            CollectiveOp::Shuffle { values, from } | CollectiveOp::Broadcast { values, from } => {
                let or_leader = matches!(op, CollectiveOp::Broadcast { .. });
                match whole {
                    true => self.group_shuffle(b, site.active, values, *from, or_leader),
                    false => self.lane_shuffle(b, site, values, *from, or_leader),
                }
            }
            CollectiveOp::Reduce(fold) => self.fold(b, site, fold, Extent::All),
            CollectiveOp::InclusiveScan(fold) => self.fold(b, site, fold, Extent::Inclusive),
            CollectiveOp::ExclusiveScan { fold, init } => {
                self.fold(b, site, fold, Extent::Exclusive(init))
            }
        }
    }

    /// Whether `p` holds for any item of the work-group, or of the driver's subgroup.
    pub fn any(&mut self, b: &mut Builder<'_>, level: Level, p: Value) -> Value {
        match level {
            Level::Group => self.group_any(b, p),
            _ => b.value(
                Scalar::Bool,
                Op::Native(Native::Any, Values::from_slice(&[p])),
            ),
        }
    }

    fn team_any(&mut self, b: &mut Builder<'_>, site: Site, p: Value) -> Value {
        let p = and(b, site.active, p);
        match site.team {
            Team::WorkGroup => self.group_any(b, p),
            _ => self.lane_any(b, site, p),
        }
    }

    fn fold(&mut self, b: &mut Builder<'_>, site: Site, fold: &Fold, extent: Extent<'_>) -> Values {
        let results = match site.team {
            Team::WorkGroup => self.group_fold(b, site.active, fold, extent),
            _ => self.lane_fold(b, site, fold, extent),
        };
        if combine::may_fail(fold) {
            self.forget_members();
        }
        results
    }
}

/// `p`, and `condition` if there is one.
fn and(b: &mut Builder<'_>, condition: Option<Value>, p: Value) -> Value {
    condition.map_or(p, |condition| b.binary(BinaryOp::And, condition, p))
}

fn select_each(b: &mut Builder<'_>, condition: Value, yes: &[Value], no: &[Value]) -> Values {
    let select = |(&yes, &no): (&Value, &Value)| b.select(condition, yes, no);
    yes.iter().zip(no).map(select).collect()
}

/// A `U32` constant.
fn number(b: &mut Builder<'_>, n: u32) -> Value {
    b.constant(Scalar::U32, n.into())
}
