//! Lowers each collective to the driver's instructions or to shared memory, at a point that every
//! item reaches.
//!
//! Items that are masked off run this code too, with operands that mean nothing, so it must leave
//! them out of the result. A *fold* is a reduction or a scan, a *team* is the group that a
//! collective is called on, and its *members* are the active items of that team. Where the driver's
//! subgroup is the kernel's:
//!
//! ```text
//! %r: bool = collective subgroup any %p  =>  %q: bool = and %active %p
//!                                            %r: bool = native any %q
//! ```

mod combine;
mod exchange;
mod lanes;
mod native;
mod scratch;
mod serial;
mod tree_walk;
mod work_group;

use super::GroupConfig;
use super::divergence::{DivergenceAnalysis, Uniformity};
use lanefold_ir::{
    BinaryOp, Builder, CollectiveOp, Fold, Inst, MatrixOp, MemoryId, Native, Op, Scalar, Team,
    UnaryOp, Value, Values, Var,
};

/// The items that take part in a collective.
#[derive(Clone, Copy)]
pub(super) struct Participants {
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
pub(super) struct CollectiveLowering<'a> {
    config: GroupConfig,
    analysis: &'a DivergenceAnalysis,
    /// Cleared when a fold's operator fails a check.
    active: Var,
    /// The ballot of the active lanes, while it is current.
    members: Option<Value>,
    scratch: Option<MemoryId>,
    /// Whether an item may still be reading the scratch memory.
    busy: bool,
    /// The three shared flags that the work-group's votes use in rotation, and which is next.
    votes: Option<(MemoryId, Var)>,
}

impl<'a> CollectiveLowering<'a> {
    pub fn new(config: &GroupConfig, analysis: &'a DivergenceAnalysis, active: Var) -> Self {
        Self {
            config: *config,
            analysis,
            active,
            members: None,
            scratch: None,
            busy: false,
            votes: None,
        }
    }

    /// Invalidates the cached ballot. Call it when the active items change.
    pub fn forget_members(&mut self) {
        self.members = None;
    }

    /// Invalidates all cached state. Call it where control flow splits or joins.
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
        if self.config.avoid.conditional_barriers && !closed {
            self.barrier(b);
        }
    }

    /// Appends the code of one collective, and gives its results.
    pub fn collective(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        op: &CollectiveOp,
    ) -> Values {
        let whole = participants.team == Team::WorkGroup;
        let one = |value: Value| Values::from_slice(&[value]);
        match op {
            CollectiveOp::Barrier => {
                match self.config.native() {
                    Some(_) if !whole => {
                        b.effect(Op::Native(Native::SubgroupBarrier, Values::new()))
                    }
                    _ => self.barrier(b),
                }
                Values::new()
            }
            CollectiveOp::Ballot(p) => one(self.lane_ballot(b, participants, *p)),
            CollectiveOp::Leader if whole => one(self.group_leader(b, participants.active)),
            CollectiveOp::Leader => one(self.lane_leader(b, participants)),
            CollectiveOp::Any(p) => one(self.team_any(b, participants, *p)),
            CollectiveOp::All(p) => {
                let fails = b.unary(UnaryOp::Not, *p);
                let any = self.team_any(b, participants, fails);
                one(b.unary(UnaryOp::Not, any))
            }
            CollectiveOp::Shuffle { values, from } | CollectiveOp::Broadcast { values, from } => {
                let or_leader = matches!(op, CollectiveOp::Broadcast { .. });
                match whole {
                    true => self.group_shuffle(b, participants.active, values, *from, or_leader),
                    false => self.lane_shuffle(b, participants, values, *from, or_leader),
                }
            }
            CollectiveOp::Reduce(fold) => self.fold(b, participants, fold, Extent::All),
            CollectiveOp::InclusiveScan(fold) => {
                self.fold(b, participants, fold, Extent::Inclusive)
            }
            CollectiveOp::ExclusiveScan { fold, init } => {
                self.fold(b, participants, fold, Extent::Exclusive(init))
            }
            CollectiveOp::Matrix(op, operands) => self.matrix(b, participants, *op, operands),
            CollectiveOp::Tile(..) => unreachable!("tiles have been expanded"),
        }
    }

    fn matrix(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        op: MatrixOp,
        operands: &Values,
    ) -> Values {
        let native = Op::Native(Native::Matrix(op), operands.clone());
        let runs = match (op, participants.active) {
            (_, None) => b.bool(true),
            (MatrixOp::Copy(_), Some(active)) => active,
            // If only some lanes are active, one has panicked, and no result counts.
            (_, Some(active)) => {
                let is_off = b.unary(UnaryOp::Not, active);
                let any_is_off = self.any(b, Uniformity::Subgroup, is_off);
                b.unary(UnaryOp::Not, any_is_off)
            }
        };
        b.when(runs, |b| b.effect(native));
        Values::new()
    }

    /// Whether `p` holds for any item of the work-group, or of the driver's subgroup.
    pub fn any(&mut self, b: &mut Builder<'_>, level: Uniformity, p: Value) -> Value {
        match level {
            Uniformity::Group => self.group_any(b, p),
            _ => b.value(
                Scalar::Bool,
                Op::Native(Native::Any, Values::from_slice(&[p])),
            ),
        }
    }

    fn team_any(&mut self, b: &mut Builder<'_>, participants: Participants, p: Value) -> Value {
        let p = and(b, participants.active, p);
        match participants.team {
            Team::WorkGroup => self.group_any(b, p),
            _ => self.lane_any(b, participants, p),
        }
    }

    fn fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let results = match participants.team {
            Team::WorkGroup => self.group_fold(b, participants.active, fold, extent),
            _ => self.lane_fold(b, participants, fold, extent),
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
