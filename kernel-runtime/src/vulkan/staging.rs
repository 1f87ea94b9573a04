//! Moves data between the host and the device, through host-visible staging buffers.
//!
//! One core copies more slowly than the bus carries. So a large transfer is cut into chunks, which
//! several threads take in turn, each through a staging buffer of its own. While one thread waits
//! for the device, the others copy.

use std::mem::MaybeUninit;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ScopedJoinHandle};

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::VulkanDevice;
use super::heap::HeapBuffer;
use super::stream::{PipelineStage, Stream, Timeline};
use crate::backend::{DevicePointer, DriverError, MemoryBlock, Waiter};
use crate::shared::lock;

const CHUNK: usize = 4 << 20;
const MAX_THREADS: usize = 8;

/// Host-visible memory that holds one chunk.
pub(super) struct StagingBuffer {
    block: MemoryBlock,
    /// The last batch that uses it.
    batch: u64,
}

/// One thread's part in a transfer.
struct TransferWorker<'a, 'b> {
    staging: &'a mut StagingBuffer,
    buffer: &'a HeapBuffer,
    device: &'a ash::Device,
    timeline: &'a Timeline,
    stream: &'a Mutex<&'b mut Stream>,
    /// The device's buffer.
    device_buffer: vk::Buffer,
}

impl TransferWorker<'_, '_> {
    fn mapped(&self) -> *mut u8 {
        let mapped = self.buffer.memory.mapped_ptr();
        mapped.expect("staging memory is mapped").as_ptr().cast()
    }

    fn upload(&mut self, offset: u64, chunk: &[u8]) -> Result<(), DriverError> {
        self.timeline.wait(self.staging.batch)?;
        // SAFETY: the staging buffer has room for a chunk and is this thread's alone, and the
        // device is done with it.
        unsafe {
            self.mapped()
                .copy_from_nonoverlapping(chunk.as_ptr(), chunk.len())
        };
        self.submit(
            (self.buffer.handle, 0),
            (self.device_buffer, offset),
            chunk.len(),
        )
    }

    /// Has the device copy `len` bytes into the staging buffer.
    fn fetch(&mut self, offset: u64, len: usize) -> Result<(), DriverError> {
        self.submit((self.device_buffer, offset), (self.buffer.handle, 0), len)
    }

    /// Waits for what was fetched, and copies it out.
    fn collect(&mut self, chunk: &mut [MaybeUninit<u8>]) -> Result<(), DriverError> {
        self.timeline.wait(self.staging.batch)?;
        // SAFETY: as in `upload`.
        unsafe { (self.mapped()).copy_to_nonoverlapping(chunk.as_mut_ptr().cast(), chunk.len()) };
        Ok(())
    }

    fn submit(
        &mut self,
        from: (vk::Buffer, u64),
        to: (vk::Buffer, u64),
        bytes: usize,
    ) -> Result<(), DriverError> {
        let mut stream = lock(self.stream);
        let batch = stream.batch_after_barrier(PipelineStage::Transfer)?;
        let region = vk::BufferCopy {
            src_offset: from.1,
            dst_offset: to.1,
            size: bytes as u64,
        };
        // SAFETY: the batch is being recorded, and both ranges lie in their buffers.
        unsafe { self.device.cmd_copy_buffer(batch, from.0, to.0, &[region]) };
        self.staging.batch = stream.submit()?;
        Ok(())
    }
}

impl VulkanDevice {
    pub(super) fn upload(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        self.transfer(to, data.chunks(CHUNK), |worker, offset, chunk| {
            worker.upload(offset, chunk)
        })
    }

