//! Expands the float atomics that a device lacks into compare-and-swap loops.
//!
//! The loop compares bits and not floats, so that it ends for a NaN and tells -0 from +0.
//!
//! ```text
//! %old: f32 = atomic max relaxed @y %i %v
//! =>
//! %first: f32 = atomic load relaxed @y %i
//! %old: f32 = loop L0 %first (%seen: f32) {
//!   %new: f32 = max %seen %v
//!   %found: f32 = atomic compare_exchange relaxed @y %i %seen %new
//!   %a: u32 = bitcast %seen
//!   %b: u32 = bitcast %found
//!   %swapped: bool = eq %a %b
//!   if %swapped { break L0 %found }
//!   continue L0 %found
//! }
//! ```

use lanefold_ir::target::{Feature, Features};
use lanefold_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Exit, Function, MemoryId, MemoryOrder, Op, Space,
    Value, Values,
};

/// Float arithmetic that the device cannot do atomically becomes a compare-and-swap loop.
pub(super) fn replace_missing(function: &mut Function, features: Features) {
    // Shared memory holds one type, and only integers can be compared and swapped. So a shared
    // memory keeps its native additions only if it needs nothing else.
    let mut mixed = vec![false; function.memories.len()];
    let mut any = false;
    function.body.visit(&mut |inst| {
        if let Op::Atomic { op, memory, .. } = inst.op {
            mixed[memory.index()] |= !matches!(op, AtomicOp::Add | AtomicOp::Sub);
            any = true;
        }
    });
    if !any {
        return;
    }
    function.rewrite(|b, inst| {
        if let Op::Atomic {
            op,
            memory,
            index,
            ref operands,
            order,
        } = inst.op
            && let (Some(arithmetic), &[operand]) = (op.arithmetic(), &operands[..])
            && b.scalar(operand).is_float()
        {
            let shared = matches!(b.function[memory].space, Space::Shared { .. });
            let feature = Feature::for_atomic(op, b.scalar(operand), shared);
            let native = matches!(op, AtomicOp::Add | AtomicOp::Sub)
                && feature.is_some_and(|feature| features.has(feature))
                && !(shared && mixed[memory.index()]);
            if !native {
                return Some(retry(b, (memory, index), arithmetic, operand, order));
            }
        }
        b.insts.push(inst);
        None
    });
}

/// Applies `op` to an element, retrying until no other item has written it in between. Returns the
/// old value.
fn retry(
    b: &mut Builder<'_>,
    (memory, index): (MemoryId, Value),
    op: BinaryOp,
    operand: Value,
    order: MemoryOrder,
) -> Values {
    let ty = b.scalar(operand);
    let access = |b: &mut Builder<'_>, op: AtomicOp, operands: &[Value], order: MemoryOrder| {
        let op = Op::Atomic {
            op,
            memory,
            index,
            operands: Values::from_slice(operands),
            order,
        };
        b.push(&[ty.into()], op)
    };
    let guess = access(b, AtomicOp::Load, &[], MemoryOrder::Relaxed);
    b.repeat(&guess, &[ty.into()], |b, label, old| {
        let new = b.binary(op, old[0], operand);
        let found = access(b, AtomicOp::CompareExchange, &[old[0], new], order);
        let [expected, actual] = [old[0], found[0]].map(|v| b.bitcast(ty.unsigned(), v));
        let swapped = b.compare(CompareOp::Eq, expected, actual);
        b.exit_if(swapped, Exit::Break(label, found.clone()));
        Exit::Continue(label, found)
    })
}
