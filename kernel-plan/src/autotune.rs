//! The choices that the cost model can get wrong, which the runtime therefore tries on a hot kernel.
//!
//! How a driver allocates registers and schedules loads decides whether each of these passes pays, and
//! no model of ours can see that.

use std::sync::Arc;

use lanefold_ir::Function;

use crate::{Pass, Passes, PlanError, Planner, Profile};

#[derive(Clone, Copy, Debug)]
enum Change {
    Without(Pass),
    /// A limit on the items in a tuned group.
    Group(u64),
}

/// In the order in which they are tried. The disk cache holds their numbers.
const CHANGES: [Change; 11] = [
    Change::Without(Pass::Unroll),
    Change::Without(Pass::Coarsen),
    Change::Group(128),
    Change::Group(64),
    Change::Without(Pass::Batch),
    Change::Without(Pass::Hoist),
    Change::Without(Pass::Meld),
    Change::Without(Pass::Offsets),
    Change::Without(Pass::Delinearize),
    Change::Without(Pass::Prove),
    Change::Without(Pass::Widen),
];

/// Some changes to how a kernel is planned. The default has none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Settings {
    /// A bit for each change.
    pub bits: u16,
}

impl Settings {
    /// How many changes there are.
    pub const CHANGES: usize = CHANGES.len();

    /// These, and the change with this number.
    #[must_use]
    pub fn with(self, change: usize) -> Self {
        Self {
            bits: self.bits | 1 << change,
        }
    }

    fn changes(self) -> impl Iterator<Item = Change> {
        let is_set = move |at: &usize| self.bits >> at & 1 == 1;
        (0..CHANGES.len()).filter(is_set).map(|at| CHANGES[at])
    }

    /// A planner for a kernel as it was lowered.
    pub fn planner(
        self,
        kernel: Arc<Function>,
        profile: Arc<Profile>,
    ) -> Result<Planner, PlanError> {
        let (mut passes, mut limit) = (Passes::from_environment()?, u64::MAX);
        for change in self.changes() {
            match change {
                Change::Without(pass) => passes = passes.without(pass),
                Change::Group(items) => limit = limit.min(items),
            }
        }
        let mut planner = Planner::with_passes(kernel, profile, passes)?;
        planner.limit_group(limit);
        Ok(planner)
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.changes()).finish()
    }
}
