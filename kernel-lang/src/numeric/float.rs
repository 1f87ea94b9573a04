//! The bound for generic float code, which also holds the methods of std's floats.

use std::cmp::Ordering;
use std::f64::consts;
use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use super::Int;
use super::representation::{magnitude, order_key, sign_bit};
use crate::{DeviceType, device};

const DEGREES_IN_A_RADIAN: f64 = 180.0 / consts::PI;
const RADIANS_IN_A_DEGREE: f64 = consts::PI / 180.0;

/// The bound for generic float code: `f32`, `f64`, `half::f16`, `half::bf16`, a dual number, or a type
/// of your own whose impl has `#[device]`.
///
/// It has the operators and the methods below, on the host and in kernels. The two 16-bit types
/// compute each step in `f32`, and round its result. Write a literal as `T::from_f64(0.5)`, which
/// needs no `f64` on the device.
#[device]
#[inherent(Floats)]
#[implementable]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float that a device has",
    note = "`Float` covers `f32`, `f64`, `half::f16`, `half::bf16` and `Dual`, and can be implemented under `#[device]`"
)]
pub trait Float:
    DeviceType
    + Default
    + Debug
    + Display
    + PartialEq
    + PartialOrd
    + Sum
    + Product
    + Neg<Output = Self>
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + SubAssign
    + Mul<Output = Self>
    + MulAssign
    + Div<Output = Self>
    + DivAssign
    + Rem<Output = Self>
    + RemAssign
{
    /// The unsigned integer of this width. A type that is more than a float has the bits of the float
    /// that stands for it, from which its sign and class are read.
    type Bits: Int;

    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;
    /// The least positive value that is not denormal.
    const MIN_POSITIVE: Self;
    /// The step from 1 to the next value.
    const EPSILON: Self;
    /// ∞.
    const INFINITY: Self;
    /// -∞.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    /// π.
    const PI: Self;
    /// 2π.
    const TAU: Self;
    /// Euler's number.
    const E: Self;
    /// √2.
    const SQRT_2: Self;
    /// 1/√2.
    const FRAC_1_SQRT_2: Self;
    /// π/2.
    const FRAC_PI_2: Self;
    /// π/3.
    const FRAC_PI_3: Self;
    /// π/4.
    const FRAC_PI_4: Self;
    /// π/6.
    const FRAC_PI_6: Self;
    /// π/8.
    const FRAC_PI_8: Self;
    /// 1/π.
    const FRAC_1_PI: Self;
    /// 2/π.
    const FRAC_2_PI: Self;
    /// 2/√π.
    const FRAC_2_SQRT_PI: Self;
    /// ln 2.
    const LN_2: Self;
    /// ln 10.
    const LN_10: Self;
    /// log₂ e.
    const LOG2_E: Self;
    /// log₂ 10.
    const LOG2_10: Self;
    /// log₁₀ e.
    const LOG10_E: Self;
    /// log₁₀ 2.
    const LOG10_2: Self;

    /// The nearest value.
    fn from_f32(value: f32) -> Self;

    /// The nearest value.
    fn from_f64(value: f64) -> Self;

    /// The nearest value.
    fn from_usize(value: usize) -> Self {
        if Self::Bits::BITS > 32 {
            Self::from_f64(value as f64)
        } else {
            Self::from_f32(value as f32)
        }
    }

    /// The nearest `f32`.
    fn to_f32(self) -> f32;

    /// The same number.
    fn to_f64(self) -> f64;

    /// As [`f32::from_bits`].
    fn from_bits(bits: Self::Bits) -> Self;

    /// As [`f32::to_bits`].
    fn to_bits(self) -> Self::Bits;

    /// As [`f32::min`].
    fn min(self, other: Self) -> Self;

    /// As [`f32::max`].
    fn max(self, other: Self) -> Self;

    /// As [`f32::clamp`].
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(
            min <= max,
            "min > max, or either was NaN. min = {:?}, max = {:?}",
            min,
            max
        );
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    /// As [`f32::mul_add`].
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// As [`f32::abs`].
    fn abs(self) -> Self;

    /// As [`f32::floor`].
    fn floor(self) -> Self;

    /// As [`f32::ceil`].
    fn ceil(self) -> Self;

    /// As [`f32::trunc`].
    fn trunc(self) -> Self;

    /// As [`f32::round`].
    fn round(self) -> Self;

    /// As [`f32::round_ties_even`].
    fn round_ties_even(self) -> Self;

    /// As [`f32::sqrt`].
    fn sqrt(self) -> Self;

    /// As [`f32::cbrt`].
    fn cbrt(self) -> Self;

    /// As [`f32::hypot`].
    fn hypot(self, other: Self) -> Self;

    /// As [`f32::exp`].
    fn exp(self) -> Self;

    /// As [`f32::exp2`].
    fn exp2(self) -> Self;

    /// As [`f32::exp_m1`].
    fn exp_m1(self) -> Self;

    /// As [`f32::ln`].
    fn ln(self) -> Self;

    /// As [`f32::log2`].
    fn log2(self) -> Self;

    /// As [`f32::log10`].
    fn log10(self) -> Self;

    /// As [`f32::ln_1p`].
    fn ln_1p(self) -> Self;

    /// As [`f32::powf`].
    fn powf(self, other: Self) -> Self;

    /// As [`f32::sin`].
    fn sin(self) -> Self;

    /// As [`f32::cos`].
    fn cos(self) -> Self;

    /// As [`f32::tan`].
    fn tan(self) -> Self;

    /// As [`f32::asin`].
    fn asin(self) -> Self;

    /// As [`f32::acos`].
    fn acos(self) -> Self;

    /// As [`f32::atan`].
    fn atan(self) -> Self;

    /// As [`f32::atan2`].
    fn atan2(self, other: Self) -> Self;

    /// As [`f32::sinh`].
    fn sinh(self) -> Self;

    /// As [`f32::cosh`].
    fn cosh(self) -> Self;

    /// As [`f32::tanh`].
    fn tanh(self) -> Self;

    /// As [`f32::asinh`].
    fn asinh(self) -> Self;

    /// As [`f32::acosh`].
    fn acosh(self) -> Self;

    /// As [`f32::atanh`].
    fn atanh(self) -> Self;

    /// As [`f32::sin_cos`].
    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// As [`f32::log`].
    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    /// As [`f32::powi`].
    fn powi(self, exponent: i32) -> Self {
        let count = exponent.unsigned_abs();
        let (mut result, mut square) = (Self::ONE, self);
        for bit in 0..32 - count.leading_zeros() {
            if count >> bit & 1 == 1 {
                result *= square;
            }
            square *= square;
        }
        if exponent < 0 { result.recip() } else { result }
    }

    /// As [`f32::recip`].
    fn recip(self) -> Self {
        Self::ONE / self
    }

    /// As [`f32::fract`].
    fn fract(self) -> Self {
        self - self.trunc()
    }

    /// As [`f32::div_euclid`].
    fn div_euclid(self, other: Self) -> Self {
        let quotient = (self / other).trunc();
        let step = if other > Self::ZERO {
            Self::ONE
        } else {
            -Self::ONE
        };
        if self % other < Self::ZERO {
            quotient - step
        } else {
            quotient
        }
    }

    /// As [`f32::rem_euclid`].
    fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if rest < Self::ZERO {
            rest + other.abs()
        } else {
            rest
        }
    }

    /// As [`f32::to_degrees`].
    fn to_degrees(self) -> Self {
        self * Self::from_f64(DEGREES_IN_A_RADIAN)
    }

    /// As [`f32::to_radians`].
    fn to_radians(self) -> Self {
        self * Self::from_f64(RADIANS_IN_A_DEGREE)
    }

    /// As [`f32::copysign`].
    fn copysign(self, sign: Self) -> Self;

    /// As [`f32::signum`].
    fn signum(self) -> Self {
        if self.is_nan() {
            self
        } else {
            Self::ONE.copysign(self)
        }
    }

    /// As [`f32::is_sign_negative`].
    fn is_sign_negative(self) -> bool {
        self.to_bits() >= sign_bit::<Self>()
    }

    /// As [`f32::is_sign_positive`].
    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    /// As [`f32::is_nan`].
    fn is_nan(self) -> bool {
        magnitude(self) > Self::INFINITY.to_bits()
    }

    /// As [`f32::is_infinite`].
    fn is_infinite(self) -> bool {
        magnitude(self) == Self::INFINITY.to_bits()
    }

    /// As [`f32::is_finite`].
    fn is_finite(self) -> bool {
        magnitude(self) < Self::INFINITY.to_bits()
    }

    /// As [`f32::is_normal`].
    fn is_normal(self) -> bool {
        self.is_finite() & (magnitude(self) >= Self::MIN_POSITIVE.to_bits())
    }

    /// As [`f32::total_cmp`].
    fn total_cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (order_key(*self), order_key(*other));
        if a < b {
            Ordering::Less
        } else if a > b {
            Ordering::Greater
        } else {
            Ordering::Equal
        }
    }
}
