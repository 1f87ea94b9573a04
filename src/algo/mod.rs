//! Parallel algorithms over device memory, for any length and element type.
//!
//! They are ordinary kernels, written with the public API. Those that return a value, and
//! `filter`, wait for the device; the rest only queue work. An operator must be associative and need not
//! commute. It is grouped as a tree with short leaves, so a float's error grows as the logarithm of
//! the length. The tree is the same on each run on one device, so a float sum always gives the same
//! bits there. No group relies on another's progress.
//!
//! ```
//! use lanefold::{algo, prelude::*};
//!
//! let device = Device::best()?;
//! let mut x = device.upload(&[3u32, 1, 4, 1, 5])?;
//! assert_eq!(algo::sum(&x)?, 14);
//! assert_eq!(algo::reduce(&x, 0, device_fn!(|a: u32, b: u32| a.max(b)))?, 5);
//! algo::sort(&mut x)?;
//! assert_eq!(algo::filter(&x, device_fn!(|v: u32| v != 4))?.to_vec()?, [1, 1, 3, 5]);
//! # Ok::<(), lanefold::Error>(())
//! ```

#![allow(
    clippy::needless_range_loop,
    reason = "kernels index several arrays alike"
)]

mod accumulator;
mod axis;
#[cfg(feature = "num-complex")]
mod fft;
mod filter;
mod matmul;
mod reduce;
pub(crate) mod reduction;
mod runs;
mod scan;
mod search;
mod sort;
mod transpose;
mod tree;

pub use accumulator::Accumulator;
pub use axis::{reduce_axis, scan_axis};
#[cfg(feature = "num-complex")]
pub use fft::{fft, fft_axis, ifft, ifft_axis};
pub use filter::filter;
pub use matmul::{gemm, matmul};
pub use reduce::{dot, dot_into, map_reduce, map_reduce_into, reduce, reduce_into, sum, sum_into};
pub use scan::{exclusive_scan, inclusive_scan, inclusive_scan_in_place};
pub use search::search_sorted;
pub use sort::{SortKey, argsort, sort, sort_by, sort_by_key};
pub use transpose::transpose;

use crate::prelude::*;
use crate::{Error, Result};

/// The most items in a group that works together.
const GROUP: usize = 256;

/// Whether a tile of work should go to a group that shares at least `shared_bytes`, or to one item.
///
/// `cpu` and an OpenCL CPU driver run a group on one core, which is quickest at one long loop.
fn cooperates(device: &Device, shared_bytes: usize) -> bool {
    let info = device.info();
    (info.kind != DeviceKind::Cpu || info.backend == Backend::Vulkan)
        && info.limits.group_items >= GROUP
        && info.limits.shared_bytes >= shared_bytes
}

/// Whether an element is small enough for a CPU's item to hold a block of them.
fn suits_blocks<T>(device: &Device) -> bool {
    device.info().kind == DeviceKind::Cpu && size_of::<T>() <= 16
}

/// Whether an attempt was queued. If the device refused it, a plainer way may still fit.
///
/// `size_of` cannot tell beforehand: a `bool` or an `Option` takes more room in a kernel.
fn was_queued(attempt: Result<()>) -> Result<bool> {
    match attempt {
        Err(Error::InvalidLaunch { .. }) => Ok(false),
        queued => queued.map(|()| true),
    }
}

fn expect_len(expected: usize, found: usize) -> Result<()> {
    if expected != found {
        return Err(Error::LengthMismatch { expected, found });
    }
    Ok(())
}

fn expect_shape(expected: &[usize], found: &[usize]) -> Result<()> {
    if expected != found {
        return Err(Error::ShapeMismatch {
            expected: expected.into(),
            found: found.into(),
        });
    }
    Ok(())
}
