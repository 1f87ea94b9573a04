//! A wgpu instance whose devices can be shared.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use wgpu::hal::{self, Instance as _, api::Vulkan};

use crate::{Error, Gpu, Result, link};

/// A [`wgpu::Instance`] for Vulkan, to which it dereferences. Make surfaces and request an adapter as
/// usual, and then [`open`](Self::open) the adapter.
#[derive(Clone)]
pub struct Instance {
    wgpu: wgpu::Instance,
    /// It owns the `VkInstance`, and has the loader's own functions.
    pub(crate) owner: Arc<hal::vulkan::Instance>,
}

impl Instance {
    /// `flags` is as in wgpu's `InstanceDescriptor`, whose default validates in a debug build.
    pub fn new(flags: wgpu::InstanceFlags) -> Result<Self> {
        let descriptor = hal::InstanceDescriptor {
            name: "lanefold",
            flags,
            memory_budget_thresholds: Default::default(),
            backend_options: Default::default(),
            telemetry: None,
            display: None,
        };
        // SAFETY: it loads the system's Vulkan loader, as `wgpu::Instance::new` does.
        let owner =
            Arc::new(unsafe { hal::vulkan::Instance::init(&descriptor) }.map_err(Error::open)?);
        let (shared, kept) = (owner.shared_instance(), owner.clone());
        // SAFETY: they are the handle, version and extensions of `owner`, which the callback keeps.
        let wgpu = unsafe {
            let intercepted = hal::vulkan::Instance::from_raw(
                shared.entry().clone(),
                link::intercept(shared.entry(), shared.raw_instance()),
                shared.instance_api_version(),
                0,
                None,
                shared.extensions().to_vec(),
                flags,
                Default::default(),
                false,
                wgpu::VulkanSwapchainKind::Native,
                None,
                Some(Box::new(move || drop(kept))),
            );
            wgpu::Instance::from_hal::<Vulkan>(intercepted.map_err(Error::open)?)
        };
        Ok(Self { wgpu, owner })
    }

    /// Opens one of this instance's adapters for both libraries, in place of `request_device`.
    pub fn open(
        &self,
        adapter: &wgpu::Adapter,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<Gpu> {
        Gpu::open(self, adapter, descriptor)
    }
}

impl Deref for Instance {
    type Target = wgpu::Instance;

    fn deref(&self) -> &wgpu::Instance {
        &self.wgpu
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wgpu.fmt(out)
    }
}
