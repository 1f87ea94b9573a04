//! The analyses and passes that fit a kernel to a launch.
//!
//! The analyses, [`Claims::prove`] and [`Strides`], run for each new range with its numbers known.
//! The passes see only a [`Layout`], which holds no extent, so their output serves many ranges.

mod checks;
mod coarsen;
mod divide;
mod expand;
mod footprint;
mod form;
mod ids;
mod items;
mod layout;
mod loops;
mod narrow;
mod prove;
mod slice;
mod specialise;
mod strides;
mod widen;

pub(crate) use checks::record_failure;
pub use checks::{TooManyArguments, lower_checks};
pub use coarsen::{COARSENING, can_coarsen, wide_count};
pub use divide::Reciprocal;
pub use expand::{expand, global_linear_id};
pub use footprint::shared_bytes;
pub use items::Items;
pub use layout::{Divisor, Input, Layout, Rows, Spread, Work};
pub use loops::{Blocks, STRETCH, can_screen};
pub use narrow::narrow_indices;
pub use prove::{Claims, Proof};
pub use slice::{Guard, Slice};
pub use specialise::{set_shared_lengths, shared_lengths, substitute};
pub use strides::{Access, Strides};
pub use widen::{Run, find_runs, join_runs};
