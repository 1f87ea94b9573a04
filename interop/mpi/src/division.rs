//! How a domain is cut into boxes, one for each rank. Nothing here uses MPI or a device.

use std::array;
use std::ops::Range;

use crate::{Error, Result};

/// A box of cells: a range of indices along each axis.
pub(crate) type Cells<const N: usize> = [Range<usize>; N];

/// A step to a neighbour: -1, 0 or 1 along each axis.
pub(crate) type Direction<const N: usize> = [isize; N];

/// A box of cells that is to be divided among ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain<const N: usize> {
    pub(crate) shape: [usize; N],
    pub(crate) halo: usize,
    periodic: [bool; N],
    ranks: Option<[usize; N]>,
    coarsenings: u32,
}

impl<const N: usize> Domain<N> {
    /// So many cells along each axis, with a halo of 1 and no periodic axis.
    pub fn new(shape: [usize; N]) -> Self {
        Self {
            shape,
            halo: 1,
            periodic: [false; N],
            ranks: None,
            coarsenings: 0,
        }
    }

    /// How many cells of halo lie on each side of a part: the furthest that a stencil reaches.
    pub fn halo(self, halo: usize) -> Self {
        Self { halo, ..self }
    }

    /// The axes whose last cell neighbours the first.
    pub fn periodic(self, periodic: [bool; N]) -> Self {
        Self { periodic, ..self }
    }

    /// How many ranks lie along each axis. Without this, it is what makes the halos smallest.
    pub fn ranks(self, ranks: [usize; N]) -> Self {
        Self {
            ranks: Some(ranks),
            ..self
        }
    }

    /// Cuts the domain so that its grid can be [coarsened](crate::Grid::coarsen) so many times.
    pub fn coarsenings(self, coarsenings: u32) -> Self {
        Self {
            coarsenings,
            ..self
        }
    }

    fn refusal(&self, ranks: usize, reason: String) -> Error {
        Error::Indivisible {
            shape: self.shape.to_vec(),
            ranks,
            reason,
        }
    }
}

/// Every way to write `count` as a product of `N` factors, with the larger first factors first.
fn factorings<const N: usize>(count: usize) -> Vec<[usize; N]> {
    let mut partial = vec![([1; N], count)];
    for axis in 0..N {
        let extend = |(factors, rest): ([usize; N], usize)| {
            let divisors = (1..=rest).rev().filter(move |it| rest.is_multiple_of(*it));
            divisors.map(move |it| {
                (
                    array::from_fn(|k| if k == axis { it } else { factors[k] }),
                    rest / it,
                )
            })
        };
        partial = partial.into_iter().flat_map(extend).collect();
    }
    (partial.into_iter().filter(|it| it.1 == 1).map(|it| it.0)).collect()
}

/// The indices of a box, in row-major order.
pub(crate) fn indices<const N: usize>(
    cells: &Cells<N>,
) -> impl Iterator<Item = [usize; N]> + use<N> {
    let cells = cells.clone();
    (0..count(&cells)).map(move |mut linear| {
        let mut at = [0; N];
        for (index, range) in at.iter_mut().zip(&cells).rev() {
            (*index, linear) = (range.start + linear % range.len(), linear / range.len());
        }
        at
    })
}

pub(crate) fn count<const N: usize>(cells: &Cells<N>) -> usize {
    cells.iter().map(Range::len).product()
}

/// The row-major position of `at` in an array of `shape`.
pub(crate) fn linear<const N: usize>(at: [usize; N], shape: [usize; N]) -> usize {
    (0..N).fold(0, |linear, axis| linear * shape[axis] + at[axis])
}

/// A domain with its cuts. Ranks take its parts in row-major order.
#[derive(Clone, Debug)]
pub(crate) struct Division<const N: usize> {
    pub domain: Domain<N>,
    /// Along each axis, where each part starts, and then the extent.
    cuts: [Vec<usize>; N],
}

