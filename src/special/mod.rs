//! The error function and the logarithm of the gamma function, in kernels and on the host.
//!
//! For `f32` and `f64`, each is within 8 ULP on every device, except as [`ln_gamma`] says. For a 16-bit
//! float, convert to `f32` first.
//!
//! ```
//! use lanefold::{prelude::*, special::erf};
//!
//! #[device]
//! fn gelu<T: Float>(x: T) -> T {
//!     T::from_f32(0.5) * x * (T::ONE + erf(x * T::FRAC_1_SQRT_2))
//! }
//!
//! assert!((gelu(1.0f64) - 0.841_344_746_068_543).abs() < 1e-15);
//! ```

mod coefficients;

use crate::prelude::*;
use coefficients::{ERF, ERFC, NEAR_ONE, NEAR_TWO, STIRLING};

/// `ln(2π) / 2 - 1 / 2`.
const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;

#[device]
fn horner<T: Float, const N: usize>(x: T, terms: [f64; N]) -> T {
    // As an array of `T`, it needs no `f64` on the device.
    let terms = terms.map(T::from_f64);
    (1..N).fold(terms[0], |sum, k| sum.mul_add(x, terms[k]))
}

/// `T`'s polynomial of the pair, at `x`.
#[device]
fn polynomial<T: Float, const M: usize, const N: usize>(x: T, pair: ([f64; M], [f64; N])) -> T {
    const {
        assert!(
            T::Bits::BITS >= 32,
            "`special` needs `f32` or `f64`: convert with `to_f32`"
        )
    };
    if T::Bits::BITS > 32 {
        horner(x, pair.1)
    } else {
        horner(x, pair.0)
    }
}

/// `erf`, for `|x|` up to 1.
#[device]
fn central<T: Float>(x: T) -> T {
    polynomial(x * x, ERF).mul_add(x, x)
}

/// `erfc`, for `x` from 0.5.
#[device]
fn tail<T: Float>(x: T) -> T {
    let three = T::from_f32(3.0);
    if x > T::from_f32(28.0) {
        return T::ZERO;
    }
    // The rounding of the square would cost as many ULP as the square is large.
    let square = x * x;
    let rounding = x.mul_add(x, -square);
    let excess = polynomial((x - three) / (x + three), ERFC);
    let factor = (T::ONE + (-rounding).mul_add(T::ONE + excess, excess)) / (T::ONE + x + x);
    factor * (-square).exp()
}

/// The error function: 2/√π times the integral of `exp(-t²)` from 0 to `x`.
#[device]
pub fn erf<T: Float>(x: T) -> T {
    if x.abs() < T::ONE {
        central(x)
    } else {
        (T::ONE - tail(x.abs())).copysign(x)
    }
}

/// `1 - erf(x)`, which keeps its digits where that is small.
#[device]
pub fn erfc<T: Float>(x: T) -> T {
    if x.abs() < T::from_f32(0.5) {
        return T::ONE - central(x);
    }
    let tail = tail(x.abs());
    if x < T::ZERO {
        T::from_f32(2.0) - tail
    } else {
        tail
    }
}

/// `ln_gamma`, for `x` above -0.5.
#[device]
fn ln_gamma_on_the_right<T: Float>(x: T) -> T {
    let half = T::from_f32(0.5);
    if x < T::from_f32(1.5) {
        let z = if x < half { x } else { x - T::ONE };
        let of_one_more = z * polynomial(z, NEAR_ONE);
        return if x < half {
            of_one_more - x.abs().ln()
        } else {
            of_one_more
        };
    }
    if x < T::from_f32(8.0) {
        // Each step down to between 1.5 and 2.5 divides the gamma function by where it lands.
        let (mut low, mut product) = (x, T::ONE);
        for _ in 0..6 {
            if low > T::from_f32(2.5) {
                low -= T::ONE;
                product *= low;
            }
        }
        let z = low - T::from_f32(2.0);
        return z.mul_add(polynomial(z, NEAR_TWO), product.ln());
    }
    let inverse = x.recip();
    let rest =
        polynomial(inverse * inverse, STIRLING).mul_add(inverse, T::from_f64(STIRLING_CONSTANT));
    (x - half).mul_add(x.ln() - T::ONE, rest)
}

/// The logarithm of the gamma function's absolute value. It is infinite at 0 and the negative integers.
///
/// Below -0.5 it is a difference that passes through zero, so there its bound is 8 ULP of the greatest
/// of the result, `ln_gamma(-x)` and 1.
#[device]
pub fn ln_gamma<T: Float>(x: T) -> T {
    let is_left = x <= T::from_f32(-0.5);
    let right = ln_gamma_on_the_right(if is_left { -x } else { x });
    if !is_left {
        return right;
    }
    let nearest = x.round_ties_even();
    if x == nearest {
        return T::INFINITY;
    }
    // Euler's reflection formula.
    (T::PI / (x * (T::PI * (x - nearest)).sin()).abs()).ln() - right
}
