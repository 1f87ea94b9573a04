//! Keeps some of the host's memory free for the drivers.
//!
//! Drivers crash when an allocation fails, as it does under `ulimit -v` or strict overcommit. So
//! before one is asked for much, lanefold allocates as much itself, and frees it untouched.

use std::hint::black_box;
use std::sync::Mutex;

use crate::shared::lock;
use crate::{Error, Result};

/// Headroom is allocated in pieces of this size, since a system may refuse any one allocation that
/// is larger than its memory.
const PIECE: usize = 128 << 20;
/// The pieces that buffers leave free: enough to lower and compile another kernel.
const BESIDE_BUFFERS: usize = 4;
/// The pieces that a driver needs to open a device or to compile.
pub(crate) const TO_COMPILE: usize = 2;
/// The pieces that the drivers of a back end need to load and to start their threads.
pub(crate) const TO_LOAD: usize = 8;
/// After a trial, buffers of so many bytes in all need none.
const CREDIT: u64 = 16 << 20;

struct Account {
    /// The bytes of the reservations that are held.
    reserved: u64,
    credit: u64,
}

/// Its lock also keeps two trials from failing each other.
static ACCOUNT: Mutex<Account> = Mutex::new(Account {
    reserved: 0,
    credit: 0,
});

/// Bytes that were found to be free. Hold it until the driver has taken them.
pub(crate) struct Reservation(u64);

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&ACCOUNT).reserved -= self.0;
    }
}

/// Reserves room for a block of `bytes`, or gives `None` if too little would be left. A block that
/// is not `on_host` needs only the headroom.
pub(crate) fn reserve(bytes: u64, on_host: bool) -> Option<Reservation> {
    let mut account = lock(&ACCOUNT);
    let own = if on_host { bytes } else { 0 };
    account.credit = match account.credit.checked_sub(bytes) {
        Some(left) => left,
        None => can_allocate(account.reserved + own, BESIDE_BUFFERS).then_some(CREDIT)?,
    };
    account.reserved += own;
    Some(Reservation(own))
}

/// Checks that so many pieces are free.
pub(crate) fn check(pieces: usize) -> Result<()> {
    let account = lock(&ACCOUNT);
    let requested = (pieces * PIECE) as u64;
    (can_allocate(account.reserved, pieces).then_some(()))
        .ok_or(Error::OutOfHostMemory { requested })
}

/// Keeps other threads from reserving and checking.
#[cfg(unix)]
pub(super) fn hold() -> impl Sized {
    lock(&ACCOUNT)
}

/// Whether `bytes` and so many pieces can be had at once. It asks C's allocator, as drivers do.
fn can_allocate(bytes: u64, pieces: usize) -> bool {
    // SAFETY: any size may be asked for. `black_box` keeps the compiler from assuming success.
    let block = black_box(unsafe { libc::malloc((bytes as usize).max(1)) });
    let fits = !block.is_null() && (pieces == 0 || can_allocate(PIECE as u64, pieces - 1));
    // SAFETY: the block is `malloc`'s, or null.
    unsafe { libc::free(block) };
    fits
}
