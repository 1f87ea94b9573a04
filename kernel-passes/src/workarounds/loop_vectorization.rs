//! Prevents the vectorisation of loops, for a driver whose loop vectoriser reorders float
//! reductions and crashes on calls.
//!
//! Its optimiser makes calls of its own, from a select between compared values, a rotation, a
//! division or a conversion. So the operations that are safe are listed, and every other loop gets
//! a *recurrence* that no vectoriser can compute for several iterations at once: an opaque zero
//! that is halved in each.
//!
//! ```text
//! %r: u32 = loop L0 {         =>  %r: u32 = loop L0 %zero (%z: u32) {
//!   if %done { break L0 %v }        if %done {
//!   continue L0                       %w: u32 = xor %v %z
//! }                                   break L0 %w
//!                                   }
//!                                   %half: u32 = shr %z %one
//!                                   continue L0 %half
//!                                 }
//! ```

use rustc_hash::FxHashSet;

use super::optimization_barrier::{add_dependence, opaque_zero};
use crate::optimize;
use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Exit, Function, Label, MemoryId, Op, Scalar, UnaryOp, Value,
};

/// Whether no part of the kernel is a call, or can be made one.
pub fn is_free_of_calls(function: &Function) -> bool {
    !may_call(function, &function.constants(), &function.body)
}

/// Rewrites a legalised kernel. The result is still legalised.
pub fn keep_loops_scalar(function: &mut Function) {
    optimize::construct_ssa(function);
    let constants = function.constants();
    let mut chosen = FxHashSet::default();
    function.body.visit(&mut |inst| {
        // A loop around a group's instruction is never vectorised.
        if let Op::Loop { label, body, .. } = &inst.op
            && !body.any(&mut |inst| matches!(inst.op, Op::Native(..)))
            && (may_call(function, &constants, body) || may_reduce_floats(function, body))
        {
            chosen.insert(*label);
        }
    });
    function.rewrite(|b, mut inst| {
        if let Op::Loop { label, init, body } = &mut inst.op
            && chosen.contains(label)
        {
            init.push(opaque_zero(b));
            add_recurrence(b.function, *label, body);
        }
        b.insts.push(inst);
        None
    });
}

fn may_call(function: &Function, constants: &[Option<Constant>], body: &Block) -> bool {
    use BinaryOp as B;
    let is_float = |value: Value| function.scalar(value).is_float();
    let is_bool = |value: Value| function.scalar(value) == Scalar::Bool;
    let is_constant = |value: Value| constants[value.index()].is_some();
    let mut stored = false;
    body.any(&mut |inst| match &inst.op {
        Op::Store { .. } => {
            stored = true;
            false
        }
        Op::Binary(B::Add | B::Sub | B::Mul, ..) | Op::Unary(UnaryOp::Neg | UnaryOp::Not, _) => {
            false
        }
        &Op::Binary(B::And | B::Or | B::Xor | B::Shl, x, y) => {
            !is_bool(x) && !is_constant(x) && !is_constant(y)
        }
        &(Op::Cast(from) | Op::Bitcast(from)) => {
            is_bool(from) || is_float(from) != is_float(inst.results[0])
        }
        Op::If {
            then, otherwise, ..
        } => may_become_select([then, otherwise], stored),
        Op::Unary(..)
        | Op::Binary(..)
        | Op::Math(..)
        | Op::Select(..)
        | Op::Loop { .. }
        | Op::Scope { .. } => true,
        _ => false,
    })
}

/// Whether a branch may become a select between values, or between stores.
fn may_become_select(arms: [&Block; 2], after_a_store: bool) -> bool {
    let falls_through = |arm: &Block| matches!(&arm.exit, Exit::Yield(values) if values.is_empty());
    let only_skips = |empty: &Block, other: &Block| {
        empty.insts.is_empty()
            && falls_through(other)
            && match empty.exit {
                Exit::Break(..) => true,
                Exit::Continue(..) => false,
                _ => !after_a_store,
            }
    };
    !only_skips(arms[0], arms[1]) && !only_skips(arms[1], arms[0])
}

/// Whether float arithmetic may feed the next iteration's, in a parameter or through memory.
fn may_reduce_floats(function: &Function, body: &Block) -> bool {
    let is_float = |value: &Value| function.scalar(*value).is_float();
    let [mut loaded, mut stored]: [FxHashSet<MemoryId>; 2] = Default::default();
    body.visit(&mut |inst| match &inst.op {
        Op::Load { memory, .. } if is_float(&inst.results[0]) => _ = loaded.insert(*memory),
        Op::Store { memory, .. } => _ = stored.insert(*memory),
        _ => {}
    });
    !function.attributes.fast_math
        && (body.params.iter().any(is_float) || !loaded.is_disjoint(&stored))
}

/// Adds the parameter. So that it is not dead, it is mixed into the values that leave the loop, and
/// into the first that is stored.
fn add_recurrence(function: &mut Function, label: Label, body: &mut Block) {
    let zero = function.add_value(Scalar::U32);
    body.params.push(zero);
    let mut inner = FxHashSet::default();
    body.visit(&mut |inst| {
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
            inner.insert(label);
        }
    });
    let mut stored = false;
    body.visit_blocks_mut(&mut |block| {
        let mut b = Builder::new(function);
        for mut inst in std::mem::take(&mut block.insts) {
            b.location = inst.location;
            if let Op::Store { values, .. } = &mut inst.op
                && !std::mem::replace(&mut stored, true)
            {
                values[0] = add_dependence(&mut b, values[0], zero);
            }
            b.insts.push(inst);
        }
        match &mut block.exit {
            Exit::Continue(to, values) if *to == label => {
                values.push(b.binary_with(BinaryOp::Shr, zero, 1));
            }
            Exit::Break(to, values) | Exit::Continue(to, values) if !inner.contains(to) => {
                for value in values {
                    *value = add_dependence(&mut b, *value, zero);
                }
            }
            _ => {}
        }
        block.insts = b.insts;
    });
}
