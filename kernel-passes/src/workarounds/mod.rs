//! Passes for drivers that miscompile correct code. Each leaves the kernel's meaning as it is,
//! except that [`guard_loops`] reports a fault that it cannot avoid.
//!
//! No pass knows which driver it is for. The table in `lanefold-plan` says which workarounds a
//! driver needs, and the pipeline there says where each runs. Each module says what the driver gets
//! wrong.
//!
//! Most passes *hide* a value from the driver's optimiser, behind the optimisation barrier of
//! `optimization_barrier.rs`. In the examples, `%zero` is that module's *opaque zero*, and `;
//! hidden` marks a value that has passed through the barrier. For a float, the examples leave out
//! the barrier's instructions, and write `%x.h` for the hidden copy of `%x`.

mod conversions;
mod fences;
mod float_comparisons;
mod float_selects;
mod float_zeros;
mod idioms;
mod integer_min_max;
mod library_calls;
mod loop_carried;
mod loop_exit_values;
mod loop_limit;
mod loop_unswitching;
mod loop_vectorization;
mod narrow_integers;
mod negations;
mod nesting;
mod optimization_barrier;
mod private_fills;
mod private_indices;
mod remainders;
mod rematerialization;
mod repeated_barriers;
mod returns;
mod strength_reduction;
mod taint;
#[cfg(test)]
mod tests;
mod uniform_addresses;
mod wide_division;
mod zeroed_arrays;

pub use conversions::{hide_sign_extensions, hide_truncations};
pub use fences::{drop_fences, fence_shared_atomics, fence_subgroups};
pub use float_comparisons::{hide_float_bounds, hide_float_comparisons};
pub use float_selects::hide_float_choices;
pub use float_zeros::{hide_zeros, hide_zeros_in_quotients};
pub use idioms::hide_idioms;
pub use integer_min_max::hide_extremes;
pub use library_calls::{hide_library_arguments, hide_signs};
pub use loop_carried::vary_carried_values;
pub use loop_exit_values::add_idle_exits;
pub use loop_limit::guard_loops;
pub use loop_unswitching::unpair_loops;
pub use loop_vectorization::{is_free_of_calls, keep_loops_scalar};
pub use narrow_integers::widen_narrow_integers;
pub use negations::hide_negations;
pub use nesting::{MAX_NESTING, gather_exits, gather_exits_if_deep, nesting};
pub use optimization_barrier::zero_param;
pub use private_fills::hide_private_fills;
pub use private_indices::mask_private_indices;
pub use remainders::hide_remainders;
pub use rematerialization::{bytes_across_barriers, mark_loads_volatile};
pub use repeated_barriers::merge_repeated_barriers;
pub use strength_reduction::hide_id_factors;
pub use uniform_addresses::{vary_buffer_loads, vary_private_accesses};
pub use wide_division::expand_wide_divisions;
