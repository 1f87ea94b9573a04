//! Scans: total each tile, scan those totals, then scan each tile from what came before it.
//!
//! That reads the input twice. A single pass would have groups wait for one another, which may
//! hang, and would group a float sum differently on each run.

use super::expect_len;
use super::reduce::unchanged;
use super::runs::{Tiling, fold_run, for_each_index, map_tiles};
use crate::Result;
use crate::prelude::*;

const RUN: usize = 8;

/// Sets `out[i]` to `x[0]` through `x[i]`, combined by `op`. The two have one length.
pub fn inclusive_scan<T: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    expect_len(x.len(), out.len())?;
    let tiling: Tiling = Tiling::new::<T>(x.device(), RUN);
    let carries: Buffer<T> = carries(tiling, x.as_slice(), unchanged::<T>(), op)?;
    x.device().launch(
        tiling.range(x.len()),
        inclusive_tiles(tiling.run, x, &carries, op, out),
    )
}

/// Sets `out[i]` to `init` and the elements before `x[i]`, combined by `op`. The two have one length.
pub fn exclusive_scan<T: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
    init: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    expect_len(x.len(), out.len())?;
    let tiling: Tiling = Tiling::new::<T>(x.device(), RUN);
    let carries: Buffer<T> = carries(tiling, x.as_slice(), unchanged::<T>(), op)?;
    x.device().launch(
        tiling.range(x.len()),
        exclusive_tiles(tiling.run, x, &carries, init, op, out),
    )
}

/// For each tile, the total up to its end. A lone tile needs none.
fn carries<T: DeviceType>(
    tiling: Tiling,
    x: BufferSlice<'_, T>,
    map: impl DeviceFn<(T,), T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<Buffer<T>> {
    let (device, tiles): (&Device, usize) = (x.device(), tiling.tiles(x.len()));
    if tiles <= 1 {
        return device.zeros(0);
    }
    let (mut totals, mut carries): (Buffer<T>, Buffer<T>) =
        (device.zeros(tiles)?, device.zeros(tiles)?);
    device.launch(
        tiling.range(x.len()),
        map_tiles(tiling.run, &x, map, op, &mut totals),
    )?;
    inclusive_scan(&totals, &mut carries, op)?;
    Ok(carries)
}

/// `carry`, combined with the runs before this item's in its tile.
#[device]
pub(super) fn before_run<T: DeviceType>(
    run: usize,
    len: usize,
    carry: T,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> T {
    if local_linear_range() == 1 {
        return carry;
    }
    let own: T = fold_run(run, len, element, |a: T, b: T| op(a, b));
    work_group().exclusive_scan(own, carry, op)
}

#[kernel]
fn inclusive_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    carries: &[T],
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) {
    let tile: usize = group_linear_id();
    let mut total: T = if tile > 0 {
        before_run(
            run,
            x.len(),
            carries[tile - 1],
            |i: usize| x[i],
            |a: T, b: T| op(a, b),
        )
    } else {
        // Nothing comes before the first item, which ignores what it gets here.
        let own: T = fold_run(run, x.len(), |i: usize| x[i], |a: T, b: T| op(a, b));
        let through_own: T = work_group().inclusive_scan(own, |a: T, b: T| op(a, b));
        work_group().shuffle_up(through_own, 1)
    };
    for_each_index(run, x.len(), |i: usize| {
        total = if i == 0 { x[i] } else { op(total, x[i]) };
        out[i] = total;
    });
}

#[kernel]
fn exclusive_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    carries: &[T],
    init: T,
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) {
    let tile: usize = group_linear_id();
    let carry: T = if tile > 0 {
        op(init, carries[tile - 1])
    } else {
        init
    };
    let mut total: T = before_run(run, x.len(), carry, |i: usize| x[i], |a: T, b: T| op(a, b));
    for_each_index(run, x.len(), |i: usize| {
        out[i] = total;
        total = op(total, x[i]);
    });
}
