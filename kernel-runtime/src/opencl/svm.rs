//! Buffers in the host's own memory, which the host reads and writes in place. A driver with fine-grained
//! system SVM (shared virtual memory) shares all of it with the device.
//!
//! A CPU's driver makes transfers on the threads that run kernels, so they would wait behind unrelated
//! launches. `clSVMAlloc` would serve too, but PoCL searches all its allocations to free one.

use std::alloc::{self, Layout};
use std::ptr::with_exposed_provenance_mut;

use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, Device};
use opencl3::memory::{Buffer, CL_MEM_USE_HOST_PTR};

use super::driver_error;
use crate::backend::{BLOCK_ALIGNMENT, DriverError};

pub(super) fn is_offered(device: Device) -> bool {
    device.svm_mem_capability() & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
}

struct Allocation {
    /// It is exposed.
    address: usize,
    layout: Layout,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and its buffer has been released.
        unsafe { alloc::dealloc(with_exposed_provenance_mut(self.address), self.layout) };
    }
}

pub(super) struct SvmBuffer {
    // It is released before its memory is freed.
    pub buffer: Buffer<u8>,
    memory: Allocation,
}

impl SvmBuffer {
    pub fn new(context: &Context, bytes: usize) -> Result<Self, DriverError> {
        let lacking = || DriverError::NoMemory("the host has no room for it".to_owned());
        let layout = Layout::from_size_align(bytes.max(1), BLOCK_ALIGNMENT as usize)
            .map_err(|_| lacking())?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            return Err(lacking());
        }
        let memory = Allocation {
            address: start.expose_provenance(),
            layout,
        };
        // SAFETY: the allocation has that size, and outlives the buffer, whose storage it becomes.
        let buffer = unsafe { Buffer::create(context, CL_MEM_USE_HOST_PTR, bytes, start.cast()) }
            .map_err(driver_error("clCreateBuffer"))?;
        Ok(Self { buffer, memory })
    }

    pub fn address(&self) -> usize {
        self.memory.address
    }
}
