//! Atomic updates as plain ones, for a launch that one hardware item runs alone.
//!
//! Cores that update one buffer pass its cache lines back and forth, which takes far longer than a short
//! kernel's other work.
//!
//! ```text
//! %old: f32 = atomic add @bins %i %x relaxed  =>  %old: f32 = load @bins %i
//!                                                 %new: f32 = add %old %x
//!                                                 store @bins %i %new
//! ```

use lanefold_ir::{BinaryOp, Function, Inst, MemoryId, Op, Space, Value};

/// The operator, the element and the operand of an atomic update of a buffer.
fn update(function: &Function, inst: &Inst) -> Option<(BinaryOp, MemoryId, Value, Value)> {
    match inst.op {
        Op::Atomic {
            op,
            memory,
            index,
            ref operands,
            ..
        } if matches!(function[memory].space, Space::Global { .. }) => {
            Some((op.arithmetic()?, memory, index, operands[0]))
        }
        _ => None,
    }
}

/// How many atomic updates of buffers are under no branch.
pub fn unconditional_updates(function: &Function) -> usize {
    let insts = function.body.insts.iter();
    insts.filter_map(|inst| update(function, inst)).count()
}

pub(in crate::launch) fn make_updates_plain(function: &mut Function) {
    function.rewrite(|b, inst| {
        let Some((op, memory, index, operand)) = update(b.function, &inst) else {
            b.insts.push(inst);
            return None;
        };
        let old = b.load(b.scalar(operand), memory, index);
        let new = b.binary(op, old, operand);
        b.store(memory, index, new);
        Some(inst.results.iter().map(|_| old).collect())
    });
}
