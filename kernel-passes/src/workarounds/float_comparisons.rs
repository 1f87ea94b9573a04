//! Hides an operand of float comparisons, minima and maxima, from drivers that forget NaN and -0.
//!
//! Some decide a comparison by range analysis, so that `x.abs() >= 0.0` holds for a NaN, or turn a
//! select between compared values into `min`. Others drop the second of two clamps by one constant,
//! though only that one removes a NaN. A kernel with `fast_math` is left alone.
//!
//! ```text
//! %k: f32 = const 0.0  =>  %k: f32 = const 0.0
//! %c: bool = ge %a %k      %c: bool = ge %a %k.h
//! ```

use super::optimization_barrier::hide;
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{BinaryOp, Function, Op};

/// Keeps a driver from deciding a comparison of floats by their ranges, which leaves NaN out, and
/// from taking a select between compared values for `min`. One operand of each is hidden: a constant
/// if there is one, since that costs nothing in a loop.
pub fn hide_float_comparisons(function: &mut Function) {
    if function.attributes.fast_math {
        return;
    }
    let constants = function.constants();
    function.rewrite(|b, mut inst| {
        if let Op::Compare(_, x, y) | Op::Binary(BinaryOp::Min | BinaryOp::Max, x, y) = &mut inst.op
            && b.scalar(*x).is_float()
        {
            let operand = if constants[x.index()].is_some() { x } else { y };
            *operand = hide(b, *operand);
        }
        b.insts.push(inst);
        None
    });
}

/// Keeps a driver from taking `max(max(x, 1), 1)` for its inner half, when both are selects between
/// compared values and only the outer one drops a NaN. It does so only if it knows the bound.
pub fn hide_float_bounds(function: &mut Function) {
    if function.attributes.fast_math {
        return;
    }
    optimize::construct_ssa(function);
    let constants = function.constants();
    let from_choice = taint(function, |op, from_choice| match op {
        Op::Select(..) | Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) => true,
        Op::Load { memory, .. } => !function[*memory].space.is_read_only(),
        op => has_tainted_operand(op, from_choice) || !op.blocks().is_empty(),
    });
    function.rewrite(|b, mut inst| {
        if let Op::Compare(_, x, y) | Op::Binary(BinaryOp::Min | BinaryOp::Max, x, y) = &mut inst.op
            && b.scalar(*x).is_float()
            && (from_choice[x.index()] || from_choice[y.index()])
        {
            for operand in [x, y] {
                if constants[operand.index()].is_some() {
                    *operand = hide(b, *operand);
                }
            }
        }
        b.insts.push(inst);
        None
    });
}
