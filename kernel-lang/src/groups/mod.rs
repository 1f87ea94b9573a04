//! Shared memory, atomics and groups, as a kernel names them.

/// The names for the prelude.
pub mod prelude {}

/// The traits whose methods must be in scope unasked.
pub mod siblings {}
