//! Hides values from a driver whose optimiser would do the wrong thing with them.

use smallvec::smallvec;

use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Function, MathOp, Op, Param, ParamId, Role, Scalar, UnaryOp,
    Value,
};

/// Which float operations get hidden operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hidden {
    /// Divisions, and roundings from `f64` to `f32`.
    Quotients,
    /// Those, and sums, differences and products.
    All,
}

/// The parameter that every launch sets to 0, which is added if the function has none.
///
/// Nothing made from built-ins would do: a driver knows their ranges, and learns more from a test
/// such as `id == 0`.
pub fn zero_param(function: &mut Function) -> ParamId {
    let is_zero = |param: &Param| param.role == Role::Zero;
    match function.params.iter().rposition(is_zero) {
        Some(at) => ParamId(at as u32),
        None => function.add_param("zero", Scalar::U32, Role::Zero),
    }
}

/// A `U32` of 0 that no optimiser knows.
pub(super) fn opaque_zero(b: &mut Builder<'_>) -> Value {
    let zero = zero_param(b.function);
    b.param(zero)
}

/// Keeps a driver from taking `-x < 0` for `x > 0`, which is wrong for `MIN`. Each common spelling
/// of an integer's negative gets an unknown zero.
pub fn hide_negations(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, inst| {
        let bits = |value: Value| constants[value.index()].map(|constant| constant.bits);
        let ty = inst
            .results
            .first()
            .map_or(Scalar::Bool, |&value| b.scalar(value));
        let negates = |factor: &u64| (factor.wrapping_neg() & ty.mask()).is_power_of_two();
        let parts = match inst.op {
            _ if !ty.is_int() => None,
            Op::Unary(UnaryOp::Neg, x) => Some((BinaryOp::Sub, 0, x)),
            Op::Unary(UnaryOp::Not, x) => Some((BinaryOp::Xor, u64::MAX, x)),
            Op::Binary(BinaryOp::Sub, zero, x) if bits(zero) == Some(0) => {
                Some((BinaryOp::Sub, 0, x))
            }
            Op::Binary(BinaryOp::Mul, x, y) => [(x, y), (y, x)]
                .into_iter()
                .find_map(|(factor, x)| Some((BinaryOp::Mul, bits(factor).filter(negates)?, x))),
            _ => None,
        };
        let Some((op, fixed, x)) = parts else {
            b.insts.push(inst);
            return None;
        };
        let zero = opaque_zero(b);
        let zero = b.cast(Scalar::U64, zero);
        let hidden = b.binary_with(BinaryOp::Add, zero, fixed);
        let hidden = b.cast(ty, hidden);
        Some(smallvec![b.binary(op, hidden, x)])
    });
}

/// Keeps a driver from comparing a widened `i32` with a constant at the narrow width, with the wrong
/// bounds.
pub fn hide_sign_extensions(function: &mut Function) {
    function.rewrite(|b, inst| {
        if let Op::Cast(from) = inst.op
            && let (Scalar::I32, wide @ (Scalar::I64 | Scalar::U64)) =
                (b.scalar(from), b.scalar(inst.results[0]))
        {
            let result = b.value(wide, inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Keeps a driver from taking `x as i32 as f32` for `x.trunc()`, which keeps the sign of a zero.
pub fn hide_truncations(function: &mut Function) {
    function.rewrite(|b, inst| {
        if let Op::Cast(from) = inst.op
            && b.scalar(from).is_float()
            && b.scalar(inst.results[0]).is_int()
        {
            let result = b.value(b.scalar(inst.results[0]), inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Keeps a driver from taking `0 / x` for 0, or `n as f64 as f32` for `n as f32`.
pub fn hide_zeros_in_quotients(function: &mut Function) {
    hide_float_operands(function, Hidden::Quotients);
}

/// As [`hide_zeros_in_quotients`], and keeps it from taking `0 * x` for 0 or `x + 0` for `x`.
pub fn hide_zeros(function: &mut Function) {
    hide_float_operands(function, Hidden::All);
}

/// A driver's own folding may find a zero that is not a constant here, so only a constant other than
/// zero is left in sight.
fn hide_float_operands(function: &mut Function, hidden: Hidden) {
    if function.attributes.fast_math {
        return;
    }
    let constants = function.constants();
    function.rewrite(|b, mut inst| {
        let applies = match inst.op {
            Op::Binary(BinaryOp::Div, ..) => true,
            Op::Cast(from) => b.scalar(from) == Scalar::F64,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            | Op::Math(MathOp::MulAdd, _) => hidden == Hidden::All,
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

/// Keeps a driver from deciding a comparison of floats by their ranges, which leaves NaN out, and
/// from taking a choice between compared values for `min`. One operand of each is hidden: a constant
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

/// `value`, in a form through which no optimiser sees.
pub(super) fn hide(b: &mut Builder<'_>, value: Value) -> Value {
    let zero = opaque_zero(b);
    mix(b, value, zero)
}

/// `value`, made to depend on `zero`, which is a `U32` of 0.
pub(super) fn mix(b: &mut Builder<'_>, value: Value, zero: Value) -> Value {
    let ty = b.scalar(value);
    if ty == Scalar::Bool {
        let never = b.compare_with(CompareOp::Ne, zero, 0);
        return b.binary(BinaryOp::Xor, value, never);
    }
    let mut zero = b.cast(ty.unsigned(), zero);
    // A float's sign and exponent are in its high half, which a widened zero would leave in sight.
    if ty == Scalar::F64 {
        let high = b.binary_with(BinaryOp::Shl, zero, 32);
        zero = b.binary(BinaryOp::Or, zero, high);
    }
    let bits = b.bitcast(ty.unsigned(), value);
    let bits = b.binary(BinaryOp::Xor, bits, zero);
    b.bitcast(ty, bits)
}
