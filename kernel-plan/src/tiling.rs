//! The choices for one launch: its mapping, its group size, and what a hardware item does.

use lanefold_ir::launch::{self, Access, COARSENING, Spread, Strides, Work};
use lanefold_ir::{Binding, Function, Space};
use smallvec::{SmallVec, smallvec};

use crate::context::Context;
use crate::groups::Setup;
use crate::merge::Dimensions;
use crate::shape::product;
use crate::{BufferFacts, Dims, Mapping, Pass, Shape, tune};

/// The items in a tuned hardware group.
const GROUP: u64 = 256;
/// The same for a launch of fewer than [`SMALL_LAUNCH`] items, which must still fill the device.
const SMALL_GROUP: u64 = 64;
const SMALL_LAUNCH: u64 = 4096;

/// The most items in a tile that runs as loops, and the fewest for a light kernel.
const LOOP_ITEMS: (u64, u64) = (32_768, 4096);
/// How many such tiles each core should get, so that uneven ones balance.
const TILES_PER_CORE: u64 = 8;

/// The shortest dimension that is coarsened. Its ragged end runs the slow way.
const COARSE_EXTENT: u64 = 32;

/// How a launch is cut into tiles, each of which is one hardware group.
#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    pub dimensions: Dimensions,
    pub mapping: Mapping,
    /// The fold threshold, if that decided the mapping.
    pub threshold: Option<u64>,
    pub spread: Spread,
    pub work: Work,
    /// The group size, by dimension.
    pub group: Dims,
    /// The extent of a tile along each tiled dimension.
    pub tile: Dims,
    /// The hardware group.
    pub size: [u32; 3],
}

/// What the choices are made from.
#[derive(Clone, Copy)]
pub(crate) struct Chooser<'a> {
    pub context: &'a Context,
    pub setup: &'a Setup,
    pub shape: &'a Shape,
    /// The most items in a tuned group.
    pub limit: u64,
}

/// What coarsening must know.
#[derive(Clone, Copy)]
pub(crate) struct Accesses<'a> {
    pub function: &'a Function,
    pub strides: &'a Strides,
    pub buffers: &'a [BufferFacts],
}

