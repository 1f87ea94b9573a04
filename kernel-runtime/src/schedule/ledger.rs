//! The last command to write each block, and the last of each queue to use it.
//!
//! That one record says what a read waits for, what another queue waits for, when a block may be
//! reused or freed, and which commands need no barrier between them.

use smallvec::SmallVec;

use crate::backend::{Batch, MemoryBlock};

/// A block that a command or a transfer uses.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub block: MemoryBlock,
    pub writes: bool,
}

impl Access {
    pub fn read(block: MemoryBlock) -> Self {
        Self {
            block,
            writes: false,
        }
    }

    pub fn write(block: MemoryBlock) -> Self {
        Self {
            block,
            writes: true,
        }
    }
}

/// Where a command lies in its queue.
#[derive(Clone, Copy)]
pub(super) struct Command {
    pub batch: Batch,
    /// How many barriers come before it.
    pub barriers: u64,
}

#[derive(Default)]
struct Entry {
    write: Option<Command>,
    /// At most one for each queue, and none from before the write, which follows those.
    uses: SmallVec<[Command; 2]>,
    /// How many threads of the host are reading it, and whether one is writing it.
    host_readers: u32,
    host_writes: bool,
    /// How many threads are waiting for those. New transfers let them go first.
    waiters: u32,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// By the index of their blocks.
    entries: Vec<Entry>,
    /// How many transfers are under way.
    transfers: usize,
}

impl Ledger {
    /// Starts the record of a block that is new.
    pub(super) fn add(&mut self, block: MemoryBlock) {
        let len = self.entries.len().max(block.0 + 1);
        self.entries.resize_with(len, Entry::default);
        self.entries[block.0] = Entry::default();
    }

    /// The commands that an access must follow.
    #[inline]
    pub(super) fn conflicts(&self, access: Access) -> &[Command] {
        let entry = &self.entries[access.block.0];
        match access.writes {
            true => &entry.uses,
            false => entry.write.as_slice(),
        }
    }

    /// Notes an access by a command that follows all its conflicts.
    #[inline]
    pub(super) fn note(&mut self, access: Access, command: Command) {
        let entry = &mut self.entries[access.block.0];
        if access.writes {
            entry.write = Some(command);
            entry.uses.clear();
        }
        let mut uses = entry.uses.iter_mut();
        match uses.find(|it| it.batch.queue == command.batch.queue) {
            Some(last) => *last = command,
            None => entry.uses.push(command),
        }
    }

    /// The first block of `accesses` that is in a transfer which the access must follow. The blocks
    /// need not be this device's.
    #[inline]
    pub fn in_transfer(&self, mut accesses: impl Iterator<Item = Access>) -> Option<MemoryBlock> {
        if self.transfers == 0 {
            return None;
        }
        let conflicts = |access: &Access| {
            (self.entries.get(access.block.0))
                .is_some_and(|it| it.host_writes || access.writes && it.host_readers > 0)
        };
        accesses.find(conflicts).map(|access| access.block)
    }

    /// How many threads are waiting for the block's transfers to end.
    pub fn waiters(&mut self, block: MemoryBlock) -> &mut u32 {
        &mut self.entries[block.0].waiters
    }

    /// Notes that the host starts a transfer, which conflicts with no other.
    pub fn begin_transfer(&mut self, access: Access) {
        let entry = &mut self.entries[access.block.0];
        entry.host_readers += u32::from(!access.writes);
        entry.host_writes = access.writes;
        self.transfers += 1;
    }

    pub fn end_transfer(&mut self, access: Access) {
        let entry = &mut self.entries[access.block.0];
        entry.host_readers -= u32::from(!access.writes);
        entry.host_writes = false;
        self.transfers -= 1;
    }
}
