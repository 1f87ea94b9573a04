//! The devices, buffers and queues of lanefold. Use them through the `lanefold` crate.
//!
//! A [`Device`] is one queue of a `context::Context`, which is behind one lock, in `shared`. The context
//! plans launches, pools memory and tracks failures, and `schedule` orders its commands. Both work in
//! the same way for each back end: `opencl`, `vulkan`, `cpu` and `checker`. A new back end implements
//! the traits of `backend`, gets a variant of [`Backend`], and is listed in `loading` and `catalog`.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!(
    "lanefold shares the host's layout with devices: it needs a 64-bit little-endian host"
);

mod argument;
mod backend;
mod cache;
mod call;
mod capture;
mod catalog;
mod checker;
mod compiling;
mod context;
#[cfg(feature = "cpu")]
mod cpu;
mod device;
mod device_fn;
mod dump;
mod error;
#[doc(hidden)]
pub mod hooks;
mod info;
mod loading;
mod memory;
mod opencl;
mod pending;
mod process;
mod profile;
pub mod raw;
mod reproducers;
mod schedule;
mod shared;
mod slab;
mod target;
mod vulkan;

pub use error::{Error, KernelFailure, Result};
pub use info::{DeviceFeatures, DeviceLimits, Workaround};
pub use prelude::*;

/// The names that most programs use.
pub mod prelude {
    pub use lanefold_plan::{Mapping, NdRange, Plan};

    pub use crate::argument::KernelArg;
    pub use crate::call::KernelCall;
    pub use crate::device::Device;
    pub use crate::device_fn::DeviceFn;
    pub use crate::info::{Backend, DeviceInfo, DeviceKind};
    pub use crate::memory::{
        AsElements, AsSlice, AsSliceMut, AsView, AsViewMut, Buffer, BufferSlice, BufferSliceMut,
        BufferView, BufferViewMut, HostView, HostViewMut, NdBuffer,
    };
    pub use crate::pending::Pending;
    pub use crate::target::Target;
}

/// What the macros' output names.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::argument::Argument;
    pub use crate::call::{Borrowing, Call};
    pub use crate::capture::*;
    pub use crate::device_fn::{DeviceClosure, Signature, combining, giving};
    pub use crate::memory::{Elements, PinnedBytes};
}

/// The value of an environment variable that is set and not empty.
fn setting(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

mod sealed {
    pub trait Sealed {}

    impl<S: Sealed + ?Sized> Sealed for &S {}
    impl<S: Sealed + ?Sized> Sealed for &mut S {}
}
