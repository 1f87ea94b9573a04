//! How a tile of a scan in one pass learns the total of the tiles before it.
//!
//! The totals form a fixed tree. Level 0 has each tile's, and each further level has the total of every 32 of the level
//! below. A total has the same bits whoever computes it. So a subgroup that has waited briefly for one computes it
//! itself, and no group relies on another's progress. This is called decoupled look-back with a fallback.

use lanefold_lang::__private::map_halves;

use crate::prelude::*;

/// The lanes of a subgroup, and the children of a node.
pub(super) const LANES: usize = 32;
pub(super) const LEVELS: usize = 4;
/// The most 16-bit parts of a value.
pub(super) const MOST_HALVES: usize = 4;
/// The bit that marks a part as written.
const WRITTEN: u32 = 1 << 16;
/// How often a subgroup reads what is missing before it computes that.
const PATIENCE: u32 = 64;

/// The inclusive scan of the first lanes' values, for which `exists` holds. The subgroup's own scan may group floats
/// in another way in a branch.
#[device]
pub(super) fn scan_lanes<T: DeviceType>(mut value: T, exists: bool, op: impl Fn(T, T) -> T) -> T {
    for distance in [1, 2, 4, 8, 16] {
        let lower = subgroup().shuffle_up(value, distance);
        if exists && subgroup().local_id() >= distance {
            value = op(lower, value);
        }
    }
    value
}

/// The totals so far. Each level has room for as many as there are tiles, and all starts as zeros.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Totals<'a, T> {
    pub words: &'a [Atomic<u32>],
    pub halves: usize,
    /// Any value.
    pub sample: T,
}

/// Some neighbouring totals that have one parent.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Siblings {
    pub level: usize,
    pub first: usize,
    pub count: usize,
}

#[device]
impl Siblings {
    /// Those that come before the ancestor of `tile` on this level.
    pub fn before(tile: usize, level: usize) -> Self {
        let ancestor = tile >> (LANES.ilog2() as usize * level);
        Self {
            level,
            first: ancestor / LANES * LANES,
            count: ancestor % LANES,
        }
    }
}

#[device]
impl<T: DeviceType> Totals<'_, T> {
    fn word(self, level: usize, node: usize, half: usize) -> usize {
        let first = level * (self.words.len() / LEVELS) + node * self.halves;
        // The bound spares a check, after which every collective would be predicated.
        (first + half).min(self.words.len() - 1)
    }

    pub fn publish(self, level: usize, node: usize, total: T) {
        map_halves(total, |half, bits| {
            self.words[self.word(level, node, half)].store(bits | WRITTEN, Relaxed);
            bits
        });
    }

    /// A total, and whether all of it has been written.
    fn read(self, level: usize, node: usize) -> (T, bool) {
        let mut parts = [WRITTEN; MOST_HALVES];
        for half in 0..self.halves {
            parts[half] = self.words[self.word(level, node, half)].load(Relaxed);
        }
        let is_whole = parts.into_iter().fold(WRITTEN, |all, part| all & part) != 0;
        (map_halves(self.sample, |half, _| parts[half]), is_whole)
    }

    /// The total of `wanted`, which are not none. A whole subgroup calls this, and publishes every parent that it completes.
    pub fn fold(
        self,
        wanted: Siblings,
        tile_total: impl Fn(usize) -> T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let (lane, mut at, mut patience) = (subgroup().local_id(), wanted, PATIENCE);
        loop {
            let (total, is_written) = self.read(at.level, at.first + lane.min(at.count - 1));
            let missing = subgroup().ballot(!is_written).bits();
            let node = at.first + missing.trailing_zeros() as usize;
            if missing == 0 {
                let total =
                    subgroup().broadcast(scan_lanes(total, lane < at.count, &op), at.count - 1);
                // Every lane stores it, so each is sure to read it next.
                if at.count == LANES {
                    self.publish(at.level + 1, at.first / LANES, total);
                }
                if at.level == wanted.level {
                    break total;
                }
                at = wanted;
            } else if at.level < 2 && patience > 0 {
                // Only on these levels does some group publish a total unasked.
                patience -= 1;
            } else if at.level > 0 {
                at = Siblings {
                    level: at.level - 1,
                    first: node * LANES,
                    count: LANES,
                };
            } else {
                self.publish(0, node, tile_total(node));
            }
        }
    }
}
