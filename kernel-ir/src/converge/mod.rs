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
mod volatile;
mod written;
mod zeroing;

pub use idle::barriers_order_buffers;
pub use machine::{Avoid, Lanes, Machine, Uses};

use crate::hardware::Native;
use crate::{Function, Inst, MemoryOrder, Op, passes};

/// Replaces collectives, zeroed shared memory and missing atomics with what `machine` has.
///
/// Checks must already be lowered to `Return`s, and shared memories must have their lengths.
pub fn lower(function: &mut Function, machine: &Machine) {
    atomics::replace_missing(function, machine.features);
    let is_collective = &mut |inst: &Inst| matches!(inst.op, Op::Collective(_));
    if function.body.any(is_collective) {
        passes::promote(function);
        idle::drop_idle_barriers(function);
        analysis::name_lanes(function, machine);
        flow::converge(function, machine);
        passes::simplify(function);
    }
    zeroing::zero_shared_memory(function, machine);
    if machine.avoid.subgroup_barriers {
        function.body.visit_mut(&mut |inst| {
            if let Op::Native(Native::SubgroupBarrier, _) = inst.op {
                inst.op = Op::Fence(MemoryOrder::AcqRel);
            }
        });
    }
    if machine.avoid.ordered_shared_atomics {
        atomics::order_by_fences(function);
    }
    if machine.avoid.plain_loads {
        volatile::pin_loads(function);
    }
}
