//! Orders a device's commands by the blocks that they use, within a queue and across queues.
//!
//! Each command says which blocks it reads and writes. From the `ledger`, the scheduler knows which
//! earlier commands it conflicts with. One in the same queue calls for a barrier, and one in another
//! queue for a wait on that queue's batch. A queue only ever waits for a batch that is already
//! submitted, so no two can wait for each other.

mod batches;
mod ledger;
mod pacing;
mod transfers;

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

pub(crate) use batches::Cost;
pub(crate) use ledger::Access;
pub(crate) use pacing::CostClass;
pub(crate) use transfers::Transfers;

use crate::backend::{
    BackendDevice, Batch, DeviceMemory, DevicePointer, DriverError, HostAccess, MAX_IN_FLIGHT,
    MemoryBlock, Placement, QUEUED_WRITE_BYTES, QueueId, Timeline, Waiting,
};
use crate::checker::Checker;
use batches::{Batches, Due};
use ledger::{Command, Ledger};

/// What runs the commands: a driver, or the interpreter.
pub(crate) enum Engine {
    Driver(Box<dyn BackendDevice>),
    Checker(Checker),
}

impl Engine {
    pub fn memory(&mut self) -> &mut dyn DeviceMemory {
        match self {
            Self::Driver(driver) => driver.memory(),
            Self::Checker(checker) => checker,
        }
    }
}

/// A submitted batch, which can be waited for without the device's lock.
pub(crate) struct Fence {
    pub batch: Batch,
    timeline: Arc<dyn Timeline>,
    waiting: Waiting,
}

impl Fence {
    pub fn wait(&self) -> Result<(), DriverError> {
        self.timeline.wait(self.batch.number, self.waiting)
    }
}

/// Some batches, seldom of more than one queue.
pub(crate) type SomeBatches = SmallVec<[Batch; 4]>;

pub(crate) struct Scheduler {
    queues: Vec<Batches>,
    pub transfers: Arc<Transfers>,
    pub ledger: Ledger,
    pub engine: Engine,
}

/// Queues a write of any size, in the pieces that a back end takes.
pub(crate) fn write_in_pieces(
    memory: &mut dyn DeviceMemory,
    at: Placement,
    to: DevicePointer,
    data: &[u8],
) -> Result<(), DriverError> {
    let mut pieces = (0..)
        .step_by(QUEUED_WRITE_BYTES)
        .zip(data.chunks(QUEUED_WRITE_BYTES));
    pieces.try_for_each(|(offset, piece)| memory.write(at, to.plus(offset), piece))
}

impl Scheduler {
    /// It starts with the main queue.
    pub fn new(mut engine: Engine) -> Result<Self, DriverError> {
        let mut scheduler = Self {
            queues: Vec::new(),
            transfers: Arc::new(Transfers::new(engine.memory().channel_opener())?),
            ledger: Ledger::default(),
            engine,
        };
        scheduler.add_queue()?;
        Ok(scheduler)
    }

    pub fn add_queue(&mut self) -> Result<QueueId, DriverError> {
        let memory = self.engine.memory();
        let batches = Batches::new(memory.add_queue()?, memory.submits_slowly());
        self.queues.push(batches);
        Ok(QueueId(self.queues.len() - 1))
    }

    pub fn queues(&self) -> impl Iterator<Item = QueueId> + use<> {
        (0..self.queues.len()).map(QueueId)
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.add_block(|memory| memory.allocate(bytes))
    }

    /// Starts to follow the block that `make` has the back end make.
    pub fn add_block(
        &mut self,
        make: impl FnOnce(&mut dyn DeviceMemory) -> Result<MemoryBlock, DriverError>,
    ) -> Result<MemoryBlock, DriverError> {
        make(self.engine.memory()).inspect(|&block| self.ledger.add(block))
    }

    /// Whether the host reads and writes a block in place.
    pub fn is_mapped(&mut self, block: MemoryBlock) -> bool {
        matches!(
            self.engine.memory().host_access(block),
            HostAccess::Mapped(_)
        )
    }

