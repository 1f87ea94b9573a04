//! The groups of any lanes of a subgroup. Their ids are ranks: members counted in lane order.

use lanefold_ir::Team;

use super::collective::{GroupKind, lanes_where};
use super::group::{Group, LaneGroup};
use super::kinds::{Chunk, lane, subgroup};
use super::mask::{Mask, lane_of_rank};
use crate::device;
use crate::lower::{Flow, Lowering, Val};

/// Some lanes of a subgroup, from [`LaneGroup::binary_partition`], [`opportunistic_group`] or a
/// chunk.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub(super) lanes: u64,
    pub(super) id: usize,
    pub(super) range: usize,
}

/// The lanes of a subgroup that were on one path, from `subgroup().entangle()`.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Tangle {
    pub(super) lanes: u64,
}

/// Some of the lanes that call this together, the caller among them.
#[device]
#[must_use]
pub fn opportunistic_group() -> Fragment {
    Fragment {
        lanes: lanes_where(subgroup(), true),
        id: 0,
        range: 1,
    }
}

#[device]
impl<const N: usize> From<Chunk<N>> for Fragment {
    fn from(chunk: Chunk<N>) -> Self {
        Fragment {
            lanes: chunk.members(),
            id: chunk.group_id(),
            range: chunk.group_range(),
        }
    }
}

/// The caller's rank among `lanes`.
#[device]
fn rank(lanes: u64) -> usize {
    (lanes & ((1u64 << lane()) - 1)).count_ones() as usize
}

/// The team of a group whose first field is its lanes.
fn listed(cx: &mut Lowering<'_>, group: &Val) -> Flow<Team> {
    let lanes = cx.field(group, 0)?;
    Ok(Team::Lanes(cx.scalar(&lanes)?))
}

impl GroupKind for Fragment {
    fn __team(cx: &mut Lowering<'_>, group: &Val) -> Flow<Team> {
        listed(cx, group)
    }
}

#[device]
impl Group for Fragment {
    fn local_id(self) -> usize {
        rank(self.lanes)
    }

    fn local_range(self) -> usize {
        self.lanes.count_ones() as usize
    }

    fn group_id(self) -> usize {
        self.id
    }

    fn group_range(self) -> usize {
        self.range
    }

    fn __position_of(self, id: usize) -> usize {
        lane_of_rank(self.lanes, id)
    }
}

#[device]
impl LaneGroup for Fragment {
    fn __mask_of(self, lanes: u64) -> Mask {
        Mask::ranked(lanes, self.lanes)
    }
}

impl GroupKind for Tangle {
    fn __team(cx: &mut Lowering<'_>, group: &Val) -> Flow<Team> {
        listed(cx, group)
    }
}

#[device]
impl Group for Tangle {
    fn local_id(self) -> usize {
        rank(self.lanes)
    }

    fn local_range(self) -> usize {
        self.lanes.count_ones() as usize
    }

    fn group_id(self) -> usize {
        0
    }

    fn group_range(self) -> usize {
        1
    }

    fn __position_of(self, id: usize) -> usize {
        lane_of_rank(self.lanes, id)
    }
}

#[device]
impl LaneGroup for Tangle {
    fn __mask_of(self, lanes: u64) -> Mask {
        Mask::ranked(lanes, self.lanes)
    }
}
