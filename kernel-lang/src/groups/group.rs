//! The traits that every kind of group implements.

use super::collective::{self, GroupKind, NOBODY, broadcast_from, lanes_where, shuffle_from};
use super::mask::Mask;
use super::only_in_kernels;
use super::parts::Fragment;
use crate::{DeviceType, device};

/// Items that work together: a work-group, a subgroup, a chunk, a fragment or a tangle.
///
/// The members that *take part* in a call are those that reach it, in the same iteration of every
/// loop around it. One that is missing from an edge group, has returned or has panicked does not.
/// Ids are the group's own [`local_id`](Self::local_id)s.
#[device]
pub trait Group: GroupKind {
    /// The caller's place in this group.
    fn local_id(self) -> usize;

    /// How many members it had when it was made.
    fn local_range(self) -> usize;

    /// This group's place among those that its parent was split into.
    fn group_id(self) -> usize;

    /// How many groups its parent was split into.
    fn group_range(self) -> usize;

    /// The position of the member with `id`, or one that takes no part.
    #[doc(hidden)]
    fn __position_of(self, id: usize) -> usize;

    /// Whether the caller is the lowest member that takes part.
    #[intrinsic(collective::leader::<Self>)]
    fn leader(self) -> bool {
        only_in_kernels("leader")
    }

    /// Waits for the members, and lets each see what the others have written to buffers and shared
    /// memory. Every live item of a work-group must reach its barrier.
    #[intrinsic(collective::barrier::<Self>)]
    fn barrier(self) {
        only_in_kernels("barrier")
    }

    /// The `value` of member `id`, or the leader's if that member takes no part.
    fn broadcast<T: DeviceType>(self, value: T, id: usize) -> T {
        broadcast_from(self, value, self.__position_of(id))
    }

    /// The `value` of member `id`, or the caller's own if that member takes no part.
    fn shuffle<T: DeviceType>(self, value: T, id: usize) -> T {
        shuffle_from(self, value, self.__position_of(id))
    }

    /// A [`shuffle`](Self::shuffle) from `local_id() ^ mask`.
    fn shuffle_xor<T: DeviceType>(self, value: T, mask: usize) -> T {
        self.shuffle(value, self.local_id() ^ mask)
    }

    /// A [`shuffle`](Self::shuffle) from `local_id() - delta`.
    fn shuffle_up<T: DeviceType>(self, value: T, delta: usize) -> T {
        let id = self.local_id();
        self.shuffle(value, if delta <= id { id - delta } else { id })
    }

    /// A [`shuffle`](Self::shuffle) from `local_id() + delta`.
    fn shuffle_down<T: DeviceType>(self, value: T, delta: usize) -> T {
        let id = self.local_id();
        self.shuffle(value, if delta < NOBODY / 2 { id + delta } else { id })
    }

    /// Whether `predicate` holds for any member that takes part.
    #[intrinsic(collective::any::<Self>)]
    fn any(self, predicate: bool) -> bool {
        only_in_kernels(&format!("any({predicate})"))
    }

    /// Whether `predicate` holds for all that take part.
    #[intrinsic(collective::all::<Self>)]
    fn all(self, predicate: bool) -> bool {
        only_in_kernels(&format!("all({predicate})"))
    }

    /// Whether `predicate` holds for none that takes part.
    fn none(self, predicate: bool) -> bool {
        !self.any(predicate)
    }

    /// Combines the values of all that take part, in order of id, and gives each the result.
    ///
    /// `op` must be associative, and need not commute. How it is grouped is unspecified, but the
    /// same on each run on one device.
    #[intrinsic(collective::reduce::<Self, T>)]
    fn reduce<T: DeviceType>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        let _ = (value, op);
        only_in_kernels("reduce")
    }

    /// As [`reduce`](Self::reduce), over the values up to and including the caller's.
    #[intrinsic(collective::inclusive_scan::<Self, T>)]
    fn inclusive_scan<T: DeviceType>(self, value: T, op: impl Fn(T, T) -> T) -> T {
        let _ = (value, op);
        only_in_kernels("inclusive_scan")
    }

    /// As [`reduce`](Self::reduce), over `init` and then the values before the caller's.
    #[intrinsic(collective::exclusive_scan::<Self, T>)]
    fn exclusive_scan<T: DeviceType>(self, value: T, init: T, op: impl Fn(T, T) -> T) -> T {
        let _ = (value, init, op);
        only_in_kernels("exclusive_scan")
    }
}

/// A subgroup, or a part of one.
#[device]
pub trait LaneGroup: Group {
    /// A mask of some of this group's lanes.
    #[doc(hidden)]
    fn __mask_of(self, lanes: u64) -> Mask;

    /// The members that take part with `true`.
    fn ballot(self, predicate: bool) -> Mask {
        self.__mask_of(lanes_where(self, predicate))
    }

    /// Those that take part with the same `predicate` as the caller. It synchronises them all.
    fn binary_partition(self, predicate: bool) -> Fragment {
        self.barrier();
        let (all, yes) = (lanes_where(self, true), lanes_where(self, predicate));
        Fragment {
            lanes: if predicate { yes } else { all ^ yes },
            id: predicate as usize,
            range: 2,
        }
    }
}
