//! What can go wrong between the two libraries.

use std::fmt;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// lanefold gave an error.
    #[error(transparent)]
    Compute(#[from] lanefold::Error),
    /// wgpu cannot open the device.
    #[error("cannot open a device for wgpu and lanefold: {reason}")]
    #[non_exhaustive]
    Open {
        /// Why.
        reason: String,
    },
    /// A buffer cannot be shared.
    #[error("cannot share the buffer with wgpu: {reason}")]
    #[non_exhaustive]
    Share {
        /// Why.
        reason: String,
    },
}

impl Error {
    pub(crate) fn open(reason: impl fmt::Display) -> Self {
        Self::Open {
            reason: reason.to_string(),
        }
    }
}

/// As `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
