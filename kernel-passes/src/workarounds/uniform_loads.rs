//! Makes the addresses of loads look divergent, for a driver that makes uniform loads for no item.
//!
//! The driver runs several items in the lanes of a vector, under a mask. It finishes an iteration
//! after the last item has left the loop, and runs a short branch that no item takes. A load with
//! an address for each lane obeys the mask. One with a uniform address does not, so it can read far
//! outside its buffer.
//!
//! ```text
//! if %done { break L0 }  =>  if %done { break L0 }
//! %v: u32 = load @x %j       %none: u32 = and %lane %zero
//!                            %k: u32 = xor %j %none
//!                            %v: u32 = load @x %k
//! ```

use rustc_hash::FxHashSet;

use super::optimization_barrier::{add_dependence, opaque_zero};
use lanefold_ir::{BinaryOp, Builtin, Function, Op, Scalar, Space, Value};

/// Makes the index of each load from a buffer depend on `varying`, which the driver must not know
/// to be uniform. The loads before the first branch or loop are made for all items, and stay.
pub fn vary_load_addresses(function: &mut Function, varying: Builtin) {
    let entry = (function.body.insts.iter()).take_while(|inst| inst.op.blocks().is_empty());
    let unconditional: FxHashSet<Value> = entry.flat_map(|inst| inst.results.clone()).collect();
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } = &mut inst.op
            && matches!(b.function[*memory].space, Space::Global { .. })
            && !unconditional.contains(&inst.results[0])
        {
            let (id, zero) = (b.value(Scalar::U32, Op::Builtin(varying)), opaque_zero(b));
            let none = b.binary(BinaryOp::And, id, zero);
            *index = add_dependence(b, *index, none);
        }
        b.insts.push(inst);
        None
    });
}
