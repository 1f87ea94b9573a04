//! The analyses and passes that fit a kernel to a launch.

use crate::IndexOrder;

impl IndexOrder {
    /// The indices of a range of this rank, from the fastest to the slowest.
    pub fn fastest_first(self, rank: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..rank).map(move |place: usize| match self {
            Self::RowMajor => rank - 1 - place,
            Self::ColumnMajor => place,
        })
    }
}
