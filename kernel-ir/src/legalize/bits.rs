//! Bit operations and wide products, from the few widths at which dialects have them.

use crate::hardware::Dialect;
use crate::{BinaryOp, Builder, CompareOp, Scalar, UnaryOp, Value};

/// The bits of `a`, zero-extended to a `U32` or a `U64`.
fn widen(b: &mut Builder<'_>, a: Value) -> Value {
    let ty: Scalar = b.ty(a).unsigned();
    let bits: Value = b.cast(ty, a);
    b.cast(ty.max(Scalar::U32), bits)
}

/// The low and the high half of a `U64`, each as a `U32`.
fn halves(b: &mut Builder<'_>, a: Value) -> [Value; 2] {
    let high: Value = b.binary_with(BinaryOp::Shr, a, 32);
    [b.cast(Scalar::U32, a), b.cast(Scalar::U32, high)]
}

/// `CountOnes`, `LeadingZeros` or `TrailingZeros`.
pub(super) fn count(b: &mut Builder<'_>, op: UnaryOp, a: Value, dialect: Dialect) -> Value {
    let bits: u64 = b.ty(a).bits().into();
    let mut a: Value = widen(b, a);
    if bits == 64 && dialect == Dialect::Vulkan {
        let [low, high]: [Value; 2] = halves(b, a);
        let (near, far): (Value, Value) = match op {
            UnaryOp::LeadingZeros => (high, low),
            _ => (low, high),
        };
        let (first, second): (Value, Value) = (b.unary(op, near), b.unary(op, far));
        let both: Value = b.binary(BinaryOp::Add, first, second);
        if op == UnaryOp::CountOnes {
            return both;
        }
        let goes_on: Value = b.compare_with(CompareOp::Eq, near, 0);
        return b.select(goes_on, both, first);
    }
    if bits < 32 && op == UnaryOp::TrailingZeros {
        a = b.binary_with(BinaryOp::Or, a, 1 << bits);
    }
    if op == UnaryOp::TrailingZeros && dialect == Dialect::OpenClC {
        let below: Value = b.binary_with(BinaryOp::Sub, a, 1);
        let zeros: Value = b.unary(UnaryOp::Not, a);
        let trailing: Value = b.binary(BinaryOp::And, below, zeros);
        return b.unary(UnaryOp::CountOnes, trailing);
    }
    let count: Value = b.unary(op, a);
    if bits < 32 && op == UnaryOp::LeadingZeros {
        return b.binary_with(BinaryOp::Sub, count, 32 - bits);
    }
    count
}

/// `ReverseBits`.
pub(super) fn reverse(b: &mut Builder<'_>, a: Value, dialect: Dialect) -> Value {
    let ty: Scalar = b.ty(a);
    let mut bits: Value = widen(b, a);
    if dialect != Dialect::Vulkan {
        for step in (0..ty.bits().ilog2()).map(|level: u32| 1u64 << level) {
            // Alternate runs of `step` ones and zeros.
            let mask: u64 = (u64::MAX / ((1 << step) + 1)) & ty.mask();
            let low: Value = b.binary_with(BinaryOp::And, bits, mask);
            let up: Value = b.binary_with(BinaryOp::Shl, low, step);
            let high: Value = b.binary_with(BinaryOp::Shr, bits, step);
            let down: Value = b.binary_with(BinaryOp::And, high, mask);
            bits = b.binary(BinaryOp::Or, up, down);
        }
    } else if ty.bits() == 64 {
        let [high, low]: [Value; 2] = halves(b, bits).map(|half: Value| {
            let reversed: Value = b.unary(UnaryOp::ReverseBits, half);
            b.cast(Scalar::U64, reversed)
        });
        let high: Value = b.binary_with(BinaryOp::Shl, high, 32);
        bits = b.binary(BinaryOp::Or, high, low);
    } else {
        bits = b.unary(UnaryOp::ReverseBits, bits);
        if ty.bits() < 32 {
            bits = b.binary_with(BinaryOp::Shr, bits, (32 - ty.bits()).into());
        }
    }
    b.cast(ty, bits)
}

/// `MulHigh`, from a product of twice the width, or from four of them.
pub(super) fn mul_high(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let ty: Scalar = b.ty(x);
    if ty.bits() < 64 {
        let wide: Scalar = if ty.bits() < 32 {
            Scalar::U32
        } else {
            Scalar::U64
        };
        let (x, y): (Value, Value) = (b.cast(wide, x), b.cast(wide, y));
        let product: Value = b.binary(BinaryOp::Mul, x, y);
        let high: Value = b.binary_with(BinaryOp::Shr, product, ty.bits().into());
        return b.cast(ty, high);
    }
    let [[x_low, x_high], [y_low, y_high]]: [[Value; 2]; 2] = [x, y].map(|factor: Value| {
        let bits: Value = b.cast(Scalar::U64, factor);
        halves(b, bits).map(|half: Value| b.cast(Scalar::U64, half))
    });
    // No sum overflows: a product of two halves leaves room for two more halves.
    let lowest: Value = b.binary(BinaryOp::Mul, x_low, y_low);
    let first: Value = b.binary(BinaryOp::Mul, x_high, y_low);
    let first: Value = add_carry(b, first, lowest);
    let kept: Value = b.binary_with(BinaryOp::And, first, u32::MAX.into());
    let second: Value = b.binary(BinaryOp::Mul, x_low, y_high);
    let second: Value = b.binary(BinaryOp::Add, second, kept);
    let highest: Value = b.binary(BinaryOp::Mul, x_high, y_high);
    let highest: Value = add_carry(b, highest, first);
    let highest: Value = add_carry(b, highest, second);
    let mut result: Value = b.cast(ty, highest);
    if ty.is_signed() {
        // A negative factor was read as 2^64 too large, which added the other to the high half.
        for (factor, other) in [(x, y), (y, x)] {
            let sign: Value = b.binary_with(BinaryOp::Shr, factor, 63);
            let excess: Value = b.binary(BinaryOp::And, sign, other);
            result = b.binary(BinaryOp::Sub, result, excess);
        }
    }
    result
}

/// `sum` plus the high half of `lower`.
fn add_carry(b: &mut Builder<'_>, sum: Value, lower: Value) -> Value {
    let carry: Value = b.binary_with(BinaryOp::Shr, lower, 32);
    b.binary(BinaryOp::Add, sum, carry)
}
