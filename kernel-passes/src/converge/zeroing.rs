//! Zeroes shared memory at the start of a kernel.
//!
//! The language promises zeroed shared memory, but drivers leave it as the last group did. So the
//! items clear it together, unless `definite_init` proves that the kernel writes whatever it reads.
//! For a group of four items, with the loop's one iteration written out:
//!
//! ```text
//! memory @s: shared u32 4 zeroed  =>  memory @s: shared u32 4
//!                                     %i: u32 = builtin local_id.0
//!                                     store @s %i %zero
//!                                     native group_barrier
//! ```

use super::GroupConfig;
use super::definite_init::is_written_before_read;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Function, MemoryId, Native, Op, Scalar, Space, Value, Values,
};

pub(super) fn zero_shared_memory(function: &mut Function, config: &GroupConfig) {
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
        len > 0 && !is_written_before_read(function, config, memory, len)
    });
    if pending.is_empty() {
        return;
    }
    let mut b = Builder::new(function);
    let position = config.position(&mut b);
    for (memory, element, len) in pending {
        clear(&mut b, config, position, (memory, element, len));
    }
    b.effect(Op::Native(Native::GroupBarrier, Values::new()));
    let prologue = b.insts;
    function.body.insts.splice(0..0, prologue);
}

/// Neighbouring items write neighbouring elements, in as many rounds as it takes.
fn clear(
    b: &mut Builder<'_>,
    config: &GroupConfig,
    position: Value,
    (memory, element, len): (MemoryId, Scalar, u64),
) {
    let items: u64 = config.items().into();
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
