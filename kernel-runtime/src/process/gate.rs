//! The gate that a thread passes before it takes a device's locks or calls a driver.
//!
//! There are two times when it must do neither. After a `fork`, the child has the parent's locks
//! and drivers, but none of the threads that would release the one or serve the other. During exit,
//! drivers destroy their statics. The gate also counts the threads inside, so that the exit handler
//! can wait for them.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::thread;
use std::time::Instant;

use crate::Error;

/// The current [`Generation`].
static FORKS: AtomicU32 = AtomicU32::new(0);
/// The generation that first loaded a driver, or [`NO_DRIVERS`].
static DRIVERS: AtomicU32 = AtomicU32::new(NO_DRIVERS);
const NO_DRIVERS: u32 = u32::MAX;
/// How many passes are held.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static CLOSED: AtomicBool = AtomicBool::new(false);
/// Until when the closed gate holds threads back.
static HELD_UNTIL: OnceLock<Instant> = OnceLock::new();

thread_local!(static HAS_CLOSED_IT: Cell<bool> = const { Cell::new(false) });

/// How many forks lie between the program's first process and this one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Generation(u32);

impl Generation {
    pub fn current() -> Self {
        static COUNTING: AtomicBool = AtomicBool::new(false);
        if !COUNTING.swap(true, SeqCst) {
            count_forks();
        }
        Self(FORKS.load(SeqCst))
    }

    /// The one that the drivers belong to, which is this one if none is loaded yet.
    pub fn of_drivers() -> Self {
        let current = Self::current().0;
        let first = DRIVERS.compare_exchange(NO_DRIVERS, current, SeqCst, SeqCst);
        Self(first.err().unwrap_or(current))
    }

    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(SeqCst)
    }
}

#[cfg(unix)]
fn count_forks() {
    use std::any::Any;
    use std::cell::Cell;

    thread_local! {
        /// The locks that a child takes to exit or to use `checker`. The forking thread holds them
        /// across the fork, since no other thread lives on in the child to release them.
        static HELD: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
    }
    extern "C" fn before() {
        let locks = || Box::new((super::exit::hold(), super::headroom::hold()));
        let _ = HELD.try_with(|held| held.set(Some(locks())));
    }
    extern "C" fn after() {
        let _ = HELD.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, SeqCst);
        INSIDE.store(0, SeqCst);
        after();
    }
    // SAFETY: the child's handler uses atomics, releases locks that its own thread took, and frees
    // memory, which the C library has made ready for use by then.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) };
}

#[cfg(not(unix))]
fn count_forks() {}

/// Whether this process is a fork of one that had loaded a driver.
pub(super) fn has_inherited_drivers() -> bool {
    let owner = DRIVERS.load(SeqCst);
    owner != NO_DRIVERS && !Generation(owner).is_current()
}

/// Why a thread may not pass.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Barred {
    #[error(
        "this process is a fork, and can use neither its parent's devices nor any driver once the \
         parent has loaded one; fork before opening or listing devices, or start a new program"
    )]
    Forked,
    #[error("the process is exiting")]
    Exiting,
}

impl Barred {
    /// The error for a use of `device`.
    #[cold]
    pub fn error(self, device: impl Display) -> Error {
        Error::DeviceLost {
            device: device.to_string(),
            message: self.to_string(),
        }
    }
}

/// Held by a thread that is inside. Drop it after every lock, since that may hold the thread back.
pub(crate) struct Pass(());

/// Lets a thread use what `owner` made.
#[inline]
pub(crate) fn enter(owner: Generation) -> Result<Pass, Barred> {
    if !owner.is_current() {
        return Err(Barred::Forked);
    }
    super::exit::watch_thread();
    // The count rises before the flag is read, and `close` sets the flag before the count is read.
    // So either this thread sees the gate closed, or the exit handler sees this thread.
    INSIDE.fetch_add(1, SeqCst);
    let pass = Pass(());
    if is_closed() {
        return Err(Barred::Exiting);
    }
    Ok(pass)
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        INSIDE.fetch_sub(1, SeqCst);
        if is_closed() {
            hold_back();
        }
    }
}

/// Stops a thread until the process has ended. Were it given an error at once, its `unwrap` would
/// panic in a program that did nothing wrong. If the process still lives at the deadline, an exit
/// handler must be waiting for this thread, so it goes on.
#[cold]
fn hold_back() {
    if let Some(deadline) = HELD_UNTIL.get().filter(|_| !HAS_CLOSED_IT.get()) {
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
    }
}

/// Closes the gate for good, and holds other threads back until `deadline`.
pub(super) fn close(deadline: Instant) {
    HAS_CLOSED_IT.set(true);
    HELD_UNTIL.get_or_init(|| deadline);
    CLOSED.store(true, SeqCst);
}

#[inline]
pub(super) fn is_closed() -> bool {
    CLOSED.load(SeqCst)
}

/// Whether no thread is inside.
pub(super) fn is_empty() -> bool {
    INSIDE.load(SeqCst) == 0
}
