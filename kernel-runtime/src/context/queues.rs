//! The context's state for each queue, and which queue a read uses.

use super::Context;
use super::records::Records;
use super::timers::Timers;
use crate::Result;
use crate::backend::{MemoryBlock, QueueId};
use crate::process::exit::Compiling;
use crate::schedule::Access;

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

    /// A queue on which a copy of `block` would wait for its writer and for little else. `home` is
    /// the queue of its buffer.
    pub fn queue_to_read(&mut self, block: MemoryBlock, home: QueueId) -> Result<QueueId> {
        self.or_lose(|it| it.scheduler.poll_all())?;
        let writer = self.scheduler.unfinished(Access::read(block)).next();
        match writer {
            Some(batch) if batch == self.scheduler.last(batch.queue) => return Ok(batch.queue),
            None if self.scheduler.is_idle(home) => return Ok(home),
            _ => {}
        }
        let side = usize::from(writer.is_some());
        let queue = self.side_queues[side].map_or_else(|| self.open_queue(), Ok)?;
        Ok(*self.side_queues[side].insert(queue))
    }
}
