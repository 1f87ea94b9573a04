//! The memory in which a queue's launches report failures, and the host's reading of it.

use std::collections::VecDeque;
use std::sync::Arc;

use lanefold_ir::report::{self, FAILURE_BYTES, Failure};
use lanefold_ir::{Attributes, Function};
use lanefold_plan::{NdRange, Plan, Shape};

use crate::KernelFailure;
use crate::backend::{Batch, DevicePointer, DriverError, MAX_PENDING, MemoryBlock, QueueId};
use crate::schedule::{Access, Scheduler};

/// One record for each command that can be pending.
const RECORDS_BYTES: usize = MAX_PENDING * FAILURE_BYTES;

/// A launch that can fail, with what is needed to turn its failure record into a message.
pub(super) struct FallibleLaunch {
    pub name: &'static str,
    pub kernel: Arc<Function>,
    /// The range whose items it reports.
    pub range: NdRange,
    pub plan: Plan,
}

/// A queue's failure records, one for each launch that can fail. They are used in order, and again
/// from the first once the queue has been idle. Those not in use are zero.
#[derive(Default)]
pub(super) struct Records {
    block: Option<MemoryBlock>,
    /// The launches whose records have not been read, each with its batch.
    unread: VecDeque<(Batch, FallibleLaunch)>,
    /// How many records come before the first of those.
    read: usize,
    has_failure: bool,
    /// A copy in the host's memory, which saves a second wait after that for the launches.
    mirror: Option<MemoryBlock>,
    /// How many records the mirror holds, once this batch has finished.
    mirrored: Option<(usize, Batch)>,
    /// Scratch space for reading them.
    bytes: Vec<u8>,
}

/// A zeroed block, which is made when it is first needed.
pub(super) fn zeroed(
    slot: &mut Option<MemoryBlock>,
    bytes: usize,
    queue: QueueId,
    scheduler: &mut Scheduler,
) -> Result<MemoryBlock, DriverError> {
    if let Some(block) = *slot {
        return Ok(block);
    }
    let block = scheduler.allocate(bytes as u64)?;
    (scheduler.zero(queue, block, bytes as u64))
        .inspect_err(|_| scheduler.engine.memory().free(block))?;
    Ok(*slot.insert(block))
}

fn record_at(block: MemoryBlock, number: usize) -> DevicePointer {
    DevicePointer::start(block).plus((number * FAILURE_BYTES) as u64)
}

impl Records {
    fn used(&self) -> usize {
        self.read + self.unread.len()
    }

    /// The address of the next record. Launches write different records, so each counts as a reader
    /// of the block.
    pub fn next(
        &mut self,
        queue: QueueId,
        scheduler: &mut Scheduler,
    ) -> Result<DevicePointer, DriverError> {
        let block = zeroed(&mut self.block, RECORDS_BYTES, queue, scheduler)?;
        assert!(
            self.used() < MAX_PENDING,
            "the queue waits before records run out"
        );
        Ok(record_at(block, self.used()))
    }

    /// Gives the next record to a launch of this batch.
    pub fn assign(&mut self, batch: Batch, launch: FallibleLaunch) {
        self.unread.reserve_exact(MAX_PENDING - self.unread.len());
        self.unread.push_back((batch, launch));
    }

    /// Queues a copy of the new records to the mirror. If there is no memory for one, they are read
    /// where they are.
    pub fn mirror(&mut self, queue: QueueId, scheduler: &mut Scheduler) -> Result<(), DriverError> {
        let (first, used) = (
            self.mirrored.map_or(0, |it| it.0).max(self.read),
            self.used(),
        );
        let Some(block) = self
            .block
            .filter(|&it| first < used && !scheduler.is_mapped(it))
        else {
            return Ok(());
        };
        let allocate = || scheduler.add_block(|it| it.allocate_readback(RECORDS_BYTES as u64));
        self.mirror = self.mirror.map_or_else(allocate, Ok).ok();
        let Some(mirror) = self.mirror else {
            return Ok(());
        };
        // As a writer, it follows those launches.
        let accesses = [block, mirror].map(Access::write).into_iter();
        let (from, to) = (record_at(block, first), record_at(mirror, first));
        let bytes = ((used - first) * FAILURE_BYTES) as u64;
        scheduler.command(queue, accesses, None, |engine, at| {
            engine.memory().copy(at, from, to, bytes)
        })?;
        self.mirrored = Some((used, scheduler.last(queue)));
        Ok(())
    }

    /// Gives `resolve` the record of each launch that has finished, in order.
    pub fn collect(
        &mut self,
        scheduler: &mut Scheduler,
        mut resolve: impl FnMut(Option<KernelFailure>),
    ) -> Result<(), DriverError> {
        let count = (self.unread).partition_point(|it| scheduler.has_finished(it.0));
        let is_mirrored = (self.mirrored)
            .is_some_and(|(end, batch)| self.read + count <= end && scheduler.has_finished(batch));
        let source = if is_mirrored { self.mirror } else { self.block };
        let Some(source) = source.filter(|_| count > 0) else {
            return Ok(());
        };
        self.bytes.clear();
        self.bytes.reserve(RECORDS_BYTES);
        let (from, len) = (record_at(source, self.read), count * FAILURE_BYTES);
        // SAFETY: the block has room for them all, and what writes these has finished.
        unsafe { scheduler.read_to_vec(from, len, &mut self.bytes) }?;
        self.read += count;
        let records = self.bytes.chunks(FAILURE_BYTES);
        for ((_, launch), record) in self.unread.drain(..count).zip(records) {
            let failure = report::decode_failure(record).map(|it| launch.describe(&it));
            self.has_failure |= failure.is_some();
            resolve(failure);
        }
        Ok(())
    }

    /// Starts again from the first record. All have been read.
    pub fn rewind(&mut self, queue: QueueId, scheduler: &mut Scheduler) -> Result<(), DriverError> {
        let bytes = (std::mem::take(&mut self.read) * FAILURE_BYTES) as u64;
        self.mirrored = None;
        match (self.block).filter(|_| std::mem::take(&mut self.has_failure)) {
            Some(block) => scheduler.zero(queue, block, bytes),
            None => Ok(()),
        }
    }
}

impl FallibleLaunch {
    fn describe(&self, failure: &Failure) -> KernelFailure {
        let mut dispatches = self.plan.dispatches().iter();
        let site = dispatches.find_map(|it| it.variant.function.sites.get(failure.site.index()));
        let (location, message) = match site {
            Some(site) => (site.location, site.render(&failure.args)),
            None => (
                self.kernel.location,
                "its failure record is damaged".to_owned(),
            ),
        };
        let inner = site.and_then(|site| failure.args.get(site.item?));
        let item = self.global_id(*inner.unwrap_or(&failure.item));
        KernelFailure::new(self.name, location, &item, message)
    }

    fn global_id(&self, mut linear: u64) -> Vec<u64> {
        let attributes = Attributes {
            order: self.kernel.attributes.order,
            ..Attributes::default()
        };
        let Ok(shape) = Shape::new(&self.range, &attributes) else {
            return vec![linear];
        };
        let mut id = shape.start.to_vec();
        for axis in self.kernel.attributes.order.fastest_first(shape.rank()) {
            id[axis] += linear % shape.extents[axis];
            linear /= shape.extents[axis];
        }
        id
    }
}
