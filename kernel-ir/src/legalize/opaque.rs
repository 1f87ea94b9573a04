//! Hides values from a driver whose optimiser would do the wrong thing with them.

use super::constants;
use crate::hardware::Builtin;
use crate::{BinaryOp, Builder, Constant, Function, Inst, MathOp, Op, Scalar, Value};

/// Which float operations get hidden operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// Divisions, and roundings from `f64` to `f32`.
    Quotients,
    /// Those, and sums, differences and products.
    All,
}

/// A `U32` of 0 that no optimiser knows: the top bit of a dispatch's number of groups.
pub(super) fn opaque_zero(b: &mut Builder<'_>) -> Value {
    let groups: Value = b.value(Scalar::U32, Op::Builtin(Builtin::GroupCount(0)));
    b.binary_with(BinaryOp::Shr, groups, 31)
}

/// Keeps a driver from taking `0 / x` or `0 * x` for 0, `x + 0` for `x`, or `n as f64 as f32` for
/// `n as f32`. Its own folding may find a zero that is not a constant here, so only a constant other
/// than zero is left in sight.
pub fn hide_float_operands(function: &mut Function, hidden: Hidden) {
    if function.attributes.fast_math {
        return;
    }
    let constants: Vec<Option<Constant>> = constants(function);
    function.rewrite(|b: &mut Builder<'_>, mut inst: Inst| {
        let applies: bool = match inst.op {
            Op::Binary(BinaryOp::Div, ..) => true,
            Op::Cast(from) => b.ty(from) == Scalar::F64,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            | Op::Math(MathOp::MulAdd, _) => hidden == Hidden::All,
            _ => false,
        };
        if applies && b.ty(inst.results[0]).is_float() {
            inst.op.for_each_operand_mut(|value: &mut Value| {
                if constants[value.index()]
                    .is_none_or(|constant: Constant| constant.to_float() == 0.0)
                {
                    *value = hide(b, *value);
                }
            });
        }
        b.insts.push(inst);
        None
    });
}

fn hide(b: &mut Builder<'_>, value: Value) -> Value {
    let ty: Scalar = b.ty(value);
    let zero: Value = opaque_zero(b);
    let zero: Value = b.cast(ty.unsigned(), zero);
    let bits: Value = b.bitcast(ty.unsigned(), value);
    let bits: Value = b.binary(BinaryOp::Or, bits, zero);
    b.bitcast(ty, bits)
}
