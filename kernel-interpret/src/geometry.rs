//! Which items a launch has, and their ids, worked out the plain way and with no mapping.

use crate::{InterpretError, LaunchInputs, LaunchShape};
use lanefold_ir::Builtin;
use lanefold_ir::{Attributes, Axis, Id, IndexOrder};

/// An item's place in its work-group must fit in this many bits.
pub(super) const LOCAL_BITS: u32 = 16;

/// The shape of a launch. Groups and their items are named by linear id.
#[derive(Clone, Debug)]
pub(super) struct Geometry {
    offset: Vec<u64>,
    extent: Vec<u64>,
    size: Vec<u64>,
    count: Vec<u64>,
    /// The indices, fastest first.
    axes: Vec<usize>,
    /// How many groups there are.
    pub groups: u64,
    /// How many items a full group has.
    pub items: usize,
    /// The subgroup width that the kernel sees.
    pub width: usize,
    /// The width of the driver's subgroups.
    pub native_width: usize,
}

impl Geometry {
    pub fn new(attributes: &Attributes, launch: &LaunchInputs<'_>) -> Result<Self, InterpretError> {
        let refuse = |why: String| Err(InterpretError::Launch(why));
        let (offset, extent, size) = match &launch.shape {
            LaunchShape::Range {
                offset,
                extent,
                group,
            } => (offset.clone(), extent.clone(), group.clone()),
            LaunchShape::Grid { count, size } => {
                let extent = (0..3).map(|k| count[k].saturating_mul(size[k]));
                (vec![0; 3], extent.collect(), size.to_vec())
            }
        };
        let rank = extent.len();
        if offset.len() != rank || size.len() != rank {
            return refuse(format!(
                "the offset {offset:?}, extent {extent:?} and group {size:?} differ in rank"
            ));
        }
        let most = 1 << LOCAL_BITS;
        let Some(items) = product(&size).filter(|items| (1..=most).contains(items)) else {
            return refuse(format!("the group {size:?} must have 1 to {most} items"));
        };
        if product(&extent).is_none() {
            return refuse(format!("the extent {extent:?} has 2^64 items or more"));
        }
        let native_width = launch.subgroup_width;
        let width = attributes.subgroup_width(native_width);
        for width in [width, native_width] {
            if !width.is_power_of_two() || width > 64 {
                return refuse(format!(
                    "the subgroup width {width} is not a power of two up to 64"
                ));
            }
        }
        let mut axes: Vec<usize> = (0..rank).collect();
        if matches!(launch.shape, LaunchShape::Range { .. })
            && attributes.order == IndexOrder::RowMajor
        {
            axes.reverse();
        }
        let count: Vec<u64> = (0..rank).map(|k| extent[k].div_ceil(size[k])).collect();
        Ok(Self {
            groups: product(&count).unwrap_or(0),
            items: items as usize,
            width: width as usize,
            native_width: native_width as usize,
            offset,
            extent,
            size,
            count,
            axes,
        })
    }

    /// Index `k` of the point that is number `linear` in a box of `shape`.
    fn index(&self, shape: &[u64], mut linear: u64, k: usize) -> u64 {
        let mut speed = 0;
        while self.axes[speed] != k {
            linear /= shape[self.axes[speed]];
            speed += 1;
        }
        linear % shape[k]
    }

    /// How far along index `k` an item is from the start of the range.
    fn along(&self, group: u64, item: usize, k: usize) -> u64 {
        let start = self.index(&self.count, group, k) * self.size[k];
        start.saturating_add(self.index(&self.size, item as u64, k))
    }

    /// The items of `group` that are in the range.
    pub fn members(&self, group: u64) -> Vec<usize> {
        let inside = |&item: &usize| {
            (0..self.axes.len()).all(|k| self.along(group, item, k) < self.extent[k])
        };
        if inside(&(self.items - 1)) {
            return (0..self.items).collect();
        }
        (0..self.items).filter(inside).collect()
    }

    /// An item's global id.
    pub fn global_id(&self, group: u64, item: usize) -> Vec<u64> {
        let index = |k: usize| self.offset[k].wrapping_add(self.along(group, item, k));
        (0..self.axes.len()).map(index).collect()
    }

    /// The value of `id`, unless it names an index past the rank.
    pub fn id(&self, id: Id, group: u64, members: &[usize], item: usize) -> Option<u64> {
        let range = |shape: &[u64], axis: Axis| match axis {
            Axis::Index(k) => shape.get(usize::from(k)).copied(),
            Axis::Linear => product(shape),
        };
        let point = |shape: &[u64], linear: u64, axis: Axis| match axis {
            Axis::Index(k) if usize::from(k) >= shape.len() => None,
            Axis::Index(k) => Some(self.index(shape, linear, k.into())),
            Axis::Linear => Some(linear),
        };
        match id {
            Id::Global(Axis::Index(k)) => {
                let offset = *self.offset.get(usize::from(k))?;
                Some(offset.wrapping_add(self.along(group, item, k.into())))
            }
            Id::Global(Axis::Linear) => {
                let mut linear: u64 = 0;
                for &k in self.axes.iter().rev() {
                    linear = linear * self.extent[k] + self.along(group, item, k);
                }
                Some(linear)
            }
            Id::Local(axis) => point(&self.size, item as u64, axis),
            Id::Group(axis) => point(&self.count, group, axis),
            Id::GlobalRange(axis) => range(&self.extent, axis),
            Id::LocalRange(axis) => range(&self.size, axis),
            Id::GroupRange(axis) => range(&self.count, axis),
            Id::GroupMembers => Some(members.len() as u64),
            Id::SubgroupWidth => Some(self.width as u64),
            Id::SubgroupMembers => {
                let first = item - item % self.width;
                let from = members.partition_point(|&other| other < first);
                let to = members.partition_point(|&other| other < first + self.width);
                let bit = |&other: &usize| 1u64 << (other - first);
                Some(members[from..to].iter().map(bit).sum())
            }
        }
    }

    /// The value of `builtin`, where x, y and z are the three fastest indices.
    pub fn builtin(&self, builtin: Builtin, group: u64, item: usize) -> u64 {
        let index = |axis: u8| self.axes.get(usize::from(axis)).copied();
        match builtin {
            Builtin::GlobalId(axis) => index(axis).map_or(0, |k| self.along(group, item, k)),
            Builtin::LocalId(axis) => {
                index(axis).map_or(0, |k| self.index(&self.size, item as u64, k))
            }
            Builtin::GroupId(axis) => index(axis).map_or(0, |k| self.index(&self.count, group, k)),
            Builtin::GroupSize(axis) => index(axis).map_or(1, |k| self.size[k]),
            Builtin::GroupCount(axis) => index(axis).map_or(1, |k| self.count[k]),
            Builtin::SubgroupId => (item / self.native_width) as u64,
            Builtin::Lane => (item % self.native_width) as u64,
        }
    }
}

fn product(shape: &[u64]) -> Option<u64> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().copied().try_fold(1, u64::checked_mul)
}
