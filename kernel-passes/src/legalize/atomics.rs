//! Legalises float atomics. Targets compare and exchange only integers, and have no atomic
//! subtraction of floats.
//!
//! A *move* is an atomic access that does no arithmetic. It becomes an access to the float's bits,
//! and a subtraction becomes the addition of the negative.
//!
//! ```text
//! %old: f32 = atomic sub relaxed @y %i %v  =>  %minus: f32 = neg %v
//!                                              %old: f32 = atomic add relaxed @y %i %minus
//! ```

use lanefold_ir::{
    AtomicOp, Builder, Function, Inst, MemoryId, Op, Scalar, Space, UnaryOp, Values,
};

/// Makes each atomic move of a float a move of its bits. Shared memory holds one type, so such a
/// memory becomes one of integers, unless it has a native addition.
pub(super) fn move_floats_as_integers(function: &mut Function) {
    let mut moves = vec![false; function.memories.len()];
    let mut adds = moves.clone();
    function.body.visit(&mut |inst| {
        if let (Op::Atomic { op, memory, .. }, Some(_)) = (&inst.op, float_type(function, inst)) {
            let uses: &mut [bool] = if is_move(*op) { &mut moves } else { &mut adds };
            uses[memory.index()] = true;
        }
    });
    if !moves.contains(&true) && !adds.contains(&true) {
        return;
    }
    for (index, memory) in function.memories.iter_mut().enumerate() {
        if let Space::Shared { element, .. } = &mut memory.space
            && moves[index]
            && !adds[index]
        {
            *element = element.unsigned();
        }
    }
    function.rewrite(|b, mut inst| {
        if let (Some(memory), Some(ty)) = (inst.op.memory(), float_type(b.function, &inst)) {
            if moves_bits(b.function, memory, &inst.op) {
                return Some(as_integers(b, inst, ty));
            }
            if let Op::Atomic {
                op: op @ AtomicOp::Sub,
                operands,
                ..
            } = &mut inst.op
            {
                *op = AtomicOp::Add;
                operands[0] = b.unary(UnaryOp::Neg, operands[0]);
            }
        }
        b.insts.push(inst);
        None
    });
}

fn is_move(op: AtomicOp) -> bool {
    matches!(
        op,
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange
    )
}

/// The type that an access moves, if it is a float.
fn float_type(function: &Function, inst: &Inst) -> Option<Scalar> {
    function.access_type(inst).filter(|ty| ty.is_float())
}

fn moves_bits(function: &Function, memory: MemoryId, access: &Op) -> bool {
    match function[memory].space.element() {
        Some(element) => element.is_int(),
        None => matches!(*access, Op::Atomic { op, .. } if is_move(op)),
    }
}

fn as_integers(b: &mut Builder<'_>, mut inst: Inst, ty: Scalar) -> Values {
    if let Op::Store { values, .. }
    | Op::Atomic {
        operands: values, ..
    } = &mut inst.op
    {
        for value in values {
            *value = b.bitcast(ty.unsigned(), *value);
        }
    }
    let bits = b.push(&vec![ty.unsigned().into(); inst.results.len()], inst.op);
    bits.into_iter().map(|value| b.bitcast(ty, value)).collect()
}
