//! The fast Fourier transform.
//!
//! A *line* is the elements of a view along one axis. A length whose prime factors are at most 7 is
//! transformed in *passes*, each of which reads and writes the data once: `plan` chooses them, and `pass`
//! runs one. Any other length becomes a convolution in `bluestein`, which `convolution` does in one pass if it can.

mod bluestein;
mod butterfly;
mod convolution;
mod line;
mod pass;
mod plan;
mod roots;

use std::array::from_fn;
use std::cmp::Reverse;

use num_complex::Complex;

use super::axis::{memory_order, scratch};
use crate::Result;
use crate::ops::DeviceFloat;
use crate::prelude::*;
use pass::Step;

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Inverse,
}

impl Direction {
    /// What the imaginary parts are multiplied by before and after a forward transform.
    fn sign<T: DeviceFloat>(self) -> T {
        match self {
            Self::Forward => T::one(),
            Self::Inverse => -T::one(),
        }
    }

    /// What the result of a transform of `len` elements is multiplied by.
    fn scale<T: DeviceFloat>(self, len: usize) -> T {
        match self {
            Self::Forward => T::one(),
            Self::Inverse => roots::real::<T>(len).recip(),
        }
    }
}

/// Replaces `x` with its discrete Fourier transform over all axes, as NumPy's `fftn` does.
///
/// The elements are `Complex<f32>` or `Complex<f64>`, and the view may have any shape and strides.
pub fn fft<T: DeviceFloat, const N: usize>(x: &mut impl AsViewMut<Complex<T>, N>) -> Result<()> {
    (0..N).try_for_each(|axis| fft_axis(x, axis))
}

/// The inverse of [`fft`], which divides by the number of elements.
pub fn ifft<T: DeviceFloat, const N: usize>(x: &mut impl AsViewMut<Complex<T>, N>) -> Result<()> {
    (0..N).try_for_each(|axis| ifft_axis(x, axis))
}

/// Transforms each line of `x` along `axis`: of `n` elements, element `k` becomes the sum of
/// `x[j] * exp(-2πi j k / n)`.
pub fn fft_axis<T: DeviceFloat, const N: usize>(
    x: &mut impl AsViewMut<Complex<T>, N>,
    axis: usize,
) -> Result<()> {
    transform_axis(x.as_view_mut(), axis, Direction::Forward)
}

/// The inverse of [`fft_axis`], which divides by the extent of `axis`.
pub fn ifft_axis<T: DeviceFloat, const N: usize>(
    x: &mut impl AsViewMut<Complex<T>, N>,
    axis: usize,
) -> Result<()> {
    transform_axis(x.as_view_mut(), axis, Direction::Inverse)
}

fn transform_axis<T: DeviceFloat, const N: usize>(
    x: BufferViewMut<'_, Complex<T>, N>,
    axis: usize,
    direction: Direction,
) -> Result<()> {
    if x.as_view().extent(axis)? == 1 || x.shape().contains(&0) {
        return Ok(());
    }
    // The axis goes last, and the others keep their order in memory.
    let mut order: [usize; N] = from_fn(|other| other);
    order.sort_by_key(|&other| (other == axis, Reverse(x.strides()[other])));
    let x = x.permuted(order)?;
    match plan::is_smooth(x.shape()[N - 1]) {
        true => transform_lines(x, direction),
        false => bluestein::transform_lines(x, direction),
    }
}

/// Whether the elements along the last axis are closer to each other than to another line's.
fn has_contiguous_lines<T: DeviceType, const N: usize>(x: BufferView<'_, T, N>) -> bool {
    let order = memory_order(x, N - 1).0;
    (order.iter().rfind(|&&axis| x.shape()[axis] > 1)) == Some(&(N - 1))
}

/// Transforms the last axis, whose extent is smooth.
fn transform_lines<T: DeviceFloat, const N: usize>(
    mut x: BufferViewMut<'_, Complex<T>, N>,
    direction: Direction,
) -> Result<()> {
    let (len, order) = (x.shape()[N - 1], memory_order(x.as_view(), N - 1).0);
    let is_contiguous = has_contiguous_lines(x.as_view());
    let passes = plan::passes(x.device(), len, size_of::<Complex<T>>(), is_contiguous);
    let mut done = 1;
    let mut next_step = |pass: &plan::Pass| {
        let step = Step::new(*pass, done, len, is_contiguous, direction);
        done *= pass.len();
        step
    };
    // Only the last pass can work in place. The others go to a copy and back.
    let (pairs, last) = passes.as_chunks();
    if !pairs.is_empty() {
        let mut copy = scratch(x.device(), order.map(|axis| x.shape()[axis]))?;
        let mut inverse_order: [usize; N] = from_fn(|axis| axis);
        inverse_order.sort_by_key(|&place| order[place]);
        let mut copy = copy.view_mut().permuted(inverse_order)?;
        for [there, back] in pairs {
            next_step(there).run(Some(x.as_view()), copy.as_view_mut())?;
            next_step(back).run(Some(copy.as_view()), x.as_view_mut())?;
        }
    }
    (last.iter()).try_for_each(|pass| next_step(pass).run(None, x.as_view_mut()))
}