    pub(super) fn download(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        if self.heap.blocks[from.block].is_read_in_place {
            self.stream.wait()?;
            let mapped = self.heap.blocks[from.block].memory.mapped_ptr();
            let start = mapped
                .expect("it is mapped")
                .as_ptr()
                .cast::<MaybeUninit<u8>>();
            // SAFETY: the range lies in the buffer, and every batch has finished with a barrier that
            // shows its writes to the host.
            unsafe {
                (start.add(from.offset as usize))
                    .copy_to_nonoverlapping(out.as_mut_ptr(), out.len())
            };
            return Ok(());
        }
        let prefetched = self.prefetched == Some((from, out.len()))
            && self.stream.ends_with(self.staging_buffers[0].batch);
        self.transfer(from, out.chunks_mut(CHUNK), |worker, offset, chunk| {
            if !prefetched {
                worker.fetch(offset, chunk.len())?;
            }
            worker.collect(chunk)
        })
    }

    /// The batch that an upload of `len` bytes would wait for.
    pub(super) fn before_upload(&mut self, len: usize) -> Result<u64, DriverError> {
        match len {
            ..=CHUNK => Ok(self.staging_buffers[0].batch),
            _ => self.stream.submit(),
        }
    }

    /// The batch that a download would wait for. A small one's copy goes into that batch, since a
    /// second submission would double its time.
    pub(super) fn before_download(
        &mut self,
        from: DevicePointer,
        len: usize,
    ) -> Result<u64, DriverError> {
        if len <= CHUNK && !self.heap.blocks[from.block].is_read_in_place {
            let fetch = |worker: &mut TransferWorker<'_, '_>, offset: u64, len: usize| {
                worker.fetch(offset, len)
            };
            self.transfer(from, std::iter::once(len), fetch)?;
            self.prefetched = Some((from, len));
        }
        self.stream.submit()
    }

    /// Makes up to `wanted` staging buffers, and returns how many of them there are. One is enough.
    pub(super) fn prepare_staging(&mut self, wanted: usize) -> Result<usize, DriverError> {
        while self.staging_buffers.len() < wanted {
            // This location is the one that the host caches, which suits both directions.
            match self.heap.allocate(CHUNK as u64, MemoryLocation::GpuToCpu) {
                Ok(block) => self.staging_buffers.push(StagingBuffer { block, batch: 0 }),
                Err(cause) if self.staging_buffers.is_empty() => return Err(cause),
                Err(_) => return Ok(self.staging_buffers.len()),
            }
        }
        Ok(wanted)
    }

    fn transfer<C>(
        &mut self,
        pointer: DevicePointer,
        chunks: impl ExactSizeIterator<Item = C> + Send,
        carry: impl Fn(&mut TransferWorker<'_, '_>, u64, C) -> Result<(), DriverError> + Sync,
    ) -> Result<(), DriverError> {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from));
        self.prefetched = None;
        let threads = self.prepare_staging(chunks.len().min(cores).min(MAX_THREADS))?;
        let timeline = self.stream.timeline.clone();
        let stream = Mutex::new(&mut self.stream);
        let chunks = Mutex::new((pointer.offset..).step_by(CHUNK).zip(chunks));
        let work = |staging: &mut StagingBuffer| {
            let mut worker = TransferWorker {
                buffer: &self.heap.blocks[staging.block],
                staging,
                device: &self.device,
                timeline: &timeline,
                stream: &stream,
                device_buffer: self.heap.blocks[pointer.block].handle,
            };
            std::iter::from_fn(|| lock(&chunks).next())
                .try_for_each(|(offset, chunk)| carry(&mut worker, offset, chunk))
        };
        let (own, others) = self.staging_buffers[..threads].split_at_mut(1);
        if others.is_empty() {
            return work(&mut own[0]);
        }
        thread::scope(|scope| {
            // If a thread cannot be started, the others take its chunks.
            let helpers: Vec<_> = (others.iter_mut())
                .filter_map(|staging| {
                    thread::Builder::new()
                        .spawn_scoped(scope, || work(staging))
                        .ok()
                })
                .collect();
            let joined = helpers.into_iter().map(ScopedJoinHandle::join);
            joined.fold(work(&mut own[0]), |all, one| {
                all.and(one.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })
    }
}
