//! Planning for a typical device, with no driver present.

use std::sync::Arc;

use lanefold_plan::{NdRange, Plan, Profile};

use crate::context::Kernel;
use crate::{KernelCall, Result};

/// A typical device, to plan for where there is no driver.
#[derive(Clone, Debug)]
pub struct Target {
    profile: Arc<Profile>,
}

impl Target {
    /// A typical GPU with a Vulkan driver.
    pub fn vulkan() -> Self {
        Self {
            profile: Arc::new(Profile::vulkan()),
        }
    }

    /// A typical CPU with an OpenCL driver.
    pub fn opencl() -> Self {
        Self {
            profile: Arc::new(Profile::opencl()),
        }
    }

    /// What a launch would do there. The call's buffers may be any device's, such as `checker`'s.
    pub fn plan(&self, range: impl Into<NdRange>, call: &impl KernelCall) -> Result<Plan> {
        let mut kernel = Kernel::lower(call.__as_call().source)?;
        let device = &self.profile.identity.device;
        kernel.check(call.__as_call(), device)?;
        let call = call.__as_call();
        (kernel.plan(&self.profile, device, &range.into(), call, &call.facts())).cloned()
    }
}
