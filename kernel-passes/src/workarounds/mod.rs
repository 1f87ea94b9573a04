//! Passes for drivers that do not keep to their specification. Each leaves the meaning as it is.
//!
//! None knows which driver it is for. The table in `lanefold-plan` says which a driver needs, and
//! the pipeline there says where each runs. Most hide a value from the driver's optimiser, with the
//! optimisation barrier of `opaque.rs`.

mod carried;
mod choices;
mod division;
mod extremes;
mod fences;
mod idioms;
mod indices;
mod loops;
mod multiples;
mod narrow;
mod nesting;
mod opaque;
mod pairs;
mod scalar_loops;
#[cfg(test)]
mod tests;
mod volatile;

pub use carried::vary_carried_values;
pub use choices::{hide_float_bounds, hide_float_choices};
pub use division::expand_wide_divisions;
pub use extremes::hide_extremes;
pub use fences::{fence_shared_atomics, fence_subgroups};
pub use idioms::hide_idioms;
pub use indices::mask_local_indices;
pub use loops::{add_idle_exits, guard_loops};
pub use multiples::hide_id_factors;
pub use narrow::widen_narrow_integers;
pub use nesting::{MAX_NESTING, gather_exits, gather_exits_if_deep, nesting};
pub use opaque::{
    hide_float_comparisons, hide_library_arguments, hide_negations, hide_sign_extensions,
    hide_signs, hide_truncations, hide_zeros, hide_zeros_in_quotients, zero_param,
};
pub use pairs::unpair_loops;
pub use scalar_loops::{is_free_of_calls, keep_loops_scalar};
pub use volatile::mark_loads_volatile;

use lanefold_ir::{Block, Exit, Function, Label, Op, Values};

/// Marks each value that `rule` picks, given its operation and the marks of earlier values. A loop's
/// parameters go with its results.
fn marks(function: &Function, rule: impl Fn(&Op, &[bool]) -> bool) -> Vec<bool> {
    let mut marks = vec![false; function.values.len()];
    function.body.visit(&mut |inst| {
        let mark = rule(&inst.op, &marks);
        let blocks = inst.op.blocks().into_iter();
        let params = blocks.flat_map(|block| &block.params);
        for value in inst.results.iter().chain(params) {
            marks[value.index()] = mark;
        }
    });
    marks
}

/// Whether `op` is pure, and has a marked operand.
fn follows(op: &Op, marks: &[bool]) -> bool {
    op.is_pure() && op.operands().iter().any(|it| marks[it.index()])
}

/// Moves the body out, as that of a scope which each `Return` leaves instead.
fn take_as_scope(function: &mut Function) -> (Label, Box<Block>) {
    let label = function.add_label();
    let mut body = Box::new(function.take_body());
    body.visit_blocks_mut(&mut |block| {
        if matches!(block.exit, Exit::Return | Exit::Unreachable) {
            block.exit = Exit::Break(label, Values::new());
        }
    });
    (label, body)
}
