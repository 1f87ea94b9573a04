//! A range that has been checked against a kernel. Every device starts from this, `checker` too.

use lanefold_ir::Attributes;
use lanefold_ir::MAX_RANK;
use smallvec::SmallVec;

use crate::{Mapping, NdRange, PlanError};

/// One number for each dimension.
pub type Dims = SmallVec<[u64; MAX_RANK]>;

/// The most items in a launch. Linear ids then fit an `isize`, as the lengths of Rust's slices do.
pub(crate) const MAX_ITEMS: u64 = i64::MAX as u64;

/// The items of a launch. Each list is in the order of the range's indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The first global id.
    pub start: Dims,
    /// How many ids each index runs over.
    pub extents: Dims,
    /// The group size that the range or the kernel gives. No extent of it is 0.
    pub group: Option<Dims>,
    /// The mapping that the range forces.
    pub mapping: Option<Mapping>,
    /// The product of the extents.
    pub items: u64,
}

impl Shape {
    /// Checks `range` against what a kernel asks of its launches.
    pub fn new(range: &NdRange, attributes: &Attributes) -> Result<Self, PlanError> {
        let rank = range.rank();
        if let Some(kernel) = attributes.rank.filter(|&kernel| kernel != rank) {
            return Err(PlanError::Rank {
                kernel,
                range: rank,
            });
        }
        let group = group(range, attributes)?;
        let mut extents = dims(range.extents.as_slice());
        if let Some(unit) = &range.unit {
            let size = dims(unit.as_slice());
            check_group(&size, rank)?;
            let each = |(count, size): (&u64, &u64)| count.checked_mul(*size);
            let scaled: Option<Dims> = extents.iter().zip(&size).map(each).collect();
            extents = scaled.ok_or_else(|| PlanError::GroupsOverflow {
                counts: extents.to_vec(),
                size: size.to_vec(),
            })?;
        }
        let items = product(&extents);
        if items > MAX_ITEMS {
            return Err(PlanError::TooManyItems {
                extents: extents.to_vec(),
            });
        }
        let shape = Self {
            start: dims(&range.start[..rank]),
            extents,
            group,
            mapping: range.mapping,
            items,
        };
        shape.check_mapping(attributes)?;
        Ok(shape)
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The given group size, or else up to 64 items from the fastest dimensions. It is for a device
    /// that has no hardware to tune for, and takes groups of up to `limit` items.
    pub fn plain_group(&self, attributes: &Attributes, limit: u64) -> Result<Dims, PlanError> {
        if let Some(group) = &self.group {
            return check_size(group, limit).map(|()| group.clone());
        }
        let mut group = self.extents.clone();
        let mut room: u64 = 64;
        for axis in attributes.order.fastest_first(self.rank()) {
            group[axis] = group[axis].min(room).next_power_of_two();
            room /= group[axis];
        }
        Ok(group)
    }

    /// Checks that every subgroup of `width` lanes is full, if the kernel has tiles.
    pub fn check_tiles(&self, attributes: &Attributes, width: u32) -> Result<(), PlanError> {
        let is_full = |group: &Dims| {
            product(group).is_multiple_of(width.into())
                && (self.extents.iter().zip(group))
                    .all(|(extent, &size)| extent.is_multiple_of(size))
        };
        match attributes.has_tiles && !self.group.as_ref().is_some_and(is_full) {
            true => Err(PlanError::PartialSubgroups { width }),
            false => Ok(()),
        }
    }

    /// Whether groups are one item thick past the third fastest dimension, as a fold needs.
    pub(crate) fn can_fold(&self, attributes: &Attributes) -> bool {
        let mut slow = attributes.order.fastest_first(self.rank()).skip(3);
        match &self.group {
            Some(group) => slow.all(|axis| group[axis] == 1),
            None => true,
        }
    }

    fn check_mapping(&self, attributes: &Attributes) -> Result<(), PlanError> {
        match (self.mapping, &self.group) {
            (Some(Mapping::Direct), _) if self.rank() > 3 => {
                Err(PlanError::NotDirect { rank: self.rank() })
            }
            (Some(Mapping::Folded), Some(group)) if !self.can_fold(attributes) => {
                Err(PlanError::NotFolded {
                    group: group.to_vec(),
                })
            }
            _ => Ok(()),
        }
    }
}

/// The product, which is `u64::MAX` if it overflows and no factor is 0.
pub(crate) fn product(numbers: &[u64]) -> u64 {
    let times = |product: u64, &number: &u64| product.saturating_mul(number);
    numbers.iter().fold(1, times)
}

/// Refuses a group of more than `limit` items.
pub(crate) fn check_size(group: &[u64], limit: u64) -> Result<(), PlanError> {
    let items = product(group);
    if items > limit {
        return Err(PlanError::GroupTooLarge {
            group: group.to_vec(),
            items,
            limit,
        });
    }
    Ok(())
}

fn dims(numbers: &[usize]) -> Dims {
    numbers.iter().map(|&n| n as u64).collect()
}

fn group(range: &NdRange, attributes: &Attributes) -> Result<Option<Dims>, PlanError> {
    let asked = range.group.map(|size| dims(size.as_slice()));
    let fixed = attributes.group.as_deref().map(dims);
    if let (Some(asked), Some(fixed)) = (&asked, &fixed)
        && asked != fixed
    {
        return Err(PlanError::GroupFixed {
            kernel: fixed.to_vec(),
            range: asked.to_vec(),
        });
    }
    let group = asked.or(fixed);
    if let Some(group) = &group {
        check_group(group, range.rank())?;
    }
    Ok(group)
}

fn check_group(group: &[u64], rank: usize) -> Result<(), PlanError> {
    if group.len() != rank {
        return Err(PlanError::GroupRank {
            group: group.to_vec(),
            rank,
        });
    }
    if group.contains(&0) {
        return Err(PlanError::EmptyGroup {
            group: group.to_vec(),
        });
    }
    Ok(())
}
