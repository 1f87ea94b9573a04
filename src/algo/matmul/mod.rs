//! The matrix product. Each item keeps a block of the result in registers, if the elements are
//! small.

mod cooperative;
mod serial;

use std::ops::{Add, Mul};

use super::{cooperates, expect_shape, suits_blocks, was_queued};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

/// Sets `c` to the product of `a` and `b`: `[m, k]` times `[k, n]` gives `[m, n]`.
///
/// The views may have any strides. Each sum starts from `T::default()`, which must be zero. Floats
/// are computed as under `fast_math`, so that a product and its sum may be fused.
pub fn matmul<T>(
    a: &impl AsView<T, 2>,
    b: &impl AsView<T, 2>,
    c: &mut impl AsViewMut<T, 2>,
) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    let ([m, k], [_, n]) = (a.shape(), b.shape());
    expect_shape([k, n], b.shape())?;
    expect_shape([m, n], c.shape())?;
    // Both operands are then indexed alike: by their own axis of the result, and then along the
    // sum.
    let b = b.as_view().permuted([1, 0])?;
    let device = a.device();
    if cooperates(device, cooperative::shared_bytes::<T>())
        && was_queued(cooperative::multiply(a.as_view(), b, c.as_view_mut()))?
    {
        return Ok(());
    }
    if suits_blocks::<T>(device) && was_queued(serial::multiply(a.as_view(), b, c.as_view_mut()))? {
        return Ok(());
    }
    device.launch([m, n], by_element(a, &b, T::default(), c))
}

#[kernel(fast_math)]
fn by_element<T>(a: &View<T, 2>, b: &View<T, 2>, zero: T, c: &mut View<T, 2>)
where
    T: DeviceType + Add<Output = T> + Mul<Output = T>,
{
    let [i, j] = global_id();
    c[[i, j]] = (0..a.shape()[1]).fold(zero, |sum, k| sum + a[[i, k]] * b[[j, k]]);
}

/// An element of an operand, or `zero` outside it.
#[device]
fn padded<T: DeviceType>(operand: &View<T, 2>, i: usize, k: usize, zero: T) -> T {
    let [extent, depth] = operand.shape();
    if i < extent && k < depth {
        operand[[i, k]]
    } else {
        zero
    }
}
