//! The groups of consecutive items: the work-group, the subgroup and the chunk.

use lanefold_ir::Team;

use super::collective::{
    GroupKind, NOBODY, group_members, lanes_where, reserve_lanes, subgroup_members, width,
};
use super::group::{Group, LaneGroup};
use super::mask::Mask;
use super::parts::Tangle;
use crate::device;
use crate::ids::{group_linear_id, group_linear_range, local_linear_id, local_linear_range};
use crate::lower::{Flow, Lowering, Val};

/// The items that share memory and barriers. Its ids are the linear ones.
#[device]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WorkGroup {}

/// W consecutive local linear ids, for every group shape and on every device.
#[device]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Subgroup {}

/// `N` consecutive lanes of a subgroup.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Chunk<const N: usize> {
    /// The width of the group that it partitions.
    parent: usize,
}

/// The caller's work-group.
#[device]
#[must_use]
pub fn work_group() -> WorkGroup {
    WorkGroup {}
}

/// The caller's subgroup.
#[device]
#[must_use]
pub fn subgroup() -> Subgroup {
    Subgroup {}
}

/// Waits for the live items of the work-group, and lets each see what the others have written to
/// buffers and shared memory.
#[device]
pub fn barrier() {
    work_group().barrier();
}

#[device]
pub(super) fn lane() -> usize {
    local_linear_id() & (width() - 1)
}

impl GroupKind for WorkGroup {
    fn __team(_: &mut Lowering<'_>, _: &Val) -> Flow<Team> {
        Ok(Team::WorkGroup)
    }
}

#[device]
impl Group for WorkGroup {
    fn local_id(self) -> usize {
        local_linear_id()
    }

    fn local_range(self) -> usize {
        group_members()
    }

    fn group_id(self) -> usize {
        group_linear_id()
    }

    fn group_range(self) -> usize {
        group_linear_range()
    }

    fn __position_of(self, id: usize) -> usize {
        id
    }
}

#[device]
impl Subgroup {
    /// W: the kernel's `subgroup_size`, or else the device's choice, which holds its largest chunk.
    #[must_use]
    pub fn max_local_range(self) -> usize {
        width()
    }

    /// The `N` consecutive lanes that hold the caller. `N` is a power of two up to 64. It
    /// synchronises the lanes that call it.
    #[must_use]
    pub fn chunked_partition<const N: usize>(self) -> Chunk<N> {
        reserve_lanes::<N, 64>();
        self.barrier();
        Chunk { parent: width() }
    }

    /// All the lanes on the caller's path, in the same iteration. It synchronises them.
    #[must_use]
    pub fn entangle(self) -> Tangle {
        self.barrier();
        Tangle {
            lanes: lanes_where(self, true),
        }
    }
}

impl GroupKind for Subgroup {
    fn __team(_: &mut Lowering<'_>, _: &Val) -> Flow<Team> {
        Ok(Team::Subgroup)
    }
}

#[device]
impl Group for Subgroup {
    fn local_id(self) -> usize {
        lane()
    }

    fn local_range(self) -> usize {
        subgroup_members().count_ones() as usize
    }

    fn group_id(self) -> usize {
        local_linear_id() >> width().trailing_zeros()
    }

    fn group_range(self) -> usize {
        (local_linear_range() + width() - 1) >> width().trailing_zeros()
    }

    fn __position_of(self, id: usize) -> usize {
        id
    }
}

#[device]
impl LaneGroup for Subgroup {
    fn __mask_of(self, lanes: u64) -> Mask {
        Mask::dense(lanes)
    }
}

#[device]
impl<const N: usize> Chunk<N> {
    /// The `M` consecutive lanes that hold the caller. `M` is a power of two up to `N`. It
    /// synchronises the lanes that call it.
    #[must_use]
    pub fn chunked_partition<const M: usize>(self) -> Chunk<M> {
        reserve_lanes::<M, N>();
        self.barrier();
        Chunk { parent: N }
    }

    fn first_lane(self) -> usize {
        lane() & !(N - 1)
    }

    /// Its lanes that are in the range.
    pub(super) fn members(self) -> u64 {
        subgroup_members() & ((u64::MAX >> (64 - N)) << self.first_lane())
    }
}

impl<const N: usize> GroupKind for Chunk<N> {
    fn __team(_: &mut Lowering<'_>, _: &Val) -> Flow<Team> {
        Ok(Team::Chunk(N as u32))
    }
}

#[device]
impl<const N: usize> Group for Chunk<N> {
    fn local_id(self) -> usize {
        local_linear_id() % N
    }

    fn local_range(self) -> usize {
        self.members().count_ones() as usize
    }

    fn group_id(self) -> usize {
        (local_linear_id() & (self.parent - 1)) / N
    }

    fn group_range(self) -> usize {
        // The last subgroup or chunk of a work-group may be short.
        let start = local_linear_id() & !(self.parent - 1);
        (local_linear_range() - start).min(self.parent).div_ceil(N)
    }

    fn __position_of(self, id: usize) -> usize {
        if id < N {
            self.first_lane() | id
        } else {
            NOBODY
        }
    }
}

#[device]
impl<const N: usize> LaneGroup for Chunk<N> {
    fn __mask_of(self, lanes: u64) -> Mask {
        Mask::dense(lanes >> self.first_lane())
    }
}
