//! The shapes that launches are measured over, and the plain kernels that run on them.

use lanefold::prelude::*;

/// Row-major shapes: four with long rows, five with tiny ones, and a ragged one.
pub const SHAPES: [[usize; 4]; 10] = [
    [8, 16, 128, 128],
    [3, 64, 64, 64],
    [1536, 8, 8, 8],
    [768, 2, 2, 256],
    [8192, 4, 4, 4],
    [10923, 3, 4, 4],
    [16384, 2, 4, 4],
    [50000, 4, 3, 2],
    [60000, 1, 1, 1],
    RAGGED,
];
/// No useful group size divides it.
pub const RAGGED: [usize; 4] = [9, 15, 129, 127];
pub const RANK_5: [usize; 5] = [32, 4, 4, 16, 16];

#[kernel]
pub fn scale<const N: usize>(s: f32, src: &View<f32, N>, dst: &mut View<f32, N>) {
    let i = global_id();
    dst[i] = s * src[i];
}

#[kernel]
pub fn triad<const N: usize>(s: f32, a: &View<f32, N>, b: &View<f32, N>, dst: &mut View<f32, N>) {
    let i = global_id();
    dst[i] = b[i] + s * a[i];
}

/// `shape` as it is written in a row's name.
pub fn name(shape: &[usize]) -> String {
    format!("{shape:?}").replace(' ', "")
}
