//! The passes of the sort, with one group for each tile and one item for each digit.
//! An item holds `KEYS` keys of the tile, a multiple of 4.
//!
//! A group sorts its tile in shared memory first, so that neighbouring items write neighbouring
//! keys.

use std::array::from_fn;

use super::{DIGITS, GROUP, SortKey};
use crate::prelude::*;

const LANES: usize = 32;
const SUBGROUPS: usize = GROUP / LANES;
/// The tiles that one group counts.
pub(super) const TILES_PER_GROUP: usize = 8;

/// What `scatter` needs, with a little for its collectives.
pub(super) const fn shared_bytes<K>(keys: usize, has_values: bool) -> usize {
    GROUP * keys * (size_of::<K>() + 2 * has_values as usize)
        + DIGITS * (8 * SUBGROUPS + 8)
        + 8 * GROUP
}

/// Key `i`, or past the end one that sorts last.
#[device]
fn padded<K: SortKey>(keys: &[K], i: usize) -> K {
    if i < keys.len() { keys[i] } else { K::__LAST }
}

/// A group counts several tiles, so that there are few `counts` to scan. `offsets` gets how many keys of each digit
/// come before each tile in its group. The padding is counted too, which moves no key, since it comes after them all.
#[kernel(group = [256])]
pub(super) fn count<K: SortKey, const KEYS: usize>(
    keys: &[K],
    shift: u32,
    counts: &mut [usize],
    offsets: &mut [[u32; DIGITS]],
) {
    let (first, item) = (group_linear_id() * TILES_PER_GROUP, local_linear_id());
    let own: &[[Atomic<u32>; DIGITS]; TILES_PER_GROUP] = shared();
    for tile in 0..TILES_PER_GROUP {
        let start = (first + tile) * GROUP * KEYS + item * 4;
        let held: [K; KEYS] = from_fn(|k| padded(keys, start + k % 4 + k / 4 * 4 * GROUP));
        for k in 0..KEYS {
            own[tile][held[k].__digit(shift) as usize].fetch_add(1, Relaxed);
        }
    }
    barrier();
    let mut total = 0;
    for tile in 0..TILES_PER_GROUP {
        offsets[first + tile][item] = total;
        total += own[tile][item].load(Relaxed);
    }
    counts[item * group_linear_range() + group_linear_id()] = total as usize;
}

#[kernel(group = [256], subgroup_size = 32)]
pub(super) fn scatter<K: SortKey, V: DeviceType, const KEYS: usize>(
    keys: &[K],
    values: &[V],
    #[specialize] has_values: bool,
    shift: u32,
    starts: &[usize],
    offsets: &[[u32; DIGITS]],
    keys_out: &mut [K],
    values_out: &mut [V],
) {
    let (tile, item) = (group_linear_id(), local_linear_id());
    let first = tile * GROUP * KEYS;
    let seen: &mut [[u32; DIGITS]; SUBGROUPS] = shared();
    let lanes: &[[Atomic<u32>; DIGITS]; SUBGROUPS] = shared();
    let sorted: &mut [K] = shared_slice(GROUP * KEYS);
    let origins: &mut [u16] = shared_slice(GROUP * KEYS);
    let global_offsets: &mut [usize; DIGITS] = shared();

    // A subgroup takes consecutive keys, a row at a time.
    let own = item / LANES;
    let origin = |k: usize| own * (LANES * KEYS) + k * LANES + item % LANES;
    let held: [K; KEYS] = from_fn(|k| padded(keys, first + origin(k)));
    let digit = |k: usize| held[k].__digit(shift);
    let start = starts[item * (starts.len() / DIGITS) + tile / TILES_PER_GROUP]
        + offsets[tile][item] as usize;

    // Each key's rank among its subgroup's keys of the same digit.
    let mut ranks = [0; KEYS];
    for k in 0..KEYS {
        // The lanes with one digit find each other by setting their bits. Ballots take longer.
        let peer_mask = &lanes[own][digit(k) as usize];
        peer_mask.fetch_or(1 << (item % LANES), Relaxed);
        subgroup().barrier();
        let peers = peer_mask.load(Relaxed);
        let lower = peers & ((1 << (item % LANES)) - 1);
        let earlier = seen[own][digit(k) as usize];
        ranks[k] = earlier + lower.count_ones();
        subgroup().barrier();
        if lower == 0 {
            peer_mask.store(0, Relaxed);
            seen[own][digit(k) as usize] = earlier + peers.count_ones();
        }
        subgroup().barrier();
    }
    barrier();

    // Where each subgroup's keys of this item's digit start in the sorted tile.
    let mut total: u32 = 0;
    for other in 0..SUBGROUPS {
        total += seen[other][item];
    }
    let mut position = work_group().exclusive_scan(total, 0, |a, b| a + b);
    global_offsets[item] = start.wrapping_sub(position as usize);
    for other in 0..SUBGROUPS {
        let count = seen[other][item];
        seen[other][item] = position;
        position += count;
    }
    barrier();

    for k in 0..KEYS {
        let slot = (seen[own][digit(k) as usize] + ranks[k]) as usize % (GROUP * KEYS);
        sorted[slot] = held[k];
        if has_values {
            origins[slot] = origin(k) as u16;
        }
    }
    barrier();

    for k in 0..KEYS {
        let slot = k * GROUP + item;
        if first + slot < keys.len() {
            let key = sorted[slot];
            let position = global_offsets[key.__digit(shift) as usize].wrapping_add(slot);
            keys_out[position] = key;
            if has_values {
                values_out[position] = values[first + origins[slot] as usize];
            }
        }
    }
}
