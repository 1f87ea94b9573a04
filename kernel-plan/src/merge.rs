//! Dimension merging (loop collapsing): chooses which of a range's indices run as one dimension.
//!
//! A kernel over `[30, 40]` that only accesses element `i * 40 + j` can run over `[1200]`, with
//! fuller groups and longer rows. [`Strides`] says where the kernel cannot tell the difference.

use lanefold_ir::IndexOrder;
use lanefold_ir::MAX_RANK;
use lanefold_passes::launch::Strides;
use smallvec::SmallVec;

use crate::Dims;

/// The dimensions of a launch, with the fastest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dimensions {
    /// The index that runs over each.
    pub axes: SmallVec<[u8; MAX_RANK]>,
    pub extents: Dims,
}

impl Dimensions {
    /// One for each index.
    pub fn unmerged(extents: &[u64], order: IndexOrder) -> Self {
        let mut all = Self::default();
        for axis in order.fastest_first(extents.len()) {
            all.push(axis, extents[axis]);
        }
        all
    }

    /// As few as `strides` allows. Which indices are left is compiled in, so one of extent 1 is
    /// dropped only where that gains something, and not by every accident of the shape.
    pub fn merged(extents: &[u64], order: IndexOrder, strides: &Strides) -> Self {
        let mut all = Self::default();
        let mut axes = order.fastest_first(extents.len());
        while let Some(axis) = axes.next() {
            let Some((&fast, run)) = all.axes.last().zip(all.extents.last_mut()) else {
                all.push(axis, extents[axis]);
                continue;
            };
            let continues = |slow: usize| strides.continues(fast.into(), *run, slow);
            let beyond = axes.clone().find(|&slow| extents[slow] > 1);
            if continues(axis) || extents[axis] == 1 && beyond.is_some_and(continues) {
                *run *= extents[axis];
            } else if all.extents[..] == [1] {
                all = Self::default();
                all.push(axis, extents[axis]);
            } else {
                all.push(axis, extents[axis]);
            }
        }
        // Three dimensions need no fold.
        if all.extents.iter().filter(|&&extent| extent > 1).count() <= 3 {
            while let Some(thin) = all.extents.iter().rposition(|&extent| extent == 1)
                && all.axes.len() > 3
            {
                all.axes.remove(thin);
                all.extents.remove(thin);
            }
        }
        all
    }

    fn push(&mut self, axis: usize, extent: u64) {
        self.axes.push(axis as u8);
        self.extents.push(extent);
    }

    /// `numbers`, which are by index, in the order of the dimensions.
    pub fn gather(&self, numbers: &[u64]) -> Dims {
        let each = |&axis: &u8| numbers[usize::from(axis)];
        self.axes.iter().map(each).collect()
    }

    /// `numbers`, which are by dimension, by index. The rest are 1.
    pub fn scatter(&self, numbers: &[u64], rank: usize) -> Dims {
        let mut all = Dims::from_elem(1, rank);
        for (&axis, &number) in self.axes.iter().zip(numbers) {
            all[usize::from(axis)] = number;
        }
        all
    }
}
