//! Expands 64-bit integer division into multiplications, for a driver that can give one such
//! division the result of the next.
//!
//! A constant divisor becomes a multiplication by its reciprocal. Any other uses a 32-bit division
//! if both operands fit, and otherwise a reciprocal found by Newton's method. For a divisor of 7:
//!
//! ```text
//! %q: u64 = div %n %seven  =>  %high: u64 = mul_high %n %multiplier
//!                              %gap: u64 = sub %n %high
//!                              %half: u64 = shr %gap %one
//!                              %mean: u64 = add %high %half
//!                              %q: u64 = shr %mean %two
//! ```

use smallvec::smallvec;

use crate::launch::Reciprocal;
use lanefold_ir::{BinaryOp, Builder, CompareOp, Exit, Function, Op, Scalar, UnaryOp, Value};

/// Leaves no `Div` or `Rem` of 64-bit integers. `legalize` must follow.
pub fn expand_wide_divisions(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, inst| {
        let (op, x, y) = match inst.op {
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), x, y)
                if matches!(b.scalar(x), Scalar::U64 | Scalar::I64) =>
            {
                (op, x, y)
            }
            _ => {
                b.insts.push(inst);
                return None;
            }
        };
        let known = constants[y.index()].map(|y| y.to_int().unsigned_abs() as u64);
        let quotient = match b.scalar(x) {
            Scalar::U64 if op == BinaryOp::Rem && known.is_some_and(u64::is_power_of_two) => {
                return known.map(|d| smallvec![b.binary_with(BinaryOp::And, x, d - 1)]);
            }
            Scalar::U64 => unsigned(b, x, y, known),
            _ => signed(b, x, y, known),
        };
        Some(smallvec![match op {
            BinaryOp::Div => quotient,
            _ => remainder(b, x, y, quotient),
        }])
    });
}

/// `n / d`, where `known` is `d` if that is a constant.
fn unsigned(b: &mut Builder<'_>, n: Value, d: Value, known: Option<u64>) -> Value {
    match known {
        Some(d @ 1..) => by_constant(b, n, d),
        _ => by_variable(b, n, d),
    }
}

/// `x / y`, where `known` is the magnitude of `y` if that is a constant.
fn signed(b: &mut Builder<'_>, x: Value, y: Value, known: Option<u64>) -> Value {
    let [n, d] = [x, y].map(|value| {
        let magnitude = negate_if(b, value, value);
        b.cast(Scalar::U64, magnitude)
    });
    let quotient = unsigned(b, n, d, known);
    let quotient = b.cast(Scalar::I64, quotient);
    let signs = b.binary(BinaryOp::Xor, x, y);
    negate_if(b, quotient, signs)
}

/// `x`, negated if `sign` is negative.
fn negate_if(b: &mut Builder<'_>, x: Value, sign: Value) -> Value {
    let ones = b.binary_with(BinaryOp::Shr, sign, 63);
    let flipped = b.binary(BinaryOp::Xor, x, ones);
    b.binary(BinaryOp::Sub, flipped, ones)
}

fn remainder(b: &mut Builder<'_>, n: Value, d: Value, quotient: Value) -> Value {
    let whole = b.binary(BinaryOp::Mul, quotient, d);
    b.binary(BinaryOp::Sub, n, whole)
}

/// Multiplies by the [`Reciprocal`] of `d`. Its sum is halved as it is made, so that `n` and `d` may
/// use all 64 bits.
fn by_constant(b: &mut Builder<'_>, n: Value, d: u64) -> Value {
    if d.is_power_of_two() {
        return b.binary_with(BinaryOp::Shr, n, d.ilog2().into());
    }
    let Reciprocal { multiplier, shift } = Reciprocal::new(d, Scalar::U64);
    let high = b.binary_with(BinaryOp::MulHigh, n, multiplier);
    let gap = b.binary(BinaryOp::Sub, n, high);
    let half = b.binary_with(BinaryOp::Shr, gap, 1);
    let mean = b.binary(BinaryOp::Add, high, half);
    b.binary_with(BinaryOp::Shr, mean, shift - 1)
}

/// Indices nearly always fit in 32 bits, where the driver's division is sound and quicker.
fn by_variable(b: &mut Builder<'_>, n: Value, d: Value) -> Value {
    let both = b.binary(BinaryOp::Or, n, d);
    let are_small = b.compare_with(CompareOp::Le, both, u32::MAX.into());
    let narrow = |b: &mut Builder<'_>| {
        let (n, d) = (b.cast(Scalar::U32, n), b.cast(Scalar::U32, d));
        let quotient = b.binary(BinaryOp::Div, n, d);
        Exit::Yield(smallvec![b.cast(Scalar::U64, quotient)])
    };
    let wide = |b: &mut Builder<'_>| {
        let reciprocal = reciprocal(b, d);
        let mut quotient = b.binary(BinaryOp::MulHigh, n, reciprocal);
        // The reciprocal is less than 2 too small, and so is the quotient before it is rounded down.
        for _ in 0..2 {
            let rest = remainder(b, n, d, quotient);
            let is_short = b.compare(CompareOp::Ge, rest, d);
            let step = b.cast(Scalar::U64, is_short);
            quotient = b.binary(BinaryOp::Add, quotient, step);
        }
        Exit::Yield(smallvec![quotient])
    };
    b.if_else(are_small, narrow, wide)[0]
}

/// `2^64 / d`, from below. The top 16 bits of `d` give 14 bits of it, and each of Newton's steps
/// doubles those.
fn reciprocal(b: &mut Builder<'_>, d: Value) -> Value {
    let zeros = b.unary(UnaryOp::LeadingZeros, d);
    let zeros = b.cast(Scalar::U64, zeros);
    let normal = b.binary(BinaryOp::Shl, d, zeros);
    let top = b.binary_with(BinaryOp::Shr, normal, 48);
    let top = b.cast(Scalar::U32, top);
    let above = b.binary_with(BinaryOp::Add, top, 1);
    let most = b.constant(Scalar::U32, u32::MAX.into());
    let guess = b.binary(BinaryOp::Div, most, above);
    let guess = b.cast(Scalar::U64, guess);
    let guess = b.binary_with(BinaryOp::Shl, guess, 47);
    let log = b.binary_with(BinaryOp::Xor, zeros, 63);
    let mut guess = b.binary(BinaryOp::Shr, guess, log);
    let minus_d = b.unary(UnaryOp::Neg, d);
    for _ in 0..3 {
        let error = b.binary(BinaryOp::Mul, minus_d, guess);
        let step = b.binary(BinaryOp::MulHigh, guess, error);
        guess = b.binary(BinaryOp::Add, guess, step);
    }
    guess
}
