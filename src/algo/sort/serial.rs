//! The passes of the sort, with one item for each tile.

use super::{DIGITS, SortKey};
use crate::prelude::*;

pub(super) const TILE: usize = 1 << 15;

#[kernel]
pub(super) fn count<K: SortKey>(keys: &[K], shift: u32, counts: &mut [usize]) {
    let tile = global_linear_id();
    let mut own: [u32; DIGITS] = [0; DIGITS];
    for i in tile * TILE..keys.len().min((tile + 1) * TILE) {
        own[keys[i].__digit(shift) as usize] += 1;
    }
    for digit in 0..DIGITS {
        counts[digit * global_linear_range() + tile] = own[digit] as usize;
    }
}

#[kernel]
pub(super) fn scatter<K: SortKey, V: DeviceType>(
    keys: &[K],
    values: &[V],
    #[specialize] has_values: bool,
    shift: u32,
    starts: &[usize],
    keys_out: &mut [K],
    values_out: &mut [V],
) {
    let tile = global_linear_id();
    let mut next = [0; DIGITS];
    for digit in 0..DIGITS {
        next[digit] = starts[digit * global_linear_range() + tile];
    }
    for i in tile * TILE..keys.len().min((tile + 1) * TILE) {
        let digit = keys[i].__digit(shift) as usize;
        let position = next[digit];
        next[digit] = position + 1;
        keys_out[position] = keys[i];
        if has_values {
            values_out[position] = values[i];
        }
    }
}
