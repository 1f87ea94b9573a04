//! Moves data between the host and the device, through buffers that both can reach.
//!
//! One core copies more slowly than the bus carries. So a large transfer is cut into chunks, and
//! several threads each take one after another through a buffer of their own. While one thread
//! waits for the device, the others copy.

use std::mem::MaybeUninit;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ScopedJoinHandle};

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::Vulkan;
use super::heap::Buffer;
use super::stream::{Stage, Stream, Timeline};
use crate::backend::{Block, Fault, Place, Waiter};
use crate::shared::lock;

const CHUNK: usize = 4 << 20;
const MAX_THREADS: usize = 8;

/// A staging buffer.
pub(super) struct Slot {
    block: Block,
    /// The last batch that uses it.
    batch: u64,
}

/// One thread's part in a transfer.
struct Lane<'a, 'b> {
    slot: &'a mut Slot,
    buffer: &'a Buffer,
    device: &'a ash::Device,
    timeline: &'a Timeline,
    stream: &'a Mutex<&'b mut Stream>,
    /// The device's buffer.
    remote: vk::Buffer,
}

impl Lane<'_, '_> {
    fn mapped(&self) -> *mut u8 {
        let mapped = self.buffer.memory.mapped_ptr();
        mapped.expect("staging memory is mapped").as_ptr().cast()
    }

    fn upload(&mut self, offset: u64, chunk: &[u8]) -> Result<(), Fault> {
        self.timeline.wait(self.slot.batch)?;
        // SAFETY: the slot holds a chunk, is this thread's alone, and the device is done with it.
        unsafe {
            self.mapped()
                .copy_from_nonoverlapping(chunk.as_ptr(), chunk.len())
        };
        self.submit((self.buffer.handle, 0), (self.remote, offset), chunk.len())
    }

    /// Has the device copy `len` bytes into the slot.
    fn fetch(&mut self, offset: u64, len: usize) -> Result<(), Fault> {
        self.submit((self.remote, offset), (self.buffer.handle, 0), len)
    }

    /// Waits for what was fetched, and copies it out.
    fn collect(&mut self, chunk: &mut [MaybeUninit<u8>]) -> Result<(), Fault> {
        self.timeline.wait(self.slot.batch)?;
        // SAFETY: as in `upload`.
        unsafe { (self.mapped()).copy_to_nonoverlapping(chunk.as_mut_ptr().cast(), chunk.len()) };
        Ok(())
    }

    fn submit(
        &mut self,
        from: (vk::Buffer, u64),
        to: (vk::Buffer, u64),
        bytes: usize,
    ) -> Result<(), Fault> {
        let mut stream = lock(self.stream);
        let batch = stream.after_all(Stage::Transfer)?;
        let region = vk::BufferCopy {
            src_offset: from.1,
            dst_offset: to.1,
            size: bytes as u64,
        };
        // SAFETY: the batch is being recorded, and both ranges lie in their buffers.
        unsafe { self.device.cmd_copy_buffer(batch, from.0, to.0, &[region]) };
        if to.0 == self.buffer.handle {
            stream.barrier(batch, Stage::Transfer, Stage::Host);
        }
        self.slot.batch = stream.submit()?;
        Ok(())
    }
}

impl Vulkan {
    pub(super) fn upload(&mut self, to: Place, data: &[u8]) -> Result<(), Fault> {
        self.transfer(to, data.chunks(CHUNK), |lane, offset, chunk| {
            lane.upload(offset, chunk)
        })
    }

    pub(super) fn download(
        &mut self,
        from: Place,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), Fault> {
        let fetched =
            self.fetched == Some((from, out.len())) && self.stream.ends_with(self.slots[0].batch);
        self.transfer(from, out.chunks_mut(CHUNK), |lane, offset, chunk| {
            if !fetched {
                lane.fetch(offset, chunk.len())?;
            }
            lane.collect(chunk)
        })
    }

    /// The batch that an upload of `len` bytes would wait for.
    pub(super) fn before_upload(&mut self, len: usize) -> Result<u64, Fault> {
        match len {
            ..=CHUNK => Ok(self.slots[0].batch),
            _ => self.stream.submit(),
        }
    }

    /// The batch that a download would wait for. A small one's copy goes into that batch, since a
    /// second submission would double its time.
    pub(super) fn before_download(&mut self, from: Place, len: usize) -> Result<u64, Fault> {
        if len <= CHUNK {
            let fetch = |lane: &mut Lane<'_, '_>, offset: u64, len: usize| lane.fetch(offset, len);
            self.transfer(from, std::iter::once(len), fetch)?;
            self.fetched = Some((from, len));
        }
        self.stream.submit()
    }

    /// Makes up to `wanted` slots, and returns how many of them there are. One is enough.
    pub(super) fn prepare_slots(&mut self, wanted: usize) -> Result<usize, Fault> {
        while self.slots.len() < wanted {
            // This location is the one that the host caches, which suits both directions.
            match self.heap.allocate(CHUNK as u64, MemoryLocation::GpuToCpu) {
                Ok(block) => self.slots.push(Slot { block, batch: 0 }),
                Err(fault) if self.slots.is_empty() => return Err(fault),
                Err(_) => return Ok(self.slots.len()),
            }
        }
        Ok(wanted)
    }

    fn transfer<C>(
        &mut self,
        place: Place,
        chunks: impl ExactSizeIterator<Item = C> + Send,
        carry: impl Fn(&mut Lane<'_, '_>, u64, C) -> Result<(), Fault> + Sync,
    ) -> Result<(), Fault> {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from));
        self.fetched = None;
        let threads = self.prepare_slots(chunks.len().min(cores).min(MAX_THREADS))?;
        let timeline = self.stream.timeline.clone();
        let stream = Mutex::new(&mut self.stream);
        let chunks = Mutex::new((place.offset..).step_by(CHUNK).zip(chunks));
        let work = |slot: &mut Slot| {
            let mut lane = Lane {
                buffer: &self.heap.blocks[slot.block],
                slot,
                device: &self.device,
                timeline: &timeline,
                stream: &stream,
                remote: self.heap.blocks[place.block].handle,
            };
            std::iter::from_fn(|| lock(&chunks).next())
                .try_for_each(|(offset, chunk)| carry(&mut lane, offset, chunk))
        };
        let (own, others) = self.slots[..threads].split_at_mut(1);
        if others.is_empty() {
            return work(&mut own[0]);
        }
        thread::scope(|scope| {
            // If a thread cannot be started, the others take its chunks.
            let helpers: Vec<ScopedJoinHandle<'_, Result<(), Fault>>> = (others.iter_mut())
                .filter_map(|slot| {
                    thread::Builder::new()
                        .spawn_scoped(scope, || work(slot))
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
