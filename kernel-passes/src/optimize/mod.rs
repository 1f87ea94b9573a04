//! The general optimisations, which know nothing of launches, groups or back ends.
//!
//! | Pass | Job |
//! |---|---|
//! | [`construct_ssa`] | turns variables into SSA values (mem2reg) |
//! | [`simplify()`] | value numbering, constant folding, scalar replacement and dead code elimination |
//! | [`unroll()`] | fully unrolls small loops |
//! | [`remove_dead_params`] | drops the parameters and memories that nothing uses |
//!
//! No pass here changes which items reach a collective together, or moves one effect past another.

mod dead_params;
mod simplify;
mod ssa;
#[cfg(test)]
pub(crate) mod tests;
mod unroll;

pub use dead_params::remove_dead_params;
pub use simplify::simplify;
pub use ssa::construct_ssa;
pub use unroll::unroll;
