//! The roots of unity, which are the twiddle factors.

use std::f64::consts::FRAC_PI_4;

use num_complex::Complex;

use crate::Result;
use crate::ops::DeviceFloat;
use crate::prelude::*;

#[device]
pub(super) fn real<T: num_traits::Float>(n: usize) -> T {
    T::from(n).unwrap()
}

#[device]
pub(super) fn literal<T: num_traits::Float>(x: f64) -> T {
    T::from(x).unwrap()
}

/// `exp(-2πi k / n)`, for `k < n`. Integers bring the angle under π/4, so its error does not grow with `k`.
#[device]
pub(super) fn root<T: num_traits::Float>(k: usize, n: usize) -> Complex<T> {
    let (octant, past) = (8 * k / n, 8 * k % n);
    let from_axis = if octant % 2 == 0 { past } else { n - past };
    let near = Complex::cis(real::<T>(from_axis) / real(n) * literal(FRAC_PI_4));
    let (cosine, sine) = match octant.div_ceil(2) % 2 {
        0 => (near.re, near.im),
        _ => (near.im, near.re),
    };
    Complex::new(
        if (2..6).contains(&octant) {
            -cosine
        } else {
            cosine
        },
        if octant < 4 { -sine } else { sine },
    )
}

/// Tables of the given rows and columns, one after another. Each has `root(row * column, rows * columns)`.
pub(super) fn tables<T: DeviceFloat, const COUNT: usize>(
    device: &Device,
    shapes: [[usize; 2]; COUNT],
) -> Result<Buffer<Complex<T>>> {
    let len = shapes.iter().map(|[rows, columns]| rows * columns).sum();
    let mut tables = device.__scratch(len)?;
    device.launch(len, fill(shapes, &mut tables))?;
    Ok(tables)
}

/// An element of one of the [`tables`] of these shapes.
#[device]
pub(super) fn look_up<T: num_traits::Float, const COUNT: usize>(
    tables: &[Complex<T>],
    shapes: [[usize; 2]; COUNT],
    table: usize,
    [row, column]: [usize; 2],
) -> Complex<T> {
    let mut at = row * shapes[table][1] + column;
    for earlier in 0..COUNT {
        at += if earlier < table {
            shapes[earlier][0] * shapes[earlier][1]
        } else {
            0
        };
    }
    tables[at]
}

#[kernel]
fn fill<T: num_traits::Float, const COUNT: usize>(
    shapes: [[usize; 2]; COUNT],
    tables: &mut [Complex<T>],
) {
    let (mut at, mut shape) = (global_linear_id(), shapes[0]);
    for next in 1..COUNT {
        if at >= shape[0] * shape[1] {
            (at, shape) = (at - shape[0] * shape[1], shapes[next]);
        }
    }
    let [rows, columns] = shape;
    tables[global_linear_id()] = root(at / columns * (at % columns), rows * columns);
}
