//! The order in which drivers are loaded, whichever back end is asked for first.
//!
//! Two drivers may each bring their own version of LLVM, and crash if one binds to the other's
//! symbols. An OpenCL driver may make all its symbols global as it starts, so Vulkan's drivers are
//! always loaded before it. That leaves a few symbols, which `rebind` deals with.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod rebind;

use std::sync::OnceLock;

use crate::backend::AdapterList;
use crate::{Backend, opencl, vulkan};
#[cfg(all(target_os = "linux", target_env = "gnu"))]
use rebind::load;

/// What the drivers of a back end offer.
pub(crate) fn adapter_list(backend: Backend) -> &'static AdapterList {
    static VULKAN: OnceLock<AdapterList> = OnceLock::new();
    static OPENCL: OnceLock<AdapterList> = OnceLock::new();
    let vulkan = VULKAN.get_or_init(|| load(vulkan::enumerate_adapters));
    match backend {
        Backend::Vulkan => vulkan,
        Backend::OpenCl => OPENCL.get_or_init(|| load(opencl::enumerate_adapters)),
        Backend::Checker => unreachable!("`checker` has no driver"),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn load(enumerate_adapters: fn() -> AdapterList) -> AdapterList {
    enumerate_adapters()
}
