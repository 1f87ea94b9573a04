//! Hides values from a driver whose optimiser would do the wrong thing with them.

use smallvec::smallvec;

use super::constants;
use crate::hardware::Builtin;
use crate::{BinaryOp, Builder, Constant, Function, Inst, MathOp, Op, Scalar, UnaryOp, Value};

/// Which float operations get hidden operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// Divisions, and roundings from `f64` to `f32`.
    Quotients,
    /// Those, and sums, differences and products.
    All,
}

/// A `U32` of 0 that no optimiser knows: the top bit of how many groups are left along x. Some
/// know the range of each built-in, but not that a group's id is below the count.
pub(super) fn opaque_zero(b: &mut Builder<'_>) -> Value {
    zero_of(b, Scalar::U32)
}

/// The same as a `U32`, or as a `U64` where a dispatch may have 2^31 groups.
fn zero_of(b: &mut Builder<'_>, ty: Scalar) -> Value {
    let groups: Value = b.value(ty, Op::Builtin(Builtin::GroupCount(0)));
    let group: Value = b.value(ty, Op::Builtin(Builtin::GroupId(0)));
    let left: Value = b.binary(BinaryOp::Sub, groups, group);
    b.binary_with(BinaryOp::Shr, left, (ty.bits() - 1).into())
}

/// Keeps a driver from taking `-x < 0` for `x > 0`, which is wrong for `MIN`. Each common spelling
/// of an integer's negative gets an unknown zero.
pub fn hide_negations(function: &mut Function) {
    let constants: Vec<Option<Constant>> = constants(function);
    function.rewrite(|b: &mut Builder<'_>, inst: Inst| {
        let bits = |value: Value| constants[value.index()].map(|constant: Constant| constant.bits);
        let ty: Scalar = inst
            .results
            .first()
            .map_or(Scalar::Bool, |&value: &Value| b.ty(value));
        let negates = |factor: &u64| (factor.wrapping_neg() & ty.mask()).is_power_of_two();
        let parts: Option<(BinaryOp, u64, Value)> = match inst.op {
            _ if !ty.is_int() => None,
            Op::Unary(UnaryOp::Neg, x) => Some((BinaryOp::Sub, 0, x)),
            Op::Unary(UnaryOp::Not, x) => Some((BinaryOp::Xor, u64::MAX, x)),
            Op::Binary(BinaryOp::Sub, zero, x) if bits(zero) == Some(0) => {
                Some((BinaryOp::Sub, 0, x))
            }
            Op::Binary(BinaryOp::Mul, x, y) => {
                [(x, y), (y, x)]
                    .into_iter()
                    .find_map(|(factor, x): (Value, Value)| {
                        Some((BinaryOp::Mul, bits(factor).filter(negates)?, x))
                    })
            }
            _ => None,
        };
        let Some((op, fixed, x)) = parts else {
            b.insts.push(inst);
            return None;
        };
        let zero: Value = zero_of(b, Scalar::U64);
        let hidden: Value = b.binary_with(BinaryOp::Add, zero, fixed);
        let hidden: Value = b.cast(ty, hidden);
        Some(smallvec![b.binary(op, hidden, x)])
    });
}

/// Keeps a driver from comparing a widened `i32` with a constant at the narrow width, with the wrong
/// bounds.
pub fn hide_sign_extensions(function: &mut Function) {
    function.rewrite(|b: &mut Builder<'_>, inst: Inst| {
        if let Op::Cast(from) = inst.op
            && let (Scalar::I32, wide @ (Scalar::I64 | Scalar::U64)) =
                (b.ty(from), b.ty(inst.results[0]))
        {
            let result: Value = b.value(wide, inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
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
    let bits: Value = b.binary(BinaryOp::Xor, bits, zero);
    b.bitcast(ty, bits)
}

/// Keeps a driver from recognising idioms that it then cannot compile, or gets wrong:
///
/// - a three-way comparison, by its -1 or its difference of two flags;
/// - a 64-bit subtraction that saturates, by what it subtracts and by its result;
/// - a change to a float's sign bit, which as a float operation would not keep a NaN's bits.
pub fn hide_idioms(function: &mut Function) {
    let constants: Vec<Option<Constant>> = constants(function);
    let number = |value: Value| constants.get(value.index()).copied().flatten();
    let is_minus_one = |value: Value| {
        number(value).is_some_and(|it: Constant| it.ty.is_int() && it.bits == it.ty.mask())
    };
    let mut flags: Vec<bool> = vec![false; constants.len()];
    function.rewrite(|b: &mut Builder<'_>, mut inst: Inst| {
        let ty: Option<Scalar> = inst.results.first().map(|&value: &Value| b.ty(value));
        let is_wide: bool = matches!(ty, Some(Scalar::U64 | Scalar::I64));
        let is_negative =
            |value: Value| number(value).is_some_and(|it: Constant| it.bits >> 63 != 0);
        let mut targets: Vec<&mut Value> = Vec::new();
        match &mut inst.op {
            Op::Select(_, yes, no) => {
                flags[inst.results[0].index()] = number(*yes).and(number(*no)).is_some();
                targets.extend(
                    [yes, no]
                        .into_iter()
                        .filter(|arm: &&mut Value| is_minus_one(**arm)),
                );
            }
            Op::Binary(op, x, y) => {
                let hides: bool = match op {
                    BinaryOp::Sub => is_wide || (flags[x.index()] && flags[y.index()]),
                    BinaryOp::Add => is_wide && is_negative(*y),
                    _ => false,
                };
                targets.extend(hides.then_some(y));
            }
            _ => {}
        }
        let subtracts: bool = is_wide && !targets.is_empty();
        for target in targets {
            *target = hide(b, *target);
        }
        let hides_result: bool = match inst.op {
            Op::Binary(..) => subtracts,
            Op::Bitcast(from) => b.ty(from).is_float(),
            _ => false,
        };
        if let (Some(ty), true) = (ty, hides_result) {
            let result: Value = b.value(ty, inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}
