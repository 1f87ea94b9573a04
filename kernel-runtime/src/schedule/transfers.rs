//! Moves data between the host and blocks whose commands have finished. It needs neither the device's
//! lock nor its queues, so launches go on meanwhile.
//!
//! One core copies more slowly than the bus carries. So a large transfer is cut into chunks, which
//! several threads take in turn, each through a channel of its own. While one thread waits for the
//! device, the others copy.

use std::mem::MaybeUninit;
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread::{self, ScopedJoinHandle};

use crate::backend::{CHUNK_BYTES, Channel, ChannelOpener, DriverError, HostAccess};
use crate::shared::lock;

/// The most threads of one transfer.
const MAX_THREADS: usize = 8;
/// The most channels, which leaves one for a small read beside a large upload and a large download.
const MAX_CHANNELS: usize = 2 * MAX_THREADS + 1;

#[derive(Default)]
struct Channels {
    idle: Vec<Box<dyn Channel>>,
    /// How many there are or are being opened.
    count: usize,
    /// Whether the driver has refused one, after which no more are asked for.
    is_exhausted: bool,
    sleepers: usize,
}

pub(crate) struct Transfers {
    channels: Mutex<Channels>,
    returned: Condvar,
    opener: Option<ChannelOpener>,
}

impl Transfers {
    /// Opens one channel now, so that buffers can still be read when memory has run out.
    pub fn new(opener: Option<ChannelOpener>) -> Result<Self, DriverError> {
        let idle = Vec::from_iter(opener.as_ref().map(|open| open()).transpose()?);
        Ok(Self {
            channels: Mutex::new(Channels {
                count: idle.len(),
                idle,
                ..Channels::default()
            }),
            returned: Condvar::new(),
            opener,
        })
    }

    /// Initialises all of `out`, unless it fails.
    ///
    /// # Safety
    /// The range lies in a live block, and nothing writes it until this returns.
    pub unsafe fn read(
        &self,
        block: HostAccess,
        offset: u64,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        // SAFETY: each chunk is a part of the range, for which the caller answers.
        in_parallel(
            offset,
            out.chunks_mut(CHUNK_BYTES),
            |offset, chunk| unsafe {
                match block {
                    HostAccess::Mapped(start) => {
                        let from = with_exposed_provenance_mut(start + offset as usize);
                        chunk
                            .as_mut_ptr()
                            .copy_from_nonoverlapping(from, chunk.len());
                        Ok(())
                    }
                    HostAccess::Channel(block) => self.through(|it| it.read(block, offset, chunk)),
                }
            },
        )
    }

    /// # Safety
    /// The range lies in a live block, and nothing else uses it until this returns.
    pub unsafe fn write(
        &self,
        block: HostAccess,
        offset: u64,
        data: &[u8],
    ) -> Result<(), DriverError> {
        // SAFETY: each chunk is a part of the range, for which the caller answers.
        in_parallel(offset, data.chunks(CHUNK_BYTES), |offset, chunk| unsafe {
            match block {
                HostAccess::Mapped(start) => {
                    let to = with_exposed_provenance_mut(start + offset as usize);
                    chunk.as_ptr().copy_to_nonoverlapping(to, chunk.len());
                    Ok(())
                }
                HostAccess::Channel(block) => self.through(|it| it.write(block, offset, chunk)),
            }
        })
    }

    fn through<T>(&self, carry: impl FnOnce(&mut dyn Channel) -> T) -> T {
        let mut channel = self.take_channel();
        let outcome = carry(channel.as_mut());
        let mut channels = lock(&self.channels);
        channels.idle.push(channel);
        if channels.sleepers > 0 {
            self.returned.notify_one();
        }
        outcome
    }

    fn take_channel(&self) -> Box<dyn Channel> {
        let open = self
            .opener
            .as_ref()
            .expect("only a driver has unmapped blocks");
        let mut channels = lock(&self.channels);
        loop {
            if let Some(channel) = channels.idle.pop() {
                return channel;
            }
            if channels.count < MAX_CHANNELS && !channels.is_exhausted {
                channels.count += 1;
                drop(channels);
                if let Ok(channel) = open() {
                    return channel;
                }
                channels = lock(&self.channels);
                channels.is_exhausted = true;
            } else {
                channels.sleepers += 1;
                channels = (self.returned.wait(channels)).unwrap_or_else(PoisonError::into_inner);
                channels.sleepers -= 1;
            }
        }
    }
}

/// Gives `carry` each chunk with its offset, where the first has `offset`.
fn in_parallel<C>(
    offset: u64,
    chunks: impl ExactSizeIterator<Item = C> + Send,
    carry: impl Fn(u64, C) -> Result<(), DriverError> + Sync,
) -> Result<(), DriverError> {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS))
    });
    let count = chunks.len();
    let chunks = Mutex::new((offset..).step_by(CHUNK_BYTES).zip(chunks));
    let work = || {
        std::iter::from_fn(|| lock(&chunks).next())
            .try_for_each(|(offset, chunk)| carry(offset, chunk))
    };
    if count <= 1 {
        return work();
    }
    thread::scope(|scope| {
        // If a thread cannot be started, the others take its chunks.
        let helpers: Vec<_> = (1..count.min(*THREADS))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let joined = helpers.into_iter().map(ScopedJoinHandle::join);
        joined.fold(work(), |all, one| {
            all.and(one.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}
