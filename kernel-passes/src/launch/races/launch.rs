//! The ids of single items of a launch.

use crate::launch::Items;
use lanefold_ir::{Axis, Id, MAX_RANK};

/// An item, as its distance from the start of the range along each index.
pub(super) type Item = [u64; MAX_RANK];

/// A launch, as far as its ids go.
#[derive(Clone, Copy, Debug)]
pub(super) struct Launch<'a> {
    pub items: Items<'a>,
    pub subgroup_width: Option<u32>,
}

impl Launch<'_> {
    /// The value of `id` for `item`, if it is known.
    pub fn id(&self, id: Id, item: &Item) -> Option<u64> {
        let items = &self.items;
        let point = |axis: Axis, index: &dyn Fn(usize) -> u64, extent: &dyn Fn(usize) -> u64| {
            let weigh = |(k, pitch): (usize, u64)| index(k) * pitch;
            match axis {
                Axis::Index(k) => index(k.into()),
                Axis::Linear => items.pitches(extent).map(weigh).sum(),
            }
        };
        let (group, extents) = (items.group, items.extents);
        Some(match id {
            Id::Global(Axis::Index(k)) => items.start[usize::from(k)] + item[usize::from(k)],
            Id::Global(axis) => point(axis, &|k| item[k], &|k| extents[k]),
            Id::Local(axis) => point(axis, &|k| item[k] % group[k], &|k| group[k]),
            Id::Group(axis) => point(axis, &|k| item[k] / group[k], &|k| items.groups(k)),
            Id::GroupMembers => {
                let members = |k: usize| group[k].min(extents[k] - item[k] / group[k] * group[k]);
                (0..items.rank()).map(members).product()
            }
            Id::SubgroupWidth => self.subgroup_width?.into(),
            _ => items.extent(id)?,
        })
    }

    /// The global id of `item`.
    pub fn global_id(&self, item: &Item) -> Vec<u64> {
        let indices = self.items.start.iter().zip(item);
        indices.map(|(start, index)| start + index).collect()
    }

    pub fn is_first_in_group(&self, item: &Item) -> bool {
        self.id(Id::Local(Axis::Linear), item) == Some(0)
    }

    pub fn share_group(&self, [a, b]: [&Item; 2]) -> bool {
        let mut sizes = self.items.group.iter().enumerate();
        sizes.all(|(k, size)| a[k] / size == b[k] / size)
    }
}
