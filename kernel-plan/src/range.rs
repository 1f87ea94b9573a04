//! The range of a launch, as the user writes it. Nothing here can fail: a range that makes no
//! sense is refused when it is planned, where the error can name the kernel.

use std::fmt;
use std::ops::Range;

use lanefold_ir::MAX_RANK;

/// How the dimensions of a range are laid on the three of the hardware. No mapping changes an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mapping {
    /// Up to three dimensions are x, y and z, with the fastest on x. Nothing is divided.
    Direct,
    /// The third and slower dimensions share z. Only the group's z id is divided.
    Folded,
    /// All dimensions share x, and each item divides to find its ids.
    Linear,
}

impl fmt::Display for Mapping {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

/// One number for each dimension, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numbers {
    rank: usize,
    values: [usize; MAX_RANK],
}

impl Numbers {
    fn new<const N: usize>(numbers: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= MAX_RANK, "a range has 1 to 8 dimensions") };
        let mut values = [0; MAX_RANK];
        values[..N].copy_from_slice(&numbers);
        Self { rank: N, values }
    }

    pub(crate) fn as_slice(&self) -> &[usize] {
        &self.values[..self.rank]
    }
}

mod sealed {
    pub trait Sealed {
        fn numbers(self) -> super::Numbers;
    }
}

/// The size of a group, or a count of groups: `n` or `[a, b, ...]`.
pub trait Extents: sealed::Sealed {}

impl Extents for usize {}
impl<const N: usize> Extents for [usize; N] {}

impl sealed::Sealed for usize {
    fn numbers(self) -> Numbers {
        Numbers::new([self])
    }
}

impl<const N: usize> sealed::Sealed for [usize; N] {
    fn numbers(self) -> Numbers {
        Numbers::new(self)
    }
}

/// The items of a launch, and optionally how to group and map them.
///
/// It is made from `n`, `a..b`, `[a, b, ...]` or `[a..b, c..d, ...]`, with up to 8 dimensions. A
/// span that is empty or reversed holds no items. A range that a kernel cannot run over is refused
/// at launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct NdRange {
    pub(crate) start: [usize; MAX_RANK],
    pub(crate) extents: Numbers,
    pub(crate) group: Option<Numbers>,
    /// The size that `extents` counts groups of. It is kept apart so that the product is checked.
    pub(crate) unit: Option<Numbers>,
    pub(crate) mapping: Option<Mapping>,
}

impl NdRange {
    /// The items of `range`, with a tuned group size and a chosen mapping.
    pub fn new(range: impl Into<Self>) -> Self {
        range.into()
    }

    /// `counts` whole groups of `size`, each of which is `n` or `[a, b, ...]`. Use it when items
    /// load or store for one another.
    pub fn groups(counts: impl Extents, size: impl Extents) -> Self {
        let size = size.numbers();
        Self {
            group: Some(size),
            unit: Some(size),
            ..Self::of(counts.numbers())
        }
    }

    /// Sets the group size, as `n` or `[a, b, ...]`. It has the range's rank, tiles from the
    /// range's start, and need not divide the range.
    pub fn group(self, size: impl Extents) -> Self {
        Self {
            group: Some(size.numbers()),
            ..self
        }
    }

    /// Forces a mapping, and keeps dimensions from being merged. A launch that cannot have it is
    /// an error.
    pub fn mapping(self, mapping: Mapping) -> Self {
        Self {
            mapping: Some(mapping),
            ..self
        }
    }

    /// The number of dimensions.
    pub(crate) fn rank(&self) -> usize {
        self.extents.rank
    }

    /// Appends words that tell this range from every other, and say where they end.
    pub(crate) fn write_key(&self, key: &mut Vec<u64>) {
        let lists = [
            &self.start[..self.rank()],
            self.extents.as_slice(),
            self.group.as_ref().map_or(&[], Numbers::as_slice),
            self.unit.as_ref().map_or(&[], Numbers::as_slice),
        ];
        let mapping = self.mapping.map_or(0, |mapping| mapping as u64 + 1);
        let append = |head: u64, list: &&[usize]| head << 8 | list.len() as u64;
        key.push(lists.iter().fold(mapping, append));
        for list in lists {
            key.extend(list.iter().map(|&number| number as u64));
        }
    }

    fn of(extents: Numbers) -> Self {
        Self {
            start: [0; MAX_RANK],
            extents,
            group: None,
            unit: None,
            mapping: None,
        }
    }
}

impl fmt::Debug for NdRange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents = self.extents.as_slice();
        if let Some(unit) = &self.unit {
            write!(out, "NdRange::groups({extents:?}, {:?})", unit.as_slice())?;
        } else {
            let span = |(&start, &extent): (&usize, &usize)| start..start + extent;
            let spans: Vec<Range<usize>> = self.start.iter().zip(extents).map(span).collect();
            write!(out, "NdRange::new({spans:?})")?;
        }
        if let Some(group) = self.group.filter(|_| self.group != self.unit) {
            write!(out, ".group({:?})", group.as_slice())?;
        }
        match self.mapping {
            Some(mapping) => write!(out, ".mapping({mapping})"),
            None => Ok(()),
        }
    }
}

impl From<usize> for NdRange {
    fn from(len: usize) -> Self {
        [len].into()
    }
}

impl From<Range<usize>> for NdRange {
    fn from(span: Range<usize>) -> Self {
        [span].into()
    }
}

impl<const N: usize> From<[usize; N]> for NdRange {
    fn from(extents: [usize; N]) -> Self {
        Self::of(Numbers::new(extents))
    }
}

impl<const N: usize> From<[Range<usize>; N]> for NdRange {
    fn from(spans: [Range<usize>; N]) -> Self {
        Self {
            start: Numbers::new(spans.each_ref().map(|span| span.start)).values,
            ..spans.map(|span| span.len()).into()
        }
    }
}
