//! One launch with all its numbers known, which is what the analyses at launch time work on.

use lanefold_ir::{Axis, Id, IndexOrder};

/// The items of a launch and its arguments. Lists are by index of the range, no extent is 0, and
/// there are fewer than 2^63 items.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a> {
    /// The first global id.
    pub start: &'a [u64],
    /// How many ids each index runs over.
    pub extents: &'a [u64],
    /// The group size.
    pub group: &'a [u64],
    /// Which index is the fastest.
    pub order: IndexOrder,
    /// The bits of each parameter that the plan may depend on.
    pub params: &'a [Option<u64>],
}

impl Items<'_> {
    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// How many groups lie along `axis`.
    pub fn groups(&self, axis: usize) -> u64 {
        self.extents[axis].div_ceil(self.group[axis])
    }

    /// The value of an extent of the launch.
    pub fn extent(&self, id: Id) -> Option<u64> {
        let (axis, along): (Axis, &dyn Fn(usize) -> u64) = match id {
            Id::GlobalRange(axis) => (axis, &|index: usize| self.extents[index]),
            Id::LocalRange(axis) => (axis, &|index| self.group[index]),
            Id::GroupRange(axis) => (axis, &|index| self.groups(index)),
            _ => return None,
        };
        Some(match axis {
            Axis::Index(index) => along(index.into()),
            Axis::Linear => (0..self.rank()).map(along).product(),
        })
    }

    /// Each index with its weight in a linear id over the extents that `along` gives.
    pub(super) fn pitches(
        &self,
        along: impl Fn(usize) -> u64,
    ) -> impl Iterator<Item = (usize, u64)> {
        let step = move |pitch: &mut u64, axis: usize| {
            let own = *pitch;
            *pitch *= along(axis);
            Some((axis, own))
        };
        self.order.fastest_first(self.rank()).scan(1, step)
    }
}
