//! Makes group operations mean the same on every device.
//!
//! Drivers give wrong answers when a barrier or a subgroup instruction sits under a branch that
//! only some items take. So `analysis` finds what differs between items, `flow` rewrites the code
//! around each collective until all items reach it, with a flag that says which of them are really
//! there, and `collectives` builds each from the driver's instructions or from shared memory.

mod analysis;
mod atomics;
mod collectives;
mod flow;
mod idle;
mod machine;
#[cfg(test)]
mod tests;
mod written;
mod zeroing;

pub use machine::{Avoid, Lanes, Machine, Uses};

use crate::optimize;
use lanefold_ir::{Function, Inst, Op};

/// Replaces collectives, zeroed shared memory and missing atomics with what `machine` has.
///
/// It takes [`Stage::Expanded`](lanefold_ir::Stage::Expanded), and leaves `Stage::Converged`.
pub fn lower(function: &mut Function, machine: &Machine) {
    atomics::replace_missing(function, machine.features);
    let is_collective = &mut |inst: &Inst| matches!(inst.op, Op::Collective(_));
    if function.body.any(is_collective) {
        optimize::construct_ssa(function);
        idle::drop_idle_barriers(function);
        analysis::name_lanes(function, machine);
        flow::converge(function, machine);
        optimize::simplify(function);
    }
    zeroing::zero_shared_memory(function, machine);
}
