//! Buffers in fine-grained shared virtual memory (SVM), which the host reads and writes in place.
//!
//! A CPU's driver makes transfers on the threads that run kernels, so they would wait behind
//! unrelated launches.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_SVM_FINE_GRAIN_BUFFER, Device};
use opencl3::memory::{
    Buffer, CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_USE_HOST_PTR, svm_alloc,
    svm_free,
};

use super::driver_error;
use crate::backend::DriverError;

pub(super) fn is_offered(device: Device) -> bool {
    device.svm_mem_capability() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0
}

struct Allocation {
    /// It is exposed.
    address: usize,
    context: Arc<Context>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let start: *mut c_void = with_exposed_provenance_mut(self.address);
        // SAFETY: this context allocated it, and its buffer has been released.
        let _ = unsafe { svm_free(self.context.get(), start) };
    }
}

pub(super) struct SvmBuffer {
    // It is released before its memory is freed.
    pub buffer: Buffer<u8>,
    memory: Allocation,
}

impl SvmBuffer {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self, DriverError> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
        // SAFETY: the context is valid. An alignment of 0 is that of the largest type.
        let start = unsafe { svm_alloc(context.get(), flags, bytes, 0) }
            .map_err(|_| DriverError::NoMemory("clSVMAlloc gave no memory".to_owned()))?;
        let memory = Allocation {
            address: start.expose_provenance(),
            context: context.clone(),
        };
        // SAFETY: the allocation has that size, and outlives the buffer, whose storage it becomes.
        let buffer = unsafe { Buffer::create(context, CL_MEM_USE_HOST_PTR, bytes, start) }
            .map_err(driver_error("clCreateBuffer"))?;
        Ok(Self { buffer, memory })
    }

    pub fn address(&self) -> usize {
        self.memory.address
    }
}
