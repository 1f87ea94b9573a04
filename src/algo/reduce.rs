//! Reductions of all the elements of a buffer, a slice or a view.

use std::ops::{Add, Mul};

use lanefold_runtime::plumbing::Elements;

use super::accumulator::{Accumulator, with_accumulator, write_rounded};
use super::reduction::{Operator, fold_items, read_back};
use super::{expect_len, expect_shape};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

/// The sum of `x`, starting from `T::default()`. Integers wrap. `f16` and `bf16` are added in
/// `f32`, and the total is rounded once.
pub fn sum<T>(x: &impl AsElements<T>) -> Result<T>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd,
{
    read_back(x.__elements().device(), |out| sum_into(x, out))
}

/// Writes [`sum`] to `out`, of length 1, without waiting.
pub fn sum_into<T>(x: &impl AsElements<T>, out: &mut impl AsSliceMut<T>) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd,
{
    type Sum<T> = fn(Elements<'_, T>, BufferSliceMut<'_, T>) -> Result<()>;
    with_accumulator!(sum_in as Sum<T>)(x.__elements(), out.as_slice_mut())
}

fn sum_in<T: DeviceType, A>(x: Elements<'_, T>, out: BufferSliceMut<'_, T>) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd,
{
    let widen = device_fn!(|element: T| A::from_element(element));
    write_rounded::<T, A>(out, |out| fold(&x, out, widen, addition::<A>()))
}

fn addition<A>() -> Operator<A, impl DeviceFn<(A, A), A>>
where
    A: DeviceType + Default + Add<Output = A> + DeviceAdd,
{
    Operator {
        identity: A::default(),
        op: device_fn!(|a: A, b: A| a + b),
        may_reorder: true,
    }
}

/// The sum of the products of `x` and `y`, which have one shape. `f16` and `bf16` are multiplied
/// and added in `f32`, and the total is rounded once.
pub fn dot<T>(x: &impl AsElements<T>, y: &impl AsElements<T>) -> Result<T>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    read_back(x.__elements().device(), |out| dot_into(x, y, out))
}

/// Writes [`dot`] to `out`, of length 1, without waiting.
pub fn dot_into<T>(
    x: &impl AsElements<T>,
    y: &impl AsElements<T>,
    out: &mut impl AsSliceMut<T>,
) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    type Dot<T> = fn(Elements<'_, T>, Elements<'_, T>, BufferSliceMut<'_, T>) -> Result<()>;
    let (x, y) = (x.__elements(), y.__elements());
    match (x.shape(), y.shape()) {
        (&[expected], &[found]) => expect_len(expected, found)?,
        (expected, found) => expect_shape(expected, found)?,
    }
    with_accumulator!(dot_in as Dot<T>)(x, y, out.as_slice_mut())
}

fn dot_in<T: DeviceType, A>(
    x: Elements<'_, T>,
    y: Elements<'_, T>,
    out: BufferSliceMut<'_, T>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd + Mul<Output = A> + DeviceMul,
{
    let (device, add) = (x.device(), addition::<A>());
    let product = device_fn!(|x: T, y: T| A::from_element(x) * A::from_element(y));
    let both = |shape: [usize; 3]| x.reshaped(shape).zip(y.reshaped(shape));
    write_rounded::<T, A>(out, |out| {
        if let Some((x, y)) = [&x, &y]
            .into_iter()
            .filter_map(strided_shape)
            .find_map(both)
        {
            let item = device_fn!(|| (product)(x[global_id()], y[global_id()]));
            return fold_items(device, x.shape().into(), out, add, item);
        }
        x.with_slice(|x| {
            y.with_slice(|y| {
                let item = device_fn!(|| (product)(x[global_linear_id()], y[global_linear_id()]));
                fold_items(device, x.len().into(), out, add, item)
            })
        })
    })
}

/// `identity` and then the elements of `x`, combined by `op` in that order.
pub fn reduce<T: DeviceType>(
    x: &impl AsElements<T>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<T> {
    read_back(x.__elements().device(), |out| {
        reduce_into(x, out, identity, op)
    })
}

/// Writes [`reduce`](fn@reduce) to `out`, of length 1, without waiting.
pub fn reduce_into<T: DeviceType>(
    x: &impl AsElements<T>,
    out: &mut impl AsSliceMut<T>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    map_reduce_into(x, out, identity_map::<T>(), identity, op)
}

/// [`reduce`](fn@reduce) over `map` of each element.
pub fn map_reduce<T: DeviceType, U: DeviceType>(
    x: &impl AsElements<T>,
    map: impl DeviceFn<(T,), U>,
    identity: U,
    op: impl DeviceFn<(U, U), U>,
) -> Result<U> {
    read_back(x.__elements().device(), |out| {
        map_reduce_into(x, out, map, identity, op)
    })
}

/// Writes [`map_reduce`] to `out`, of length 1, without waiting.
pub fn map_reduce_into<T: DeviceType, U: DeviceType>(
    x: &impl AsElements<T>,
    out: &mut impl AsSliceMut<U>,
    map: impl DeviceFn<(T,), U>,
    identity: U,
    op: impl DeviceFn<(U, U), U>,
) -> Result<()> {
    let operator = Operator {
        identity,
        op,
        may_reorder: false,
    };
    fold(&x.__elements(), out.as_slice_mut(), map, operator)
}

fn identity_map<T: DeviceType>() -> impl DeviceFn<(T,), T> {
    device_fn!(|value: T| value)
}

fn fold<T: DeviceType, U: DeviceType>(
    x: &Elements<'_, T>,
    out: BufferSliceMut<'_, U>,
    map: impl DeviceFn<(T,), U>,
    operator: Operator<U, impl DeviceFn<(U, U), U>>,
) -> Result<()> {
    let device = x.device();
    match strided_shape(x).and_then(|shape| x.reshaped(shape)) {
        Some(x) => {
            let item = device_fn!(|| (map)(x[global_id()]));
            fold_items(device, x.shape().into(), out, operator, item)
        }
        None => x.with_slice(|x| {
            let item = device_fn!(|| (map)(x[global_linear_id()]));
            fold_items(device, x.len().into(), out, operator, item)
        }),
    }
}

/// A shape of three axes for elements that are not contiguous. Any that need more are copied, so
/// that each reduction has two kernels, and not one for each rank.
fn strided_shape<T: DeviceType>(x: &Elements<'_, T>) -> Option<[usize; 3]> {
    let runs = x.runs();
    let extent = |place: usize| runs.get(place).map_or(1, |run| run.0);
    (x.contiguous().is_none() && runs.len() <= 3).then(|| [2, 1, 0].map(extent))
}
