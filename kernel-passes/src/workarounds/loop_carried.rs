//! Makes loop-carried values look divergent, for a driver whose uniformity analysis is wrong.
//!
//! If all of a loop's exits lie in one arm of a branch, the driver assumes that every item reaches
//! that arm together. So it keeps one copy, for a whole subgroup, of a value that starts uniform
//! and is updated only there, though items update it in different iterations. Its optimiser moves
//! exits into arms, so any loop with a branch may become such a loop.
//!
//! Each such value starts from a zero that seems to depend on the local id. Induction variables,
//! which take the same step in every iteration, are left alone. Showing only one axis of the id:
//!
//! ```text
//! loop L0 %first (%count: u32) { ... }  =>  %id: u32 = builtin local_id.0
//!                                           %z: u32 = and %id %zero
//!                                           %start: u32 = xor %first %z
//!                                           loop L0 %start (%count: u32) { ... }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::optimization_barrier::{add_dependence, opaque_zero};
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{
    BinaryOp, Block, Builder, Builtin, Exit, Function, Label, MemoryId, Op, Scalar, Space, Value,
    Values,
};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn vary_carried_values(function: &mut Function) {
    optimize::construct_ssa(function);
    let arrays = arrays_in_branching_loops(function);
    let updated = taint(function, |op, updated| match op {
        Op::Load { memory, .. } => arrays.contains(memory),
        op => has_tainted_operand(op, updated),
    });
    function.rewrite(|b, mut inst| {
        match &mut inst.op {
            Op::Loop { label, init, body } if has_branches(*label, body) => {
                for (first, is_induction) in init.iter_mut().zip(induction_variables(*label, body))
                {
                    if !is_induction {
                        *first = make_divergent(b, *first);
                    }
                }
            }
            // The driver may keep an array's elements as it does variables.
            Op::Store { memory, values, .. } if arrays.contains(memory) => {
                for value in values {
                    if !updated[value.index()] {
                        *value = make_divergent(b, *value);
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
fn make_divergent(b: &mut Builder<'_>, value: Value) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| b.value(Scalar::U32, Op::Builtin(Builtin::LocalId(axis))));
    let plane = b.binary(BinaryOp::Or, x, y);
    let ids = b.binary(BinaryOp::Or, plane, z);
    let zero = opaque_zero(b);
    let zero = b.binary(BinaryOp::And, ids, zero);
    add_dependence(b, value, zero)
}

/// Whether there is more than one way through an iteration of the loop `label`.
fn has_branches(label: Label, body: &Block) -> bool {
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
fn induction_variables(label: Label, body: &Block) -> Vec<bool> {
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

/// The private arrays that are stored to in a loop with branches.
fn arrays_in_branching_loops(function: &Function) -> FxHashSet<MemoryId> {
    let mut arrays = FxHashSet::default();
    function.body.visit(&mut |inst| match &inst.op {
        Op::Loop { label, body, .. } if has_branches(*label, body) => body.visit(&mut |inst| {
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