    /// Has `record` give the back end one command, which is ordered after all that it conflicts with.
    /// It may consist of several of the back end's, which then stay in one batch.
    #[inline]
    pub fn command<T>(
        &mut self,
        queue: QueueId,
        accesses: impl Iterator<Item = Access> + Clone,
        cost: Option<Cost>,
        record: impl FnOnce(&mut Engine, Placement) -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        let own = &self.queues[queue.0];
        let (mut overlaps, mut others) = (!own.needs_barrier, SomeBatches::new());
        for earlier in accesses.clone().flat_map(|it| self.ledger.conflicts(it)) {
            if earlier.batch.queue == queue {
                overlaps &= earlier.barriers < own.barriers;
            } else if !self.has_finished(earlier.batch) {
                others.push(earlier.batch);
            }
        }
        self.submit_if(queue, own.ends_before(cost))?;
        for other in others {
            self.follow(queue, other)?;
        }
        let own = &mut self.queues[queue.0];
        own.barriers += u64::from(!overlaps);
        let due = own.add(cost);
        let command = Command {
            batch: Batch {
                queue,
                number: own.last(),
            },
            barriers: own.barriers,
        };
        accesses.for_each(|access| self.ledger.note(access, command));
        let outcome = record(&mut self.engine, Placement { queue, overlaps });
        // A command that failed may not have recorded its barrier.
        own.needs_barrier = outcome.is_err();
        self.submit_if(queue, due)?;
        outcome
    }

    #[inline]
    fn submit_if(&mut self, queue: QueueId, due: Due) -> Result<(), DriverError> {
        match due {
            Due::No => Ok(()),
            Due::Yes => self.submit(queue),
            Due::IfDeviceRunsOut => {
                self.poll(queue)?;
                let own = &self.queues[queue.0];
                match own.submitted <= own.finished + 1 {
                    true => self.submit(queue),
                    false => Ok(()),
                }
            }
        }
    }

    /// Has the later commands of `queue` wait for `other`, unless they already do.
    #[cold]
    fn follow(&mut self, queue: QueueId, other: Batch) -> Result<(), DriverError> {
        let mut follows = self.queues[queue.0].follows.iter().rev().map(|it| it.1);
        let latest = follows.find(|it| it.queue == other.queue);
        self.poll(other.queue)?;
        if self.has_finished(other) || latest.is_some_and(|it| it.number >= other.number) {
            return Ok(());
        }
        self.start(other)?;
        // A whole batch waits, and the commands so far have no need to.
        self.start(self.last(queue))?;
        self.engine.memory().follow(queue, other)?;
        let own = &mut self.queues[queue.0];
        own.follows.push_back((own.submitted + 1, other));
        Ok(())
    }

    /// Queues a write that is no user's.
    pub fn write(
        &mut self,
        queue: QueueId,
        to: DevicePointer,
        data: &[u8],
    ) -> Result<(), DriverError> {
        let accesses = [Access::write(to.block)].into_iter();
        self.command(queue, accesses, None, |engine, at| {
            write_in_pieces(engine.memory(), at, to, data)
        })
    }

    /// Zeroes the first `bytes` of a block, which are a multiple of 4.
    pub fn zero(
        &mut self,
        queue: QueueId,
        block: MemoryBlock,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let accesses = [Access::write(block)].into_iter();
        self.command(
            queue,
            accesses,
            Cost::of_bytes("fill", bytes),
            |engine, at| (engine.memory()).fill(at, DevicePointer::start(block), bytes, [0; 4]),
        )
    }

    /// The batch of a queue's last command.
    #[inline]
    pub fn last(&self, queue: QueueId) -> Batch {
        let number = self.queues[queue.0].last();
        Batch { queue, number }
    }

    /// Whether a batch is known to have finished. [`poll`](Self::poll) brings that up to date.
    #[inline]
    pub fn has_finished(&self, batch: Batch) -> bool {
        batch.number <= self.queues[batch.queue.0].finished
    }

    pub fn barriers(&self, queue: QueueId) -> u64 {
        self.queues[queue.0].barriers
    }

    pub fn is_idle(&self, queue: QueueId) -> bool {
        self.has_finished(self.last(queue))
    }

    /// The batches that an access must follow, and that are not known to have finished.
    pub fn unfinished(&self, access: Access) -> impl Iterator<Item = Batch> {
        let batches = self.ledger.conflicts(access).iter().map(|it| it.batch);
        batches.filter(|&batch| !self.has_finished(batch))
    }

    /// How long the unfinished work that comes after a batch in its queue may take.
    pub fn time_after(&self, batch: Batch) -> Duration {
        self.queues[batch.queue.0].time_after(batch.number)
    }

    /// What to wait for, if the host is too far ahead of a queue.
    #[inline]
    pub fn backlog(&self, queue: QueueId) -> Option<Batch> {
        let own = &self.queues[queue.0];
        own.is_backlogged().then(|| Batch {
            queue,
            number: own.submitted - MAX_IN_FLIGHT as u64 / 2,
        })
    }

