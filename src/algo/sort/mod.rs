//! A radix sort, one byte at a time from the lowest.
//!
//! A pass counts the digits of each tile, scans the counts in the order (digit, tile), which gives
//! where each tile's keys of each digit go, and then moves them there. Where groups work together,
//! the scan takes the sums of a few tiles at a time.

mod cooperative;
mod key;
mod merge;
mod serial;

pub use key::SortKey;
pub use merge::sort_by;

use super::{GROUP, cooperates, exclusive_scan, expect_len, was_queued};
use crate::Result;
use crate::prelude::*;
use cooperative::TILES_PER_GROUP;

const DIGITS: usize = 256;

/// Sorts `keys` in ascending order, floats as `total_cmp` does. It takes as much memory again.
pub fn sort<K: SortKey>(keys: &mut impl AsSliceMut<K>) -> Result<()> {
    let mut none: Buffer<u32> = keys.device().zeros(0)?;
    sort_pairs(keys.as_slice_mut(), none.as_slice_mut())
}

/// Sorts `keys` as [`sort`] does, and moves each of `values`, of the same length, with its key.
/// Equal keys keep their order.
pub fn sort_by_key<K: SortKey, V: DeviceType>(
    keys: &mut impl AsSliceMut<K>,
    values: &mut impl AsSliceMut<V>,
) -> Result<()> {
    expect_len(keys.len(), values.len())?;
    sort_pairs(keys.as_slice_mut(), values.as_slice_mut())
}

/// The indices that put `keys` in the order of [`sort`]. Those of equal keys ascend.
pub fn argsort<K: SortKey>(keys: &impl AsSlice<K>) -> Result<Buffer<u64>> {
    let (device, len) = (keys.device(), keys.len());
    let (mut copy, mut indices) = (device.__scratch::<K>(len)?, device.__scratch::<u64>(len)?);
    copy.copy_from(keys)?;
    launch!(device, len, |i| indices[i] = i as u64)?;
    sort_by_key(&mut copy, &mut indices)?;
    Ok(indices)
}

/// `values` is empty to sort keys alone.
fn sort_pairs<K: SortKey, V: DeviceType>(
    mut keys: BufferSliceMut<'_, K>,
    mut values: BufferSliceMut<'_, V>,
) -> Result<()> {
    // A tile of 16 wide keys for each item is more than the 48 KiB that many GPUs share.
    let (held, passes): (usize, Passes<K, V>) = match size_of::<K>() {
        8 => (8, passes::<K, V, 8>),
        _ => (16, passes::<K, V, 16>),
    };
    let shared_bytes = cooperative::shared_bytes::<K>(held, !values.is_empty());
    if cooperates(keys.device(), shared_bytes)
        && was_queued(passes(true, keys.as_slice_mut(), values.as_slice_mut()))?
    {
        return Ok(());
    }
    passes(false, keys, values)
}

type Passes<K, V> = fn(bool, BufferSliceMut<'_, K>, BufferSliceMut<'_, V>) -> Result<()>;

/// If groups work `together`, each item holds `KEYS` keys.
fn passes<K: SortKey, V: DeviceType, const KEYS: usize>(
    together: bool,
    mut keys: BufferSliceMut<'_, K>,
    mut values: BufferSliceMut<'_, V>,
) -> Result<()> {
    let (device, len) = (keys.device().clone(), keys.len());
    let has_values = !values.is_empty();
    let tiles = len.div_ceil(if together { GROUP * KEYS } else { serial::TILE });
    let range = NdRange::groups(tiles, if together { GROUP } else { 1 });

    let (groups, offsets) = match together {
        true => (
            tiles.div_ceil(TILES_PER_GROUP),
            tiles.next_multiple_of(TILES_PER_GROUP),
        ),
        false => (tiles, 0),
    };
    let (mut counts, mut starts, mut offsets) = (
        device.__scratch(DIGITS * groups)?,
        device.__scratch(DIGITS * groups)?,
        device.__scratch(offsets)?,
    );
    let (mut spare_keys, mut spare_values) =
        (device.__scratch(len)?, device.__scratch(values.len())?);
    let mut from = (keys.as_slice_mut(), values.as_slice_mut());
    let mut to = (spare_keys.as_slice_mut(), spare_values.as_slice_mut());
    for shift in (0..8 * size_of::<K>() as u32).step_by(8) {
        if together {
            device.launch(
                NdRange::groups(groups, GROUP),
                cooperative::count::<K, KEYS>(&from.0, shift, &mut counts, &mut offsets),
            )?;
        } else {
            device.launch(range, serial::count(&from.0, shift, &mut counts))?;
        }
        exclusive_scan(
            &counts,
            &mut starts,
            0,
            device_fn!(|a: usize, b: usize| a + b),
        )?;
        let (keys_out, values_out) = &mut to;
        if together {
            device.launch(
                range,
                cooperative::scatter::<K, V, KEYS>(
                    &from.0, &from.1, has_values, shift, &starts, &offsets, keys_out, values_out,
                ),
            )?;
        } else {
            device.launch(
                range,
                serial::scatter(
                    &from.0, &from.1, has_values, shift, &starts, keys_out, values_out,
                ),
            )?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if size_of::<K>() % 2 == 1 {
        to.0.copy_from(&from.0)?;
        to.1.copy_from(&from.1)?;
    }
    Ok(())
}
