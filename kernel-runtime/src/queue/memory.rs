//! The queue's commands on memory: allocating, freeing, reading, writing, filling and copying.

use std::mem::MaybeUninit;

use super::pool::Pool;
use super::{Engine, Queue};
use crate::backend::{BLOCK_ALIGNMENT, DeviceMemory, DevicePointer, DriverError, MemoryBlock};
use crate::memory::BufferRegion;
use crate::process::headroom;
use crate::{DeviceKind, Error, Result};

/// To fill with a pattern that is no repeated word, the host writes about this many bytes. The
/// device then doubles them by copying.
const SEED_BYTES: usize = 8 << 10;

/// The block of one buffer.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub block: MemoryBlock,
    /// Unique on its device, although blocks are reused.
    pub id: u64,
    size: u64,
}

impl Queue {
    /// A block for a buffer of `bytes`.
    pub fn allocate(&mut self, bytes: u128, zeroed: bool) -> Result<Allocation> {
        self.reserve_command()?;
        let total = self.info.limits.memory_bytes;
        // Drivers on the CPU promise memory that is not there, so the sum is checked here.
        let room = (self.info.limits.buffer_bytes).min(total.saturating_sub(self.in_use));
        let room = room - room % BLOCK_ALIGNMENT;
        if bytes.max(1) > room.into() {
            return Err(self.out_of_memory(bytes, false));
        }
        let size = Pool::size_for(bytes as u64).min(room);
        // The checker's blocks are never reused, and start zeroed.
        let clear = match self.engine {
            Engine::Driver(_) if zeroed => (bytes as u64).next_multiple_of(BLOCK_ALIGNMENT),
            _ => 0,
        };
        if self.in_use + self.pool.bytes() + size > total && !self.pool.has(size) {
            self.empty_pool();
        }
        let mut made = self.block(size, clear);
        if matches!(
            made,
            Err(DriverError::NoMemory(_) | DriverError::NoHeadroom)
        ) && (self.pool.bytes() > 0 || !self.deferred_frees.is_empty())
        {
            self.empty_pool();
            made = self.block(size, clear);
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
        self.in_use += size;
        self.buffers += 1;
        Ok(Allocation {
            block,
            id: self.buffers,
            size,
        })
    }

    /// A block whose first `clear` bytes are zero.
    fn block(&mut self, size: u64, clear: u64) -> Result<MemoryBlock, DriverError> {
        if let Some(block) = self.pool.take(size) {
            return self.zero(block, clear);
        }
        if self.info.kind == DeviceKind::Gpu {
            // Some drivers take as much of the host's address space, which shows only afterwards.
            let block = self.engine.memory().allocate(size)?;
            self.zero(block, clear)?;
            if headroom::reserve(size, false).is_none() {
                self.deferred_frees.push(block);
                return Err(DriverError::NoHeadroom);
            }
            return Ok(block);
        }
        let _reservation = headroom::reserve(size, true).ok_or(DriverError::NoHeadroom)?;
        let block = self.engine.memory().allocate(size)?;
        // A driver may take the memory only at the block's first command.
        self.zero(block, clear.max(BLOCK_ALIGNMENT))
    }

    /// Zeroes the first `bytes` of a block, or gives the block up.
    fn zero(&mut self, block: MemoryBlock, bytes: u64) -> Result<MemoryBlock, DriverError> {
        if bytes > 0 {
            (self
                .engine
                .memory()
                .fill(DevicePointer::start(block), bytes, [0; 4]))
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

    /// Takes back the block of a buffer that was dropped, and returns whether draining would now
    /// free memory.
    pub fn release(&mut self, allocation: Allocation) -> bool {
        self.failure_tracker.forget(allocation.id);
        self.in_use -= allocation.size;
        (self.deferred_frees).extend(self.pool.put(allocation.block, allocation.size));
        !self.deferred_frees.is_empty()
    }

    fn empty_pool(&mut self) {
        self.deferred_frees.extend(self.pool.clear());
        // A lost device keeps its blocks until it closes, and says so at the next call.
        let _ = self.drain();
    }

    pub fn memory_held(&self) -> (u64, u64) {
        (self.in_use, self.pool.bytes())
    }

    /// Reads `from`, unless its buffer is marked. Then `out` is left as it is.
    pub fn read(&mut self, from: BufferRegion<'_>, out: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.check_alive()?;
        if !self.reports_are_current() || out.is_empty() {
            self.drain()?;
        }
        self.output.flush();
        if let Some(cause) = self.failure_tracker.see_failure(from.id()) {
            return Err(cause);
        }
        if !out.is_empty() {
            (self.engine.memory().read(from.pointer(), out)).map_err(|it| self.fail(it))?;
        }
        self.drain()
    }

    /// Removes the mark that the commands so far give a buffer.
    pub fn clear_failure(&mut self, buffer: u64) -> Result<()> {
        self.reserve_command()?;
        self.failure_tracker.clear(buffer);
        Ok(())
    }

    /// Marks a buffer that depends on another device's failure.
    pub fn mark(&mut self, buffer: u64, cause: &Error) -> Result<()> {
        self.reserve_command()?;
        self.failure_tracker.mark(buffer, cause);
        Ok(())
    }

    pub fn write(&mut self, to: BufferRegion<'_>, data: &[u8]) -> Result<()> {
        self.overwrite(to, false, |memory| memory.write(to.pointer(), data))?;
        self.failure_tracker.overwrite(to.overwrite());
        Ok(())
    }

    /// Repeats `pattern`, whose length divides the region's.
    pub fn fill(&mut self, to: BufferRegion<'_>, pattern: &[u8]) -> Result<()> {
        self.overwrite(to, true, |memory| {
            fill(memory, to.pointer(), to.bytes, pattern)
        })?;
        self.failure_tracker.overwrite(to.overwrite());
        Ok(())
    }

    /// Copies between regions of one size that do not overlap.
    pub fn copy(&mut self, from: BufferRegion<'_>, to: BufferRegion<'_>) -> Result<()> {
        self.overwrite(to, true, |memory| {
            memory.copy(from.pointer(), to.pointer(), to.bytes)
        })?;
        self.failure_tracker.copy(from.id(), to.overwrite());
        Ok(())
    }

    /// Queues a command that replaces all of `to`. One that fails may have done a part of that.
    fn overwrite(
        &mut self,
        to: BufferRegion<'_>,
        timed: bool,
        command: impl FnOnce(&mut dyn DeviceMemory) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.reserve_command()?;
        if to.bytes > 0 {
            let memory = self.engine.memory();
            let queued = if timed {
                self.timers
                    .span(None, memory, |memory| command(memory))
                    .flatten()
            } else {
                command(memory)
            };
            if let Err(cause) = queued {
                let error = match cause {
                    // Some drivers allocate a block only when it is first written.
                    DriverError::NoMemory(_) => self.out_of_memory(to.storage.bytes.into(), false),
                    _ => self.fail(cause),
                };
                self.failure_tracker.mark(to.id(), &error);
                return Err(error);
            }
        }
        Ok(())
    }
}

/// Repeats any pattern at any offset, with a back end that repeats only aligned words.
fn fill(
    memory: &mut dyn DeviceMemory,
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
        memory.write(to, &run(0, done))?;
        while done < bytes {
            let more = done.min(bytes - done);
            memory.copy(to, to.plus(done), more)?;
            done += more;
        }
        return Ok(());
    }
    let head = bytes.min(to.offset.wrapping_neg() % 4);
    let tail = head + (bytes - head) / 4 * 4;
    if head < tail {
        let word = [0, 1, 2, 3].map(|k| pattern[((head + k) % period) as usize]);
        memory.fill(to.plus(head), tail - head, word)?;
    }
    for (start, end) in [(0, head), (tail, bytes)] {
        if start < end {
            memory.write(to.plus(start), &run(start, end - start))?;
        }
    }
    Ok(())
}
