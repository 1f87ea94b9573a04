//! The cost model's choices for one launch: its mapping, its group size, and what a hardware item
//! does.
//!
//! A *tile* is the box of items that one hardware group runs. It is the same as a group, unless
//! each hardware item runs several items, by coarsening on a GPU or in loops on a CPU.

use lanefold_passes::launch::{
    COARSENING, Coarsening, GridMapping, Items, Rows, Strides, StripMining, VERSIONED_STRIP, Work,
};
use smallvec::smallvec;

use crate::accesses::Accesses;
use crate::context::PlanContext;
use crate::cover::TileBox;
use crate::groups::GroupSetup;
use crate::kernel_cache::Proved;
use crate::merge::Dimensions;
use crate::shape::product;
use crate::tune::GROUP;
use crate::{BufferFacts, Dims, Mapping, Pass, Passes, Shape, tune};

/// The items in a tuned group, for a launch of fewer than [`SMALL_LAUNCH`] items, which must still
/// fill the device.
const SMALL_GROUP: u64 = 64;
const SMALL_LAUNCH: u64 = 4096;

/// The most items in a tile that runs as loops, and the fewest for a kernel that is easily
/// vectorised. A driver hands out many tiles at a time, so with larger ones a core is left to
/// finish alone.
const LOOP_ITEMS: (u64, u64) = (8192, 4096);
/// How many such tiles each core should get, so that uneven ones balance.
const TILES_PER_CORE: u64 = 8;

/// The instructions that fit in the time of an atomic update for which two cores contend.
const CONTENDED_COST: u64 = 150;

/// The lengths of row that are compiled in, and the fewest items for which they are.
const SHORT_ROWS: std::ops::RangeInclusive<u64> = 2..=4;
const SHORT_ROWS_LAUNCH: u64 = 1 << 18;

/// What decided the mapping.
#[derive(Clone, Copy, Debug)]
pub(crate) enum MappingReason {
    Forced,
    /// There are at most three dimensions.
    Fits,
    /// The given group.
    Group,
    /// The device's fold threshold.
    Threshold(u64),
    /// Any other mapping would have only this many items busy in a group.
    Idle(u64),
}

/// How a launch is cut into tiles, each of which is one hardware group.
#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    pub dimensions: Dimensions,
    pub mapping: Mapping,
    pub reason: MappingReason,
    pub grid_mapping: GridMapping,
    pub work: Work,
    /// The group size, by dimension.
    pub group: Dims,
    /// The extent of a tile along each tiled dimension.
    pub tile: Dims,
    /// The hardware group.
    pub size: [u32; 3],
}

/// Chooses the tiling of one launch.
#[derive(Clone, Copy)]
pub(crate) struct Tiler<'a> {
    pub context: &'a PlanContext,
    pub groups: &'a GroupSetup,
    pub shape: &'a Shape,
    /// The most items in a tuned group.
    pub limit: u64,
}

