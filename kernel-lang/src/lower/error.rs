//! The error of lowering.

use lanefold_ir::Location;

/// Code that rustc accepts, but that cannot run on a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
#[non_exhaustive]
pub struct LowerError {
    /// The line at fault.
    pub location: Location,
    /// What is wrong, and what to do.
    pub message: String,
}
