//! What each call waits for, and what is collected afterwards.
//!
//! A call that may wait has two steps. It first asks for the fences of its [`Request`], and waits for
//! them without the lock. Its command then waits under the lock for whatever is still missing, which
//! is nothing unless another thread came between.

use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Context;
use super::failure_tracker::{Cause, Checkpoint};
use crate::Result;
use crate::backend::{
    Batch, DevicePointer, DriverError, MAX_PENDING, MemoryBlock, QueueId, Waiting,
};
use crate::memory::BufferRegion;
use crate::schedule::{Access, Fence, SomeBatches};

/// The most bytes of a read whose copy joins its writer's batch, which saves a second wait.
const READBACK_BYTES: u64 = 1 << 20;

pub(crate) type Fences = SmallVec<[Fence; 2]>;

/// What a caller is about to ask of the context.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// Nothing that waits.
    Nothing,
    /// Room for one more command.
    Room(QueueId),
    /// Room in the failure tracker's log.
    Log,
    Drain(QueueId),
    DrainAll,
    /// The end of every command that uses a block.
    Unused(MemoryBlock),
    /// The same for the blocks that are to be freed.
    Frees,
    /// An empty print buffer.
    Prints,
}

/// A mapped block that will hold what a read wants.
pub(crate) struct Readback(MemoryBlock);

impl Context {
    /// Whether `request` is sure to wait for nothing.
    #[inline]
    pub fn is_free_to(&self, request: Request) -> bool {
        match request {
            Request::Nothing => true,
            Request::Room(queue) => {
                self.queues[queue.0].pending < MAX_PENDING
                    && !self.failure_tracker.is_full()
                    && self.scheduler.backlog(queue).is_none()
            }
            _ => false,
        }
    }

    /// Submits what `request` must wait for, and gives its fences.
    pub fn fences(&mut self, request: Request) -> Result<Fences> {
        self.or_lose(|it| {
            let batches = it.batches(request)?;
            it.fences_of(batches, Waiting::Foreground)
        })
    }

    fn fences_of(&mut self, batches: SomeBatches, waiting: Waiting) -> Result<Fences, DriverError> {
        let fence = |batch: Batch| self.scheduler.fence(batch, waiting).transpose();
        batches.into_iter().filter_map(fence).collect()
    }

    fn batches(&mut self, request: Request) -> Result<SomeBatches, DriverError> {
        let uses = |block: MemoryBlock| self.scheduler.unfinished(Access::write(block));
        let prints = self.print_buffer.unfinished(&self.scheduler);
        Ok(match request {
            Request::Room(_) | Request::Log if self.failure_tracker.is_full() => {
                self.batches(Request::DrainAll)?
            }
            Request::Nothing | Request::Log => SomeBatches::new(),
            Request::Room(queue) if self.queues[queue.0].pending >= MAX_PENDING => {
                [self.end_of(queue)?].into_iter().collect()
            }
            Request::Room(queue) => self.scheduler.backlog(queue).into_iter().collect(),
            Request::Drain(queue) => [self.end_of(queue)?].into_iter().chain(prints).collect(),
            Request::DrainAll => {
                let queues = self.scheduler.queues();
                queues
                    .map(|queue| self.end_of(queue))
                    .collect::<Result<_, _>>()?
            }
            Request::Unused(block) => uses(block).collect(),
            Request::Frees => self.deferred_frees.iter().copied().flat_map(uses).collect(),
            Request::Prints => prints.into_iter().collect(),
        })
    }

    /// The batch after which all of a queue's commands have finished, and the host has their records.
    fn end_of(&mut self, queue: QueueId) -> Result<Batch, DriverError> {
        if !self.scheduler.is_idle(queue) {
            (self.queues[queue.0].records).mirror(queue, &mut self.scheduler)?;
        }
        Ok(self.scheduler.last(queue))
    }

    /// Waits for `request` under the lock, and collects.
    pub fn settle(&mut self, request: Request) -> Result<()> {
        self.or_lose(|it| {
            for batch in it.batches(request)? {
                it.scheduler.wait(batch)?;
            }
            it.collect()
        })
    }

    pub(super) fn drain(&mut self, queue: QueueId) -> Result<()> {
        self.settle(Request::Drain(queue))
    }

    pub fn drain_all(&mut self) -> Result<()> {
        self.settle(Request::DrainAll)
    }

    /// Counts one more pending command, once there is room for it.
    #[inline]
    pub(super) fn reserve_command(&mut self, queue: QueueId) -> Result<()> {
        self.check_alive()?;
        if !self.is_free_to(Request::Room(queue)) {
            self.settle(Request::Room(queue))?;
        }
        self.queues[queue.0].pending += 1;
        Ok(())
    }

