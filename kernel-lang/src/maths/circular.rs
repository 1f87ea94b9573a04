//! The trigonometric functions and their inverses.

use super::coefficients::{ASIN, ATAN, COS, HALF_PI, QUARTER_PI, RIGHT_ANGLE, SIN, TWO_OVER_PI};
use super::pair::{self, Pair};
use super::real::{
    Real, exponent, nearest_product, odd_series, part, polynomial, power_of_two, quotient,
    reciprocal, root, times_sign, unrolled,
};
use crate::device;
use crate::numeric::mul_high;

/// Gives `finish` the `n` and the `r` within about π/4 with |x| = n π/2 + r. Only two bits of `n`
/// are right.
///
/// The usual case comes ahead of the branch, so that the sine and the cosine of one angle share it.
#[device]
fn reduced<T: Real>(x: T, finish: impl Fn(i32, Pair<T>) -> T) -> T {
    let x = x.abs();
    // Cody and Waite's method: take away π/2 in parts whose multiples are exact.
    let quadrant = nearest_product(x, std::f64::consts::FRAC_2_PI);
    let (n, minus) = (T::whole(quadrant), |i: usize| -part::<T, 4>(HALF_PI, i));
    let r = n.mul_add(minus(0), x);
    let (r, first) = pair::ordered_sum(r, n * minus(1));
    let (r, second) = pair::ordered_sum(r, n * minus(2));
    let usual = finish(
        quadrant,
        pair::ordered_sum(r, n.mul_add(minus(3), first + second)),
    );
    if (x > T::of(if T::WIDE { 1.6e6 } else { 6400.0 })) & (x < T::INFINITY) {
        let (n, r) = reduce_huge(x);
        finish(n, r)
    } else {
        usual
    }
}

/// Payne and Hanek's method: multiply by just those bits of 2/π that matter modulo 4.
#[device]
fn reduce_huge<T: Real>(x: T) -> (i32, Pair<T>) {
    let one = 1 << T::FRACTION;
    let digits = x.bits() & (one - 1) | one;
    let start = exponent(x) - T::FRACTION + 62;
    // Selects, because a table indexed at run time costs some drivers memory in every item.
    let word = |offset: usize| {
        let choose = |found: u64, i: usize| {
            if start >> 6 == i as i32 {
                TWO_OVER_PI[i + offset]
            } else {
                found
            }
        };
        unrolled(if T::WIDE { 17 } else { 3 }, 0, choose)
    };
    let (a, b, c, d) = (word(0), word(1), word(2), word(3));
    let shift = start & 63;
    let (a, b, c) = (
        window(a, b, shift),
        window(b, c, shift),
        window(c, d, shift),
    );
    let carried = if T::WIDE { mul_high(digits, c) } else { 0 };
    let low = digits.wrapping_mul(b).wrapping_add(carried);
    let high = digits
        .wrapping_mul(a)
        .wrapping_add(mul_high(digits, b) + (low < carried) as u64);

    // Two bits of quadrant, and then a fraction, which is negative from a half up.
    let sign = ((high << 2) as i64 >> 63) as u64;
    let fraction = window(high, low, 2) ^ sign;
    let zeros = (fraction | 1).leading_zeros() as i32;
    let angle = mul_high(window(fraction, (low << 2) ^ sign, zeros), QUARTER_PI);
    let unit: T = power_of_two(-63 - zeros);
    let unit = if sign == 0 { unit } else { -unit };
    let (r, lost) = pair::ordered_sum(piece::<T>(angle, 40), piece(angle, 16));
    let (r, lost) = pair::ordered_sum(r, lost + piece::<T>(angle & 0xffff, 0));
    (
        (high >> 62).wrapping_sub(sign) as i32,
        (r * unit, lost * unit),
    )
}

/// The 64 bits of `high` and `low` that start `shift` from the top.
#[device]
fn window(high: u64, low: u64, shift: i32) -> u64 {
    high << shift | low >> 1 >> (63 - shift)
}

/// The value of the 24 bits of `word` from bit `at` up.
#[device]
fn piece<T: Real>(word: u64, at: i32) -> T {
    T::whole((word >> at) as i32 & 0xff_ffff) * power_of_two::<T>(at)
}

