//! Shared memory starts zeroed. Drivers leave it as the last group did, so the items clear it
//! together before anything else, unless the kernel provably writes whatever it reads.

use super::{Machine, written};
use lanefold_ir::Native;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Function, MemoryId, Op, Scalar, Space, Value, Values,
};

pub(super) fn zero_shared_memory(function: &mut Function, machine: &Machine) {
    let mut pending = Vec::new();
    for (index, memory) in (0..).zip(&mut function.memories) {
        if let Space::Shared {
            element,
            len: Some(len),
            zeroed,
        } = &mut memory.space
            && std::mem::take(zeroed)
        {
            pending.push((MemoryId(index), *element, *len));
        }
    }
    pending.retain(|&(memory, _, len)| {
        len > 0 && !written::before_read(function, machine, memory, len)
    });
    if pending.is_empty() {
        return;
    }
    let mut b = Builder::new(function);
    let position = machine.position(&mut b);
    for (memory, element, len) in pending {
        clear(&mut b, machine, position, (memory, element, len));
    }
    b.effect(Op::Native(Native::GroupBarrier, Values::new()));
    let prologue = b.insts;
    function.body.insts.splice(0..0, prologue);
}

/// Neighbouring items write neighbouring elements, in as many rounds as it takes.
fn clear(
    b: &mut Builder<'_>,
    machine: &Machine,
    position: Value,
    (memory, element, len): (MemoryId, Scalar, u64),
) {
    let items: u64 = machine.items().into();
    let whole = len / items * items;
    let zero = b.constant(element, 0);
    if whole > 0 {
        b.count(Scalar::U32, whole, items, |b, offset| {
            let index = b.binary(BinaryOp::Add, offset, position);
            b.store(memory, index, zero);
        });
    }
    if whole < len {
        let inside = b.compare_with(CompareOp::Lt, position, len - whole);
        b.when(inside, |b| {
            let index = b.binary_with(BinaryOp::Add, position, whole);
            b.store(memory, index, zero);
        });
    }
}
