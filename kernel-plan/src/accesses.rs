//! Chooses how to coarsen a kernel on a GPU, from the strides and alignment of its accesses.
//!
//! The best case is a hardware item that takes adjacent items along x, and moves their elements in
//! wide accesses. Otherwise its items are taken along a slower dimension, or a group's width apart,
//! so that neighbouring lanes still access neighbouring elements.

use lanefold_ir::{Binding, Function, Op, Space};
use lanefold_passes::launch::{
    self, COARSENING, Coarsening, GridMapping, StridedAccess, Strides, Work,
};
use smallvec::SmallVec;

use crate::merge::Dimensions;
use crate::shape::product;
use crate::tune::{GROUP, ROW};
use crate::{BufferFacts, Pass, Passes};

/// The shortest dimension that is coarsened. The items at its ragged end run one at a time.
const COARSE_EXTENT: u64 = 32;

/// How a launch accesses its buffers.
#[derive(Clone, Copy)]
pub(crate) struct Accesses<'a> {
    pub function: &'a Function,
    pub coarsening: Option<&'a Coarsening>,
    pub strides: &'a Strides,
    pub buffers: &'a [BufferFacts],
}

impl Accesses<'_> {
    /// Chooses how a hardware item takes several items. `extents` are those of the tiled
    /// dimensions.
    pub fn work(
        &self,
        dimensions: &Dimensions,
        grid_mapping: GridMapping,
        extents: &[u64],
        passes: Passes,
    ) -> Work {
        let long = |dimension: usize| extents[dimension] >= COARSE_EXTENT;
        // A group must still be full once one of its own dimensions has shrunk.
        let fills_group = product(&extents[..extents.len().min(3)]) >= GROUP * COARSENING;
        let neighbours = |dimension: usize| Work::Neighbours {
            dimension,
            wide: SmallVec::new(),
        };
        if let Some(Coarsening::Shares(axes)) = self.coarsening {
            // Along a slower dimension, the loads that are shared are those that differ between lanes.
            let shares = |&at: &usize| axes.contains(&dimensions.axes[at]) && long(at);
            return match (0..extents.len()).rfind(shares) {
                _ if grid_mapping != GridMapping::Grid || !fills_group => Work::One,
                Some(0) if extents[0] >= GROUP * COARSENING => Work::Strided,
                Some(dimension @ 1..) => neighbours(dimension),
                _ => Work::One,
            };
        }
        if grid_mapping == GridMapping::Grid
            && passes.has(Pass::Widen)
            && fills_group
            && (long(0) || extents[0].is_multiple_of(COARSENING))
            && let Some(wide) = self.wide(dimensions)
        {
            return Work::Neighbours { dimension: 0, wide };
        }
        let slowest = extents.len() - 1;
        match extents.len() {
            1 => Work::Strided,
            _ if long(1) && fills_group => neighbours(1),
            _ if long(slowest) => neighbours(slowest),
            _ if extents[0] >= GROUP * COARSENING => Work::Strided,
            _ => Work::One,
        }
    }

    /// How long the rows of a group should be on a GPU. Short ones keep its items close along every
    /// dimension, so that they share what they bring into the cache and take the same branches.
    pub fn row(&self, dimensions: &Dimensions) -> u64 {
        let mut streams = !(self.function.body).any(&mut |inst| matches!(inst.op, Op::Loop { .. }));
        for access in &self.strides.accesses {
            let slopes = dimensions.gather(&access.slopes);
            let size = |at: usize| {
                slopes
                    .get(at)
                    .map_or(0, |&slope| (slope as i64).unsigned_abs())
            };
            // It has its neighbouring elements along y, as in a transposition.
            if size(0) >= COARSE_EXTENT && size(1) == 1 {
                return ROW / 2;
            }
            streams &= access.is_linear && size(0) <= 1;
        }
        if streams { GROUP } else { ROW }
    }

    /// The accesses that move along x, if there are any and all of them can be wide. One that
    /// could not would be spread thinly across the lanes.
    fn wide(&self, dimensions: &Dimensions) -> Option<SmallVec<[u16; 8]>> {
        let mut wide = SmallVec::new();
        for (number, access) in (0..).zip(&self.strides.accesses) {
            let slopes = dimensions.gather(&access.slopes);
            if slopes[0] != 0 {
                self.is_aligned(access, &slopes)?
                    .then(|| wide.push(number))?;
            }
        }
        (!wide.is_empty()).then_some(wide)
    }

    fn is_aligned(&self, access: &StridedAccess, slopes: &[u64]) -> Option<bool> {
        let Space::Global {
            binding: Binding::Argument(buffer),
            ..
        } = self.function[access.memory].space
        else {
            return None;
        };
        let (count, size) = (launch::wide_count(access.ty), access.ty.bytes().into());
        let offset = access.low_base?.wrapping_mul(size);
        let first = self.buffers[buffer].address.wrapping_add(offset);
        Some(
            !access.volatile
                && slopes[0] == 1
                && slopes[1..].iter().all(|slope| slope.is_multiple_of(count))
                && first.is_multiple_of(count * size),
        )
    }
}
