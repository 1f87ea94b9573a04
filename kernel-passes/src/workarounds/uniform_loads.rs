//! Makes the addresses of loads look divergent, for drivers that make uniform loads for no item.
//!
//! Such a driver runs several items in the lanes of a vector, under a mask. It finishes an iteration
//! after the last item has left the loop, and runs a short branch that no item takes. A load with
//! an address for each lane obeys the mask. One with a uniform address does not, so it can read far
//! outside its memory. Clamping the index is no cure, since the driver may skip the clamp.
//!
//! ```text
//! if %done { break L0 }  =>  if %done { break L0 }
//! %v: u32 = load @x %j       %none: u32 = and %lane %zero
//!                            %k: u32 = xor %j %none
//!                            %v: u32 = load @x %k
//! ```

use rustc_hash::FxHashSet;

use super::optimization_barrier::{add_dependence, opaque_zero};
use lanefold_ir::{BinaryOp, Builtin, Function, Op, Scalar, Space, Value, Values};

/// Makes the index of each load from a buffer depend on `varying`, which the driver must not know
/// to be uniform. A constant index may be outside a buffer too.
pub fn vary_buffer_loads(function: &mut Function, varying: Builtin) {
    vary(function, &[varying], |space, _| {
        matches!(space, Space::Global { .. })
    });
}

/// Makes the index of each load from a private array depend on the id along every axis, since the
/// driver may vectorise any of them. A constant index is inside its array.
pub fn vary_private_loads(function: &mut Function) {
    let constants = function.constants();
    vary(
        function,
        &[0, 1, 2].map(Builtin::LocalId),
        |space, index| matches!(space, Space::Private { .. }) && constants[index.index()].is_none(),
    );
}

/// The loads before the first branch or loop are made for all items, and stay.
fn vary(function: &mut Function, ids: &[Builtin], is_at_risk: impl Fn(&Space, Value) -> bool) {
    let entry = (function.body.insts.iter()).take_while(|inst| inst.op.blocks().is_empty());
    let unconditional: FxHashSet<Value> = entry.flat_map(|inst| inst.results.clone()).collect();
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } = &mut inst.op
            && is_at_risk(&b.function[*memory].space, *index)
            && !unconditional.contains(&inst.results[0])
        {
            let each: Values = (ids.iter())
                .map(|&id| b.value(Scalar::U32, Op::Builtin(id)))
                .collect();
            let any = (each.into_iter()).reduce(|x, y| b.binary(BinaryOp::Or, x, y));
            let zero = opaque_zero(b);
            let none = b.binary(BinaryOp::And, any.expect("there is an id"), zero);
            *index = add_dependence(b, *index, none);
        }
        b.insts.push(inst);
        None
    });
}
