//! One kernel on one device: all that planning reads, apart from the launch.

use std::sync::Arc;

use lanefold_ir::Function;

use crate::drivers::{self, Driver};
use crate::facts::Facts;
use crate::{Pass, Passes, PlanError, Processor, Profile, pipeline};

/// How many items a GPU's multiprocessor runs at once.
const ITEMS_PER_UNIT: u64 = 2048;

#[derive(Debug)]
pub(crate) struct Context {
    /// The kernel, cleaned up.
    pub kernel: Function,
    pub facts: Facts,
    pub profile: Arc<Profile>,
    pub driver: Driver,
    pub passes: Passes,
}

impl Context {
    pub fn new(
        mut kernel: Function,
        profile: Arc<Profile>,
        passes: Passes,
    ) -> Result<Self, PlanError> {
        pipeline::optimize(&mut kernel, passes)?;
        Ok(Self {
            facts: Facts::of(&kernel),
            kernel,
            driver: drivers::of(&profile),
            profile,
            passes,
        })
    }

    pub fn is_gpu(&self) -> bool {
        self.profile.processor == Processor::Gpu
    }

    /// Whether a launch of `items` keeps the whole device busy. Only then does it repay coarsening,
    /// or a second module and dispatch for its edges.
    pub fn is_filled_by(&self, items: u64) -> bool {
        items / ITEMS_PER_UNIT >= self.compute_units()
    }

    /// The device's cores or multiprocessors, or a guess if it does not say.
    pub fn compute_units(&self) -> u64 {
        match (self.profile.limits.compute_units, self.is_gpu()) {
            (0, true) => 128,
            (0, false) => 8,
            (units, _) => units.into(),
        }
    }

    /// Whether the driver runs items in lanes as it finds them, where one for a CPU would compile
    /// them into a loop and vectorise that.
    pub fn has_lanes(&self) -> bool {
        self.is_gpu() || self.profile.dialect.capabilities().simt
    }

    /// Whether 32-bit indices are the faster. A driver that compiles items into a loop follows
    /// 64-bit ones better, since they cannot wrap on the way to an address.
    pub fn prefers_narrow(&self) -> bool {
        self.passes.has(Pass::Narrow) && self.has_lanes()
    }

    /// Whether each group runs as loops in one hardware item. A loop needs no mask and takes any
    /// size, but only some drivers vectorise it around any kernel.
    pub fn uses_loops(&self) -> bool {
        let is_safe = self.facts.free_of_calls || !self.driver.crashes_on_calls_in_loops;
        self.passes.has(Pass::Loops)
            && !self.facts.cooperative
            && !self.has_lanes()
            && (self.driver.item_loops || (self.facts.light && is_safe))
    }
}
