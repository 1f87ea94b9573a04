//! Numbers held as the sum of two floats, for the steps that need twice the digits.

use super::real::{Real, part};
use crate::device;

/// `(high, low)`, where `low` is about the rounding error of `high`.
pub type Pair<T> = (T, T);

/// `T`'s constant of the two.
#[device]
pub fn constant<T: Real>(tables: ([f64; 2], [f64; 2])) -> Pair<T> {
    (part(tables, 0), part(tables, 1))
}

/// `a + b` exactly, if `a` is the larger or a multiple of the last place of `b`.
#[device]
pub fn ordered_sum<T: Real>(a: T, b: T) -> Pair<T> {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a + b` exactly.
#[device]
pub fn sum<T: Real>(a: T, b: T) -> Pair<T> {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// `x` as two numbers of half its digits, whose products need no rounding.
#[device]
pub fn halves<T: Real>(x: T) -> Pair<T> {
    let high = T::with_bits(x.bits() & (u64::MAX << (T::FRACTION / 2 + 1)));
    (high, x - high)
}

/// `a * b` to twice the digits.
#[device]
pub fn product<T: Real>(a: T, b: T, fuses: bool) -> Pair<T> {
    let high = a * b;
    if fuses {
        (high, a.mul_add(b, -high))
    } else {
        let (a, b) = (halves(a), halves(b));
        (high, a.0 * b.0 - high + a.0 * b.1 + a.1 * b.0 + a.1 * b.1)
    }
}

/// `target - a * b` with one rounding, where the two nearly cancel.
#[device]
pub fn residual<T: Real>(target: T, a: T, b: T, fuses: bool) -> T {
    if fuses {
        (-a).mul_add(b, target)
    } else {
        let (high, low) = product(a, b, false);
        target - high - low
    }
}

/// The product of two pairs.
#[device]
pub fn multiply<T: Real>(a: Pair<T>, b: Pair<T>, fuses: bool) -> Pair<T> {
    let (high, low) = product(a.0, b.0, fuses);
    (high, a.0.mul_add(b.1, a.1.mul_add(b.0, low)))
}

/// The sum of two pairs, of which `a` is zero or the larger.
#[device]
pub fn add<T: Real>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let (high, low) = ordered_sum(a.0, b.0);
    (high, low + (a.1 + b.1))
}
