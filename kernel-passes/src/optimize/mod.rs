//! The general passes: those that know nothing of launches, groups or back ends.
//!
//! None changes which items reach a collective together, or moves an effect past another.

mod promote;
mod prune;
mod simplify;
#[cfg(test)]
mod tests;
mod unroll;

pub use promote::promote;
pub use prune::prune;
pub use simplify::simplify;
pub use unroll::unroll;
