//! Logarithms and the inverse hyperbolic functions.
//!
//! All write x as 2^e (1 + f), with 1 + f between 1/√2 and √2. Then ln(1 + f) = 2 atanh s, where
//! s = f / (2 + f) is small enough for a short series.

use std::f64::consts;

use super::coefficients::{LN, LN_2, LOG10_E, TWO_THIRDS};
use super::pair::{self, Pair};
use super::real::{
    Real, at_most, part, polynomial, power_of_two, quotient, reciprocal, root, split,
};
use crate::device;

/// `(e, f)`, for a positive and finite `x`.
#[device]
fn reduce<T: Real>(x: T) -> (T, T) {
    let (m, e) = split(x);
    let halve = m > T::of(consts::SQRT_2);
    let f = m.mul_add(if halve { T::of(0.5) } else { T::ONE }, -T::ONE);
    (T::whole(e + halve as i32), f)
}

/// ln(1 + f) - f. Since 2s = f - sf, the rounding of s touches only this smaller term.
#[device]
fn series<T: Real>(f: T) -> T {
    let s = f * reciprocal(f + T::of(2.0));
    let z = s * s;
    s * z.mul_add(polynomial(z, LN).mul_add(z, part(TWO_THIRDS, 0)), -f)
}

/// e ln 2 + ln(1 + f) + extra.
#[device]
fn combine<T: Real>(e: T, f: T, extra: T) -> T {
    e.mul_add(
        part(LN_2, 0),
        f + (series(f) + e.mul_add(part(LN_2, 1), extra)),
    )
}

/// `ordinary` if `x` is positive and finite, and else what every logarithm of `x` is.
#[device]
fn or_special<T: Real>(x: T, ordinary: T) -> T {
    if x > T::ZERO {
        if x < T::INFINITY { ordinary } else { x }
    } else if x == T::ZERO {
        T::NEG_INFINITY
    } else {
        T::NAN
    }
}

#[device]
pub fn ln<T: Real>(x: T) -> T {
    let (e, f) = reduce(x);
    or_special(x, combine(e, f, T::ZERO))
}

#[device]
pub fn log2<T: Real>(x: T) -> T {
    let (e, f) = reduce(x);
    let factor = T::of(consts::LOG2_E);
    or_special(x, e + f.mul_add(factor, series(f) * factor))
}

/// Works to twice the digits, so that powers of ten give whole numbers.
#[device]
pub fn log10<T: Real>(x: T, fuses: bool) -> T {
    let (high, low) = pair::multiply(ln_pair(x, fuses), pair::constant(LOG10_E), fuses);
    or_special(x, high + low)
}

/// ln x with ten more bits than `T` has, for a positive and finite `x`.
#[device]
pub fn ln_pair<T: Real>(x: T, fuses: bool) -> Pair<T> {
    let (e, f) = reduce(x);
    let (bottom, error) = pair::ordered_sum(T::of(2.0), f);
    let y = reciprocal(bottom);
    let s = f * y;
    let s = (
        s,
        (-s).mul_add(error, pair::residual(f, s, bottom, fuses)) * y,
    );
    let z = pair::multiply(s, s, fuses);
    let small = polynomial(z.0, LN) * (z.0 + z.1);
    let sum = pair::add(pair::constant(TWO_THIRDS), (small, T::ZERO));
    let sum = pair::multiply(pair::multiply(z, s, fuses), sum, fuses);
    let sum = pair::add((s.0 + s.0, s.1 + s.1), sum);
    let (high, low) = pair::add((e * part::<T, 2>(LN_2, 0), e * part::<T, 2>(LN_2, 1)), sum);
    pair::ordered_sum(high, low)
}

/// ln(1 + x), plus ln 2 if `doubled`.
#[device]
fn ln_1p_of<T: Real>(x: T, doubled: bool) -> T {
    let sum = T::ONE + x;
    let (e, f) = reduce(sum);
    // What the sum lost, times the logarithm's slope.
    let lost = (x - (sum - T::ONE)) / at_most(sum, power_of_two(100));
    let (f, lost) = if e == T::ZERO {
        (x, T::ZERO)
    } else {
        (f, lost)
    };
    or_special(sum, combine(if doubled { e + T::ONE } else { e }, f, lost))
}

#[device]
pub fn ln_1p<T: Real>(x: T) -> T {
    ln_1p_of(x, false).copysign(x)
}

/// ln(x + √(x² + 1)), which for a huge `x` is ln 2x.
#[device]
pub fn asinh<T: Real>(x: T) -> T {
    let a = x.abs();
    let huge = a > power_of_two(T::FRACTION + 1);
    let excess = a.mul_add(quotient(a, T::ONE + root(a.mul_add(a, T::ONE))), a);
    ln_1p_of(if huge { a } else { excess }, huge).copysign(x)
}

/// ln(x + √(x² - 1)), which for a huge `x` is ln 2x.
#[device]
pub fn acosh<T: Real>(x: T) -> T {
    let t = x - T::ONE;
    let huge = x > power_of_two(T::FRACTION + 1);
    let excess = t + root(t.mul_add(t, t + t));
    let result = ln_1p_of(if huge { x } else { excess }, huge);
    if x >= T::ONE { result } else { T::NAN }
}

/// ln((1 + x) / (1 - x)) / 2.
#[device]
pub fn atanh<T: Real>(x: T) -> T {
    let a = x.abs();
    let excess = a.mul_add(quotient(a, T::ONE - a), a);
    let result = ln_1p_of(excess + excess, false) * T::of(0.5);
    let special = if a == T::ONE { T::INFINITY } else { T::NAN };
    (if a < T::ONE { result } else { special }).copysign(x)
}
