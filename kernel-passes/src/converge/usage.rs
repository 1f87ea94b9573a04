//! Finds which kinds of collective a kernel uses, so that the planner can choose its subgroups.

use lanefold_ir::{CollectiveOp, Function, Id, Op, Team};

/// The kinds of collective that a kernel uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CollectiveUsage {
    /// The kernel uses a subgroup or a partition of one.
    pub lanes: bool,
    /// It reduces or scans over the work-group.
    pub work_group_folds: bool,
    /// The kernel needs shuffles: its lanes do more than vote, or reduce a subgroup or a tangle by
    /// a simple operator.
    pub shuffles: bool,
}

impl CollectiveUsage {
    /// Finds what `function` uses.
    pub fn of(function: &Function) -> Self {
        let mut uses = Self::default();
        let mut tangles = vec![Team::Subgroup];
        function.body.visit(&mut |inst| match &inst.op {
            Op::Id(Id::SubgroupWidth | Id::SubgroupMembers) => uses.lanes = true,
            Op::Collective(collective) if collective.team != Team::WorkGroup => {
                uses.lanes = true;
                uses.shuffles |= match &collective.op {
                    CollectiveOp::Reduce(fold) => {
                        !tangles.contains(&collective.team) || fold.simple_operations().is_none()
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
