//! Carries data between the host and the device on a queue that has no other work, if the device has
//! one to spare. Unless the host's memory is pinned, it goes through a host-visible staging buffer.

use std::mem::MaybeUninit;
use std::sync::Arc;

use ash::vk::{self, Handle};
use gpu_allocator::MemoryLocation;

use super::LogicalDevice;
use super::heap::Heap;
use super::stream::{DriverQueue, PipelineStage, Stream};
use crate::backend::{CHUNK_BYTES, Channel, DriverError, MemoryBlock};

pub(super) struct StagedChannel {
    /// First, because dropping it waits until the device is done with the rest.
    stream: Stream,
    heap: Heap,
    staging: MemoryBlock,
    device: Arc<LogicalDevice>,
}

impl StagedChannel {
    pub fn open(
        device: &Arc<LogicalDevice>,
        queue: &Arc<DriverQueue>,
    ) -> Result<Self, DriverError> {
        let mut heap = Heap::new(device)?;
        Ok(Self {
            stream: Stream::new(device, queue)?,
            // This location is the one that the host caches, which suits both directions.
            staging: heap.allocate(CHUNK_BYTES as u64, MemoryLocation::GpuToCpu)?,
            heap,
            device: device.clone(),
        })
    }

    fn staging(&self) -> (vk::Buffer, *mut u8) {
        let buffer = &self.heap.blocks[self.staging];
        let address = buffer.mapped.expect("staging memory is mapped");
        (
            buffer.handle,
            std::ptr::with_exposed_provenance_mut(address),
        )
    }

    /// Copies and waits. The host has waited for all that the copy depends on, so it needs no barrier.
    ///
    /// # Safety
    /// Both ranges lie in live buffers.
    unsafe fn copy(
        &mut self,
        from: (vk::Buffer, u64),
        to: (vk::Buffer, u64),
        bytes: usize,
    ) -> Result<(), DriverError> {
        let batch = self.stream.batch_for(PipelineStage::Transfer, true)?;
        let region = vk::BufferCopy {
            src_offset: from.1,
            dst_offset: to.1,
            size: bytes as u64,
        };
        // SAFETY: the batch is being recorded, and the caller answers for the ranges.
        unsafe { self.device.cmd_copy_buffer(batch, from.0, to.0, &[region]) };
        self.stream.submit()?;
        self.stream.wait()
    }
}

impl Channel for StagedChannel {
    unsafe fn read(
        &mut self,
        block: u64,
        offset: u64,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        let ((staging, mapped), from) = (self.staging(), (vk::Buffer::from_raw(block), offset));
        // SAFETY: the caller answers for the block. The staging buffer has room for a chunk, and the
        // device is done with the host's memory after the copy.
        unsafe {
            if let Some(pinned) = self.device.pinned_at(out) {
                return self.copy(from, pinned, out.len());
            }
            self.copy(from, (staging, 0), out.len())?;
            mapped.copy_to_nonoverlapping(out.as_mut_ptr().cast(), out.len());
        }
        Ok(())
    }

    unsafe fn write(&mut self, block: u64, offset: u64, data: &[u8]) -> Result<(), DriverError> {
        let ((staging, mapped), to) = (self.staging(), (vk::Buffer::from_raw(block), offset));
        // SAFETY: as in `read`.
        unsafe {
            if let Some(pinned) = self.device.pinned_at(data) {
                return self.copy(pinned, to, data.len());
            }
            mapped.copy_from_nonoverlapping(data.as_ptr(), data.len());
            self.copy((staging, 0), to, data.len())
        }
    }
}
