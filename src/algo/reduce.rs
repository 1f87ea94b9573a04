//! Reductions: the total of each tile, then of each tile of those, until one tile is left.

use std::ops::{Add, Mul};

use super::accumulator::{Accumulator, with_accumulator};
use super::expect_len;
use super::runs::{Tiling, fold_tile, map_tiles};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

const RUN: usize = 16;

/// The sum of `x`, starting from `T::default()`. Integers wrap. `f16` and `bf16` are added in
/// `f32`, and the total is rounded once.
pub fn sum<T>(x: &impl AsSlice<T>) -> Result<T>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd,
{
    read_back(x.device(), |out| sum_into(x, out))
}

/// Writes [`sum`] to `out`, of length 1, without waiting.
pub fn sum_into<T>(x: &impl AsSlice<T>, out: &mut impl AsSliceMut<T>) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd,
{
    type Sum<T> = fn(BufferSlice<'_, T>, BufferSliceMut<'_, T>) -> Result<()>;
    with_accumulator!(sum_in as Sum<T>)(x.as_slice(), out.as_slice_mut())
}

fn sum_in<T: DeviceType, A>(x: BufferSlice<'_, T>, out: BufferSliceMut<'_, T>) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd,
{
    let first = |tiling: Tiling, totals: &mut BufferSliceMut<'_, A>| {
        x.device()
            .launch(tiling.range(x.len()), sum_tiles(tiling.run, &x, totals))
    };
    add_levels(x.device(), x.len(), first, out)
}

/// The sum of the products of `x` and `y`, which have one length. `f16` and `bf16` are multiplied
/// and added in `f32`, and the total is rounded once.
pub fn dot<T>(x: &impl AsSlice<T>, y: &impl AsSlice<T>) -> Result<T>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    read_back(x.device(), |out| dot_into(x, y, out))
}

/// Writes [`dot`] to `out`, of length 1, without waiting.
pub fn dot_into<T>(
    x: &impl AsSlice<T>,
    y: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    type Dot<T> = fn(BufferSlice<'_, T>, BufferSlice<'_, T>, BufferSliceMut<'_, T>) -> Result<()>;
    expect_len(x.len(), y.len())?;
    with_accumulator!(dot_in as Dot<T>)(x.as_slice(), y.as_slice(), out.as_slice_mut())
}

fn dot_in<T: DeviceType, A>(
    x: BufferSlice<'_, T>,
    y: BufferSlice<'_, T>,
    out: BufferSliceMut<'_, T>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd + Mul<Output = A> + DeviceMul,
{
    let first = |tiling: Tiling, totals: &mut BufferSliceMut<'_, A>| {
        x.device()
            .launch(tiling.range(x.len()), dot_tiles(tiling.run, &x, &y, totals))
    };
    add_levels(x.device(), x.len(), first, out)
}

/// `identity` and then the elements of `x`, combined by `op` in that order.
pub fn reduce<T: DeviceType>(
    x: &impl AsSlice<T>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<T> {
    read_back(x.device(), |out| reduce_into(x, out, identity, op))
}

/// Writes [`reduce`] to `out`, of length 1, without waiting.
pub fn reduce_into<T: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    map_reduce_into(x, out, identity_map::<T>(), identity, op)
}

/// [`reduce`] over `map` of each element.
pub fn map_reduce<T: DeviceType, U: DeviceType>(
    x: &impl AsSlice<T>,
    map: impl DeviceFn<(T,), U>,
    identity: U,
    op: impl DeviceFn<(U, U), U>,
) -> Result<U> {
    read_back(x.device(), |out| map_reduce_into(x, out, map, identity, op))
}

/// Writes [`map_reduce`] to `out`, of length 1, without waiting.
pub fn map_reduce_into<T: DeviceType, U: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<U>,
    map: impl DeviceFn<(T,), U>,
    identity: U,
    op: impl DeviceFn<(U, U), U>,
) -> Result<()> {
    let first = |tiling: Tiling, totals: &mut BufferSliceMut<'_, U>| {
        x.device().launch(
            tiling.range(x.len()),
            map_tiles(tiling.run, x, map, op, totals),
        )
    };
    let finish = identity_map::<U>();
    reduce_levels(x.device(), x.len(), first, identity, op, finish, out)
}

