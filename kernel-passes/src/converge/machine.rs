//! What the group passes are told of a dispatch, and what they tell the planner of a kernel.

use super::collectives::simple_operations;
use lanefold_ir::Builtin;
use lanefold_ir::target::{Dialect, Features};
use lanefold_ir::{BinaryOp, Builder, CollectiveOp, Function, Id, Op, Scalar, Team, Value};

/// A device and a hardware group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The language that the driver takes.
    pub dialect: Dialect,
    /// What the device has.
    pub features: Features,
    /// The hardware group. With `lanes` it is 1-D, and a multiple of [`Lanes::step`].
    pub size: [u32; 3],
    /// The subgroups, if the kernel has any.
    pub lanes: Option<Lanes>,
    /// Whether a group's items run at once, so that a tree beats one item's loop.
    pub parallel: bool,
    /// Whether a loop under a branch costs every item its time, unless the branch picks item 0.
    pub lone_loops: bool,
    /// What the driver gets wrong.
    pub avoid: Avoid,
}

/// Correct code that a driver miscompiles, and that collectives are therefore not lowered to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Avoid {
    /// A barrier under a branch, after a `Return`, or in a loop with several exits, even if all
    /// items go the same way.
    pub conditional_barriers: bool,
    /// A reduction of integers over a whole subgroup. A scan's last lane has the same value.
    pub integer_reductions: bool,
    /// A subgroup's sum of floats that are all -0. It may start from +0, as the APIs allow.
    pub negative_zero_sums: bool,
}

/// How subgroups are carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// The width that the kernel sees.
    pub width: u32,
    /// The size of the driver's subgroups, each of which holds one or more of the kernel's. With
    /// `None` they go through shared memory.
    pub native: Option<u32>,
}

impl Lanes {
    /// How many lanes exchange values as one.
    pub fn step(self) -> u32 {
        self.native.unwrap_or(self.width)
    }
}

impl Machine {
    /// How many items a hardware group holds.
    pub fn items(&self) -> u32 {
        self.size.iter().product()
    }

    /// The size of the driver's subgroups, if they are used.
    pub fn native(&self) -> Option<u32> {
        self.lanes?.native
    }

    /// This item's place in the hardware group, as a `U32`: its local linear id.
    pub fn position(&self, b: &mut Builder<'_>) -> Value {
        let read = |b: &mut Builder<'_>, id: Builtin| b.value(Scalar::U32, Op::Builtin(id));
        if let Some(size) = self.native()
            && !self.dialect.capabilities().lanes_follow_local_ids
        {
            let subgroup = read(b, Builtin::SubgroupId);
            let first = b.binary_with(BinaryOp::Mul, subgroup, size.into());
            let lane = read(b, Builtin::Lane);
            return b.binary(BinaryOp::Add, first, lane);
        }
        let mut position = read(b, Builtin::LocalId(0));
        let mut stride = self.size[0];
        for axis in [1, 2] {
            if self.size[axis] > 1 {
                let id = read(b, Builtin::LocalId(axis as u8));
                let offset = b.binary_with(BinaryOp::Mul, id, stride.into());
                position = b.binary(BinaryOp::Add, position, offset);
                stride *= self.size[axis];
            }
        }
        position
    }
}

/// Which groups a kernel works with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// It names a subgroup or a part of one.
    pub lanes: bool,
    /// It reduces or scans over the work-group.
    pub work_group_folds: bool,
    /// Lanes do more than vote, and reduce a subgroup or a tangle by a simple operator.
    pub shuffles: bool,
}

impl Uses {
    /// Looks through `function`.
    pub fn of(function: &Function) -> Self {
        let mut uses = Self::default();
        let mut tangles = vec![Team::Subgroup];
        function.body.visit(&mut |inst| match &inst.op {
            Op::Id(Id::SubgroupWidth | Id::SubgroupMembers) => uses.lanes = true,
            Op::Collective(collective) if collective.team != Team::WorkGroup => {
                uses.lanes = true;
                uses.shuffles |= match &collective.op {
                    CollectiveOp::Reduce(fold) => {
                        !tangles.contains(&collective.team) || simple_operations(fold).is_none()
                    }
                    CollectiveOp::Ballot(_) if collective.team == Team::Subgroup => {
                        tangles.push(Team::Lanes(inst.results[0]));
                        false
                    }
                    CollectiveOp::Shuffle { .. }
                    | CollectiveOp::Broadcast { .. }
                    | CollectiveOp::InclusiveScan(_)
                    | CollectiveOp::ExclusiveScan { .. } => true,
                    _ => false,
                };
            }
            Op::Collective(collective) => {
                uses.work_group_folds |= matches!(
                    collective.op,
                    CollectiveOp::Reduce(_)
                        | CollectiveOp::InclusiveScan(_)
                        | CollectiveOp::ExclusiveScan { .. }
                );
            }
            _ => {}
        });
        uses
    }
}
