//! Legalises the float operations whose native form is undefined, or differs from Rust's, for a
//! NaN, a tie or an operand out of range.
//!
//! For example, a conversion to an integer saturates, and gives 0 for a NaN:
//!
//! ```text
//! %n: u32 = cast %x  =>  %above: bool = gt %x %zero
//!                        %below: bool = lt %x %limit   ; 2^32
//!                        %inside: bool = and %above %below
//!                        %safe: f32 = select %inside %x %zero
//!                        %m: u32 = cast %safe
//!                        %over: bool = ge %x %limit
//!                        %n: u32 = select %over %max %m
//! ```

use smallvec::smallvec;

use lanefold_ir::{BinaryOp, Builder, CompareOp, Constant, MathOp, Op, Scalar, Value};

fn float(b: &mut Builder<'_>, ty: Scalar, value: f64) -> Value {
    b.constant(ty, Constant::float(ty, value).bits)
}

/// `a as to`, saturating. The operand is made safe, since converting one out of range is undefined
/// even if the result is dropped.
pub(super) fn to_int(b: &mut Builder<'_>, to: Scalar, a: Value) -> Value {
    let from = b.scalar(a);
    let (min, max) = to.range();
    // Both bounds are zero or a power of two, so every float type holds them.
    let low = float(b, from, min as f64);
    let high = float(b, from, (max + 1) as f64);
    let above_low = b.compare(CompareOp::Gt, a, low);
    let below_high = b.compare(CompareOp::Lt, a, high);
    let inside = b.binary(BinaryOp::And, above_low, below_high);
    let zero = float(b, from, 0.0);
    let safe = b.select(inside, a, zero);
    let wide = b.cast(if to.bits() < 32 { Scalar::I32 } else { to }, safe);
    let mut result = b.cast(to, wide);
    if to.is_signed() {
        let under = b.compare(CompareOp::Le, a, low);
        let least = b.constant(to, min as u64);
        result = b.select(under, least, result);
    }
    let over = b.compare(CompareOp::Ge, a, high);
    let greatest = b.constant(to, max as u64);
    b.select(over, greatest, result)
}

/// `Min` or `Max` that ignores a NaN.
pub(super) fn extreme(
    b: &mut Builder<'_>,
    op: BinaryOp,
    x: Value,
    y: Value,
    constants: &[Option<Constant>],
) -> Value {
    let is_number = |value: Value| {
        constants[value.index()].is_some_and(|constant| !constant.to_float().is_nan())
    };
    let (x, y) = if is_number(x) { (y, x) } else { (x, y) };
    let order = if op == BinaryOp::Min {
        CompareOp::Lt
    } else {
        CompareOp::Gt
    };
    let mut take_x = b.compare(order, x, y);
    if !is_number(y) {
        let y_is_nan = b.compare(CompareOp::Ne, y, y);
        take_x = b.binary(BinaryOp::Or, take_x, y_is_nan);
    }
    b.select(take_x, x, y)
}

/// Rounds halves away from zero. Each step is exact, so no fusing or reordering changes it.
pub(super) fn round(b: &mut Builder<'_>, a: Value) -> Value {
    let ty = b.scalar(a);
    let mut result = b.value(ty, Op::Math(MathOp::Trunc, smallvec![a]));
    let whole = result;
    let fraction = b.binary(BinaryOp::Sub, a, whole);
    for (order, sign) in [(CompareOp::Ge, 1.0), (CompareOp::Le, -1.0)] {
        let half = float(b, ty, 0.5 * sign);
        let step = float(b, ty, sign);
        let away = b.compare(order, fraction, half);
        let next = b.binary(BinaryOp::Add, whole, step);
        result = b.select(away, next, result);
    }
    result
}
