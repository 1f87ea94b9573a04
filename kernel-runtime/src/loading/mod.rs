//! The order in which drivers are loaded, whichever back end is asked for first.
//!
//! Two drivers may each bring their own version of LLVM, and crash if one binds to the other's
//! symbols. An OpenCL driver may make all its symbols global as it starts, so Vulkan's drivers are
//! always loaded before it. That leaves a few symbols, which `untangle` deals with.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod untangle;

use std::sync::OnceLock;

use crate::backend::Survey;
use crate::{Backend, opencl, vulkan};
#[cfg(all(target_os = "linux", target_env = "gnu"))]
use untangle::load;

/// What the drivers of a back end offer.
pub(crate) fn survey(backend: Backend) -> &'static Survey {
    static VULKAN: OnceLock<Survey> = OnceLock::new();
    static OPENCL: OnceLock<Survey> = OnceLock::new();
    let vulkan = VULKAN.get_or_init(|| load(vulkan::survey));
    match backend {
        Backend::Vulkan => vulkan,
        _ => OPENCL.get_or_init(|| load(opencl::survey)),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn load(survey: fn() -> Survey) -> Survey {
    survey()
}
