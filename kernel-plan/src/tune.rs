//! Heuristics for the group size of a launch that gives none. Each takes extents with the fastest
//! first, and returns sizes in that order.

use std::cmp::Reverse;

use crate::Dims;
use crate::shape::product;

/// The number of items in a tuned hardware group.
pub(crate) const GROUP: u64 = 256;

/// The lanes that should share a row, so that their accesses are neighbours.
pub(crate) const ROW: u64 = 32;

/// The multiple that a loop over a row is cut to, so that vectors stay whole and aligned.
const VECTOR_RUN: u64 = 64;

/// A hardware group of up to `items`, in powers of two, since a driver compiles for each size. It
/// fills the fastest dimensions first, unless that leaves over an eighth of the items idle. Its rows
/// are longer than `row` only where the slower dimensions cannot fill it, and are not cut below `shortest`
/// to save idle items.
pub(crate) fn hardware(
    extents: &[u64],
    items: u64,
    [shortest, row]: [u64; 2],
    limits: [u64; 3],
) -> Dims {
    let mut group = Dims::from_elem(1, extents.len());
    let mut room = floor_power(items);
    let open = extents.len().min(3);
    let most = |dimension: usize| {
        let limit = floor_power(limits[dimension]);
        extents[dimension].min(limit).next_power_of_two()
    };
    for dimension in 0..open {
        let slower: u64 = (dimension + 1..open).map(most).product();
        let least = (room / slower).max(if dimension == 0 { shortest } else { 1 });
        let extent = extents[dimension];
        let mut size = match extents.len() {
            1 => room.min(floor_power(limits[0])),
            _ if dimension == 0 => room.min(most(0)).min(row.max(room / slower)),
            _ => room.min(most(dimension)),
        };
        while size > least && extent.next_multiple_of(size) - extent > extent / 8 {
            size /= 2;
        }
        group[dimension] = size;
        room /= size;
    }
    group
}

/// A group of up to `items` for a kernel that has its size compiled in. It is one of a few shapes,
/// so that new ranges compile few modules: the one that leaves the fewest items idle. With `thick`
/// it may reach past the third dimension.
pub(crate) fn compiled_in(extents: &[u64], items: u64, thick: bool) -> Dims {
    let rank = extents.len();
    let open = if thick { rank } else { rank.min(3) };
    let bits = items.ilog2() as usize;
    // The size's bits, dealt in turn to a run of dimensions.
    let dealt = |run: std::ops::Range<usize>| {
        let mut group = Dims::from_elem(1, rank);
        for dimension in run.cycle().take(bits) {
            group[dimension] *= 2;
        }
        group
    };
    let runs = [0..1, 0..open.min(2), 0..open, open - 1..open];
    let padded = |group: &Dims| {
        let each = |(extent, &size): (&u64, &u64)| extent.next_multiple_of(size);
        product(&extents.iter().zip(group).map(each).collect::<Dims>())
    };
    let candidates = runs.map(dealt);
    let fewest = candidates.iter().map(padded).min().unwrap_or(0);
    let close = |group: &Dims| Reverse(padded(group) - fewest <= fewest / 8);
    let best = candidates.into_iter().min_by_key(close);
    best.expect("there are candidates")
}

/// A tile of up to `items` for loops, over the first `open` dimensions. Rows stay whole where they
/// fit, and otherwise a dimension is cut into even parts.
pub(crate) fn loops(extents: &[u64], items: u64, open: usize) -> Dims {
    let mut room = floor_power(items);
    let mut tile = Dims::from_elem(1, extents.len());
    for (dimension, &extent) in extents.iter().enumerate().take(open) {
        let even = extent.div_ceil(extent.div_ceil(room));
        tile[dimension] = match dimension {
            0 if even < extent => even.next_multiple_of(VECTOR_RUN.min(room)),
            _ => even,
        };
        room /= tile[dimension];
    }
    tile
}

fn floor_power(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hardware_group_fills_rows_unless_that_idles_items() {
        let tuned = |extents: &[u64]| hardware(extents, 256, [ROW, 256], [1024, 1024, 64]).to_vec();
        assert_eq!(tuned(&[5]), [256]);
        assert_eq!(tuned(&[510, 510, 510]), [256, 1, 1]);
        assert_eq!(tuned(&[129, 64]), [32, 8]);
        assert_eq!(tuned(&[8, 8, 8, 1536]), [8, 8, 4, 1]);
        assert_eq!(tuned(&[1, 1, 5000]), [1, 1, 64]);
        let square = |extents: &[u64]| hardware(extents, 256, [ROW, 32], [1024, 1024, 64]).to_vec();
        assert_eq!(square(&[512, 512, 512]), [32, 8, 1]);
        assert_eq!(square(&[4096, 2]), [128, 2]);
    }

    #[test]
    fn a_compiled_in_group_is_one_of_a_few() {
        assert_eq!(compiled_in(&[1024, 1024], 256, false)[..], [256, 1]);
        assert_eq!(compiled_in(&[48, 48], 256, false)[..], [16, 16]);
        assert_eq!(compiled_in(&[1, 1, 1, 900], 256, true)[..], [1, 1, 1, 256]);
        assert_eq!(compiled_in(&[9, 9], 1, false)[..], [1, 1]);
    }

    #[test]
    fn loops_keep_rows_whole_and_cut_evenly() {
        assert_eq!(loops(&[127, 129, 15], 4096, 3)[..], [127, 26, 1]);
        assert_eq!(loops(&[4097], 4096, 1)[..], [2112]);
        assert_eq!(loops(&[2, 3, 4, 50_000], 4096, 3)[..], [2, 3, 4, 1]);
    }
}
