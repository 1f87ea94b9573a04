//! The context's state for each queue, and which queue takes a snapshot.

use std::time::Duration;

use super::Context;
use super::records::Records;
use super::timers::Timers;
use crate::Result;
use crate::backend::{Batch, QueueId};
use crate::memory::BufferRegion;
use crate::process::exit::Compiling;

/// Roughly what a download into fresh memory costs, with the thread that makes it.
const DOWNLOAD_LATENCY: Duration = Duration::from_millis(1);
const DOWNLOAD_BYTES_A_NANOSECOND: u64 = 6;

pub(crate) struct Queue {
    pub(super) records: Records,
    pub timers: Timers,
    /// How many commands it has been given since it was last found idle.
    pub(super) pending: usize,
    /// Held if one of them is the first to run a program, which a driver may compile only then.
    pub compiling: Option<Compiling>,
    /// Whether its last `Device` is gone, so that it can serve as a new queue.
    is_vacant: bool,
}

impl Context {
    /// Catches up with a queue that the scheduler has added.
    pub(super) fn add_queue_state(&mut self) {
        self.failure_tracker.add_queue();
        self.queues.push(Queue {
            records: Records::default(),
            timers: Timers::new(QueueId(self.queues.len())),
            pending: 0,
            compiling: None,
            is_vacant: false,
        });
    }

    pub fn open_queue(&mut self) -> Result<QueueId> {
        self.check_alive()?;
        if let Some(index) = self.queues.iter().position(|queue| queue.is_vacant) {
            self.queues[index].is_vacant = false;
            return Ok(QueueId(index));
        }
        let queue = self.scheduler.add_queue().map_err(|it| self.fail(it))?;
        self.add_queue_state();
        Ok(queue)
    }

    /// Its failures stay with the buffers, and are printed at the end if nothing returns them.
    pub fn close_queue(&mut self, queue: QueueId) -> Result<()> {
        self.drain(queue)?;
        self.failure_tracker.reset(queue);
        self.queues[queue.0].is_vacant = true;
        Ok(())
    }

    /// The queue on which to copy a region that is to be read, or `None` if the copy could wait longer for
    /// unrelated work than a download of the region takes.
    pub fn queue_for_snapshot(&mut self, region: BufferRegion<'_>) -> Result<Option<QueueId>> {
        self.or_lose(|it| it.scheduler.poll_all())?;
        let scheduler = &self.scheduler;
        let (queue, unrelated) = match self.writer(region) {
            Some(writer) => (writer.queue, scheduler.time_after(writer)),
            // A launch that fills a GPU also holds up the copies of its other queues.
            None => {
                let all = |queue: QueueId| scheduler.time_after(Batch { queue, number: 0 });
                (
                    region.queue(),
                    scheduler.queues().map(all).max().unwrap_or_default(),
                )
            }
        };
        let download =
            DOWNLOAD_LATENCY + Duration::from_nanos(region.bytes / DOWNLOAD_BYTES_A_NANOSECOND);
        Ok((unrelated <= download).then_some(queue))
    }
}
