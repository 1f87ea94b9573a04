//! Hides the arguments of maths functions, from drivers that fold those functions wrongly.
//!
//! One driver's library has undefined behaviour for a NaN or a large number that its optimiser
//! knows. Another's known-bits analysis contradicts itself on the absolute value of a negative
//! number.
//!
//! ```text
//! %r: f32 = floor %x  =>  %r: f32 = floor %x.h
//! ```

use super::optimization_barrier::hide;
use lanefold_ir::{BinaryOp, Function, MathOp, Op, Scalar};

/// Keeps a driver from folding a function of its library, whose code is undefined for a NaN or a
/// large number that the optimiser knows.
pub fn hide_library_arguments(function: &mut Function) {
    hide_operands(function, |op, ty| match op {
        Op::Math(op, _) => !matches!(op, MathOp::Abs | MathOp::MulAdd | MathOp::Sqrt),
        Op::Binary(BinaryOp::Rem, ..) => ty.is_float(),
        _ => false,
    });
}

/// Keeps a driver from knowing the sign of the `x` in `x.abs()`. If that is set, it takes the
/// result's to be both set and clear, and folds whatever reads its bits.
pub fn hide_signs(function: &mut Function) {
    hide_operands(function, |op, _| matches!(op, Op::Math(MathOp::Abs, _)));
}

/// Hides the operands of each operation that `applies` picks, given its result's type.
fn hide_operands(function: &mut Function, applies: fn(&Op, Scalar) -> bool) {
    function.rewrite(|b, mut inst| {
        if let [result] = inst.results[..]
            && applies(&inst.op, b.scalar(result))
        {
            inst.op
                .for_each_operand_mut(|value| *value = hide(b, *value));
        }
        b.insts.push(inst);
        None
    });
}
