//! Turns a computed index into a tiny private array into selects.
//!
//! Such an array is mostly a point, indexed by an axis. With only constant indices left, scalar
//! replacement keeps it in registers, where the bounds proof can follow its elements.
//!
//! ```text
//! %x: u32 = load @a %i  =>  %a0: u32 = load @a %zero
//!                           %a1: u32 = load @a %one
//!                           %is_one: bool = eq %i %one
//!                           %x: u32 = select %is_one %a1 %a0
//! ```

use rustc_hash::FxHashSet;

use lanefold_ir::{Builder, CompareOp, Function, MemoryId, Op, Scalar, Space, Value, Values};

/// The longest array that gets selects.
const LONGEST: u64 = 4;

/// Rewrites the accesses, and returns whether there were any. It follows unrolling, which does better.
pub(super) fn select_elements(function: &mut Function) -> bool {
    let mut atomic: FxHashSet<MemoryId> = FxHashSet::default();
    function.body.visit(&mut |inst| {
        if let Op::Atomic { memory, .. } = inst.op {
            atomic.insert(memory);
        }
    });
    let mut changed = false;
    function.rewrite(|b, inst| {
        if let Op::Load { memory, index, .. } | Op::Store { memory, index, .. } = inst.op
            && let Space::Private { element, len } = b.function[memory].space
            && (1..=LONGEST).contains(&len)
            && !atomic.contains(&memory)
        {
            changed = true;
            let elements = elements(b, memory, element, len, index);
            let Op::Store { values, .. } = &inst.op else {
                let pick = |found: Value, it: &Element| b.select(it.is_meant, it.value, found);
                let found = elements[1..].iter().fold(elements[0].value, pick);
                return Some(Values::from_slice(&[found]));
            };
            for element in elements {
                let value = b.select(element.is_meant, values[0], element.value);
                b.store(memory, element.index, value);
            }
            return None;
        }
        b.insts.push(inst);
        None
    });
    changed
}

struct Element {
    index: Value,
    /// Whether the access is to this one.
    is_meant: Value,
    value: Value,
}

fn elements(
    b: &mut Builder<'_>,
    memory: MemoryId,
    ty: Scalar,
    len: u64,
    meant: Value,
) -> Vec<Element> {
    let element = |k: u64| {
        let index = b.constant(b.scalar(meant), k);
        Element {
            index,
            is_meant: b.compare(CompareOp::Eq, meant, index),
            value: b.load(ty, memory, index),
        }
    };
    (0..len).map(element).collect()
}
