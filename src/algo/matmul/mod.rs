//! The matrix product. Each item keeps a block of the result in registers, if the elements are
//! small.

mod cooperative;
mod serial;

use std::ops::{Add, Mul};

use super::accumulator::{Accumulator, with_accumulator};
use super::{cooperates, expect_shape, suits_blocks, was_queued};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

/// Sets `c` to the product of `a` and `b`: `[m, k]` times `[k, n]` gives `[m, n]`.
///
/// The views may have any strides. Each sum starts from `T::default()`, which must be zero. Floats
/// are computed as under `fast_math`, so that a product and its sum may be fused. `f16` and
/// `bf16` are multiplied and added in `f32`, and each sum is rounded once.
pub fn matmul<T>(
    a: &impl AsView<T, 2>,
    b: &impl AsView<T, 2>,
    c: &mut impl AsViewMut<T, 2>,
) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    type Multiply<T> =
        fn(BufferView<'_, T, 2>, BufferView<'_, T, 2>, BufferViewMut<'_, T, 2>) -> Result<()>;
    let ([m, k], [_, n]) = (a.shape(), b.shape());
    expect_shape(&[k, n], &b.shape())?;
    expect_shape(&[m, n], &c.shape())?;
    // Both operands are then indexed alike: by their own axis of the result, and then along the
    // sum.
    let b = b.as_view().permuted([1, 0])?;
    with_accumulator!(multiply as Multiply<T>)(a.as_view(), b, c.as_view_mut())
}

fn multiply<T: DeviceType, A>(
    a: BufferView<'_, T, 2>,
    b: BufferView<'_, T, 2>,
    mut c: BufferViewMut<'_, T, 2>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd + Mul<Output = A> + DeviceMul,
{
    let device = a.device();
    if cooperates(device, cooperative::shared_bytes::<A>())
        && was_queued(cooperative::multiply::<T, A>(a, b, c.as_view_mut()))?
    {
        return Ok(());
    }
    if suits_blocks::<A>(device) && was_queued(serial::multiply::<T, A>(a, b, c.as_view_mut()))? {
        return Ok(());
    }
    device.launch(c.shape(), by_element(&a, &b, A::default(), &mut c))
}

#[kernel(fast_math)]
fn by_element<T: DeviceType, A>(a: &View<T, 2>, b: &View<T, 2>, zero: A, c: &mut View<T, 2>)
where
    A: Accumulator<T> + Add<Output = A> + Mul<Output = A>,
{
    let [i, j] = global_id();
    let product = |k: usize| A::from_element(a[[i, k]]) * A::from_element(b[[j, k]]);
    c[[i, j]] = A::into_element((0..a.shape()[1]).fold(zero, |sum, k| sum + product(k)));
}

/// An element of an operand, or `zero` outside it.
#[device]
fn padded<T: DeviceType, A: Accumulator<T>>(
    operand: &View<T, 2>,
    i: usize,
    k: usize,
    zero: A,
) -> A {
    let [extent, depth] = operand.shape();
    if i < extent && k < depth {
        A::from_element(operand[[i, k]])
    } else {
        zero
    }
}
