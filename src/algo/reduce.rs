//! Reductions: the total of each tile, then of each tile of those, until one tile is left.

use std::ops::{Add, Mul};

use super::expect_len;
use super::runs::{Tiling, fold_run, fold_tile, map_tiles};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

const RUN: usize = 16;

/// The sum of `x`, starting from `T::default()`. Integers wrap.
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
    reduce_into(x, out, T::default(), device_fn!(|a: T, b: T| a + b))
}

/// The sum of the products of `x` and `y`, which have one length.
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
    expect_len(x.len(), y.len())?;
    let first = |tiling: Tiling, totals: &mut BufferSliceMut<'_, T>| {
        x.device()
            .launch(tiling.range(x.len()), dot_tiles(tiling.run, x, y, totals))
    };
    reduce_levels(
        x.device(),
        x.len(),
        first,
        out,
        T::default(),
        device_fn!(|a: T, b: T| a + b),
    )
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
    reduce_levels(x.device(), x.len(), first, out, identity, op)
}

pub(super) fn identity_map<T: DeviceType>() -> impl DeviceFn<(T,), T> {
    device_fn!(|value: T| value)
}

/// Has `write` store one value on the device, and waits for it.
fn read_back<T: DeviceType>(
    device: &Device,
    write: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    let mut out = device.zeros(1)?;
    write(&mut out)?;
    Ok(out.to_vec()?[0])
}

/// Reduces `len` elements, whose tiles `first` totals.
fn reduce_levels<T: DeviceType>(
    device: &Device,
    len: usize,
    first: impl Fn(Tiling, &mut BufferSliceMut<'_, T>) -> Result<()>,
    out: &mut impl AsSliceMut<T>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    expect_len(1, out.len())?;
    Tiling::new::<T>(device, RUN, 0).or_serial(|tiling| {
        // The levels take turns in two aligned parts of one buffer, since each new one costs a
        // fill.
        let mut count = tiling.tiles(len);
        let middle = count.next_multiple_of(RUN);
        let mut scratch = device.zeros(middle + tiling.tiles(count))?;
        let (mut totals, mut next) = scratch.split_at_mut(middle)?;
        first(tiling, &mut totals)?;
        if len == 0 {
            return out.fill(identity);
        }
        loop {
            let (range, level) = (tiling.range(count), totals.slice(..count)?);
            count = tiling.tiles(count);
            if count == 1 {
                return device.launch(range, last_tile(tiling.run, &level, identity, op, out));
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
fn dot_tiles<T>(#[specialize] run: usize, x: &[T], y: &[T], totals: &mut [T])
where
    T: DeviceType + Add<Output = T> + Mul<Output = T>,
{
    fold_tile(run, x.len(), |i| x[i] * y[i], |a, b| a + b, totals);
}

#[kernel]
fn last_tile<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    identity: T,
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) {
    let own = fold_run(run, x.len(), |i| x[i], op);
    let total = work_group().reduce(own, op);
    if local_linear_id() == 0 {
        out[0] = op(identity, total);
    }
}
