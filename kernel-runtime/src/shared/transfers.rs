//! Reads and large writes, which the host makes itself and without the lock.
//!
//! The ledger notes each transfer while it lasts. Borrows keep most calls away from its buffer, but
//! not one on another part of the buffer, one that follows `to_vec_async`, or a command given through
//! `raw`. Those wait their turn.

use std::mem::MaybeUninit;
use std::sync::{Arc, MutexGuard, PoisonError};

use super::DeviceState;
use crate::Result;
use crate::backend::{MemoryBlock, QUEUED_WRITE_BYTES, Waiting};
use crate::context::{Cause, Context, Request};
use crate::memory::BufferRegion;
use crate::schedule::Access;

type Locked<'a> = MutexGuard<'a, Context>;

/// Ends a transfer, also when it fails or panics.
struct EndOnDrop<'a>(&'a DeviceState, Access);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        let mut context = self.0.context();
        context.scheduler.ledger.end_transfer(self.1);
        self.0.wake_sleepers(&context);
    }
}

impl DeviceState {
    fn sleep<'a>(&self, mut context: Locked<'a>) -> Locked<'a> {
        context.sleepers += 1;
        context = (self.turn.wait(context)).unwrap_or_else(PoisonError::into_inner);
        context.sleepers -= 1;
        context
    }

    fn wake_sleepers(&self, context: &Context) {
        if context.sleepers > 0 {
            self.turn.notify_all();
        }
    }

    /// Waits until no transfer conflicts with `accesses`.
    #[inline]
    pub(super) fn after_transfers<'a>(
        &self,
        mut context: Locked<'a>,
        accesses: impl Iterator<Item = Access> + Clone,
    ) -> Locked<'a> {
        while let Some(block) = context.scheduler.ledger.in_transfer(accesses.clone()) {
            *context.scheduler.ledger.waiters(block) += 1;
            context = self.sleep(context);
            *context.scheduler.ledger.waiters(block) -= 1;
            if context.scheduler.ledger.in_transfer(accesses.clone()) != Some(block) {
                self.wake_sleepers(&context);
            }
        }
        context
    }

    /// Notes a transfer in the ledger, once it has its turn.
    fn begin<'a>(&self, mut context: Locked<'a>, access: Access) -> Locked<'a> {
        while *context.scheduler.ledger.waiters(access.block) > 0 {
            context = self.sleep(context);
        }
        context = self.after_transfers(context, [access].into_iter());
        context.scheduler.ledger.begin_transfer(access);
        context
    }

    /// Keeps commands from writing a block until [`end_read`](Self::end_read).
    pub fn begin_read(&self, block: MemoryBlock) -> Result<()> {
        let _inside = self.enter()?;
        drop(self.begin(self.context(), Access::read(block)));
        Ok(())
    }

    pub fn end_read(&self, block: MemoryBlock) {
        if let Ok(_inside) = self.enter() {
            drop(EndOnDrop(self, Access::read(block)));
        }
    }

    /// Runs `work`, during which no command or other transfer that conflicts with its use of `region`
    /// begins.
    fn transfer<T>(
        &self,
        request: Request,
        (region, writes): (BufferRegion<'_>, bool),
        work: impl FnOnce(Locked<'_>) -> Result<T>,
    ) -> Result<T> {
        let _inside = self.enter()?;
        if region.storage.is_frozen {
            return work(self.context_for(request));
        }
        let context = self.begin(self.context_for(request), region.access(writes));
        let _end = EndOnDrop(self, region.access(writes));
        work(context)
    }

    /// Waits for what writes `from`, and then initialises all of `out`, of the same size. If the buffer
    /// is marked, it gives the cause instead.
    pub fn read(
        &self,
        from: BufferRegion<'_>,
        out: Option<&mut [MaybeUninit<u8>]>,
        waiting: Waiting,
    ) -> Result<Option<Arc<Cause>>> {
        self.transfer(Request::Nothing, (from, false), |mut context| {
            let (fences, readback) = context.before_read(from, waiting)?;
            let mut context = self.wait(context, &fences);
            let cause = context.cause(from.id())?;
            let out = out.filter(|_| cause.is_none()).unwrap_or_default();
            if let Some(readback) = readback {
                context.finish_read(readback, out)?;
            } else if !out.is_empty() {
                let pointer = from.pointer();
                let block = context.scheduler.engine.memory().host_access(pointer.block);
                let transfers = context.scheduler.transfers.clone();
                drop(context);
                // SAFETY: the region is borrowed, what wrote it has finished, and no writer can begin.
                unsafe { transfers.read(block, pointer.offset, out) }
                    .map_err(|cause| self.context().fail(cause))?;
            }
            Ok(cause)
        })
    }

    /// Replaces `to` with `data`, of the same size.
    pub fn write(&self, to: BufferRegion<'_>, data: &[u8]) -> Result<()> {
        if data.len() <= QUEUED_WRITE_BYTES {
            return to.change(None, |context| context.write(to, data));
        }
        let (pointer, room) = (to.pointer(), Request::Log);
        self.transfer(room, (to, true), |mut context| {
            let fences = context.fences(Request::Unused(pointer.block))?;
            let mut context = self.wait(context, &fences);
            context.settle(room)?;
            let block = context.scheduler.engine.memory().host_access(pointer.block);
            let transfers = context.scheduler.transfers.clone();
            drop(context);
            // SAFETY: the region is borrowed, what used it has finished, and no other use can begin.
            let outcome = unsafe { transfers.write(block, pointer.offset, data) };
            self.context().written(to, outcome)
        })
    }
}
