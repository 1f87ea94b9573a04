//! Makes addresses look divergent, for drivers that access a uniform address for the wrong items.
//!
//! Such a driver runs several items in the lanes of a vector, under a mask. It finishes an iteration
//! after the last item has left the loop, and runs a short branch that no item takes. A load with
//! an address for each lane obeys the mask. One with a uniform address does not, so it can read far
//! outside its memory. Clamping the index is no cure, since the driver may skip the clamp. One
//! driver also gets a store wrong, at a uniform index of a private array in a divergent branch.
//!
//! ```text
//! if %done { break L0 }  =>  if %done { break L0 }
//! %v: u32 = load @x %j       %none: u32 = and %lane %zero
//!                            %k: u32 = xor %j %none
//!                            %v: u32 = load @x %k
//! ```

use super::optimization_barrier::{add_dependence, opaque_zero};
use lanefold_ir::{BinaryOp, Builtin, Function, Op, Scalar, Space, Value, Values};

/// Makes the index of each load from a buffer depend on `varying`, which the driver must not know
/// to be uniform. A constant index may be outside a buffer too.
pub fn vary_buffer_loads(function: &mut Function, varying: Builtin) {
    vary(function, &[varying], |op, space, _| {
        matches!((op, space), (Op::Load { .. }, Space::Global { .. }))
    });
}

/// Makes the index of each access to a private array depend on the id along every axis, since the
/// driver may vectorise any of them. A constant index is inside its array.
pub fn vary_private_accesses(function: &mut Function) {
    let constants = function.constants();
    vary(
        function,
        &[0, 1, 2].map(Builtin::LocalId),
        |_, space, index| {
            matches!(space, Space::Private { .. }) && constants[index.index()].is_none()
        },
    );
}

/// The accesses before the first branch or loop are made for all items, and stay.
fn vary(function: &mut Function, ids: &[Builtin], is_at_risk: impl Fn(&Op, &Space, Value) -> bool) {
    let entry = (function.body.insts.iter()).take_while(|inst| inst.op.blocks().is_empty());
    let entry = entry.count();
    let unconditional = Vec::from_iter(function.body.insts.drain(..entry));
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } | Op::Store { memory, index, .. } = inst.op
            && is_at_risk(&inst.op, &b.function[memory].space, index)
            && let Op::Load { index, .. } | Op::Store { index, .. } = &mut inst.op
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
    function.body.insts.splice(..0, unconditional);
}