pub(super) fn identity_map<T: DeviceType>() -> impl DeviceFn<(T,), T> {
    device_fn!(|value: T| value)
}

/// Has `write` store one value on the device, and waits for it.
fn read_back<T: DeviceType>(
    device: &Device,
    write: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    let mut out = device.__scratch(1)?;
    write(&mut out)?;
    Ok(out.to_vec()?[0])
}

/// Adds `len` elements, whose tiles `first` totals.
fn add_levels<T: DeviceType, A>(
    device: &Device,
    len: usize,
    first: impl Fn(Tiling, &mut BufferSliceMut<'_, A>) -> Result<()>,
    mut out: BufferSliceMut<'_, T>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd,
{
    let add = device_fn!(|a: A, b: A| a + b);
    let finish = device_fn!(|total: A| A::into_element(total));
    reduce_levels(device, len, first, A::default(), add, finish, &mut out)
}

/// Reduces `len` elements, whose tiles `first` totals, and stores `finish` of the result.
fn reduce_levels<T: DeviceType, U: DeviceType>(
    device: &Device,
    len: usize,
    first: impl Fn(Tiling, &mut BufferSliceMut<'_, T>) -> Result<()>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
    finish: impl DeviceFn<(T,), U>,
    out: &mut impl AsSliceMut<U>,
) -> Result<()> {
    expect_len(1, out.len())?;
    Tiling::new::<T>(device, RUN, 0).or_serial(|tiling| {
        // The levels take turns in two aligned parts of one buffer.
        let mut count = tiling.tiles(len);
        let middle = count.next_multiple_of(RUN);
        let mut scratch = device.__scratch(middle + tiling.tiles(count))?;
        let (mut totals, mut next) = scratch.split_at_mut(middle)?;
        first(tiling, &mut totals)?;
        if len == 0 {
            return device.launch(1, no_tile(identity, finish, out));
        }
        loop {
            let (range, level) = (tiling.range(count), totals.slice(..count)?);
            count = tiling.tiles(count);
            if count == 1 {
                return device.launch(
                    range,
                    last_tile(tiling.run, &level, identity, op, finish, out),
                );
            }
            device.launch(
                range,
                map_tiles(tiling.run, &level, identity_map::<T>(), op, &mut next),
            )?;
            std::mem::swap(&mut totals, &mut next);
        }
    })
}

#[kernel]
fn sum_tiles<T: DeviceType, A>(#[specialize] run: usize, x: &[T], totals: &mut [A])
where
    A: Accumulator<T> + Add<Output = A>,
{
    if let Some(total) = fold_tile(run, x.len(), |i| A::from_element(x[i]), |a, b| a + b) {
        totals[group_linear_id()] = total;
    }
}

#[kernel]
fn dot_tiles<T: DeviceType, A>(#[specialize] run: usize, x: &[T], y: &[T], totals: &mut [A])
where
    A: Accumulator<T> + Add<Output = A> + Mul<Output = A>,
{
    let product = |i: usize| A::from_element(x[i]) * A::from_element(y[i]);
    if let Some(total) = fold_tile(run, x.len(), product, |a, b| a + b) {
        totals[group_linear_id()] = total;
    }
}

#[kernel]
fn last_tile<T: DeviceType, U: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    identity: T,
    op: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> U,
    out: &mut [U],
) {
    if let Some(total) = fold_tile(run, x.len(), |i| x[i], op) {
        out[0] = finish(op(identity, total));
    }
}

#[kernel]
fn no_tile<T: DeviceType, U: DeviceType>(identity: T, finish: impl Fn(T) -> U, out: &mut [U]) {
    out[0] = finish(identity);
}
