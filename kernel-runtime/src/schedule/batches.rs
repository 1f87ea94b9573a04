//! When a queue's open batch is submitted.
//!
//! A submission costs as much as dozens of launches, so batches grow while the host is ahead of the
//! device, as far as `pacing` lets them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pacing::{CostClass, Pacer};
use crate::backend::{Batch, MAX_IN_FLIGHT, Timeline};

/// The commands in the first batch after a wait. Each later one may have twice as many.
const FIRST_BATCH: u32 = 16;
const LARGEST_BATCH: u32 = 512;
const MOST_TICKS: u32 = 10;
/// Once a batch has this many work-items, it pays to start it on a device that is running out of work.
const ITEMS_WORTH_STARTING: u64 = 1 << 20;

/// How much work a command is. One that is sure to be brief has no `Cost`.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub items: u64,
    pub class: CostClass,
}

impl Cost {
    /// That of a fill or a copy.
    pub fn of_bytes(kind: &str, bytes: u64) -> Option<Self> {
        Some(Self {
            items: bytes / 4,
            class: CostClass::new(kind, [bytes]),
        })
    }
}

/// Whether the open batch should be submitted.
pub(super) enum Due {
    Yes,
    IfDeviceRunsOut,
    No,
}

/// The batches of one queue.
pub(super) struct Batches {
    pub timeline: Arc<dyn Timeline>,
    pub submitted: u64,
    /// The last that is known to have finished.
    pub finished: u64,
    /// The commands and the work-items of the open batch.
    commands: u32,
    items: u64,
    limit: u32,
    /// Without one, each command is a batch.
    pacer: Option<Pacer>,
    /// How many of the flusher's ticks have found it open, and its commands at the last of them.
    ticks: (u32, u32),
    /// How many barriers the queue has had.
    pub barriers: u64,
    /// Whether the next command needs one whatever it uses.
    pub needs_barrier: bool,
    /// Each unfinished batch that waits for another queue, with what it waits for.
    pub follows: VecDeque<(u64, Batch)>,
}

impl Batches {
    pub fn new(timeline: Arc<dyn Timeline>, are_shared: bool) -> Self {
        Self {
            timeline,
            submitted: 0,
            finished: 0,
            commands: 0,
            items: 0,
            limit: FIRST_BATCH,
            pacer: are_shared.then(|| Pacer::new(2 * MAX_IN_FLIGHT)),
            ticks: (0, 0),
            barriers: 0,
            needs_barrier: false,
            follows: VecDeque::new(),
        }
    }

    #[inline]
    pub fn is_paced(&self) -> bool {
        self.pacer.is_some()
    }

    /// Whether a command has yet to be submitted.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.commands > 0
    }

    /// The number of the batch that holds the last command.
    #[inline]
    pub fn last(&self) -> u64 {
        self.submitted + u64::from(self.is_open())
    }

    /// Whether so many batches are unfinished that the host should wait.
    #[inline]
    pub fn is_backlogged(&self) -> bool {
        self.is_paced() && self.submitted - self.finished >= MAX_IN_FLIGHT as u64
    }

    /// How long the unfinished batches after `batch` may take. With no pacer, that is not known.
    pub fn time_after(&self, batch: u64) -> Duration {
        match &self.pacer {
            Some(pacer) => pacer.time_after(batch),
            None if self.last() > batch.max(self.finished) => Duration::MAX,
            None => Duration::ZERO,
        }
    }

    /// Whether a command should start a new batch, so that a read of what came before does not wait
    /// for it.
    #[inline]
    pub fn ends_before(&self, cost: Option<Cost>) -> Due {
        match (&self.pacer, cost) {
            _ if !self.is_open() => Due::No,
            (Some(pacer), Some(cost)) if !pacer.has_room(cost.class) => Due::Yes,
            (Some(pacer), Some(cost))
                if cost.items >= ITEMS_WORTH_STARTING && !pacer.is_brief(cost.class) =>
            {
                Due::IfDeviceRunsOut
            }
            _ => Due::No,
        }
    }

    /// Counts a command of the open batch.
    #[inline]
    pub fn add(&mut self, cost: Option<Cost>) -> Due {
        self.commands += 1;
        let Some(pacer) = &mut self.pacer else {
            return Due::Yes;
        };
        if let Some(cost) = cost {
            self.items = self.items.saturating_add(cost.items);
            pacer.add(cost.class);
        }
        if self.commands >= self.limit {
            self.limit = LARGEST_BATCH.min(self.limit * 2);
            Due::Yes
        } else if pacer.is_full() {
            Due::Yes
        } else if self.items >= ITEMS_WORTH_STARTING && !pacer.is_batch_brief() {
            Due::IfDeviceRunsOut
        } else {
            Due::No
        }
    }

    /// Counts a tick of the flusher, and says whether the open batch has waited long enough. One that is
    /// still growing gets longer, since a call from a second thread slows a driver down.
    pub fn tick(&mut self) -> bool {
        if !self.is_open() {
            return false;
        }
        let (ticks, commands) = self.ticks;
        self.ticks = (ticks + 1, self.commands);
        commands == self.commands || ticks == MOST_TICKS
    }

    /// Notes that the open batch is about to be submitted.
    pub fn close(&mut self) {
        (self.commands, self.items, self.ticks) = (0, 0, (0, 0));
        self.submitted += 1;
        if let Some(pacer) = &mut self.pacer {
            pacer.submit(Instant::now());
        }
    }

    /// Notes that the host is about to wait for the last batch, after which the device has no work.
    pub fn restart(&mut self) {
        self.limit = FIRST_BATCH;
    }

    /// Notes that every submitted batch up to `number` has finished.
    pub fn finish(&mut self, number: u64) {
        let number = number.min(self.submitted);
        if number > self.finished {
            self.finished = number;
            if let Some(pacer) = &mut self.pacer {
                pacer.finish(number, Instant::now());
            }
        }
    }
}