impl Chooser<'_> {
    /// The fewest items in the three fastest dimensions for which a fold beats `Linear`. Below it,
    /// folded groups leave too many lanes idle.
    fn fold_threshold(&self) -> u64 {
        match (self.context.uses_loops(), self.context.is_gpu()) {
            (true, _) => 1,
            (false, false) => 16,
            (false, true) => 64,
        }
    }

    fn mapping(&self, extents: &[u64]) -> (Mapping, Option<u64>) {
        let fold = |fold: bool| {
            if fold {
                Mapping::Folded
            } else {
                Mapping::Linear
            }
        };
        match (self.shape.mapping, &self.shape.group) {
            (Some(forced), _) => (forced, None),
            _ if extents.len() <= 3 => (Mapping::Direct, None),
            (_, Some(_)) => (
                fold(self.shape.can_fold(&self.context.kernel.attributes)),
                None,
            ),
            (_, None) => {
                let threshold: u64 = self.fold_threshold();
                (fold(product(&extents[..3]) >= threshold), Some(threshold))
            }
        }
    }

    /// Tiles `dimensions`. With `accesses`, the kernel may be coarsened.
    pub fn tile(&self, dimensions: Dimensions, accesses: Option<Accesses<'_>>) -> Tiling {
        let (mapping, threshold): (Mapping, Option<u64>) = self.mapping(&dimensions.extents);
        let given: Option<&[u64]> = self.shape.group.as_deref();
        let given: Option<Dims> = given.map(|group: &[u64]| dimensions.gather(group));
        let sees_groups: bool = self.context.facts.sees_groups;
        let mut tiling: Tiling = Tiling {
            dimensions,
            mapping,
            threshold,
            spread: match mapping {
                Mapping::Linear if sees_groups => Spread::Tiles,
                Mapping::Linear => Spread::Items,
                _ => Spread::Grid,
            },
            work: Work::One,
            group: Dims::new(),
            tile: Dims::new(),
            size: [1; 3],
        };
        if tiling.spread == Spread::Grid && self.context.uses_loops() {
            self.as_loops(&mut tiling, given);
            return tiling;
        }
        let large: bool = self.context.is_gpu() && self.context.is_filled_by(self.shape.items);
        if let Some(accesses) = accesses.filter(|_: &Accesses<'_>| large) {
            tiling.work = self.coarsening(&tiling, accesses);
        }
        self.as_hardware(&mut tiling, given);
        tiling
    }

    fn as_loops(&self, tiling: &mut Tiling, given: Option<Dims>) {
        let extents: &[u64] = &tiling.dimensions.extents;
        let cores: u64 = self.context.compute_units();
        let (most, light): (u64, u64) = LOOP_ITEMS;
        let least: u64 = if self.context.facts.light { light } else { 1 };
        let items: u64 = (self.shape.items / (cores * TILES_PER_CORE)).clamp(least, most);
        let tuned = || tune::loops(extents, items.min(self.limit), 3);
        tiling.group = given.clone().unwrap_or_else(tuned);
        // A kernel that cannot see its groups runs many of them in each tile.
        tiling.tile = match given.is_some() || self.context.facts.sees_groups {
            true => tiling.group.clone(),
            false => tune::loops(extents, items, extents.len()),
        };
        tiling.work = Work::Loops;
    }

    fn as_hardware(&self, tiling: &mut Tiling, given: Option<Dims>) {
        let limits: [u64; 3] = self.context.profile.limits.group_size;
        let compiled_in: bool = self.context.facts.cooperative || tiling.spread == Spread::Tiles;
        let small: bool = self.shape.items < SMALL_LAUNCH && !compiled_in;
        let items: u64 = self.limit.min(if small { SMALL_GROUP } else { GROUP });
        let coarse: Option<usize> = match tiling.work {
            Work::Strided => Some(0),
            Work::Neighbours { dimension, .. } => Some(dimension),
            _ => None,
        };
        let mut extents: Dims = tiling.tiled_extents();
        if let Some(dimension) = coarse {
            extents[dimension] = extents[dimension].div_ceil(COARSENING);
        }
        tiling.group = given.unwrap_or_else(|| match compiled_in {
            true => tune::compiled_in(&extents, items, tiling.spread == Spread::Tiles),
            false => tune::hardware(&extents, items, limits),
        });
        tiling.group.resize(tiling.dimensions.axes.len(), 1);
        let members: u64 = product(&tiling.group);
        tiling.tile = match tiling.spread {
            Spread::Items => smallvec![members],
            _ => tiling.group.clone(),
        };
        let mut axes = tiling.tile.iter().zip(limits);
        let fits: bool = axes.all(|(&size, limit): (&u64, u64)| size <= limit);
        let lanes: bool = self.setup.width().is_some() || tiling.spread == Spread::Tiles;
        if lanes || !fits && tiling.spread == Spread::Grid {
            let hardware: u64 = self.setup.hardware_items(members);
            tiling.size[0] = hardware as u32;
            tiling.work = Work::Lane {
                padded: hardware > members,
            };
        } else {
            for (size, &tile) in tiling.size.iter_mut().zip(&tiling.tile) {
                *size = tile as u32;
            }
        }
        if let Some(dimension) = coarse {
            tiling.tile[dimension] *= COARSENING;
        }
    }

    /// The best way to give a hardware item several items.
    fn coarsening(&self, tiling: &Tiling, accesses: Accesses<'_>) -> Work {
        let extents: Dims = tiling.tiled_extents();
        let long = |dimension: usize| extents[dimension] >= COARSE_EXTENT;
        let neighbours = |dimension: usize| Work::Neighbours {
            dimension,
            wide: SmallVec::new(),
        };
        if tiling.spread == Spread::Grid
            && self.context.passes.has(Pass::Widen)
            && (long(0) || extents[0].is_multiple_of(COARSENING))
            && let Some(wide) = accesses.wide(&tiling.dimensions)
        {
            return Work::Neighbours { dimension: 0, wide };
        }
        let slowest: usize = extents.len() - 1;
        match extents.len() {
            1 => Work::Strided,
            _ if long(1) => neighbours(1),
            _ if long(slowest) => neighbours(slowest),
            _ if extents[0] >= GROUP * COARSENING => Work::Strided,
            _ => Work::One,
        }
    }
}

impl Accesses<'_> {
    /// The accesses that move along x, if there are any and all of them can be wide. One that
    /// could not would be spread thinly across the lanes.
    fn wide(&self, dimensions: &Dimensions) -> Option<SmallVec<[u16; 8]>> {
        let mut wide: SmallVec<[u16; 8]> = SmallVec::new();
        for (number, access) in (0..).zip(&self.strides.accesses) {
            let slopes: Dims = dimensions.gather(&access.slopes);
            if slopes[0] != 0 {
                self.is_aligned(access, &slopes)?
                    .then(|| wide.push(number))?;
            }
        }
        (!wide.is_empty()).then_some(wide)
    }

    fn is_aligned(&self, access: &Access, slopes: &[u64]) -> Option<bool> {
        let Space::Global {
            binding: Binding::Argument(buffer),
            ..
        } = self.function[access.memory].space
        else {
            return None;
        };
        let (count, size): (u64, u64) = (launch::wide_count(access.ty), access.ty.bytes().into());
        let offset: u64 = access.base?.wrapping_mul(size);
        let first: u64 = self.buffers[buffer].address.wrapping_add(offset);
        Some(
            !access.volatile
                && slopes[0] == 1
                && slopes[1..]
                    .iter()
                    .all(|slope: &u64| slope.is_multiple_of(count))
                && first.is_multiple_of(count * size),
        )
    }
}

impl Tiling {
    /// How many items lie along each tiled dimension.
    pub fn tiled_extents(&self) -> Dims {
        match self.spread {
            Spread::Items => smallvec![product(&self.dimensions.extents)],
            _ => self.dimensions.extents.clone(),
        }
    }
}
