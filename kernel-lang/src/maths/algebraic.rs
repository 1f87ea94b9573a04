//! Division, remainder and roots.

use super::coefficients::CBRT;
use super::pair::{self};
use super::real::{
    Real, exponent, inverse_root, is_ordinary, nearest, polynomial, power_of_two, reciprocal,
    reciprocal_by_root, root, scale, split, times_sign, unrolled,
};
use crate::device;

/// `a / b`: the driver's quotient, corrected by its residual.
#[device]
pub fn divide<T: Real>(a: T, b: T, fuses: bool) -> T {
    if fuses {
        // One factor keeps the reciprocal and the residual out of the denormals. It overflows an
        // operand only if the quotient is infinite or zero anyway.
        let small = power_of_two(T::FRACTION + 16 - T::BIAS);
        let lift = (a.abs() < small) | (b.abs() < small);
        let factor = power_of_two(if lift { 2 * T::FRACTION + 18 } else { -2 });
        let (a, b) = (a * factor, b * factor);
        let y = if T::WIDE & is_ordinary(b) {
            reciprocal(b)
        } else {
            T::ONE / b
        };
        corrected(a, b, y)
    } else {
        let ((top, raise), (bottom, lower)) = (split(a), split(b));
        let y = reciprocal(bottom);
        let q = top * y;
        let q = pair::residual(top, q, bottom, false) * y + q;
        let n = (raise - lower).max(4 - 2 * T::BIAS).min(2 * T::BIAS);
        let (a_ordinary, b_ordinary) = (is_ordinary(a), is_ordinary(b));
        if a_ordinary & b_ordinary {
            times_sign(times_sign(scale(q, n), a), b)
        } else {
            a / if b_ordinary { T::ONE.copysign(b) } else { b }
        }
    }
}

/// `a / b`, for a driver with a [slow reciprocal](super::Arithmetic::slow_reciprocal). Divisions by
/// one number share its reciprocal. Operands near the ends of the range are rare, and take a branch.
#[device]
pub fn divide_by_root(a: f32, b: f32) -> f32 {
    // From here up, a residual has no denormal bits.
    let small = power_of_two(-72);
    let (y, minus_b) = (reciprocal_by_root(b), -b);
    let q = minus_b.mul_add(a * y, a).mul_add(y, a * y);
    if (a.abs() > small) & (q.abs() > small) {
        return q;
    }
    let factor: f32 = power_of_two(if (a.abs() < small) | (b.abs() < small) {
        64
    } else {
        -4
    });
    let (a, b) = (a * factor, b * factor);
    let y = if is_ordinary(b) {
        reciprocal_by_root(b)
    } else {
        inverse_root(b.abs()).copysign(b)
    };
    corrected(a, b, y)
}

/// `a * y`, corrected by its residual, where `y` is the reciprocal of `b`.
#[device]
fn corrected<T: Real>(a: T, b: T, y: T) -> T {
    let rough = a * y;
    let q = rough.max(T::MIN).min(T::MAX);
    let q = (-q).mul_add(b, a).mul_add(y, q);
    if q.abs() > T::ZERO { q } else { rough }
}

/// `a % b`, exactly: long division, a few bits at a time so that no step rounds.
#[device]
pub fn remainder<T: Real>(a: T, b: T) -> T {
    if !(is_ordinary(b) & (a.abs() >= b.abs()) & (a.abs() < T::INFINITY)) {
        return if a.abs() < b.abs() { a } else { T::NAN };
    }
    let ((top, raise), (bottom, lower)) = (split(a), split(b));
    let (high, low) = pair::halves(bottom);
    let y = reciprocal(bottom);
    let mut rest = top;
    let mut bits_left = raise - lower;
    loop {
        let step = bits_left.min(T::FRACTION / 2 - 1);
        rest *= power_of_two::<T>(step);
        let q = T::whole(nearest(rest * y));
        rest = (-q).mul_add(low, (-q).mul_add(high, rest));
        bits_left -= step;
        if bits_left == 0 {
            break;
        }
    }
    scale(if rest < T::ZERO { rest + bottom } else { rest }, lower).copysign(a)
}

/// The driver's square root, corrected by its residual.
#[device]
pub fn sqrt<T: Real>(x: T, fuses: bool) -> T {
    let (up, down) = if x < T::ONE {
        (
            power_of_two(T::BIAS / 4 * 2 + 2),
            power_of_two(-1 - T::BIAS / 4),
        )
    } else {
        (T::of(0.25), T::of(2.0))
    };
    let moderate = x * up;
    let y = inverse_root(moderate);
    let s = if T::WIDE {
        root(moderate)
    } else {
        moderate * y
    };
    let s = pair::residual(moderate, s, s, fuses).mul_add(T::of(0.5) * y, s);
    let special = if x < T::ZERO { T::NAN } else { x };
    if (x > T::ZERO) & (x < T::INFINITY) {
        s * down
    } else {
        special
    }
}

/// The cube root: a guess on [1, 8), Halley's steps, and last Newton's.
#[device]
pub fn cbrt<T: Real>(x: T, fuses: bool) -> T {
    let (m, e) = split(x);
    let third = ((e + 1200) as u32 / 3) as i32 - 400;
    let a = m * power_of_two::<T>(e - 3 * third);
    let halley = |y: T, _: usize| {
        let cube = y * y * y;
        y.mul_add((a - cube) / (cube + cube + a), y)
    };
    let mut y = unrolled(if T::WIDE { 2 } else { 1 }, polynomial(a, CBRT), halley);
    let (square, error) = pair::product(y, y, fuses);
    y += (-error).mul_add(y, pair::residual(a, square, y, fuses)) / (T::of(3.0) * square);
    if is_ordinary(x) {
        (y * power_of_two::<T>(third)).copysign(x)
    } else {
        x
    }
}

/// The length of `(a, b)`, with no overflow on the way.
#[device]
pub fn hypot<T: Real>(a: T, b: T) -> T {
    let (a, b) = (a.abs(), b.abs());
    let n = exponent(a)
        .max(exponent(b))
        .max(1 - T::BIAS)
        .min(T::BIAS - 1);
    let (x, y) = (a * power_of_two::<T>(-n), b * power_of_two::<T>(-n));
    let length = root(x.mul_add(x, y * y)) * power_of_two::<T>(n);
    if (a == T::INFINITY) | (b == T::INFINITY) {
        T::INFINITY
    } else {
        length
    }
}
