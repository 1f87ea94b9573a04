//! The methods of numbers.

/// The public names.
pub mod prelude {}

/// The traits that hold the siblings of std's methods.
pub mod siblings {}
