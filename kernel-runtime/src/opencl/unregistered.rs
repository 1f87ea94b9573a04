//! Finds a driver that is installed but has no ICD file, so that the loader does not list it.
//!
//! A container gets NVIDIA's libraries from its host, but seldom that file. The loader passes each
//! call on through a table that every object starts with, so it serves such a driver's objects too.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;
use opencl3::platform::Platform;
use opencl3::types::cl_platform_id;

use crate::setting;

const LIBRARY: &str = "libnvidia-opencl.so.1";
/// The first entry of the table of a driver that only a loader can set up: `CL_ICD2_TAG_KHR`.
const NEEDS_LOADER: u64 = u64::from_be_bytes(*b"OPENCL31");

type GetAddress = unsafe extern "system" fn(*const c_char) -> *mut c_void;
type GetPlatforms = unsafe extern "system" fn(u32, *mut cl_platform_id, *mut u32) -> i32;

/// That driver's platform, unless it is among those `listed`, or the user has chosen the drivers.
pub(super) fn platform(listed: &[Platform]) -> Result<Option<Platform>, String> {
    if !cfg!(target_os = "linux") || setting("OCL_ICD_VENDORS").is_some() {
        return Ok(None);
    }
    // SAFETY: the library is an OpenCL driver, which the loader would open in the same way.
    let Ok(library) = (unsafe { Library::new(LIBRARY) }) else {
        return Ok(None);
    };
    let Some(id) = first_platform(Box::leak(Box::new(library))) else {
        return Ok(None);
    };
    if listed.iter().any(|platform| platform.id() == id) {
        return Ok(None);
    }
    // SAFETY: `cl_khr_icd` has each object start with the address of a table of pointers.
    if unsafe { id.cast::<*const u64>().read().read() } == NEEDS_LOADER {
        return Err(format!(
            "{LIBRARY} is installed, but no ICD file names it. As root, run `mkdir -p \
             /etc/OpenCL/vendors && echo {LIBRARY} > /etc/OpenCL/vendors/nvidia.icd`, or write that \
             file in any folder and set OCL_ICD_VENDORS to the folder, with a `/` at its end"
        ));
    }
    Ok(Some(Platform::new(id)))
}

/// Asks a driver for its platform, as a loader does. One that finds no hardware has none.
fn first_platform(driver: &'static Library) -> Option<cl_platform_id> {
    let mut id = null_mut();
    // SAFETY: `cl_khr_icd` gives the two functions these types, and there is room for one platform.
    let status = unsafe {
        let address_of = (driver.get::<GetAddress>(b"clGetExtensionFunctionAddress\0")).ok()?;
        let address = address_of(c"clIcdGetPlatformIDsKHR".as_ptr());
        let get_platforms = std::mem::transmute::<*mut c_void, Option<GetPlatforms>>(address)?;
        get_platforms(1, &raw mut id, &mut 0)
    };
    (status == 0 && !id.is_null()).then_some(id)
}
