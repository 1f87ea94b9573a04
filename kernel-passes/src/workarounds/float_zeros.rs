//! Hides the operands of float arithmetic, from a driver that applies fast-math identities unasked.
//!
//! It folds `0 / x` and `0 * x` to 0, and `x + 0` to `x`, which is wrong for a NaN, an infinity or
//! -0. It also merges two roundings into one. A kernel with `fast_math` is left alone.
//!
//! ```text
//! %r: f32 = div %x %y  =>  %r: f32 = div %x.h %y.h
//! ```

use super::optimization_barrier::hide;
use lanefold_ir::{BinaryOp, Function, MathOp, Op, Scalar};

/// Which float operations get hidden operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum HiddenOperands {
    /// Divisions, and roundings from `f64` to `f32`.
    Quotients,
    /// Those, and sums, differences and products.
    All,
}

/// Keeps a driver from taking `0 / x` for 0, or `n as f64 as f32` for `n as f32`.
pub fn hide_zeros_in_quotients(function: &mut Function) {
    hide_float_operands(function, HiddenOperands::Quotients);
}

/// As [`hide_zeros_in_quotients`], and keeps it from taking `0 * x` for 0 or `x + 0` for `x`.
pub fn hide_zeros(function: &mut Function) {
    hide_float_operands(function, HiddenOperands::All);
}

/// A driver's own folding may find a zero that is not a constant here, so only a constant other than
/// zero is left in sight.
fn hide_float_operands(function: &mut Function, hidden: HiddenOperands) {
    if function.attributes.fast_math {
        return;
    }
    let constants = function.constants();
    function.rewrite(|b, mut inst| {
        let applies = match inst.op {
            Op::Binary(BinaryOp::Div, ..) => true,
            Op::Cast(from) => b.scalar(from) == Scalar::F64,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            | Op::Math(MathOp::MulAdd, _) => hidden == HiddenOperands::All,
            _ => false,
        };
        if applies && b.scalar(inst.results[0]).is_float() {
            inst.op.for_each_operand_mut(|value| {
                if constants[value.index()].is_none_or(|constant| constant.to_float() == 0.0) {
                    *value = hide(b, *value);
                }
            });
        }
        b.insts.push(inst);
        None
    });
}
