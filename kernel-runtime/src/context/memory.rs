//! The context's commands on memory: allocating, freeing, writing, filling and copying.

use super::pool::Pool;
use super::{Context, Request};
use crate::backend::{
    BLOCK_ALIGNMENT, DeviceMemory, DevicePointer, DriverError, MemoryBlock, Placement,
    QUEUED_WRITE_BYTES, QueueId,
};
use crate::memory::BufferRegion;
use crate::process::headroom;
use crate::schedule::{Access, Cost, Engine, write_in_pieces};
use crate::{DeviceKind, Error, Result};

/// A queued write counts as one more pending command for each so many of its bytes.
const BYTES_A_COMMAND: usize = 1 << 10;
/// An upload waits for a block that is still in use only if the pool has so many of its size. The host
/// then fills one while the device works on another, and runs no further ahead.
const UPLOAD_BLOCKS: usize = 2;

/// To fill with a pattern that is no repeated word, the host writes about this many bytes. The
/// device then doubles them by copying.
const SEED_BYTES: usize = 8 << 10;

/// The block of one buffer.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub block: MemoryBlock,
    /// Unique on its device, although blocks are reused.
    pub id: u64,
    /// The size of the block, unless it is a user's.
    size: Option<u64>,
}

/// How a new buffer gets its contents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    /// The caller has commands write all of it before anything reads it.
    FromDevice,
    /// The caller writes all of it at once.
    FromHost,
}

impl Context {
    /// A block for a buffer of `bytes`.
    pub fn allocate(
        &mut self,
        queue: QueueId,
        bytes: u128,
        contents: Contents,
    ) -> Result<Allocation> {
        self.reserve_command(queue)?;
        let total = self.info.limits.memory_bytes;
        // Drivers on the CPU promise memory that is not there, so the sum is checked here.
        let room = (self.info.limits.buffer_bytes).min(total.saturating_sub(self.in_use));
        let room = room - room % BLOCK_ALIGNMENT;
        if bytes.max(1) > room.into() {
            return Err(self.out_of_memory(bytes, false));
        }
        let size = Pool::size_for(bytes as u64).min(room);
        // The checker's blocks are never reused, and start zeroed.
        let clear = match (&self.scheduler.engine, contents) {
            (Engine::Driver(_), Contents::Zeros) => {
                (bytes as u64).next_multiple_of(BLOCK_ALIGNMENT)
            }
            _ => 0,
        };
        let is_upload = contents == Contents::FromHost && bytes > QUEUED_WRITE_BYTES as u128;
        let is_tight = self.in_use + self.pool.bytes() + size > total;
        let mut made = match self.reuse((!is_upload).then_some(queue), size, is_tight)? {
            Some(block) => self.zero(queue, block, clear),
            None => {
                if is_tight {
                    self.empty_pool();
                }
                self.new_block(queue, size, clear, is_upload)
            }
        };
        if matches!(
            made,
            Err(DriverError::NoMemory(_) | DriverError::NoHeadroom)
        ) && (self.pool.bytes() > 0 || !self.deferred_frees.is_empty())
        {
            self.empty_pool();
            made = self.new_block(queue, size, clear, is_upload);
        }
        if matches!(made, Err(DriverError::NoHeadroom)) {
            // The block that left too little room must not stay.
            self.empty_pool();
        }
        let block = made.map_err(|cause| match cause {
            DriverError::NoMemory(_) => self.out_of_memory(bytes, false),
            DriverError::NoHeadroom => self.out_of_memory(bytes, true),
            _ => self.fail(cause),
        })?;
        Ok(self.new_buffer(block, Some(size)))
    }

    pub(super) fn new_buffer(&mut self, block: MemoryBlock, size: Option<u64>) -> Allocation {
        self.in_use += size.unwrap_or(0);
        self.buffers += 1;
        Allocation {
            block,
            id: self.buffers,
            size,
        }
    }

    /// A block from the pool that `queue`, or else the host, can write with no wait for another's
    /// work. If memory `is_tight`, any will do.
    fn reuse(
        &mut self,
        queue: Option<QueueId>,
        size: u64,
        is_tight: bool,
    ) -> Result<Option<MemoryBlock>> {
        let take = |it: &mut Self| {
            let uses = |block: MemoryBlock| it.scheduler.unfinished(Access::write(block));
            (it.pool).take(size, |block| uses(block).all(|it| Some(it.queue) == queue))
        };
        let found = take(self);
        if found.is_some() || self.pool.count(size) == 0 {
            return Ok(found);
        }
        self.or_lose(|it| it.scheduler.poll_all())?;
        let must_wait = is_tight || queue.is_none() && self.pool.count(size) >= UPLOAD_BLOCKS;
        Ok(take(self).or_else(|| must_wait.then(|| self.pool.take_oldest(size))?))
    }

