//! What `raw` needs of the context: buffers that others hold or own, and their commands.

use super::{Allocation, Context};
use crate::Result;
use crate::backend::{DeviceMemory, MemoryBlock, QueueId};
use crate::schedule::Access;

impl Context {
    /// Counts one more holder of a buffer, which also calls `release`.
    pub fn hold(&mut self, allocation: Allocation) {
        *self.holders.entry(allocation.id).or_default() += 1;
    }

    /// A buffer in the block that `adopt` makes of a user's handle.
    pub fn import(
        &mut self,
        adopt: impl FnOnce(&mut dyn DeviceMemory) -> MemoryBlock,
    ) -> Result<Allocation> {
        let block = self.or_lose(|it| it.scheduler.add_block(|memory| Ok(adopt(memory))))?;
        Ok(self.new_buffer(block, None))
    }

    /// Lets `submit` give commands to the driver's own queue, as if they were a launch that uses
    /// `buffers`, which are named by their ids.
    pub fn foreign_command<T>(
        &mut self,
        queue: QueueId,
        buffers: impl Iterator<Item = (u64, Access)> + Clone,
        submit: impl FnOnce(&mut dyn DeviceMemory) -> T,
    ) -> Result<T> {
        self.reserve_command(queue)?;
        let set_apart = |it: &mut Self| {
            let accesses = buffers.clone().map(|it| it.1);
            (it.scheduler).command(queue, accesses, None, |engine, _| {
                engine.memory().barrier(queue)
            })
        };
        self.or_lose(|it| {
            set_apart(it)?;
            it.scheduler.start(it.scheduler.last(queue))
        })?;
        let outcome = submit(self.scheduler.engine.memory());
        // The ledger then names a batch that ends after those commands.
        self.or_lose(set_apart)?;
        (self.failure_tracker).command(None, buffers.map(|(id, access)| (id, access.writes)));
        Ok(outcome)
    }
}