impl<const N: usize> Division<N> {
    pub fn new(domain: Domain<N>, ranks: usize) -> Result<Self> {
        let Domain { shape, halo, .. } = domain;
        let refuse = |reason: String| Err(domain.refusal(ranks, reason));
        let padded = |all: usize, &extent: &usize| {
            all.checked_mul(extent.checked_add(halo.checked_mul(2)?)?)
        };
        if shape.contains(&0) || shape.iter().try_fold(1, padded).is_none() {
            return refuse(format!(
                "with a halo of {halo}, that is no cells or too many"
            ));
        }
        let unit = 1_usize.checked_shl(domain.coarsenings).unwrap_or(0);
        if shape.iter().any(|extent| !extent.is_multiple_of(unit)) {
            return refuse(format!(
                "not every extent can be halved {} times",
                domain.coarsenings
            ));
        }
        let mut candidates = factorings::<N>(ranks);
        candidates.retain(|it| domain.ranks.is_none_or(|wanted| wanted == *it));
        if let (Some(wanted), []) = (domain.ranks, &candidates[..]) {
            return refuse(format!("the domain asks for {wanted:?} along its axes"));
        }
        let units = shape.map(|extent| extent / unit);
        candidates.retain(|it| {
            (0..N).all(|axis| units[axis] / it[axis] >= domain.thinnest(axis, it[axis]))
        });
        // The halo of the largest part, where it comes from other ranks.
        let surface = |ranks: &[usize; N]| {
            let part: [usize; N] = array::from_fn(|axis| units[axis].div_ceil(ranks[axis]));
            let faces = |axis: usize| match ranks[axis] {
                1 => 0,
                2 if !domain.periodic[axis] => 1,
                _ => 2,
            };
            let cells = part.iter().product::<usize>() as u128;
            (0..N)
                .map(|axis| faces(axis) * cells / part[axis] as u128)
                .sum::<u128>()
        };
        let Some(best) = candidates.into_iter().min_by_key(surface) else {
            return refuse(format!(
                "some part would be thinner than {} cells, which a halo of {halo}{} needs",
                halo.max(1).saturating_mul(unit),
                if unit > 1 {
                    " on the coarsest grid"
                } else {
                    ""
                }
            ));
        };
        let cuts = array::from_fn(|axis| {
            let (each, more) = (units[axis] / best[axis], units[axis] % best[axis]);
            (0..=best[axis])
                .map(|k| (k * each + k.min(more)) * unit)
                .collect()
        });
        Ok(Self { domain, cuts })
    }

    /// The same parts with half as many cells along each axis.
    pub fn coarsened(&self) -> Result<Self> {
        let (ranks, fine) = (self.ranks(), &self.domain);
        let fits = |axis: usize| {
            let thinnest = fine.thinnest(axis, ranks[axis]);
            (self.cuts[axis].array_windows())
                .all(|[start, end]| end % 2 == 0 && (end - start) / 2 >= thinnest)
        };
        if let Some(axis) = (0..N).find(|&axis| !fits(axis)) {
            let reason = format!(
                "to coarsen them, the cuts {:?} along axis {axis} must be even, and leave parts as thick \
                 as the halo; `Domain::coarsenings` sees to that",
                self.cuts[axis]
            );
            return Err(fine.refusal(ranks.iter().product(), reason));
        }
        Ok(Self {
            domain: Domain {
                shape: fine.shape.map(|extent| extent / 2),
                coarsenings: fine.coarsenings.saturating_sub(1),
                ..*fine
            },
            cuts: (self.cuts.each_ref()).map(|cuts| cuts.iter().map(|cut| cut / 2).collect()),
        })
    }

    /// How many lie along each axis.
    pub fn ranks(&self) -> [usize; N] {
        self.cuts.each_ref().map(|cuts| cuts.len() - 1)
    }

    fn place(&self, rank: usize) -> [usize; N] {
        let mut places = indices(&self.ranks().map(|count| 0..count));
        places.nth(rank).expect("each rank has a part")
    }

    /// A rank's cells, by their global ids.
    pub fn part(&self, rank: usize) -> Cells<N> {
        let place = self.place(rank);
        array::from_fn(|axis| self.cuts[axis][place[axis]]..self.cuts[axis][place[axis] + 1])
    }

    /// A rank's cells, by their indices in its arrays.
    pub fn interior(&self, rank: usize) -> Cells<N> {
        (self.part(rank)).map(|cells| self.domain.halo..self.domain.halo + cells.len())
    }

    /// The shape of a rank's arrays.
    pub fn padded(&self, rank: usize) -> [usize; N] {
        self.interior(rank)
            .map(|cells| cells.end + self.domain.halo)
    }

    pub fn neighbour(&self, rank: usize, direction: Direction<N>) -> Option<usize> {
        let (mut place, ranks) = (self.place(rank), self.ranks());
        for axis in 0..N {
            let next = place[axis] as isize + direction[axis];
            let wrapped = next.rem_euclid(ranks[axis] as isize);
            place[axis] =
                (wrapped == next || self.domain.periodic[axis]).then_some(wrapped as usize)?;
        }
        Some(linear(place, ranks))
    }

    /// The neighbour on one side of one axis.
    pub fn beside(&self, rank: usize, axis: usize, step: isize) -> Option<usize> {
        self.neighbour(rank, array::from_fn(|k| if k == axis { step } else { 0 }))
    }