    /// A block whose first `clear` bytes are zero.
    fn new_block(
        &mut self,
        queue: QueueId,
        size: u64,
        clear: u64,
        is_upload: bool,
    ) -> Result<MemoryBlock, DriverError> {
        if self.info.kind == DeviceKind::Gpu {
            // Some drivers take as much of the host's address space, which shows only afterwards.
            let block = self.scheduler.allocate(size)?;
            self.zero(queue, block, clear)?;
            if headroom::reserve(size, false).is_none() {
                self.deferred_frees.push(block);
                return Err(DriverError::NoHeadroom);
            }
            return Ok(block);
        }
        let _reservation = headroom::reserve(size, true).ok_or(DriverError::NoHeadroom)?;
        let block = self.scheduler.allocate(size)?;
        // A driver may take the memory only at the block's first use.
        if !is_upload {
            return self.zero(queue, block, clear.max(BLOCK_ALIGNMENT));
        }
        let access = self.scheduler.engine.memory().host_access(block);
        // SAFETY: the block is new, and has those bytes.
        let written = unsafe { self.scheduler.transfers.write(access, 0, &[0; 4]) };
        (written.map(|()| block)).inspect_err(|_| self.deferred_frees.push(block))
    }

    /// Zeroes the first `bytes` of a block, or gives the block up.
    fn zero(
        &mut self,
        queue: QueueId,
        block: MemoryBlock,
        bytes: u64,
    ) -> Result<MemoryBlock, DriverError> {
        if bytes > 0 {
            (self.scheduler.zero(queue, block, bytes))
                .inspect_err(|_| self.deferred_frees.push(block))?;
        }
        Ok(block)
    }

    fn out_of_memory(&self, requested: u128, on_host: bool) -> Error {
        Error::OutOfMemory {
            device: self.info.to_string(),
            requested,
            on_host,
            in_use: self.in_use,
            total: self.info.limits.memory_bytes,
            largest: self.info.limits.buffer_bytes,
        }
    }

    /// Takes back the block of a buffer that was dropped, and returns whether blocks are waiting to
    /// be freed.
    pub fn release(&mut self, allocation: Allocation) -> bool {
        if let Some(more) = self.holders.get_mut(&allocation.id) {
            *more -= 1;
            if *more == 0 {
                self.holders.remove(&allocation.id);
            }
            return false;
        }
        self.failure_tracker.forget(allocation.id);
        self.in_use -= allocation.size.unwrap_or(0);
        let before = self.deferred_frees.len();
        match allocation.size {
            Some(size) => (self.deferred_frees).extend(self.pool.put(allocation.block, size)),
            None => self.deferred_frees.push(allocation.block),
        }
        self.deferred_frees.len() > before
    }

    fn empty_pool(&mut self) {
        self.deferred_frees.extend(self.pool.clear());
        // A lost device keeps its blocks until it closes, and says so at the next call.
        let _ = self.settle(Request::Frees);
    }

    pub fn memory_held(&self) -> (u64, u64) {
        (self.in_use, self.pool.bytes())
    }

    /// Removes the mark that the commands so far give a buffer.
    pub fn clear_failure(&mut self, buffer: BufferRegion<'_>) -> Result<()> {
        self.reserve_command(buffer.queue())?;
        self.failure_tracker.clear(buffer.id());
        Ok(())
    }

    /// Marks a buffer that depends on another device's failure.
    pub fn mark(&mut self, buffer: BufferRegion<'_>, cause: &Error) -> Result<()> {
        self.reserve_command(buffer.queue())?;
        self.failure_tracker.mark(buffer.id(), cause);
        Ok(())
    }

    /// Queues a write of at most [`QUEUED_WRITE_BYTES`].
    pub fn write(&mut self, to: BufferRegion<'_>, data: &[u8]) -> Result<()> {
        self.overwrite(to, None, None, |memory, at| {
            memory.write(at, to.pointer(), data)
        })?;
        self.queues[to.queue().0].pending += data.len() / BYTES_A_COMMAND;
        self.failure_tracker.overwrite(to.overwrite());
        Ok(())
    }

