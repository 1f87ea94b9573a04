//! Carries data between the host and the device on a queue that has no other work. Across a bus it
//! goes through pinned memory, which is the only kind that the device can reach by itself.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{null, null_mut, with_exposed_provenance_mut};

use cl3::OpenClRuntime;
use opencl3::command_queue::CommandQueue;
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;

use super::{Setting, check, driver_error};
use crate::backend::{CHUNK_BYTES, Channel, DriverError};

enum Backing {
    /// A buffer that stays mapped, and its device.
    Pinned(Buffer<u8>, Setting),
    Plain(#[expect(dead_code, reason = "it is used by its address")] Vec<u8>),
}

/// Memory of the host that a command can read or write without blocking.
pub(super) struct HostMemory {
    /// It is exposed.
    pub address: usize,
    backing: Backing,
}

impl HostMemory {
    pub fn new(setting: &Setting, bytes: usize) -> Result<Self, DriverError> {
        if !setting.opener.is_discrete {
            let mut plain = vec![0; bytes];
            return Ok(Self {
                address: plain.as_mut_ptr().expose_provenance(),
                backing: Backing::Plain(plain),
            });
        }
        let (queue, mut start) = (setting.new_queue(0)?, null_mut());
        // SAFETY: there is no host pointer, and the range is the whole buffer.
        let buffer = unsafe {
            let buffer = Buffer::create(&setting.context, CL_MEM_ALLOC_HOST_PTR, bytes, null_mut())
                .map_err(driver_error("clCreateBuffer"))?;
            let flags = CL_MAP_READ | CL_MAP_WRITE;
            (queue.enqueue_map_buffer(&buffer, CL_BLOCKING, flags, 0, bytes, &mut start, &[]))
                .map_err(driver_error("clEnqueueMapBuffer"))?;
            buffer
        };
        Ok(Self {
            address: start.expose_provenance(),
            backing: Backing::Pinned(buffer, setting.clone()),
        })
    }

    pub fn start(&self) -> *mut u8 {
        with_exposed_provenance_mut(self.address)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Backing::Pinned(buffer, setting) = &self.backing {
            // SAFETY: that is where it is mapped, and no unfinished command uses it.
            let unmap = |queue: CommandQueue| unsafe {
                let unmapped =
                    queue.enqueue_unmap_mem_object(buffer.get(), self.start().cast(), &[]);
                unmapped.and_then(|_| queue.finish()).is_ok()
            };
            if !setting.new_queue(0).is_ok_and(unmap) {
                // The wrappers panic when a release fails.
                std::mem::forget(std::mem::replace(
                    &mut self.backing,
                    Backing::Plain(Vec::new()),
                ));
            }
        }
    }
}

pub(super) struct OpenClChannel {
    api: &'static OpenClRuntime,
    staging: Option<HostMemory>,
    queue: ManuallyDrop<CommandQueue>,
}

impl OpenClChannel {
    pub fn open(setting: &Setting) -> Result<Self, DriverError> {
        let staging = || HostMemory::new(setting, CHUNK_BYTES);
        Ok(Self {
            api: setting.opener.api,
            staging: setting.opener.is_discrete.then(staging).transpose()?,
            queue: ManuallyDrop::new(setting.new_queue(0)?),
        })
    }

    /// After an error, the driver must be done with the host's memory before that is given back.
    fn check(&self, call: &'static str, status: Option<i32>) -> Result<(), DriverError> {
        check(call, status).or_else(|cause| self.finish().and(Err(cause)))
    }

    fn finish(&self) -> Result<(), DriverError> {
        self.queue.finish().map_err(super::lost("clFinish"))
    }
}

impl Drop for OpenClChannel {
    fn drop(&mut self) {
        // The wrapper panics when a release fails.
        if self.finish().is_ok() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.queue) };
        }
    }
}

impl Channel for OpenClChannel {
    unsafe fn read(
        &mut self,
        block: u64,
        offset: u64,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        let (block, len, out) = (
            with_exposed_provenance_mut(block as usize),
            out.len(),
            out.as_mut_ptr().cast(),
        );
        let to = self.staging.as_ref().map_or(out, HostMemory::start);
        let (queue, offset) = (self.queue.get(), offset as usize);
        let status = (self.api).clEnqueueReadBuffer(
            queue,
            block,
            CL_BLOCKING,
            offset,
            len,
            to.cast(),
            0,
            null(),
            null_mut(),
        );
        self.check("clEnqueueReadBuffer", status)?;
        if self.staging.is_some() {
            // SAFETY: both have room for the chunk, and the call has blocked until it arrived.
            unsafe { to.copy_to_nonoverlapping(out, len) };
        }
        Ok(())
    }

    unsafe fn write(&mut self, block: u64, offset: u64, data: &[u8]) -> Result<(), DriverError> {
        let (block, len, mut from) = (
            with_exposed_provenance_mut(block as usize),
            data.len(),
            data.as_ptr(),
        );
        if let Some(staging) = &self.staging {
            // SAFETY: it has room for a chunk, and no command is using it.
            unsafe { staging.start().copy_from_nonoverlapping(from, len) };
            from = staging.start();
        }
        let (queue, offset) = (self.queue.get(), offset as usize);
        let status = (self.api).clEnqueueWriteBuffer(
            queue,
            block,
            CL_BLOCKING,
            offset,
            len,
            from.cast(),
            0,
            null(),
            null_mut(),
        );
        self.check("clEnqueueWriteBuffer", status)?;
        // A write that blocks may still return before the data has arrived.
        self.finish()
    }
}
