//! Covers a range with boxes of tiles, each of which becomes one dispatch.
//!
//! A *tile* is the box of items that one hardware group runs. A dimension is *ragged* if the tile
//! does not divide its extent, so that the last tile reaches past the range and needs a mask. A
//! range takes several boxes if its ragged edges run apart from its interior, or if its grid is
//! past the device's limits.

use lanefold_passes::launch::Layout;

use crate::shape::product;
use crate::{Dims, Limits};

/// The most groups in a dispatch, and the most items along an axis of it. Drivers count both in
/// 32 bits, and so does the division of a group's id.
const MAX_COUNT: u64 = i32::MAX as u64;

/// A box of tiles. Each list is by tiled dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TileBox {
    pub first: Dims,
    pub count: Dims,
    /// Whether a tile of it may reach past the range.
    pub ragged: bool,
}

impl TileBox {
    /// All the tiles.
    pub fn whole(extents: &[u64], tile: &[u64]) -> Self {
        let pairs = || extents.iter().zip(tile);
        let is_ragged = |(extent, &tile): (&u64, &u64)| !extent.is_multiple_of(tile);
        Self {
            first: Dims::from_elem(0, extents.len()),
            ragged: pairs().any(is_ragged),
            count: pairs()
                .map(|(extent, &tile)| extent.div_ceil(tile))
                .collect(),
        }
    }

    /// The full tiles, and then an edge for each ragged dimension. `None` if no tile is full.
    pub fn interior_and_edges(extents: &[u64], tile: &[u64]) -> Option<Vec<Self>> {
        let mut regions = vec![Self::whole(extents, tile)];
        for (dimension, (extent, &tile)) in extents.iter().zip(tile).enumerate() {
            let full = Some(extent / tile).filter(|&full| full > 0)?;
            if full < regions[0].count[dimension] {
                let mut edge = regions[0].clone();
                (edge.first[dimension], edge.count[dimension]) = (full, 1);
                regions[0].count[dimension] = full;
                regions.push(edge);
            }
        }
        regions[0].ragged = false;
        Some(regions)
    }

    /// The largest box of this region that one dispatch of groups of `size` can hold.
    pub fn piece(&self, layout: &Layout, size: [u32; 3], limits: &Limits) -> Dims {
        let most = |axis: usize| limits.group_count[axis].min(MAX_COUNT / u64::from(size[axis]));
        let mut rooms: [u64; 3] = std::array::from_fn(most);
        let mut total = MAX_COUNT;
        let take = |(dimension, &count): (usize, &u64)| {
            let room = &mut rooms[layout.grid_axis(dimension)];
            let taken = count.min(*room).min(total);
            *room /= taken;
            total /= taken;
            taken
        };
        self.count.iter().enumerate().map(take).collect()
    }

    /// How many boxes of `piece` cover it.
    pub fn pieces(&self, piece: &[u64]) -> u64 {
        product(&Self::whole(&self.count, piece).count)
    }

    /// The box with this number, among those of `piece` that cover it.
    pub fn nth(&self, piece: &[u64], mut number: u64) -> Self {
        let mut part = self.clone();
        for (dimension, &size) in piece.iter().enumerate() {
            let along = self.count[dimension].div_ceil(size);
            let skipped = number % along * size;
            number /= along;
            part.first[dimension] += skipped;
            part.count[dimension] = size.min(self.count[dimension] - skipped);
        }
        part
    }

    /// The grid of its dispatch.
    pub fn grid(&self, layout: &Layout) -> [u32; 3] {
        let mut grid = [1; 3];
        for (dimension, &count) in self.count.iter().enumerate() {
            grid[layout.grid_axis(dimension)] *= count as u32;
        }
        grid
    }
}
