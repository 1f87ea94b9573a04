//! How a launch is laid out on the hardware. A layout holds none of the range's extents, so the
//! code that is generated for it serves many ranges.

use smallvec::SmallVec;

use lanefold_ir::MAX_RANK;
use lanefold_ir::{Id, Scalar, Value};

/// The structure of a launch.
///
/// *Dimensions* are the range's indices after merging, with the fastest first. A *tile* is the box
/// of items that one hardware group runs. A dispatch covers a box of tiles.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The rank of the range.
    pub rank: usize,
    /// The index that runs over each dimension. Any other index stays at its start.
    pub axes: SmallVec<[u8; MAX_RANK]>,
    /// How tiles lie on the grid.
    pub grid_mapping: GridMapping,
    /// What one hardware item does.
    pub work: Work,
    /// The group size by dimension, if it is compiled in.
    pub group: Option<SmallVec<[u64; MAX_RANK]>>,
    /// `U32` or `U64`, for computing ids.
    pub index: Scalar,
    /// Whether the range may start elsewhere than at 0.
    pub offset: bool,
    /// Whether the dispatch may start elsewhere than at the first tile.
    pub tile_offset: bool,
    /// Whether a tile may reach past the range.
    pub masked: bool,
}

/// How tiles lie on the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GridMapping {
    /// The first two dimensions are x and y, and the rest share z.
    Grid,
    /// All dimensions share x.
    Tiles,
    /// The items are cut into tiles in linear order, as if the range had one dimension.
    Items,
}

/// What one hardware item does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// One item, in a hardware group of the tile's shape.
    One,
    /// One item, in a 1-D hardware group. The group size is compiled in.
    Lane {
        /// Whether to mask the lanes past the tile's items.
        padded: bool,
    },
    /// A whole tile, in loops.
    Loops(Rows),
    /// [`COARSENING`](super::COARSENING) items along x, each a hardware group's width from the
    /// last.
    Strided,
    /// [`COARSENING`](super::COARSENING) neighbouring items along one dimension.
    Neighbours {
        /// The dimension along which they are neighbours.
        dimension: usize,
        /// The loads and stores that become wide, numbered among those outside any block.
        wide: SmallVec<[u16; 8]>,
    },
}

/// How [`Work::Loops`] runs along the fastest dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    /// In one loop.
    Plain,
    /// With loop versioning: the checks are evaluated in loops of their own, ahead of the work.
    Versioned,
    /// Strip-mined into vectors, unless the row is shorter than a vector or very long.
    StripMined(StripMining),
    /// In a loop of this constant length, which is the dimension's.
    Short(u8),
    /// In one loop, with plain updates for atomic ones, since the tile is the whole range.
    Serial,
}

/// How a row is strip-mined, that is, cut into strips of one vector each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StripMining {
    /// The number of items in a strip, which is a power of two.
    pub(super) width: u8,
    /// Whether the row ends on a whole strip, which overlaps the one before. That runs some items
    /// twice, so the kernel must read nothing that it can write, and must be sure to vectorise.
    pub(super) overlaps: bool,
    /// Whether a strip is unrolled, with its items' instructions interleaved. A driver does not
    /// vectorise so short a loop if it has to show that a load and a store do not alias.
    pub(super) unrolled: bool,
}

impl Layout {
    /// How many dimensions are cut into tiles.
    pub fn tiled(&self) -> usize {
        match self.grid_mapping {
            GridMapping::Grid | GridMapping::Tiles => self.axes.len(),
            GridMapping::Items => 1,
        }
    }

    /// The axis of the grid that carries a tiled dimension.
    pub fn grid_axis(&self, dimension: usize) -> usize {
        match self.grid_mapping {
            GridMapping::Grid => dimension.min(2),
            GridMapping::Tiles | GridMapping::Items => 0,
        }
    }
}

/// A parameter that a pass adds. The host computes it for each dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchParam {
    /// The first global id of an index.
    Start(usize),
    /// An extent of the launch, as the kernel sees it.
    Range(Id),
    /// The extent of a tile along a dimension.
    Tile(usize),
    /// The dispatch's first tile along a dimension.
    First(usize),
    /// A number that may be divided by.
    Value(Divisor),
    /// The multiplier of its [`Reciprocal`](super::Reciprocal).
    Multiplier(Divisor),
    /// The shift of its reciprocal.
    Shift(Divisor),
}

/// A number that may be divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divisor {
    /// How many items lie along a dimension.
    Items(usize),
    /// How many tiles the dispatch has along a dimension. It is a `U32`.
    Tiles(usize),
    /// The size of this value of the kernel, which is the same for all items.
    Kernel(Value),
}
