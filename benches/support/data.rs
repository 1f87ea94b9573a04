//! The inputs, which the peers in other processes make in the same way, and the check of a result.

use std::fmt::Debug;

use anyhow::{Result, bail};

/// The `s` of scale and triad.
pub const FACTOR: f32 = 2.0;
/// The period of the first input. Both are primes, so that no row or plane repeats another.
pub const LONG_PERIOD: usize = 1021;
/// The period of the second input.
pub const SHORT_PERIOD: usize = 509;

/// Small whole numbers and never zero, so that results are exact whether or not a peer fuses.
#[inline]
pub fn input(index: usize, period: usize) -> f32 {
    (index % period + 1) as f32
}

/// The first `len` values of [`input`].
pub fn inputs(len: usize, period: usize) -> Vec<f32> {
    let cycle: Vec<f32> = (0..period).map(|index| input(index, period)).collect();
    let mut values = cycle.repeat(len.div_ceil(period));
    values.truncate(len);
    values
}

/// `len` scattered indices below `bound`.
pub fn random_indices(len: usize, bound: usize) -> Vec<u32> {
    let scatter = |index: usize| {
        let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (((mixed >> 32) * bound as u64) >> 32) as u32
    };
    (0..len).map(scatter).collect()
}

/// Fails unless each element of `found`, which `who` computed, is `expected` of its index.
pub fn check<T: PartialEq + Debug>(
    who: &str,
    found: &[T],
    expected: impl Fn(usize) -> T,
) -> Result<()> {
    match (0..found.len()).find(|&index| found[index] != expected(index)) {
        Some(index) => bail!(
            "{who} is wrong at {index}: {:?}, not {:?}",
            found[index],
            expected(index)
        ),
        None => Ok(()),
    }
}