/// sin(n π/2 + r).
#[device]
fn sine_in_quadrant<T: Real>(n: i32, r: T) -> T {
    let z = r * r;
    let (sine, cosine) = (odd_series(r, SIN), z.mul_add(polynomial(z, COS), T::ONE));
    let size = if n & 1 == 0 { sine } else { cosine };
    if n & 2 == 0 { size } else { -size }
}

#[device]
pub fn sin<T: Real>(x: T) -> T {
    times_sign(reduced(x, |n, r| sine_in_quadrant(n, r.0)), x)
}

#[device]
pub fn cos<T: Real>(x: T) -> T {
    reduced(x, |n, r| sine_in_quadrant(n.wrapping_add(1), r.0))
}

#[device]
pub fn tan<T: Real>(x: T) -> T {
    times_sign(reduced(x, |n, r| tangent_in_quadrant(n, r.0, r.1)), x)
}

/// The quotient of the sine and the cosine, before either is rounded.
#[device]
fn tangent_in_quadrant<T: Real>(n: i32, r: T, lost: T) -> T {
    let z = r * r;
    let sine = pair::ordered_sum(r, (z * polynomial(z, SIN)).mul_add(r, lost));
    let cosine = pair::ordered_sum(T::ONE, z.mul_add(polynomial(z, COS), -r * lost));
    let (top, bottom) = if n & 1 == 0 {
        (sine, cosine)
    } else {
        (cosine, sine)
    };
    let y = reciprocal(bottom.0);
    let q = top.0 * y;
    let q = ((-q).mul_add(bottom.0, top.0) + (-q).mul_add(bottom.1, top.1)).mul_add(y, q);
    if n & 1 == 0 { q } else { -q }
}

/// `right_angles` times π/2, plus `angle`.
#[device]
fn turned<T: Real>(right_angles: T, angle: T) -> T {
    let (high, low) = pair::constant(RIGHT_ANGLE);
    right_angles.mul_add(high, right_angles.mul_add(low, angle))
}

/// Whether |x| is past a half. If so acos |x|, by the half angle, and else asin |x|.
#[device]
fn arc<T: Real>(x: T) -> (bool, T) {
    let a = x.abs();
    let far = a > T::of(0.5);
    let z = if far {
        a.mul_add(T::of(-0.5), T::of(0.5))
    } else {
        a * a
    };
    let s = if far { root(z) } else { a };
    let angle = (z * polynomial(z, ASIN)).mul_add(s, s);
    (
        far,
        if a > T::ONE {
            T::NAN
        } else if far {
            angle + angle
        } else {
            angle
        },
    )
}

#[device]
pub fn asin<T: Real>(x: T) -> T {
    let (far, angle) = arc(x);
    (if far { turned(T::ONE, -angle) } else { angle }).copysign(x)
}

#[device]
pub fn acos<T: Real>(x: T) -> T {
    let (far, angle) = arc(x);
    let angle = times_sign(angle, x);
    let start = if x < T::ZERO { T::of(2.0) } else { T::ZERO };
    turned(
        if far { start } else { T::ONE },
        if far { angle } else { -angle },
    )
}

#[device]
pub fn atan<T: Real>(x: T) -> T {
    let a = x.abs();
    let steep = a > T::ONE;
    let t = if steep {
        quotient(T::ONE, a.min(power_of_two(100)))
    } else {
        a
    };
    let angle = odd_series(t, ATAN);
    (if steep { turned(T::ONE, -angle) } else { angle }).copysign(x)
}

#[device]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep {
        (x.abs(), y.abs())
    } else {
        (y.abs(), x.abs())
    };
    // The divisor is brought near 2^40 and the dividend lifted, so that no correction is denormal.
    let factor = power_of_two((40 - exponent(large)).max(1 - T::BIAS).min(T::BIAS));
    let lift = power_of_two(30);
    let t = quotient(small * factor * lift, large * factor) * power_of_two::<T>(-30);
    let t = if large == T::INFINITY {
        if small == large {
            T::ONE
        } else {
            small * T::ZERO
        }
    } else if large == T::ZERO {
        small
    } else {
        t
    };
    let angle = odd_series(t, ATAN);
    let behind = x.is_sign_negative();
    let start = if behind { T::of(2.0) } else { T::ZERO };
    let start = if steep { T::ONE } else { start };
    turned(start, if steep == behind { angle } else { -angle }).copysign(y)
}
