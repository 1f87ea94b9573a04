//! One command of the `cpu` device, in parts that threads claim.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, iter};

use lanefold_cpu::CacheLine;

use super::block::Address;
use super::launch::Launch;
use super::stream::Stream;
use crate::backend::{Timeline, Waiting};

/// The fewest bytes of a copy or a fill that are worth another thread's time.
const GRAIN_BYTES: u64 = 256 << 10;

/// What a command does. Its *units* are groups for a launch, and otherwise runs of `GRAIN_BYTES`.
#[allow(
    clippy::large_enum_variant,
    reason = "a small launch must not allocate"
)]
pub(super) enum Work {
    Launch(Launch),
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
    /// Waits for a batch of another queue, and helps to run it.
    Follow(Arc<Stream>, u64),
}

pub(super) struct Job {
    work: Work,
    pub batch: u64,
    pub units: u64,
    /// The fewest units in a part. It is not known for a kernel with a loop.
    grain: Option<u64>,
    is_shared: bool,
    /// The first unit that no thread has claimed.
    next: AtomicU64,
    /// The number of the span that its time counts towards.
    pub span: Option<usize>,
}

impl Job {
    pub fn new(work: Work, batch: u64, span: Option<usize>) -> Self {
        let (units, grain) = match &work {
            Work::Launch(launch) => (launch.groups(), launch.grain()),
            Work::Fill { bytes, .. } | Work::Copy { bytes, .. } => {
                (bytes.div_ceil(GRAIN_BYTES), Some(1))
            }
            Work::Write { .. } => (1, Some(1)),
            Work::Follow(..) => (1, None),
        };
        Self {
            work,
            batch,
            units,
            grain,
            is_shared: false,
            next: AtomicU64::new(0),
            span,
        }
    }

    /// Whether it would end before another thread had woken.
    pub fn is_small(&self) -> bool {
        self.grain.is_some_and(|grain| self.units <= 2 * grain)
    }

    /// Lets so many threads claim parts. Until then, the first takes it all.
    pub fn share_among(&mut self, threads: usize) {
        self.is_shared = match &mut self.work {
            Work::Launch(launch) => launch.share_among(threads as u64),
            _ => true,
        };
    }

    fn least(&self) -> u64 {
        match self.is_shared {
            true => self.grain.unwrap_or(1).max(1),
            false => self.units.max(1),
        }
    }

    /// How many more threads could each claim a part.
    pub fn parts_left(&self) -> u64 {
        (self.units - self.next.load(Relaxed)).div_ceil(self.least())
    }

    /// The next part. Parts shrink towards the end, so that `threads` finish together.
    fn claim(&self, threads: usize) -> Option<Range<u64>> {
        let end = |start: u64| {
            let share = (self.units - start) / (4 * threads as u64);
            self.units.min(start + share.max(self.least()))
        };
        let advance = |start: u64| (start < self.units).then(|| end(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end(start))
    }

    /// Claims all that is left, without running it, and gives the number of units.
    pub fn abandon(&self) -> u64 {
        self.units - self.next.swap(self.units, Relaxed)
    }

    /// Claims and runs parts until none is left, and gives the number of units. It fails if there is
    /// no memory for a kernel's arrays or its stack.
    ///
    /// # Safety
    /// The work's memory is live, and no command that conflicts with it is running.
    pub unsafe fn run(
        &self,
        threads: usize,
        scratch: &mut Vec<CacheLine>,
    ) -> (u64, io::Result<()>) {
        let mut done = 0;
        let mut parts = iter::from_fn(|| self.claim(threads))
            .inspect(|units| done += units.end - units.start)
            .peekable();
        let bytes_of = |units: Range<u64>, bytes: u64| {
            let start = units.start * GRAIN_BYTES;
            let end = bytes.min(units.end * GRAIN_BYTES);
            (start as usize, (end - start) as usize)
        };
        match &self.work {
            _ if parts.peek().is_none() => {}
            Work::Launch(launch) => {
                // SAFETY: the caller answers for the memory, and there is one part unless it is shared.
                if let Err(error) = unsafe { launch.run(parts, scratch) } {
                    return (done + self.abandon(), Err(error));
                }
            }
            &Work::Fill { to, bytes, word } => {
                for (start, len) in parts.map(|units| bytes_of(units, bytes)) {
                    // SAFETY: the part lies in the range, and no other thread has it.
                    unsafe { fill(to.0.add(start), len, word) };
                }
            }
            &Work::Copy { from, to, bytes } => {
                for (start, len) in parts.map(|units| bytes_of(units, bytes)) {
                    // SAFETY: the part lies in both ranges, which do not overlap.
                    unsafe { (from.0.add(start)).copy_to_nonoverlapping(to.0.add(start), len) };
                }
            }
            Work::Follow(other, batch) => {
                if let Err(error) = other.wait(*batch, Waiting::Background) {
                    return (done, Err(io::Error::other(error)));
                }
            }
            // SAFETY: the destination has room, and is no part of `data`.
            Work::Write { to, data } => unsafe {
                to.0.copy_from_nonoverlapping(data.as_ptr(), data.len())
            },
        }
        (done, Ok(()))
    }
}

/// It leaves the work to the C library, which is fast in a debug build too.
///
/// # Safety
/// `to` has room for `len` bytes, which is a multiple of 4 and not 0.
unsafe fn fill(to: *mut u8, len: usize, word: [u8; 4]) {
    /// The most bytes that are copied at once, which stay in the fastest cache.
    const RUN: usize = 16 << 10;
    // SAFETY: every range lies in those bytes, and each copy reads only what has been written.
    unsafe {
        if word == [word[0]; 4] {
            return to.write_bytes(word[0], len);
        }
        to.cast::<[u8; 4]>().write(word);
        let mut done = 4;
        while done < len {
            let more = done.min(RUN).min(len - done);
            to.add(done).copy_from_nonoverlapping(to, more);
            done += more;
        }
    }
}
