//! Bluestein's algorithm, which makes a transform of any length from a convolution of a longer, smooth one.
//!
//! Since `2jk = j² + k² - (k - j)²`, element `k` of the transform is `chirp(k)` times the sum of
//! `x[j] * chirp(j) / chirp(k - j)`, where `chirp(j)` is `exp(-πi j² / n)`.

use num_complex::Complex;

use super::convolution::convolve;
use super::roots::{self, root};
use super::{Direction, plan, scratch};
use crate::Result;
use crate::ops::DeviceFloat;
use crate::prelude::*;

/// Transforms the last axis.
pub(super) fn transform_lines<T: DeviceFloat, const N: usize>(
    mut x: BufferViewMut<'_, Complex<T>, N>,
    direction: Direction,
) -> Result<()> {
    let (device, mut shape) = (x.device(), x.shape());
    let len = shape[N - 1];
    // A few lengths need few kernels.
    let fit = |odd: usize| odd * (2 * len - 1).div_ceil(odd).next_power_of_two();
    let long = fit(1).min(fit(3)).min(fit(5));
    let (mut chirp, mut filter) = (
        device.__scratch::<Complex<T>>(len)?,
        scratch(device, [long])?,
    );
    let (sign, scale) = (direction.sign::<T>(), direction.scale::<T>(len));
    device.launch(len, fill_chirp(&mut chirp))?;
    device.launch(long, fill_filter(&chirp, &mut filter))?;
    super::transform_lines(filter.view_mut(), Direction::Forward)?;

    let is_contiguous = super::has_contiguous_lines(x.as_view());
    if let [pass] = plan::passes(device, long, size_of::<Complex<T>>(), is_contiguous)[..] {
        let (lines, tables) = (
            shape[..N - 1].iter().product(),
            roots::tables(device, pass.tables(1))?,
        );
        let scale = scale * Direction::Inverse.scale(long);
        let call = convolve(pass, lines, [sign, scale], &tables, &chirp, &filter, &mut x);
        return device.launch(pass.range(lines), call);
    }
    shape[N - 1] = long;
    let mut lines = scratch(device, shape)?;
    device.launch(shape, pad(&x, sign, &chirp, &mut lines))?;
    super::transform_lines(lines.view_mut(), Direction::Forward)?;
    device.launch(shape, multiply(&filter, &mut lines))?;
    super::transform_lines(lines.view_mut(), Direction::Inverse)?;
    device.launch(x.shape(), cut(&lines, sign, scale, &chirp, &mut x))
}

#[kernel]
fn fill_chirp<T: num_traits::Float>(chirp: &mut [Complex<T>]) {
    let (j, turn) = (global_linear_id(), 2 * chirp.len());
    let square = j
        .checked_mul(j)
        .expect("a length with a prime factor above 7 is at most 2^32");
    chirp[j] = root(square % turn, turn);
}

/// The reciprocals of the chirp, with those of negative indices at the end.
#[kernel]
fn fill_filter<T: num_traits::Float>(chirp: &[Complex<T>], filter: &mut View<Complex<T>, 1>) {
    let j = global_linear_id();
    let distance = j.min(filter.shape()[0] - j);
    filter[[j]] = match distance < chirp.len() {
        true => chirp[distance].conj(),
        false => Complex::from(T::zero()),
    };
}

#[kernel]
fn pad<T: num_traits::Float, const N: usize>(
    x: &View<Complex<T>, N>,
    sign: T,
    chirp: &[Complex<T>],
    lines: &mut View<Complex<T>, N>,
) {
    let at: [usize; N] = global_id();
    lines[at] = match at[N - 1] < chirp.len() {
        true => Complex::new(x[at].re, x[at].im * sign) * chirp[at[N - 1]],
        false => Complex::from(T::zero()),
    };
}

#[kernel]
fn multiply<T: num_traits::Float, const N: usize>(
    filter: &View<Complex<T>, 1>,
    lines: &mut View<Complex<T>, N>,
) {
    let at: [usize; N] = global_id();
    lines[at] *= filter[[at[N - 1]]];
}

#[kernel]
fn cut<T: num_traits::Float, const N: usize>(
    lines: &View<Complex<T>, N>,
    sign: T,
    scale: T,
    chirp: &[Complex<T>],
    x: &mut View<Complex<T>, N>,
) {
    let at: [usize; N] = global_id();
    let z = lines[at] * chirp[at[N - 1]];
    x[at] = Complex::new(z.re * scale, z.im * (scale * sign));
}
