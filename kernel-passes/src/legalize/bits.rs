//! Legalises bit counts, bit reversal and `MulHigh`, which targets have at only a few widths.
//!
//! A narrow operand is widened, and a wide one is split into halves. Without `counts_64_bits`:
//!
//! ```text
//! %n: u32 = count_ones %a  =>  %top: u64 = shr %a %thirty_two
//!                              %low: u32 = cast %a
//!                              %high: u32 = cast %top
//!                              %x: u32 = count_ones %low
//!                              %y: u32 = count_ones %high
//!                              %n: u32 = add %x %y
//! ```

use lanefold_ir::target::Capabilities;
use lanefold_ir::{BinaryOp, Builder, CompareOp, Scalar, UnaryOp, Value};

/// The bits of `a`, zero-extended to a `U32` or a `U64`.
fn widen(b: &mut Builder<'_>, a: Value) -> Value {
    let ty = b.scalar(a).unsigned();
    let bits = b.cast(ty, a);
    b.cast(ty.max(Scalar::U32), bits)
}

/// The low and the high half of a `U64`, each as a `U32`.
fn halves(b: &mut Builder<'_>, a: Value) -> [Value; 2] {
    let high = b.binary_with(BinaryOp::Shr, a, 32);
    [b.cast(Scalar::U32, a), b.cast(Scalar::U32, high)]
}

/// `CountOnes`, `LeadingZeros` or `TrailingZeros`.
pub(super) fn count(b: &mut Builder<'_>, op: UnaryOp, a: Value, target: &Capabilities) -> Value {
    let bits: u64 = b.scalar(a).bits().into();
    let mut a = widen(b, a);
    if bits == 64 && !target.counts_64_bits {
        let [low, high] = halves(b, a);
        let (near, far) = match op {
            UnaryOp::LeadingZeros => (high, low),
            _ => (low, high),
        };
        let (first, second) = (b.unary(op, near), b.unary(op, far));
        let both = b.binary(BinaryOp::Add, first, second);
        if op == UnaryOp::CountOnes {
            return both;
        }
        let goes_on = b.compare_with(CompareOp::Eq, near, 0);
        return b.select(goes_on, both, first);
    }
    if bits < 32 && op == UnaryOp::TrailingZeros {
        a = b.binary_with(BinaryOp::Or, a, 1 << bits);
    }
    if op == UnaryOp::TrailingZeros && !target.trailing_zeros {
        let below = b.binary_with(BinaryOp::Sub, a, 1);
        let zeros = b.unary(UnaryOp::Not, a);
        let trailing = b.binary(BinaryOp::And, below, zeros);
        return b.unary(UnaryOp::CountOnes, trailing);
    }
    let count = b.unary(op, a);
    if bits < 32 && op == UnaryOp::LeadingZeros {
        return b.binary_with(BinaryOp::Sub, count, 32 - bits);
    }
    count
}

/// `ReverseBits`.
pub(super) fn reverse(b: &mut Builder<'_>, a: Value, target: &Capabilities) -> Value {
    let ty = b.scalar(a);
    let mut bits = widen(b, a);
    if !target.reverse_bits {
        for step in (0..ty.bits().ilog2()).map(|level| 1u64 << level) {
            // Alternate runs of `step` ones and zeros.
            let mask = (u64::MAX / ((1 << step) + 1)) & ty.mask();
            let low = b.binary_with(BinaryOp::And, bits, mask);
            let up = b.binary_with(BinaryOp::Shl, low, step);
            let high = b.binary_with(BinaryOp::Shr, bits, step);
            let down = b.binary_with(BinaryOp::And, high, mask);
            bits = b.binary(BinaryOp::Or, up, down);
        }
    } else if ty.bits() == 64 {
        let [high, low] = halves(b, bits).map(|half| {
            let reversed = b.unary(UnaryOp::ReverseBits, half);
            b.cast(Scalar::U64, reversed)
        });
        let high = b.binary_with(BinaryOp::Shl, high, 32);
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
    let ty = b.scalar(x);
    if ty.bits() < 64 {
        let wide = if ty.bits() < 32 {
            Scalar::U32
        } else {
            Scalar::U64
        };
        let (x, y) = (b.cast(wide, x), b.cast(wide, y));
        let product = b.binary(BinaryOp::Mul, x, y);
        let high = b.binary_with(BinaryOp::Shr, product, ty.bits().into());
        return b.cast(ty, high);
    }
    let [[x_low, x_high], [y_low, y_high]] = [x, y].map(|factor| {
        let bits = b.cast(Scalar::U64, factor);
        halves(b, bits).map(|half| b.cast(Scalar::U64, half))
    });
    // No sum overflows: a product of two halves leaves room for two more halves.
    let lowest = b.binary(BinaryOp::Mul, x_low, y_low);
    let first = b.binary(BinaryOp::Mul, x_high, y_low);
    let first = add_carry(b, first, lowest);
    let kept = b.binary_with(BinaryOp::And, first, u32::MAX.into());
    let second = b.binary(BinaryOp::Mul, x_low, y_high);
    let second = b.binary(BinaryOp::Add, second, kept);
    let highest = b.binary(BinaryOp::Mul, x_high, y_high);
    let highest = add_carry(b, highest, first);
    let highest = add_carry(b, highest, second);
    let mut result = b.cast(ty, highest);
    if ty.is_signed() {
        // A negative factor was read as 2^64 too large, which added the other to the high half.
        for (factor, other) in [(x, y), (y, x)] {
            let sign = b.binary_with(BinaryOp::Shr, factor, 63);
            let excess = b.binary(BinaryOp::And, sign, other);
            result = b.binary(BinaryOp::Sub, result, excess);
        }
    }
    result
}

/// `sum` plus the high half of `lower`.
fn add_carry(b: &mut Builder<'_>, sum: Value, lower: Value) -> Value {
    let carry = b.binary_with(BinaryOp::Shr, lower, 32);
    b.binary(BinaryOp::Add, sum, carry)
}
