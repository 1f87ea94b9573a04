//! What can go wrong among ranks.

use std::fmt;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This rank's device gave an error.
    #[error(transparent)]
    Device(#[from] lanefold::Error),
    /// Another rank gave an error.
    #[error("rank {rank} failed: {message}")]
    #[non_exhaustive]
    Rank {
        /// The lowest that did.
        rank: usize,
        /// Its error, as it displays.
        message: String,
    },
    /// A rank has dropped the grid, so every later call on it gives this error.
    #[error("rank {rank} has dropped the grid, as it does when it returns an error or panics")]
    #[non_exhaustive]
    Left {
        /// The lowest that has.
        rank: usize,
    },
    /// The ranks made different calls, or one call with different domains or types.
    #[error("the ranks did not all make the same call: this one called {call}")]
    #[non_exhaustive]
    Mismatch {
        /// This rank's call.
        call: String,
    },
    /// A domain cannot be divided among the ranks, or a grid cannot be coarsened.
    #[error("cannot divide {shape:?} cells among {ranks} ranks: {reason}")]
    #[non_exhaustive]
    Indivisible {
        /// The domain's shape.
        shape: Vec<usize>,
        /// How many ranks there are.
        ranks: usize,
        /// Why.
        reason: String,
    },
    /// There is no such rank.
    #[error("there is no rank {rank} among {ranks}")]
    #[non_exhaustive]
    NoSuchRank {
        /// The rank that was asked for.
        rank: usize,
        /// How many there are.
        ranks: usize,
    },
    /// The root has no room for a whole field.
    #[error("the host has no room to gather {cells} cells")]
    #[non_exhaustive]
    TooLargeToGather {
        /// How many the domain has.
        cells: usize,
    },
}

/// As `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
