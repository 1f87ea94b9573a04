//! Running a kernel's groups on one of the threads that share them.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use lanefold_cpu::{CacheLine, Program, Reduction};
use smallvec::SmallVec;

use crate::shared::lock;

/// The fewest instructions that are worth another thread's time.
const GRAIN_COST: u64 = 1 << 16;
/// The stack that any thread is taken to have left. A kernel that needs more gets a thread for it.
const SPARE_STACK: usize = 16 << 10;
/// The most bytes that one thread's private copies may take.
const MAX_COPY_BYTES: u64 = 16 << 20;
/// The instructions that fit in the time of an atomic update for which two threads contend.
const CONTENDED_COST: u64 = 150;

pub(super) type Words = SmallVec<[u64; 24]>;

/// How threads update the buffers that the kernel only accumulates into.
enum Sharing {
    /// One thread runs every group, and needs no atomic instruction.
    Alone,
    Atomic,
    /// Each fills copies of its own, and merges them under this lock.
    Private(Mutex<()>),
}

pub(super) struct Launch {
    program: Arc<Program>,
    words: Words,
    grid: [u32; 3],
    group_items: u64,
    sharing: Sharing,
}

impl Launch {
    pub fn new(program: Arc<Program>, words: Words, grid: [u32; 3], group: [u32; 3]) -> Self {
        Self {
            program,
            words,
            grid,
            group_items: group.map(u64::from).iter().product(),
            sharing: Sharing::Alone,
        }
    }

    pub fn groups(&self) -> u64 {
        self.grid.map(u64::from).iter().product()
    }

    /// The fewest groups that are worth another thread's time, unless the kernel has a loop.
    pub fn grain(&self) -> Option<u64> {
        (self.program.item_cost()).map(|cost| GRAIN_COST / (cost * self.group_items))
    }

    /// Prepares to run on several threads, and says whether that is quicker than one.
    pub fn share_among(&mut self, threads: u64) -> bool {
        let (reductions, cost) = (self.program.reductions(), self.program.item_cost());
        let bytes: u64 = reductions.iter().map(|it| self.words[it.word + 1]).sum();
        // A kernel with a loop probably updates many elements for each item.
        let updates = (self.groups()).saturating_mul(self.group_items * cost.map_or(16, |_| 1));
        let waits = |cost: u64| cost * (threads - 1) <= CONTENDED_COST * u64::from(threads.ilog2());
        self.sharing = if threads == 1 {
            Sharing::Alone
        } else if reductions.is_empty() {
            Sharing::Atomic
        } else if reductions.iter().all(|it| it.regroups)
            && bytes <= MAX_COPY_BYTES.min(updates.saturating_mul(4) / threads)
        {
            Sharing::Private(Mutex::default())
        } else if reductions.iter().any(|it| it.is_dense) && cost.is_some_and(waits) {
            Sharing::Alone
        } else {
            Sharing::Atomic
        };
        !matches!(self.sharing, Sharing::Alone)
    }

    /// Runs each range of groups. It fails if there is no memory for the kernel's arrays or its stack.
    ///
    /// # Safety
    /// The kernel stays inside its memory, which no other command is using. Other threads run parts
    /// of it only if [`share_among`](Self::share_among) said so.
    pub unsafe fn run(
        &self,
        parts: impl Iterator<Item = Range<u64>> + Send,
        scratch: &mut Vec<CacheLine>,
    ) -> io::Result<()> {
        grow(scratch, self.program.scratch_lines(), CacheLine([0; 64]))?;
        let (mut words, mut copies) = (self.words.clone(), Vec::new());
        if let Sharing::Private(_) = self.sharing {
            for reduction in self.program.reductions() {
                let copy: &mut (&Reduction, Vec<u64>) = copies.push_mut((reduction, Vec::new()));
                let len = words[reduction.word + 1].div_ceil(8) as usize;
                grow(&mut copy.1, len, reduction.identity())?;
                words[reduction.word] = copy.1.as_mut_ptr().expose_provenance() as u64;
            }
        }
        let is_exclusive = !matches!(self.sharing, Sharing::Atomic);
        let run = || {
            for groups in parts {
                // SAFETY: the caller answers for the memory, and the stack is seen to below.
                unsafe { (self.program).run(&words, &self.grid, groups, is_exclusive, scratch) }
            }
        };
        match self.program.stack_bytes() {
            ..=SPARE_STACK => run(),
            bytes => thread::scope(|scope| {
                let thread = thread::Builder::new().stack_size(bytes + 16 * SPARE_STACK);
                thread.spawn_scoped(scope, run).map(drop)
            })?,
        }
        if let Sharing::Private(merging) = &self.sharing {
            let _turn = lock(merging);
            for (reduction, copy) in copies {
                // SAFETY: the copy was made as long as the buffer, which is used only under the lock.
                unsafe { reduction.merge(&copy, &self.words) };
            }
        }
        Ok(())
    }
}

fn grow<T: Clone>(vector: &mut Vec<T>, len: usize, value: T) -> io::Result<()> {
    if vector.len() < len {
        vector.try_reserve_exact(len - vector.len())?;
        vector.resize(len, value);
    }
    Ok(())
}
