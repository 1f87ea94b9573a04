//! Seeded random inputs.

use rayon::prelude::*;

/// Scrambles a seed and an index into 32 bits.
pub fn random(seed: u64, index: usize) -> u32 {
    let mixed = (index as u64 + (seed << 40) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// A number between `low` and `high`.
pub fn between(seed: u64, index: usize, low: f32, high: f32) -> f32 {
    low + (high - low) * ((random(seed, index) >> 9) as f32 + 0.5) / (1 << 23) as f32
}

/// `len` numbers between `low` and `high`.
pub fn uniform(seed: u64, len: usize, low: f32, high: f32) -> Vec<f32> {
    generate(len, |index| between(seed, index, low, high))
}

pub fn generate<T: Send>(len: usize, element: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..len).into_par_iter().map(element).collect()
}
