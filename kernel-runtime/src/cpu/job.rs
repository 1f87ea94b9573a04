//! One command of the `cpu` device, in parts that threads claim.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, slice, thread};

use lanefold_cpu::{CacheLine, Program};
use smallvec::SmallVec;

/// The fewest instructions that are worth another thread's time.
const GRAIN_COST: u64 = 1 << 16;
/// The fewest bytes of a copy or a fill that are.
const GRAIN_BYTES: u64 = 256 << 10;
/// The stack that any thread is taken to have left. A kernel that needs more gets a thread for it.
const SPARE_STACK: usize = 16 << 10;

/// A pointer that a command takes to other threads.
#[derive(Clone, Copy)]
pub(super) struct Address(pub *mut u8);

// SAFETY: it is only a number until a command runs, and whoever submits that answers for the memory.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// What a command does. Its *units* are groups for a launch, and otherwise runs of `GRAIN_BYTES`.
pub(super) enum Work {
    Launch {
        program: Arc<Program>,
        words: SmallVec<[u64; 24]>,
        grid: [u32; 3],
        group_items: u64,
    },
    Fill {
        to: Address,
        bytes: u64,
        word: [u8; 4],
    },
    Copy {
        from: Address,
        to: Address,
        bytes: u64,
    },
    Write {
        to: Address,
        data: Box<[u8]>,
    },
}

pub(super) struct Job {
    work: Work,
    pub units: u64,
    /// The fewest units in a part. It is not known for a kernel with a loop.
    grain: Option<u64>,
    /// The first unit that no thread has claimed.
    next: AtomicU64,
    /// The number of the span that its time counts towards.
    pub span: Option<usize>,
}

impl Job {
    pub fn new(work: Work, span: Option<usize>) -> Self {
        let (units, grain) = match &work {
            Work::Launch {
                program,
                grid,
                group_items,
                ..
            } => (
                grid.iter().map(|&count| u64::from(count)).product(),
                (program.item_cost()).map(|cost| GRAIN_COST / (cost * group_items)),
            ),
            Work::Fill { bytes, .. } | Work::Copy { bytes, .. } => {
                (bytes.div_ceil(GRAIN_BYTES), Some(1))
            }
            Work::Write { .. } => (1, Some(1)),
        };
        Self {
            work,
            units,
            grain,
            next: AtomicU64::new(0),
            span,
        }
    }

    /// Whether it would end before another thread had woken.
    pub fn is_small(&self) -> bool {
        self.grain.is_some_and(|grain| self.units <= 2 * grain)
    }

    fn least(&self) -> u64 {
        self.grain.unwrap_or(1).max(1)
    }

    /// How many more threads could each claim a part.
    pub fn parts_left(&self) -> u64 {
        (self.units - self.next.load(Relaxed)).div_ceil(self.least())
    }

    /// The next part. Parts shrink towards the end, so that `threads` finish together.
    pub fn claim(&self, threads: usize) -> Option<Range<u64>> {
        let end = |start: u64| {
            let share = (self.units - start) / (4 * threads as u64);
            self.units.min(start + share.max(self.least()))
        };
        let advance = |start: u64| (start < self.units).then(|| end(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end(start))
    }

    /// Runs some units. It fails if there is no memory for a kernel's arrays or its stack.
    ///
    /// # Safety
    /// The work's memory is live, and no other command is running.
    pub unsafe fn run(&self, units: Range<u64>, scratch: &mut Vec<CacheLine>) -> io::Result<()> {
        let part = |bytes: u64| {
            let start = units.start * GRAIN_BYTES;
            (
                start as usize,
                (bytes.min(units.end * GRAIN_BYTES) - start) as usize,
            )
        };
        match &self.work {
            Work::Launch {
                program,
                words,
                grid,
                ..
            } => {
                let missing = program.scratch_lines().saturating_sub(scratch.len());
                scratch.try_reserve_exact(missing)?;
                scratch.resize(scratch.len() + missing, CacheLine([0; 64]));
                // SAFETY: the caller answers for the memory, and the stack is seen to below.
                let mut run = || unsafe { program.run(words, grid, units.clone(), scratch) };
                match program.stack_bytes() {
                    ..=SPARE_STACK => run(),
                    bytes => thread::scope(|scope| {
                        let thread = thread::Builder::new().stack_size(bytes + 16 * SPARE_STACK);
                        thread.spawn_scoped(scope, run).map(drop)
                    })?,
                }
            }
            &Work::Fill { to, bytes, word } => {
                let (start, len) = part(bytes);
                // SAFETY: the part lies in the range, and no other thread has it.
                let words = unsafe { slice::from_raw_parts_mut(to.0.add(start).cast(), len / 4) };
                words.fill(std::mem::MaybeUninit::new(word));
            }
            &Work::Copy { from, to, bytes } => {
                let (start, len) = part(bytes);
                // SAFETY: the part lies in both ranges, which do not overlap.
                unsafe {
                    from.0
                        .add(start)
                        .copy_to_nonoverlapping(to.0.add(start), len)
                };
            }
            // SAFETY: the destination has room, and is no part of `data`.
            Work::Write { to, data } => unsafe {
                to.0.copy_from_nonoverlapping(data.as_ptr(), data.len())
            },
        }
        Ok(())
    }
}
