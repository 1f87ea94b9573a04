//! Exponentials, powers and the hyperbolic functions. All write e^x as 2^n e^r, with a small r.

use std::f64::consts;

use super::coefficients::{EXP, LN_2, SINH, TANH};
use super::logarithm::ln_pair;
use super::pair::{self};
use super::real::{
    Real, at_most, is_ordinary, limit, nearest, nearest_product, odd_series, polynomial,
    power_of_two, quotient, reciprocal, scale, times_sign,
};
use super::rounding::trunc;
use crate::device;

/// Past this, 2^x and e^x are zero or infinite, and within it `scale` can do its work.
#[device]
fn bound<T: Real>() -> T {
    T::of(if T::WIDE { 1100.0 } else { 160.0 })
}

/// The `n` nearest to x / ln 2, and `x - n ln 2` as an exact part and a small one.
#[device]
fn reduce<T: Real>(x: T) -> (i32, T, T) {
    let whole = nearest_product(x, consts::LOG2_E);
    let n = T::whole(whole);
    let (high, low) = pair::constant::<T>(LN_2);
    (whole, n.mul_add(-high, x), n * -low)
}

/// e^r - 1, for a reduced `r`.
#[device]
fn series<T: Real>(r: T) -> T {
    (r * r).mul_add(polynomial(r, EXP), r)
}

/// e^x 2^shift.
#[device]
fn shifted_exp<T: Real>(x: T, shift: i32) -> T {
    let (n, r, rest) = reduce(limit(x, -bound::<T>(), bound()));
    scale(T::ONE + series(r + rest), n + shift)
}

#[device]
pub fn exp<T: Real>(x: T) -> T {
    shifted_exp(x, 0)
}

#[device]
pub fn exp2<T: Real>(x: T) -> T {
    let x = limit(x, -bound::<T>(), bound());
    let n = nearest(x);
    scale(T::ONE + series((x - T::whole(n)) * T::of(consts::LN_2)), n)
}

#[device]
pub fn exp_m1<T: Real>(x: T) -> T {
    let overflow = T::of(if T::WIDE { 710.0 } else { 89.0 });
    let (n, r, rest) = reduce(limit(x, T::of(-40.0), overflow));
    let small = series(r + rest);
    // Halved, since 2^n may overflow where the result does not.
    let half: T = power_of_two(n - 1);
    let large = half.mul_add(small, half - T::of(0.5)) * T::of(2.0);
    if n == 0 { small.copysign(x) } else { large }
}

/// e^(y ln |x|), with the exponent to twice the digits, since e^t magnifies the error of t.
#[device]
pub fn powf<T: Real>(x: T, y: T, fuses: bool) -> T {
    let base = x.abs();
    let (ln, ln_low) = ln_pair(base, fuses);
    let ln = if base == T::ZERO {
        T::NEG_INFINITY
    } else if is_ordinary(x) {
        ln
    } else {
        base
    };
    let (t, low) = pair::multiply((ln, ln_low), (y, T::ZERO), fuses);
    let low = if t.abs() < bound() { low } else { T::ZERO };
    let (n, r, rest) = reduce(limit(t, -bound::<T>(), bound()));
    let (r, rest) = pair::sum(r, rest + low);
    // Rounding only once at the end makes powers such as 3^2 exact.
    let (near, error) = pair::ordered_sum(T::ONE, r);
    let tail = (r * r).mul_add(polynomial(r, EXP), rest.mul_add(near, error));
    let size = if (y == T::ZERO) | (base == T::ONE) {
        T::ONE
    } else {
        scale(near + tail, n)
    };

    let whole = trunc(y) == y;
    let half = y * T::of(0.5);
    if !whole & (x < T::ZERO) & (x > T::NEG_INFINITY) {
        T::NAN
    } else if whole & (trunc(half) != half) {
        times_sign(size, x)
    } else {
        size
    }
}

/// e^|x| / 2 and e^-|x| / 2, the second only where it counts beside the first.
#[device]
fn half_exponentials<T: Real>(x: T) -> (T, T) {
    let large = shifted_exp(x.abs(), -1);
    (
        large,
        quotient(T::of(0.25), at_most(large, power_of_two(40))),
    )
}

#[device]
pub fn sinh<T: Real>(x: T) -> T {
    let (large, small) = half_exponentials(x);
    let near_zero = odd_series(x, SINH);
    (if x.abs() < T::ONE {
        near_zero
    } else {
        large - small
    })
    .copysign(x)
}

#[device]
pub fn cosh<T: Real>(x: T) -> T {
    let (large, small) = half_exponentials(x);
    large + small
}

#[device]
pub fn tanh<T: Real>(x: T) -> T {
    let (n, r, rest) = reduce(at_most(x.abs(), T::of(20.0)) * T::of(2.0));
    let power: T = power_of_two(n);
    let far = reciprocal(power.mul_add(series(r + rest), power + T::ONE));
    let far = far.mul_add(T::of(-2.0), T::ONE);
    let near_zero = odd_series(x, TANH);
    (if x.abs() < T::of(0.55) {
        near_zero
    } else {
        far
    })
    .copysign(x)
}
