//! Scans: total each tile, scan those totals, then scan each tile from what came before it.
//!
//! That reads the input twice, so a GPU takes a long one in `one_pass`. A scan in place cannot go that way,
//! since a group there may have to read another's input.

mod look_back;
mod one_pass;

use super::runs::{Tiling, fold_run, fold_tile, for_each_index, works_alone};
use super::{expect_len, tree};
use crate::Result;
use crate::prelude::*;

/// Sets `out[i]` to `x[0]` through `x[i]`, combined by `op`. The two have one length.
pub fn inclusive_scan<T: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    expect_len(x.len(), out.len())?;
    if one_pass::scan(x.as_slice(), out.as_slice_mut(), None, op)? {
        return Ok(());
    }
    tiling::<T>(x.device()).or_serial(|tiling| {
        let carries = carries(tiling, x.as_slice(), op)?;
        x.device().launch(
            tiling.range(x.len()),
            inclusive_tiles(tiling.run, Some(x), &carries, op, out),
        )
    })
}

/// As [`inclusive_scan`], with each result in the place of its element.
pub fn inclusive_scan_in_place<T: DeviceType>(
    x: &mut impl AsSliceMut<T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    let device = x.device().clone();
    tiling::<T>(&device).or_serial(|tiling| {
        let carries = carries(tiling, x.as_slice(), op)?;
        device.launch(
            tiling.range(x.len()),
            inclusive_tiles(tiling.run, None::<&Buffer<T>>, &carries, op, x),
        )
    })
}

/// Sets `out[i]` to `init` and the elements before `x[i]`, combined by `op`. The two have one
/// length.
pub fn exclusive_scan<T: DeviceType>(
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<T>,
    init: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    expect_len(x.len(), out.len())?;
    if one_pass::scan(x.as_slice(), out.as_slice_mut(), Some(init), op)? {
        return Ok(());
    }
    tiling::<T>(x.device()).or_serial(|tiling| {
        let carries = carries(tiling, x.as_slice(), op)?;
        x.device().launch(
            tiling.range(x.len()),
            exclusive_tiles(tiling.run, x, &carries, init, op, out),
        )
    })
}

/// Runs of 8 small elements or 4 large ones.
fn tiling<T>(device: &Device) -> Tiling {
    let run = if size_of::<T>() <= 4 { 8 } else { 4 };
    Tiling::new::<T>(device, run, run + 1)
}

/// For each tile, the total up to its end. A single tile needs none.
fn carries<T: DeviceType>(
    tiling: Tiling,
    x: BufferSlice<'_, T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<Buffer<T>> {
    let (device, tiles) = (x.device(), tiling.tiles(x.len()));
    if tiles <= 1 {
        return device.zeros(0);
    }
    let (mut totals, mut carries) = (device.__scratch(tiles)?, device.__scratch(tiles)?);
    device.launch(
        tiling.range(x.len()),
        total_tiles(tiling.run, &x, op, &mut totals),
    )?;
    inclusive_scan(&totals, &mut carries, op)?;
    Ok(carries)
}

#[kernel]
fn total_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    if let Some(total) = fold_tile(run, x.len(), |i| x[i], op) {
        totals[group_linear_id()] = total;
    }
}

/// Sets each element of this item's run to `next` of `out` and its index, in order.
///
/// A group passes its tile through shared memory, so that neighbouring items write neighbouring
/// elements. A GPU takes twice as long if each writes its own run.
#[device]
fn write_run<T: DeviceType>(
    run: usize,
    out: &mut [T],
    mut next: impl FnMut(&[T], usize, bool) -> T,
) {
    let (item, items, len) = (local_linear_id(), local_linear_range(), out.len());
    // One element of padding after each run avoids bank conflicts.
    let staged = shared_slice(items * (run + 1));
    let start = group_linear_id() * items * run;
    for_each_index(run, len, |i, first| {
        staged[i - start + item] = next(out, i, first)
    });
    barrier();
    for k in 0..run {
        let at = k * work_group().local_range() + item;
        if start + at < len {
            out[start + at] = staged[at + at / run];
        }
    }
}

#[kernel]
fn inclusive_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: Option<&[T]>,
    carries: &[T],
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) {
    let tile = group_linear_id();
    if works_alone(run) {
        let carry = (tile > 0).then(|| carries[tile - 1]);
        return tree::scan(tile * run, carry, x, op, out);
    }
    let own = fold_run(run, out.len(), |i| tree::input(x, out, i), op);
    // Nothing comes before the first item, which ignores what it gets here.
    let mut total = if tile > 0 {
        work_group().exclusive_scan(own, carries[tile - 1], op)
    } else {
        let through_own = work_group().inclusive_scan(own, op);
        work_group().shuffle_up(through_own, 1)
    };
    write_run(run, out, |out, i, first| {
        let element = tree::input(x, out, i);
        total = if first && i == 0 {
            element
        } else {
            op(total, element)
        };
        total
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
    let tile = group_linear_id();
    let carry = if tile > 0 {
        op(init, carries[tile - 1])
    } else {
        init
    };
    if works_alone(run) {
        // It is an inclusive scan, moved up by one place.
        if tile == 0 {
            out[0] = init;
        }
        return tree::scan(tile * run, Some(carry), Some(x), op, &mut out[1..]);
    }
    let own = fold_run(run, x.len(), |i| x[i], op);
    let mut total = work_group().exclusive_scan(own, carry, op);
    write_run(run, out, |_, i, _| {
        let before = total;
        total = op(total, x[i]);
        before
    });
}