    /// Takes the outcome of a write that the host has made itself.
    pub fn written(
        &mut self,
        to: BufferRegion<'_>,
        outcome: Result<(), DriverError>,
    ) -> Result<()> {
        outcome.map_err(|cause| self.half_written(to, cause))?;
        self.failure_tracker.overwrite(to.overwrite());
        Ok(())
    }

    /// Repeats `pattern`, whose length divides the region's.
    pub fn fill(&mut self, to: BufferRegion<'_>, pattern: &[u8]) -> Result<()> {
        self.overwrite(to, None, Cost::of_bytes("fill", to.bytes), |memory, at| {
            fill(memory, at, to.pointer(), to.bytes, pattern)
        })?;
        self.failure_tracker.overwrite(to.overwrite());
        Ok(())
    }

    /// Copies between regions of one size that do not overlap.
    pub fn copy(&mut self, from: BufferRegion<'_>, to: BufferRegion<'_>) -> Result<()> {
        self.overwrite(
            to,
            Some(from),
            Cost::of_bytes("copy", to.bytes),
            |memory, at| memory.copy(at, from.pointer(), to.pointer(), to.bytes),
        )?;
        self.failure_tracker.copy(from.id(), to.overwrite());
        Ok(())
    }

    /// Queues a command that replaces all of `to`. It is timed if it has a cost.
    fn overwrite(
        &mut self,
        to: BufferRegion<'_>,
        from: Option<BufferRegion<'_>>,
        cost: Option<Cost>,
        command: impl FnOnce(&mut dyn DeviceMemory, Placement) -> Result<(), DriverError>,
    ) -> Result<()> {
        let queue = to.queue();
        self.reserve_command(queue)?;
        let timers = &mut self.queues[queue.0].timers;
        let accesses = from.map(|it| it.access(false)).into_iter();
        // An empty copy does nothing, but the failure of its source must be known before its own.
        let record = |engine: &mut Engine, at: Placement| match (to.bytes, cost) {
            (0, _) => engine.memory().barrier(queue),
            (_, None) => command(engine.memory(), at),
            _ => (timers.span(None, None, engine, |it| command(it.memory(), at))).flatten(),
        };
        (self
            .scheduler
            .command(queue, accesses.chain([to.access(true)]), cost, record))
        .map_err(|cause| self.half_written(to, cause))
    }

    /// The error for a command that may have written a part of `to`, which is marked.
    fn half_written(&mut self, to: BufferRegion<'_>, cause: DriverError) -> Error {
        let error = match cause {
            // Some drivers allocate a block only when it is first written.
            DriverError::NoMemory(_) => self.out_of_memory(to.storage.bytes.into(), false),
            _ => self.fail(cause),
        };
        self.failure_tracker.mark(to.id(), &error);
        error
    }
}

/// Repeats any pattern at any offset, with a back end that repeats only aligned words.
fn fill(
    memory: &mut dyn DeviceMemory,
    at: Placement,
    to: DevicePointer,
    bytes: u64,
    pattern: &[u8],
) -> Result<(), DriverError> {
    let run = |skip: u64, len: u64| -> Vec<u8> {
        let phase = (skip % pattern.len() as u64) as usize;
        let repeated = pattern.iter().copied().cycle();
        repeated.skip(phase).take(len as usize).collect()
    };
    let period = pattern.len() as u64;
    if run(4, period) != pattern {
        let mut done = bytes.min((SEED_BYTES as u64).next_multiple_of(4 * period));
        write_in_pieces(memory, at.in_order(), to, &run(0, done))?;
        while done < bytes {
            let more = done.min(bytes - done);
            memory.copy(at.in_order(), to, to.plus(done), more)?;
            done += more;
        }
        return Ok(());
    }
    let head = bytes.min(to.offset.wrapping_neg() % 4);
    let tail = head + (bytes - head) / 4 * 4;
    if head < tail {
        let word = [0, 1, 2, 3].map(|k| pattern[((head + k) % period) as usize]);
        memory.fill(at, to.plus(head), tail - head, word)?;
    }
    for (start, end) in [(0, head), (tail, bytes)] {
        if start < end {
            memory.write(at.in_order(), to.plus(start), &run(start, end - start))?;
        }
    }
    Ok(())
}
