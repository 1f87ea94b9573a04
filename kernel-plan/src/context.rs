//! One kernel on one device: everything that planning reads, apart from the launch itself. The
//! questions that several steps of the cost model ask are answered here.

use std::sync::Arc;

use lanefold_ir::Function;
use lanefold_ir::target::Dialect;
use lanefold_passes::launch::Narrowing;

use crate::drivers::{self, Driver};
use crate::properties::KernelProperties;
use crate::{Pass, Passes, Processor, Profile};

/// How many items a GPU's multiprocessor runs at once.
const ITEMS_PER_UNIT: u64 = 2048;

#[derive(Debug)]
pub(crate) struct PlanContext {
    /// The kernel, after the general optimisations.
    pub kernel: Function,
    pub properties: KernelProperties,
    pub profile: Arc<Profile>,
    pub driver: Driver,
    pub passes: Passes,
}

impl PlanContext {
    /// Takes a kernel that has been through `pipeline::optimize`.
    pub fn new(kernel: Function, profile: Arc<Profile>, passes: Passes) -> Self {
        Self {
            properties: KernelProperties::of(&kernel),
            kernel,
            driver: drivers::of(&profile),
            profile,
            passes,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.profile.processor == Processor::Gpu
    }

    /// Whether lanefold's own compiler takes the kernel, and no driver's optimiser follows ours.
    pub fn is_host(&self) -> bool {
        self.profile.dialect == Dialect::Host
    }

    /// Whether a launch of `items` keeps the whole device busy. Only then does it repay coarsening,
    /// or a second module and dispatch for its edges.
    pub fn is_filled_by(&self, items: u64) -> bool {
        items / ITEMS_PER_UNIT >= self.compute_units()
    }

    /// The number of the device's cores or multiprocessors, or a typical number if it does not say.
    pub fn compute_units(&self) -> u64 {
        match (self.profile.limits.compute_units, self.is_gpu()) {
            (0, true) if self.profile.integrated => 16,
            (0, true) => 128,
            (0, false) => 8,
            (units, _) => units.into(),
        }
    }

    /// Whether the driver runs each item in a lane of its own (SIMT). A driver that does not
    /// compiles the items into a loop, and vectorises that.
    pub fn is_simt(&self) -> bool {
        self.is_gpu() || self.profile.dialect.capabilities().simt
    }

    /// Whether 32-bit indices are the faster. A driver that compiles items into a loop follows
    /// 64-bit ones better, since they cannot wrap on the way to an address.
    pub fn prefers_narrow(&self) -> bool {
        self.passes.has(Pass::Narrow) && self.is_simt()
    }

    /// The operations that are worth proving to fit 32 bits.
    pub fn narrowing(&self) -> Narrowing {
        match (self.passes.has(Pass::Narrow), self.is_simt()) {
            (false, _) => Narrowing::Nothing,
            (true, false) => Narrowing::Costly,
            (true, true) => Narrowing::All,
        }
    }

    /// Whether the driver's own loop over a group's items is moved inside the loops that they share.
    pub fn interchanges(&self) -> bool {
        self.passes.has(Pass::Interchange) && self.properties.cooperative && !self.is_simt()
    }

    /// Whether a whole launch may run in one hardware item, whose loop is then as long as the range.
    pub fn serializes(&self) -> bool {
        self.passes.has(Pass::Serialize) && !self.driver.limits_iterations
    }

    /// Whether each group runs as loops in one hardware item. A loop needs no mask and takes any
    /// size, but only some drivers vectorise it around any kernel.
    pub fn uses_loops(&self) -> bool {
        let is_safe = self.properties.free_of_calls || !self.driver.crashes_on_calls_in_loops;
        self.passes.has(Pass::Loops)
            && !self.properties.cooperative
            && !self.is_simt()
            && (self.driver.prefers_item_loops || (self.properties.easily_vectorised && is_safe))
    }
}