    /// Commands that were accepted cannot be dropped, so an error here loses the device.
    fn submit(&mut self, queue: QueueId) -> Result<(), DriverError> {
        let own = &mut self.queues[queue.0];
        let is_paced = own.is_paced();
        own.close();
        (self.engine.memory().submit(queue))
            .map_err(|cause| DriverError::Lost(cause.to_string()))?;
        // The sooner a batch is seen to have finished, the better its time is known.
        if is_paced { self.poll(queue) } else { Ok(()) }
    }

    /// Submits a batch, if it is still open.
    pub fn start(&mut self, batch: Batch) -> Result<(), DriverError> {
        if batch.number > self.queues[batch.queue.0].submitted {
            self.submit(batch.queue)?;
        }
        Ok(())
    }

    /// Submits a batch if need be, and gives a fence for it unless it has finished.
    pub fn fence(&mut self, batch: Batch, waiting: Waiting) -> Result<Option<Fence>, DriverError> {
        if self.has_finished(batch) {
            return Ok(None);
        }
        self.start(batch)?;
        let own = &mut self.queues[batch.queue.0];
        if waiting == Waiting::Foreground && batch.number == own.last() {
            own.restart();
        }
        let timeline = own.timeline.clone();
        Ok(Some(Fence {
            batch,
            timeline,
            waiting,
        }))
    }

    /// Waits for a batch. Where that may take long, wait for its fence first, without the lock.
    pub fn wait(&mut self, batch: Batch) -> Result<(), DriverError> {
        if let Some(fence) = self.fence(batch, Waiting::Foreground)? {
            fence.wait()?;
            self.note_finished(batch);
        }
        Ok(())
    }

    /// Waits for every command that an access must follow.
    pub fn wait_for(&mut self, access: Access) -> Result<(), DriverError> {
        let batches: SomeBatches = self.unfinished(access).collect();
        batches.into_iter().try_for_each(|batch| self.wait(batch))
    }

    /// Notes that a batch has finished, and so have those of other queues that it waited for.
    pub fn note_finished(&mut self, batch: Batch) {
        self.queues[batch.queue.0].finish(batch.number);
        let finished = self.queues[batch.queue.0].finished;
        while let Some((_, other)) =
            (self.queues[batch.queue.0].follows).pop_front_if(|it| it.0 <= finished)
        {
            self.note_finished(other);
        }
    }

    /// Learns which of a queue's batches have finished, without waiting.
    pub fn poll(&mut self, queue: QueueId) -> Result<(), DriverError> {
        let own = &self.queues[queue.0];
        if own.finished < own.submitted {
            let number = own.timeline.finished()?;
            self.note_finished(Batch { queue, number });
        }
        Ok(())
    }

    pub fn poll_all(&mut self) -> Result<(), DriverError> {
        self.queues().try_for_each(|queue| self.poll(queue))
    }

    /// Whether any command has yet to be submitted.
    #[inline]
    pub fn has_open_batch(&self) -> bool {
        self.queues.iter().any(Batches::is_open)
    }

    /// Submits every open batch.
    pub fn start_all(&mut self) -> Result<(), DriverError> {
        (self.queues()).try_for_each(|queue| self.start(self.last(queue)))
    }

    /// The flusher's work: submits each batch that has waited long enough, and sees what has finished.
    pub fn tick(&mut self) -> Result<(), DriverError> {
        for queue in self.queues() {
            if self.queues[queue.0].tick() {
                self.submit(queue)?;
            } else if !self.queues[queue.0].is_open() {
                self.poll(queue)?;
            }
        }
        Ok(())
    }

    /// Reads a range that no unfinished command writes, and waits for nothing else.
    ///
    /// # Safety
    /// The range lies in its block, and no unfinished command writes it.
    pub unsafe fn read_finished(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        let block = self.engine.memory().host_access(from.block);
        // SAFETY: the caller answers for the range, and `&mut self` keeps new commands out.
        unsafe { self.transfers.read(block, from.offset, out) }
    }

    /// As [`read_finished`](Self::read_finished), to replace what `bytes` holds.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn read_to_vec(
        &mut self,
        from: DevicePointer,
        len: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<(), DriverError> {
        bytes.clear();
        bytes.reserve(len);
        // SAFETY: the caller answers for the range, and a read that succeeds has initialised them.
        unsafe {
            self.read_finished(from, &mut bytes.spare_capacity_mut()[..len])?;
            bytes.set_len(len);
        }
        Ok(())
    }
}
