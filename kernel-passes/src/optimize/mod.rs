//! The general optimisations, which know nothing of launches, groups or back ends.
//!
//! | Pass | Job |
//! |---|---|
//! | [`construct_ssa`] | turns variables into SSA values (mem2reg) |
//! | [`simplify()`] | value numbering, constant folding, scalar replacement and dead code elimination |
//! | [`unroll()`] | fully unrolls small loops |
//! | [`meld()`] | makes one computation of a branch whose arms compute alike |
//! | [`hoist()`] | moves invariant loads out of loops, and keeps an updated element in a register |
//! | [`batch_loads`] | partly unrolls loops, so that the loads of several iterations are issued together |
//! | [`interchange()`] | has a CPU's driver run a group's items inside a loop that they share, and not around it |
//! | [`remove_dead_params`] | drops the parameters and memories that nothing uses |
//!
//! No pass here changes which items reach a collective together, or the order of effects that an
//! item could see.

mod batch;
mod cost;
mod dead_params;
mod hoist;
mod interchange;
mod meld;
mod motion;
mod simplify;
mod ssa;
#[cfg(test)]
pub(crate) mod tests;
mod tiny_arrays;
mod unroll;

pub use batch::batch_loads;
pub(crate) use cost::cost;
pub use dead_params::remove_dead_params;
pub use hoist::hoist;
pub use interchange::interchange;
pub use meld::meld;
pub(crate) use motion::{contains, inputs};
pub use simplify::simplify;
pub use ssa::construct_ssa;
pub use unroll::unroll;
