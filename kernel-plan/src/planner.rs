//! The planner of one kernel on one device, and its caches.

use std::sync::Arc;

use lanefold_ir::Function;

use crate::{NdRange, Plan, PlanError, Profile, Shape};

/// What planning needs to know of a buffer that a call binds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferFacts {
    /// The bytes from its first element to the end of its last.
    pub bytes: u64,
    /// The address of its first element, or the byte offset from an address aligned to 16 or more.
    pub address: u64,
}

/// Plans the launches of one kernel on one device.
#[derive(Debug)]
pub struct Planner {
    kernel: Arc<Function>,
    profile: Arc<Profile>,
}

impl Planner {
    /// Takes the kernel as it was lowered.
    pub fn new(kernel: Arc<Function>, profile: Arc<Profile>) -> Result<Self, PlanError> {
        Ok(Self { kernel, profile })
    }

    /// The plan for a launch. One that is cached costs no allocation.
    pub fn plan(
        &mut self,
        range: &NdRange,
        _scalars: &[u64],
        _buffers: &[BufferFacts],
    ) -> Result<&Plan, PlanError> {
        Shape::new(range, &self.kernel.attributes)?;
        Err(PlanError::Internal {
            stage: "planning",
            message: format!("no pipeline for {:?}", self.profile.dialect),
        })
    }

    /// Lowers the limit on a group's items, when the driver says that a compiled variant takes
    /// fewer than the device does. Later plans keep to it.
    pub fn limit_group(&mut self, items: u64) {
        let limit: &mut u64 = &mut Arc::make_mut(&mut self.profile).limits.group_items;
        *limit = items.min(*limit);
    }
}
