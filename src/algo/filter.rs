//! Filtering: count what each tile keeps, scan the counts, then copy.

use super::inclusive_scan;
use super::runs::{Tiling, fold_run, fold_tile, for_each_index, works_alone};
use crate::Result;
use crate::prelude::*;

const RUN: usize = 4;

/// A new buffer with the elements of `x` that pass `predicate`, in order.
///
/// It waits for the device, to learn the length. `predicate` runs more than once for each element.
pub fn filter<T: DeviceType>(
    x: &impl AsSlice<T>,
    predicate: impl DeviceFn<(T,), bool>,
) -> Result<Buffer<T>> {
    let device = x.device();
    let tiling = Tiling::new::<usize>(device, RUN, 0);
    let (range, tiles) = (tiling.range(x.len()), tiling.tiles(x.len()));
    let (mut counts, mut ends) = (device.zeros(tiles)?, device.zeros(tiles)?);
    device.launch(range, count_tiles(tiling.run, x, predicate, &mut counts))?;
    inclusive_scan(&counts, &mut ends, device_fn!(|a: usize, b: usize| a + b))?;
    let len = ends
        .slice(tiles.saturating_sub(1)..)?
        .to_vec()?
        .pop()
        .unwrap_or(0);
    let mut kept = device.zeros(len)?;
    device.launch(
        range,
        keep_tiles(tiling.run, x, predicate, &ends, &mut kept),
    )?;
    Ok(kept)
}

#[kernel]
fn count_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    predicate: impl Fn(T) -> bool,
    counts: &mut [usize],
) {
    if let Some(count) = fold_tile(run, x.len(), |i| predicate(x[i]) as usize, |a, b| a + b) {
        counts[group_linear_id()] = count;
    }
}

#[kernel]
fn keep_tiles<T: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    predicate: impl Fn(T) -> bool,
    ends: &[usize],
    kept: &mut [T],
) {
    let tile = group_linear_id();
    let add = |a: u32, b: u32| a + b;
    let in_tile = if works_alone(run) {
        0
    } else {
        let own = fold_run(run, x.len(), |i| predicate(x[i]) as u32, add);
        work_group().exclusive_scan(own, 0, add)
    };
    let mut next = in_tile as usize + if tile > 0 { ends[tile - 1] } else { 0 };
    for_each_index(run, x.len(), |i, _| {
        if predicate(x[i]) {
            kept[next] = x[i];
            next += 1;
        }
    });
}
