//! Keeps a driver from holding one copy, for a whole subgroup, of what a loop changes in a branch.
//!
//! If all of a loop's exits lie in one arm, the driver takes every item to reach that arm together.
//! So a count that starts equal and steps only there is shared, though items step it at different
//! times. Its optimiser moves exits into arms, so any loop that forks may become such a loop.
//!
//! Such a value starts from a zero that seems to differ between items.

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::{mix, opaque_zero};
use super::{follows, marks};
use crate::optimize;
use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, Block, Builder, Exit, Function, Label, MemoryId, Op, Scalar, Space, Value, Values,
};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn vary_carried_values(function: &mut Function) {
    optimize::construct_ssa(function);
    let arrays = arrays_in_forks(function);
    let updated = marks(function, |op, updated| match op {
        Op::Load { memory, .. } => arrays.contains(memory),
        op => follows(op, updated),
    });
    function.rewrite(|b, mut inst| {
        match &mut inst.op {
            Op::Loop { label, init, body } if forks(*label, body) => {
                for (first, is_counter) in init.iter_mut().zip(counters(*label, body)) {
                    if !is_counter {
                        *first = vary(b, *first);
                    }
                }
            }
            // The driver may keep an array's elements as it does variables.
            Op::Store { memory, values, .. } if arrays.contains(memory) => {
                for value in values {
                    if !updated[value.index()] {
                        *value = vary(b, *value);
                    }
                }
            }
            _ => {}
        }
        b.insts.push(inst);
        None
    });
}

/// `value`, in a form that seems to differ between the items of a group of any shape.
fn vary(b: &mut Builder<'_>, value: Value) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| b.value(Scalar::U32, Op::Builtin(Builtin::LocalId(axis))));
    let plane = b.binary(BinaryOp::Or, x, y);
    let ids = b.binary(BinaryOp::Or, plane, z);
    let zero = opaque_zero(b);
    let zero = b.binary(BinaryOp::And, ids, zero);
    mix(b, value, zero)
}

/// Whether there is more than one way through an iteration of the loop `label`.
fn forks(label: Label, body: &Block) -> bool {
    let leaves = |arm: &Block| match arm.exit {
        Exit::Yield(_) => false,
        Exit::Continue(target, _) => target != label,
        Exit::Break(..) | Exit::Return | Exit::Unreachable => true,
    };
    body.any(&mut |inst| match &inst.op {
        Op::If {
            then, otherwise, ..
        } => !leaves(then) && !leaves(otherwise),
        Op::Loop { .. } | Op::Scope { .. } => true,
        _ => false,
    })
}

/// Whether each parameter of the loop `label` takes the same fixed step in every iteration.
fn counters(label: Label, body: &Block) -> Vec<bool> {
    let mut changing: FxHashSet<Value> = body.params.iter().copied().collect();
    // Each result of a fixed step, with the value that it starts from.
    let mut steps: FxHashMap<Value, Value> = FxHashMap::default();
    for inst in &body.insts {
        match inst.op {
            Op::Const(_) => continue,
            Op::Binary(_, from, step) if !changing.contains(&step) => {
                steps.insert(inst.results[0], from);
            }
            _ => {}
        }
        changing.extend(&inst.results);
    }
    let mut nexts = Vec::new();
    body.visit_blocks(&mut |block| match &block.exit {
        Exit::Continue(target, values) if *target == label => nexts.push(values.clone()),
        _ => {}
    });
    let counts = |(at, param): (usize, &Value)| {
        let steps = |next: &Values| next[at] == nexts[0][at] && steps.get(&next[at]) == Some(param);
        nexts.iter().all(steps)
    };
    body.params.iter().enumerate().map(counts).collect()
}

/// The local arrays that are stored to in a loop that forks.
fn arrays_in_forks(function: &Function) -> FxHashSet<MemoryId> {
    let mut arrays = FxHashSet::default();
    function.body.visit(&mut |inst| match &inst.op {
        Op::Loop { label, body, .. } if forks(*label, body) => body.visit(&mut |inst| {
            if let Op::Store { memory, .. } = inst.op
                && matches!(function[memory].space, Space::Private { .. })
            {
                arrays.insert(memory);
            }
        }),
        _ => {}
    });
    arrays
}
