//! Shared memory, atomics and groups, as a kernel names them.
//!
//! A group is a few plain values, and most of its methods are `#[device]` code. Only `collective`
//! reaches the IR, where each operation means the same on every device.

mod atomic;
mod collective;
mod group;
mod halves;
mod kinds;
mod mask;
mod memory;
mod parts;
mod tile;

/// The names for the prelude.
pub mod prelude {
    pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

    pub use super::atomic::{Atomic, AtomicElement, fence};
    pub use super::group::{Group, LaneGroup};
    pub use super::kinds::{Chunk, Subgroup, WorkGroup, barrier, subgroup, work_group};
    pub use super::mask::Mask;
    pub use super::memory::{Shareable, shared, shared_slice};
    pub use super::parts::{Fragment, Tangle, opportunistic_group};
    pub use super::tile::{Tile, TileElement, TileMemory};
}

pub use collective::commutes;
pub use halves::{half_count, map_halves};

/// The host's body of a function that only a device can run.
#[track_caller]
fn only_in_kernels(name: &str) -> ! {
    panic!("`{name}` can only be called inside a kernel")
}
