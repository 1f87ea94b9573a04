//! The matrix product. Each item keeps a block of the result in registers.

mod cooperative;
mod serial;

use std::ops::{Add, Mul};

use super::{cooperates, expect_shape};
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
    let ([m, k], [_, n]): ([usize; 2], [usize; 2]) = (a.shape(), b.shape());
    expect_shape([k, n], b.shape())?;
    expect_shape([m, n], c.shape())?;
    // Both operands are then indexed alike: by their own axis of the result, and then along the sum.
    let b: BufferView<'_, T, 2> = b.as_view().permuted([1, 0])?;
    match cooperates(a.device(), cooperative::shared_bytes::<T>()) {
        true => cooperative::multiply(a.as_view(), b, c.as_view_mut()),
        false => serial::multiply(a.as_view(), b, c.as_view_mut()),
    }
}

/// An element of an operand, or `zero` outside it.
#[device]
fn padded<T: DeviceType>(operand: &View<T, 2>, i: usize, k: usize, zero: T) -> T {
    let [extent, depth]: [usize; 2] = operand.shape();
    if i < extent && k < depth {
        operand[[i, k]]
    } else {
        zero
    }
}
