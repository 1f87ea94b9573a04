//! The kernels, which know nothing of ranks. An array has one layer of ghost cells on each side.

use lanefold::prelude::*;

/// The share of a difference that crosses a face in one step. The method is stable up to a sixth.
const RATE: f32 = 0.125;

/// A hot ball in the middle of a cube of `n` cells a side. `first` is the cell that `[1, 1, 1]` holds.
#[kernel]
pub fn start(n: usize, first: [usize; 3], u: &mut View<f32, 3>) {
    let at = global_id::<3>();
    let away = |axis: usize| (2 * (first[axis] + at[axis] - 1) + 1).abs_diff(n);
    let squared: usize = (0..3).map(|axis| away(axis) * away(axis)).sum();
    u[at] = if 4 * squared < n * n { 100.0 } else { 0.0 };
}

#[kernel]
pub fn diffuse(u: &View<f32, 3>, next: &mut View<f32, 3>) {
    let [i, j, k] = global_id();
    let around = u[[i - 1, j, k]]
        + u[[i + 1, j, k]]
        + u[[i, j - 1, k]]
        + u[[i, j + 1, k]]
        + u[[i, j, k - 1]]
        + u[[i, j, k + 1]];
    next[[i, j, k]] = u[[i, j, k]] + RATE * (around - 6.0 * u[[i, j, k]]);
}
