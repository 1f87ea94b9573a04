//! The result of a ballot. It keeps lanes, and turns them into ranks only when asked.

use super::collective::{NOBODY, width};
use crate::device;

/// Some members of a group, from [`LaneGroup::ballot`](super::group::LaneGroup::ballot).
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    set: u64,
    /// The bits that stand for ids 0, 1, 2 and so on.
    ids: u64,
}

#[device]
impl Mask {
    /// Bit k of `set` is member k.
    pub(super) fn dense(set: u64) -> Self {
        Mask { set, ids: u64::MAX }
    }

    /// The lanes in `set`, of a group whose members are the lanes in `ids`.
    pub(super) fn ranked(set: u64, ids: u64) -> Self {
        Mask { set, ids }
    }

    /// How many members it holds.
    #[must_use]
    pub fn count(self) -> usize {
        self.set.count_ones() as usize
    }

    /// Whether it holds the member with `id`.
    #[must_use]
    pub fn contains(self, id: usize) -> bool {
        let bit = if self.ids == u64::MAX {
            id
        } else {
            lane_of_rank(self.ids, id)
        };
        bit < 64 && (self.set >> (bit & 63)) & 1 == 1
    }

    /// The mask as a number, in which bit k is the member with id k.
    #[must_use]
    pub fn bits(self) -> u64 {
        if self.ids == u64::MAX {
            self.set
        } else {
            let (mut bits, mut rest) = (0, self.set);
            while rest != 0 {
                let lower = !rest & (rest - 1);
                bits |= 1u64 << (self.ids & lower).count_ones();
                rest &= rest - 1;
            }
            bits
        }
    }
}

/// The lane of `lanes` that has `rank` others below it, by binary search, if there is one.
#[device]
pub(super) fn lane_of_rank(lanes: u64, rank: usize) -> usize {
    let (mut lane, mut step) = (0, width() / 2);
    while step > 0 {
        let below = lanes & ((1u64 << (lane + step)) - 1);
        if below.count_ones() as usize <= rank {
            lane += step;
        }
        step /= 2;
    }
    if rank < lanes.count_ones() as usize {
        lane
    } else {
        NOBODY
    }
}
