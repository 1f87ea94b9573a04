//! Keeps a driver from recognising the minimum or maximum of two integers.
//!
//! To use its vector instruction for one, the driver moves the scalar arithmetic around it into
//! vector registers, where it gets `!x` wrong. Its optimiser makes a `!x` from sums such as
//! `y - x - 1`, and a minimum or maximum from any branch or select. So one operand of the comparison
//! is hidden, and the value that is compared is not the value that is selected.
//!
//! ```text
//! %r: u32 = min %x %y  =>  %h: u32 = xor %y %zero   ; hidden
//!                          %c: bool = lt %x %h
//!                          %r: u32 = select %c %x %y
//! ```

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::optimization_barrier::hide;
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{BinaryOp, Block, CompareOp, Exit, Function, Op, Value};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn hide_extremes(function: &mut Function) {
    optimize::construct_ssa(function);
    let ends_a_loop = loop_tests(function);
    let chooses = select_inputs(function);
    let from_memory = taint(function, |op, from_memory| {
        matches!(op, Op::Load { .. }) || has_tainted_operand(op, from_memory)
    });
    // The driver needs to see these, to unroll a loop or to shorten the one over its items.
    let is_bound = |test: &Value| {
        !from_memory[test.index()] && (ends_a_loop.contains(test) || !chooses.contains(test))
    };
    // Hiding one of these costs nothing in a loop, and leaves an id in sight.
    let fixed = taint(function, |op, _| matches!(op, Op::Const(_) | Op::Param(_)));
    function.rewrite(|b, inst| {
        let order = match inst.op {
            Op::Compare(CompareOp::Eq | CompareOp::Ne, ..) => None,
            Op::Compare(..) if is_bound(&inst.results[0]) => None,
            Op::Compare(order, x, y) => Some((order, x, y)),
            Op::Binary(BinaryOp::Min, x, y) => Some((CompareOp::Lt, x, y)),
            Op::Binary(BinaryOp::Max, x, y) => Some((CompareOp::Gt, x, y)),
            _ => None,
        };
        let Some((order, x, y)) =
            order.filter(|&(_, x, _)| b.scalar(x).is_int() && b.scalar(x).bits() >= 32)
        else {
            b.insts.push(inst);
            return None;
        };
        let (left, right) = match fixed[x.index()] {
            true => (hide(b, x), y),
            false => (x, hide(b, y)),
        };
        let holds = b.compare(order, left, right);
        Some(smallvec![match inst.op {
            Op::Compare(..) => holds,
            _ => b.select(holds, x, y),
        }])
    });
}

/// The values that have any use but as the condition of a branch that passes on no value.
fn select_inputs(function: &Function) -> FxHashSet<Value> {
    let mut select_inputs = FxHashSet::default();
    function.body.visit_blocks(&mut |block| {
        select_inputs.extend(block.exit.values());
        for inst in &block.insts {
            let passes_nothing = |arm: &&Block| arm.exit.values().is_empty();
            if !(matches!(inst.op, Op::If { .. }) && inst.op.blocks().iter().all(passes_nothing)) {
                select_inputs.extend(inst.op.operands());
            }
        }
    });
    select_inputs
}

/// The conditions of the branches that leave a loop at once.
fn loop_tests(function: &Function) -> FxHashSet<Value> {
    let mut tests = FxHashSet::default();
    function.body.visit(&mut |inst| {
        let Op::Loop { label, body, .. } = &inst.op else {
            return;
        };
        let leaves = |exit: &Exit| matches!(exit, Exit::Break(to, _) if to == label);
        for inst in &body.insts {
            if let Op::If {
                condition,
                then,
                otherwise,
            } = &inst.op
                && (leaves(&then.exit) || leaves(&otherwise.exit))
            {
                tests.insert(*condition);
            }
        }
    });
    tests
}