impl Tiler<'_> {
    /// The fewest items in the three fastest dimensions for which a fold beats `Linear`. Below it,
    /// folded groups are small or padded. A GPU starts groups at a fixed rate, and hides a division
    /// behind its loads, so it folds only where groups are sure to be full.
    fn fold_threshold(&self) -> u64 {
        match (self.context.uses_loops(), self.context.is_gpu()) {
            (true, _) => 1,
            (false, false) => 16,
            (false, true) => 2 * GROUP,
        }
    }

    fn mapping(&self, extents: &[u64]) -> (Mapping, MappingReason) {
        let fold = |fold: bool| {
            if fold {
                Mapping::Folded
            } else {
                Mapping::Linear
            }
        };
        match (self.shape.mapping, &self.shape.group) {
            (Some(forced), _) => (forced, MappingReason::Forced),
            _ if extents.len() <= 3 => (Mapping::Direct, MappingReason::Fits),
            (_, Some(_)) => (
                fold(self.shape.can_fold(&self.context.kernel.attributes)),
                MappingReason::Group,
            ),
            (_, None) => {
                let threshold = self.fold_threshold();
                (
                    fold(product(&extents[..3]) >= threshold),
                    MappingReason::Threshold(threshold),
                )
            }
        }
    }

    /// Tiles `dimensions`. `accesses` are known unless the kernel depends on its groups.
    pub fn tile(&self, dimensions: Dimensions, accesses: Option<Accesses<'_>>) -> Tiling {
        let (mapping, reason) = self.mapping(&dimensions.extents);
        let tiling = self.tile_as(mapping, reason, dimensions, accesses);
        if !self.is_free() || self.shape.mapping.is_some() || !self.fills_gpu() {
            return tiling;
        }
        // Padding and a short z cost a GPU more than dividing does.
        let tiles = product(&TileBox::whole(&tiling.tiled_extents(), &tiling.tile).count);
        let each = product(&tiling.tile) / product(&tiling.group);
        let busy = self.shape.items / tiles / each;
        match busy < self.limit.min(GROUP) * 3 / 4 && tiling.dimensions.axes.len() > 1 {
            true => self.tile_as(
                Mapping::Linear,
                MappingReason::Idle(busy),
                tiling.dimensions,
                accesses,
            ),
            false => tiling,
        }
    }

    /// Improves on the `tiling` that was chosen before the proof.
    pub fn refine(
        &self,
        mut tiling: Tiling,
        proved: &Proved,
        items: Items<'_>,
        buffers: &[BufferFacts],
    ) -> Tiling {
        if self.is_free() {
            let strides = Strides::of(&proved.function, items);
            let dimensions = match self.shape.mapping {
                None if self.context.passes.has(Pass::Merge) => {
                    Dimensions::merged(items.extents, items.order, &strides)
                }
                _ => tiling.dimensions,
            };
            let accesses = Accesses {
                function: &proved.function,
                coarsening: proved.coarsening.as_ref(),
                strides: &strides,
                buffers,
            };
            tiling = self.tile(dimensions, Some(accesses));
        }
        self.choose_rows(&mut tiling, proved.can_version, proved.strip_mining);
        tiling
    }

    /// Whether any group will do, since none is given and the kernel cannot see its own.
    pub fn is_free(&self) -> bool {
        !self.context.properties.sees_groups && self.shape.group.is_none()
    }

    /// Chooses how a tiling that loops runs its rows, given what the kernel allows.
    fn choose_rows(
        &self,
        tiling: &mut Tiling,
        can_version: bool,
        strip_mining: Option<StripMining>,
    ) {
        let Work::Loops(rows @ Rows::Plain) = &mut tiling.work else {
            return;
        };
        let (extents, passes): (&[u64], Passes) = (&tiling.dimensions.extents, self.context.passes);
        let weak_vectoriser = self.context.driver.weak_loop_vectoriser;
        let long = self.context.is_filled_by(self.shape.items) && tiling.tile[0] >= VERSIONED_STRIP;
        // Each length is another module, which only a very large launch with no merging gets.
        let short = SHORT_ROWS.contains(&extents[0])
            && tiling.tile[0] == extents[0]
            && extents.len() == self.shape.rank()
            && self.shape.items >= SHORT_ROWS_LAUNCH;
        let strip_mines =
            weak_vectoriser && self.context.properties.easily_vectorised && extents.len() > 1;
        *rows = match strip_mining {
            _ if passes.has(Pass::Versioning) && weak_vectoriser && can_version && long => {
                Rows::Versioned
            }
            _ if passes.has(Pass::Rows) && short => Rows::Short(extents[0] as u8),
            Some(strip_mining) if passes.has(Pass::Rows) && strip_mines => {
                Rows::StripMined(strip_mining)
            }
            _ => Rows::Plain,
        };
    }

    fn fills_gpu(&self) -> bool {
        self.context.is_gpu() && self.context.is_filled_by(self.shape.items)
    }

    fn tile_as(
        &self,
        mapping: Mapping,
        reason: MappingReason,
        dimensions: Dimensions,
        accesses: Option<Accesses<'_>>,
    ) -> Tiling {
        let given = self.shape.group.as_deref();
        let given = given.map(|group| dimensions.gather(group));
        let sees_groups = self.context.properties.sees_groups;
        let mut tiling = Tiling {
            dimensions,
            mapping,
            reason,
            grid_mapping: match mapping {
                Mapping::Linear if sees_groups => GridMapping::Tiles,
                Mapping::Linear => GridMapping::Items,
                _ => GridMapping::Grid,
            },
            work: Work::One,
            group: Dims::new(),
            tile: Dims::new(),
            size: [1; 3],
        };
        if tiling.grid_mapping == GridMapping::Grid && self.context.uses_loops() {
            self.as_loops(&mut tiling, given);
            return tiling;
        }
        // Items that loop for long must be enough to fill the device even once they are coarsened.
        let are_enough = |accesses: &Accesses<'_>| match accesses.coarsening {
            None => false,
            Some(Coarsening::Streams) => self.fills_gpu(),
            Some(Coarsening::Shares(_)) => self.context.is_filled_by(self.shape.items / 2),
        };
        if let Some(accesses) = accesses.filter(are_enough) {
            let extents = tiling.tiled_extents();
            tiling.work = accesses.work(
                &tiling.dimensions,
                tiling.grid_mapping,
                &extents,
                self.context.passes,
            );
        }
        let on_gpu = accesses.filter(|_| self.context.is_gpu());
        let row = on_gpu.map_or(GROUP, |accesses| accesses.row(&tiling.dimensions));
        self.as_hardware(&mut tiling, given, row);
        tiling
    }

    fn as_loops(&self, tiling: &mut Tiling, given: Option<Dims>) {
        let extents = &tiling.dimensions.extents;
        let cores = self.context.compute_units();
        let (most, fewest) = LOOP_ITEMS;
        let least = if self.context.properties.easily_vectorised {
            fewest
        } else {
            1
        };
        let items = (self.shape.items / (cores * TILES_PER_CORE)).clamp(least, most);
        let tuned = || tune::loops(extents, items.min(self.limit), 3);
        tiling.group = given.clone().unwrap_or_else(tuned);
        // A kernel that cannot see its groups runs many of them in each tile.
        tiling.tile = match given.is_some() || self.context.properties.sees_groups {
            true => tiling.group.clone(),
            false => tune::loops(extents, items, extents.len()),
        };
        tiling.work = Work::Loops(Rows::Plain);
        let size = self.context.properties.size_per_update;
        let contends = |size: u64| size * (cores - 1) <= CONTENDED_COST * u64::from(cores.ilog2());
        if self.context.serializes() && self.is_free() && size.is_some_and(contends) {
            (tiling.tile, tiling.work) = (extents.clone(), Work::Loops(Rows::Serial));
        }
    }

    /// A tuned group has rows of `row` items.
    fn as_hardware(&self, tiling: &mut Tiling, given: Option<Dims>, row: u64) {
        let limits = self.context.profile.limits.group_size;
        let compiled_in =
            self.context.properties.cooperative || tiling.grid_mapping == GridMapping::Tiles;
        let small = self.shape.items < SMALL_LAUNCH && !compiled_in;
        let items = self.limit.min(if small { SMALL_GROUP } else { GROUP });
        let coarse = match tiling.work {
            Work::Strided => Some(0),
            Work::Neighbours { dimension, .. } => Some(dimension),
            _ => None,
        };
        let mut extents = tiling.tiled_extents();
        if let Some(dimension) = coarse {
            extents[dimension] = extents[dimension].div_ceil(COARSENING);
        }
        // `cpu` skips the idle end of a row at little cost, and is quickest along whole rows.
        let shortest = if self.context.is_host() {
            GROUP
        } else {
            tune::ROW
        };
        tiling.group = given.unwrap_or_else(|| match compiled_in {
            true => tune::compiled_in(&extents, items, tiling.grid_mapping == GridMapping::Tiles),
            false => tune::hardware(&extents, items, [shortest, row], limits),
        });
        tiling.group.resize(tiling.dimensions.axes.len(), 1);
        let members = product(&tiling.group);
        tiling.tile = match tiling.grid_mapping {
            GridMapping::Items => smallvec![members],
            _ => tiling.group.clone(),
        };
        let within = |(&size, limit): (&u64, u64)| size <= limit;
        let fits = tiling.tile.iter().zip(limits).all(within);
        let lanes = self.groups.width().is_some() || tiling.grid_mapping == GridMapping::Tiles;
        if lanes || !fits && tiling.grid_mapping == GridMapping::Grid {
            let hardware = self.groups.hardware_items(members);
            tiling.size[0] = hardware as u32;
            tiling.work = Work::Lane {
                padded: hardware > members || members == 1 && !self.context.properties.cooperative,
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
}

impl Tiling {
    /// Whether each tile runs as loops.
    pub fn loops(&self) -> bool {
        matches!(self.work, Work::Loops(_))
    }

    /// How many items lie along each tiled dimension.
    pub fn tiled_extents(&self) -> Dims {
        match self.grid_mapping {
            GridMapping::Items => smallvec![product(&self.dimensions.extents)],
            _ => self.dimensions.extents.clone(),
        }
    }
}
