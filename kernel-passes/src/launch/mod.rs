//! The analyses and passes that fit a kernel to a launch.
//!
//! An *item* is one point of the range that the user launches. A *hardware item* is one work-item
//! or invocation of the driver, and may run one item or many.
//!
//! The analyses run for each new range, with its numbers known ([`Items`]):
//!
//! | Analysis | Finds |
//! |---|---|
//! | [`Slice`] | the values that indices and checks depend on; this one needs no numbers |
//! | [`ProofObligations::prove`] | the checks that no item can fail, and the loops that end |
//! | [`Strides`] | how indices change with the ids, and so which dimensions can be merged |
//! | [`find_packs`] | the loads and stores that can be vectorised |
//! | [`RaceSuspects`] | two items that are sure to race on a buffer |
//!
//! The passes see a [`Layout`], which holds no extent, so their output serves many ranges:
//!
//! | Pass | Job |
//! |---|---|
//! | [`substitute`] | specialises the kernel for known numbers |
//! | [`delinearize()`] | runs a kernel that divides its id into rows over two dimensions |
//! | [`keep_endless_loops`] | keeps a driver from deleting a loop that may never end |
//! | [`vectorize_accesses`] | joins accesses to adjacent elements |
//! | [`divide_by_multiplying`] | divides by an argument through a multiplier from the host |
//! | [`divide_by_constants`] | does the same for a constant, where the target's compiler would not |
//! | [`expand()`] | lowers checks and ids, and coarsens the kernel or wraps it in loops |
//! | [`narrow_integers`] | computes in 32 bits what needs no more |
//! | [`split_offsets`] | takes the constant and the uniform part out of each index |

mod affine;
mod checks;
mod coarsen;
mod delinearize;
mod divide;
mod endless_loops;
mod expand;
mod footprint;
mod ids;
mod items;
mod layout;
mod loops;
mod narrow;
mod offsets;
mod prove;
mod races;
mod replicate;
mod sharing;
mod slice;
mod specialise;
mod strides;
mod vectorize;

pub(crate) use checks::record_failure;
pub use checks::{TooManyArguments, lower_checks};
pub use coarsen::{COARSENING, Coarsening, wide_count};
pub use delinearize::delinearize;
pub use divide::{Reciprocal, divide_by_constants, divide_by_multiplying, uniform_values};
pub use endless_loops::keep_endless_loops;
pub use expand::{expand, global_linear_id};
pub use footprint::shared_bytes;
pub use items::Items;
pub use layout::{Divisor, GridMapping, LaunchParam, Layout, Rows, StripMining, Work};
pub use loops::{VERSIONED_STRIP, can_version, unconditional_updates};
pub use narrow::narrow_integers;
pub use offsets::split_offsets;
pub use prove::{Narrowing, ParamRange, Proof, ProofObligations};
pub use races::{Race, RaceSuspects};
pub use slice::{Guard, Slice};
pub use specialise::{set_shared_lengths, shared_lengths, substitute};
pub use strides::{StridedAccess, Strides};
pub use vectorize::{Pack, find_packs, vectorize_accesses};
