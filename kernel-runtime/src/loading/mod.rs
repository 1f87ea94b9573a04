//! Loads the drivers of a back end, when that back end is first asked for.
//!
//! Two drivers may each bring their own version of LLVM, and the one that is loaded second then
//! binds to some of the first one's symbols. `rebind` deals with that, if that driver is opened.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod rebind;

use std::sync::OnceLock;

use crate::backend::AdapterList;
use crate::process::exit;
use crate::{Backend, opencl, vulkan};
#[cfg(all(target_os = "linux", target_env = "gnu"))]
use rebind::load;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) use rebind::resolve_clash;

static LISTS: [OnceLock<AdapterList>; 2] = [const { OnceLock::new() }; 2];

/// What tells which LLVM a driver compiles with.
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), allow(dead_code))]
pub(crate) enum LlvmHint<'a> {
    /// An OpenCL object. Under a loader, its first word points into its driver's library.
    Object(*const usize),
    /// The name of a Vulkan device. The loader hides the library, but Mesa's drivers put a version
    /// here if they use LLVM, as in `(LLVM 19.1.7, 256 bits)`.
    DeviceName(&'a str),
}

/// What the drivers of a back end offer. The caller has passed the gate.
pub(crate) fn adapter_list(backend: Backend) -> &'static AdapterList {
    let enumerate_adapters = match backend {
        Backend::Vulkan => vulkan::enumerate_adapters,
        Backend::OpenCl => opencl::enumerate_adapters,
        Backend::Cpu | Backend::Checker => unreachable!("`{backend}` has no driver"),
    };
    LISTS[backend as usize].get_or_init(|| exit::while_starting(|| load(enumerate_adapters)))
}

/// Whether [`adapter_list`] would load nothing.
pub(crate) fn is_loaded(backend: Backend) -> bool {
    LISTS[backend as usize].get().is_some()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn load(enumerate_adapters: fn() -> AdapterList) -> AdapterList {
    enumerate_adapters()
}

/// Other systems keep each library's symbols apart.
///
/// # Safety
/// An object is a live one.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) unsafe fn resolve_clash(_: LlvmHint<'_>) -> Result<(), crate::backend::DriverError> {
    Ok(())
}