    /// The cells of a rank's array on the side of `direction`: in the halo if `outside`, and else just
    /// inside it. Along the other axes it takes in any halo that lies beyond the domain, since a
    /// neighbour's stencil reaches the boundary values there.
    pub fn layer(&self, rank: usize, direction: Direction<N>, outside: bool) -> Cells<N> {
        let (interior, halo) = (self.interior(rank), self.domain.halo);
        array::from_fn(|axis| {
            let Range { start, end } = interior[axis];
            let beyond = |step: isize| self.beside(rank, axis, step).map_or(halo, |_| 0);
            match (direction[axis], outside) {
                (0, _) => start - beyond(-1)..end + beyond(1),
                (-1, true) => 0..start,
                (-1, false) => start..start + halo,
                (_, true) => end..end + halo,
                (_, false) => end - halo..end,
            }
        })
    }

    /// Divides a rank's interior. The first box is all whose stencil reaches no other rank's cell, and
    /// the rest are the shell around it. Any may be empty.
    pub fn core_and_shell(&self, rank: usize) -> (Cells<N>, Vec<Cells<N>>) {
        let (mut core, mut shell) = (self.interior(rank), Vec::new());
        for axis in 0..N {
            let depth = |step: isize| match self.beside(rank, axis, step) {
                Some(other) if other != rank => self.domain.halo,
                _ => 0,
            };
            let Range { start, end } = core[axis];
            let low = start + depth(-1);
            let high = low.max(end - depth(1));
            for slab in [start..low, high..end] {
                shell.push_mut(core.clone())[axis] = slab;
            }
            core[axis] = low..high;
        }
        (core, shell)
    }
}

impl<const N: usize> Domain<N> {
    /// The fewest cells that a part may have along an axis of so many ranks. Its halo comes from its
    /// nearest neighbours alone.
    fn thinnest(&self, axis: usize, ranks: usize) -> usize {
        match ranks > 1 || self.periodic[axis] {
            true => self.halo.max(1),
            false => 1,
        }
    }
}

/// Every direction, in an order that all ranks share.
pub(crate) fn directions<const N: usize>() -> impl Iterator<Item = Direction<N>> {
    let all = indices(&[const { 0..3 }; N]).map(|at| at.map(|index| index as isize - 1));
    all.filter(|direction| *direction != [0; N])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_division_with_the_least_halo_is_chosen() {
        let ranks = |domain: Domain<3>, count| Division::new(domain, count).unwrap().ranks();
        assert_eq!(ranks(Domain::new([5120; 3]), 1000), [10; 3]);
        assert_eq!(ranks(Domain::new([64; 3]), 2), [2, 1, 1]);
        assert_eq!(ranks(Domain::new([8, 600, 8]), 6), [1, 6, 1]);
        assert_eq!(ranks(Domain::new([3, 4, 1]).halo(2), 2), [1, 2, 1]);
    }

    #[test]
    fn cuts_are_as_even_as_coarsening_allows() {
        let cuts = |domain: Domain<1>| Division::new(domain, 3).unwrap().cuts[0].clone();
        assert_eq!(cuts(Domain::new([20])), [0, 7, 14, 20]);
        assert_eq!(cuts(Domain::new([20]).coarsenings(2)), [0, 8, 16, 20]);
    }

    #[test]
    fn each_refusal_names_its_cause() {
        let refusal = |domain: Domain<2>| Division::new(domain, 4).unwrap_err().to_string();
        assert!(refusal(Domain::new([3, 3]).halo(2)).contains("thinner than 2"));
        assert!(refusal(Domain::new([0, 3])).contains("no cells"));
        assert!(refusal(Domain::new([9, 9]).halo(usize::MAX)).contains("too many"));
        assert!(refusal(Domain::new([8, 6]).coarsenings(2)).contains("halved 2 times"));
        assert!(refusal(Domain::new([8, 8]).coarsenings(99)).contains("halved 99 times"));
        assert!(refusal(Domain::new([8, 8]).ranks([3, 1])).contains("asks for [3, 1]"));
    }

    #[test]
    fn the_core_and_its_shell_hold_each_cell_once() {
        let division = Division::new(Domain::new([7, 9]).halo(2).periodic([true; 2]), 6).unwrap();
        for rank in 0..6 {
            let (core, shell) = division.core_and_shell(rank);
            let mut cells = Vec::from_iter(shell.iter().chain([&core]).flat_map(indices));
            cells.sort_unstable();
            assert_eq!(cells, Vec::from_iter(indices(&division.interior(rank))));
        }
    }
}
