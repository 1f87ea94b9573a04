//! Division, remainder and roots.

use super::coefficients::CBRT;
use super::pair::{self, Pair};
use super::real::{
    Real, exponent, is_ordinary, nearest, polynomial, power_of_two, reciprocal, root, scale, split,
    times_sign, unrolled,
};
use crate::device;

/// `a / b`: the driver's quotient, corrected by its residual.
#[device]
pub fn divide<T: Real>(a: T, b: T, fuses: bool) -> T {
    if fuses {
        // One factor keeps the reciprocal and the residual out of the denormals. It overflows an
        // operand only if the quotient is infinite or zero anyway.
        let small: T = power_of_two(T::FRACTION + 16 - T::BIAS);
        let lift: bool = (a.abs() < small) | (b.abs() < small);
        let factor: T = power_of_two(if lift { 2 * T::FRACTION + 18 } else { -2 });
        let (a, b): (T, T) = (a * factor, b * factor);
        let y: T = if T::WIDE & is_ordinary(b) {
            reciprocal(b)
        } else {
            T::ONE / b
        };
        let rough: T = a * y;
        let q: T = rough.max(T::MIN).min(T::MAX);
        let q: T = (-q).mul_add(b, a).mul_add(y, q);
        if q.abs() > T::ZERO { q } else { rough }
    } else {
        let ((top, raise), (bottom, lower)): ((T, i32), (T, i32)) = (split(a), split(b));
        let y: T = reciprocal(bottom);
        let q: T = top * y;
        let q: T = pair::residual(top, q, bottom, false) * y + q;
        let n: i32 = (raise - lower).max(4 - 2 * T::BIAS).min(2 * T::BIAS);
        let (a_ordinary, b_ordinary): (bool, bool) = (is_ordinary(a), is_ordinary(b));
        if a_ordinary & b_ordinary {
            times_sign(times_sign(scale(q, n), a), b)
        } else {
            a / if b_ordinary { T::ONE.copysign(b) } else { b }
        }
    }
}

/// `a % b`, exactly: long division, a few bits at a time so that no step rounds.
#[device]
pub fn remainder<T: Real>(a: T, b: T) -> T {
    if !(is_ordinary(b) & (a.abs() >= b.abs()) & (a.abs() < T::INFINITY)) {
        return if a.abs() < b.abs() { a } else { T::NAN };
    }
    let ((top, raise), (bottom, lower)): ((T, i32), (T, i32)) = (split(a), split(b));
    let (high, low): Pair<T> = pair::halves(bottom);
    let y: T = reciprocal(bottom);
    let mut rest: T = top;
    let mut bits_left: i32 = raise - lower;
    loop {
        let step: i32 = bits_left.min(T::FRACTION / 2 - 1);
        rest *= power_of_two::<T>(step);
        let q: T = T::whole(nearest(rest * y));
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
    let n: i32 = if x < T::ONE { T::BIAS / 4 + 1 } else { -1 };
    let moderate: T = x * power_of_two::<T>(2 * n);
    let s: T = if T::WIDE {
        root(moderate)
    } else {
        moderate.sqrt()
    };
    let s: T = pair::residual(moderate, s, s, fuses).mul_add(T::of(0.5) / s, s);
    let special: T = if x < T::ZERO { T::NAN } else { x };
    if (x > T::ZERO) & (x < T::INFINITY) {
        s * power_of_two::<T>(-n)
    } else {
        special
    }
}

/// The cube root: a guess on [1, 8), Halley's steps, and last Newton's.
#[device]
pub fn cbrt<T: Real>(x: T, fuses: bool) -> T {
    let (m, e): (T, i32) = split(x);
    let third: i32 = ((e + 1200) as u32 / 3) as i32 - 400;
    let a: T = m * power_of_two::<T>(e - 3 * third);
    let halley = |y: T, _: usize| {
        let cube: T = y * y * y;
        y.mul_add((a - cube) / (cube + cube + a), y)
    };
    let mut y: T = unrolled(if T::WIDE { 2 } else { 1 }, polynomial(a, CBRT), halley);
    let (square, error): Pair<T> = pair::product(y, y, fuses);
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
    let (a, b): (T, T) = (a.abs(), b.abs());
    let n: i32 = exponent(a)
        .max(exponent(b))
        .max(1 - T::BIAS)
        .min(T::BIAS - 1);
    let (x, y): (T, T) = (a * power_of_two::<T>(-n), b * power_of_two::<T>(-n));
    let length: T = root(x.mul_add(x, y * y)) * power_of_two::<T>(n);
    if (a == T::INFINITY) | (b == T::INFINITY) {
        T::INFINITY
    } else {
        length
    }
}