    /// Takes what the commands that have finished left for the host, and frees what they held.
    fn collect(&mut self) -> Result<(), DriverError> {
        let scheduler = &mut self.scheduler;
        scheduler.poll_all()?;
        for (id, queue) in scheduler.queues().zip(&mut self.queues) {
            let is_idle = scheduler.is_idle(id);
            (queue.records).collect(scheduler, |it| self.failure_tracker.resolve(id, it))?;
            if is_idle {
                (queue.pending, queue.compiling) = (0, None);
                queue.timers.collect(scheduler.engine.memory(), self.info)?;
                queue.records.rewind(id, scheduler)?;
            }
        }
        self.print_buffer.collect(scheduler, &mut self.output)?;
        self.failure_tracker.propagate();
        self.deferred_frees.retain(|&block| {
            let is_used = scheduler.unfinished(Access::write(block)).next().is_some();
            if !is_used {
                scheduler.engine.memory().free(block);
            }
            is_used
        });
        Ok(())
    }

    /// Ends a `sync`, whose fences have been waited for. Work that other threads have queued since is
    /// left to run, unless the times of this one's commands can be read only after it.
    pub fn sync(&mut self, queue: QueueId) -> Result<()> {
        self.settle(match self.queues[queue.0].timers.is_awaited {
            true => Request::Drain(queue),
            false => Request::Prints,
        })?;
        self.output.flush();
        (self.failure_tracker.take_unreported(queue)).map_or(Ok(()), |it| Err(it.into()))
    }

    /// Starts all of a queue's commands, for a wait that comes later. It gives their last batch, and
    /// what a `sync` would return for them.
    pub fn start_all(&mut self, queue: QueueId) -> Result<(Batch, Checkpoint)> {
        self.or_lose(|it| {
            let batch = it.end_of(queue)?;
            it.scheduler.start(batch)?;
            Ok((batch, it.failure_tracker.checkpoint(queue)))
        })
    }

    /// The batch that writes `region`, unless that is known to have finished.
    pub fn writer(&self, region: BufferRegion<'_>) -> Option<Batch> {
        self.scheduler.unfinished(region.access(false)).next()
    }

    /// The fences after which `from` can be read, and whatever was printed.
    pub fn before_read(
        &mut self,
        from: BufferRegion<'_>,
        waiting: Waiting,
    ) -> Result<(Fences, Option<Readback>)> {
        self.or_lose(|it| {
            it.scheduler.poll_all()?;
            let mut writer = it.writer(from);
            let mut readback = None;
            if let Some(batch) = &mut writer
                && waiting == Waiting::Foreground
                && *batch == it.scheduler.last(batch.queue)
            {
                readback = it.fetch(batch.queue, from)?;
                *batch = it.end_of(batch.queue)?;
            }
            let batches = writer.into_iter().chain(it.batches(Request::Prints)?);
            Ok((it.fences_of(batches.collect(), waiting)?, readback))
        })
    }

    /// Queues a copy of `from` to a mapped block, if that pays and there is one.
    fn fetch(
        &mut self,
        queue: QueueId,
        from: BufferRegion<'_>,
    ) -> Result<Option<Readback>, DriverError> {
        let (source, scheduler) = (from.pointer(), &mut self.scheduler);
        if !(1..=READBACK_BYTES).contains(&from.bytes) || scheduler.is_mapped(source.block) {
            return Ok(None);
        }
        let allocate = || (scheduler.add_block(|it| it.allocate_readback(READBACK_BYTES))).ok();
        let Some(block) = self.readbacks.pop().or_else(allocate) else {
            return Ok(None);
        };
        let accesses = [from.access(false), Access::write(block)].into_iter();
        scheduler.command(queue, accesses, None, |engine, at| {
            (engine.memory()).copy(at, source, DevicePointer::start(block), from.bytes)
        })?;
        Ok(Some(Readback(block)))
    }

    /// Why a buffer cannot be read, once the fences of [`before_read`](Self::before_read) have been
    /// waited for.
    pub fn cause(&mut self, buffer: u64) -> Result<Option<Arc<Cause>>> {
        self.settle(Request::Nothing)?;
        self.output.flush();
        Ok(self.failure_tracker.cause(buffer))
    }

    /// Copies what was fetched to `out`, which is empty if it is not wanted after all.
    pub fn finish_read(
        &mut self,
        Readback(block): Readback,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        self.readbacks.push(block);
        self.or_lose(|it| {
            it.scheduler.wait_for(Access::read(block))?;
            // SAFETY: no more was fetched than it holds, and the copy has finished.
            unsafe { it.scheduler.read_finished(DevicePointer::start(block), out) }
        })
    }
}
