//! The bound for generic float code, which also holds the methods of std's floats.

use std::cmp::Ordering;
use std::f64::consts::PI;
use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use lanefold_ir::{BinaryOp, MathOp};

use super::Int;
use super::primitive::{Sealed, apply, apply2, extreme, math, on_host};
use super::representation::{magnitude, order_key, sign_bit};
use crate::{DeviceType, device};

const DEGREES_IN_A_RADIAN: f64 = 180.0 / PI;
const RADIANS_IN_A_DEGREE: f64 = PI / 180.0;

/// `f32`, `f64`, `half::f16` or `half::bf16`: the bound for generic float code.
///
/// It has the operators and the methods below, on the host and in kernels. The two 16-bit types
/// compute each step in `f32`, and round its result. Write a literal as `T::from_f64(0.5)`, which
/// needs no `f64` on the device.
#[device]
#[inherent(Floats)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float that a device has",
    note = "`Float` covers `f32`, `f64`, `half::f16` and `half::bf16`"
)]
pub trait Float:
    Sealed
    + DeviceType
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
    /// The unsigned integer of this width.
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

    /// The nearest value.
    fn from_f32(value: f32) -> Self;

    /// The nearest value.
    fn from_f64(value: f64) -> Self;

    /// The nearest `f32`.
    fn to_f32(self) -> f32;

    /// The same number.
    fn to_f64(self) -> f64;

    /// As [`f32::from_bits`].
    fn from_bits(bits: Self::Bits) -> Self;

    /// As [`f32::to_bits`].
    fn to_bits(self) -> Self::Bits;

    /// As [`f32::min`].
    #[intrinsic(with!(extreme::<Self>, BinaryOp::Min))]
    fn min(self, other: Self) -> Self {
        apply2(self, other, f32::min, f64::min)
    }

    /// As [`f32::max`].
    #[intrinsic(with!(extreme::<Self>, BinaryOp::Max))]
    fn max(self, other: Self) -> Self {
        apply2(self, other, f32::max, f64::max)
    }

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
    #[intrinsic(with!(math::<Self>, MathOp::MulAdd))]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let narrow = |[a, b, c]: [f32; 3]| a.mul_add(b, c);
        let wide = |[a, b, c]: [f64; 3]| a.mul_add(b, c);
        on_host([self, factor, addend], narrow, wide)
    }

    /// As [`f32::abs`].
    #[intrinsic(with!(math::<Self>, MathOp::Abs))]
    fn abs(self) -> Self {
        apply(self, f32::abs, f64::abs)
    }

    /// As [`f32::floor`].
    #[intrinsic(with!(math::<Self>, MathOp::Floor))]
    fn floor(self) -> Self {
        apply(self, f32::floor, f64::floor)
    }

    /// As [`f32::ceil`].
    #[intrinsic(with!(math::<Self>, MathOp::Ceil))]
    fn ceil(self) -> Self {
        apply(self, f32::ceil, f64::ceil)
    }

    /// As [`f32::trunc`].
    #[intrinsic(with!(math::<Self>, MathOp::Trunc))]
    fn trunc(self) -> Self {
        apply(self, f32::trunc, f64::trunc)
    }

    /// As [`f32::round`].
    #[intrinsic(with!(math::<Self>, MathOp::Round))]
    fn round(self) -> Self {
        apply(self, f32::round, f64::round)
    }

    /// As [`f32::round_ties_even`].
    #[intrinsic(with!(math::<Self>, MathOp::RoundTiesEven))]
    fn round_ties_even(self) -> Self {
        apply(self, f32::round_ties_even, f64::round_ties_even)
    }

    /// As [`f32::sqrt`].
    #[intrinsic(with!(math::<Self>, MathOp::Sqrt))]
    fn sqrt(self) -> Self {
        apply(self, f32::sqrt, f64::sqrt)
    }

    /// As [`f32::cbrt`].
    #[intrinsic(with!(math::<Self>, MathOp::Cbrt))]
    fn cbrt(self) -> Self {
        apply(self, f32::cbrt, f64::cbrt)
    }

    /// As [`f32::hypot`].
    #[intrinsic(with!(math::<Self>, MathOp::Hypot))]
    fn hypot(self, other: Self) -> Self {
        apply2(self, other, f32::hypot, f64::hypot)
    }

    /// As [`f32::exp`].
    #[intrinsic(with!(math::<Self>, MathOp::Exp))]
    fn exp(self) -> Self {
        apply(self, f32::exp, f64::exp)
    }

    /// As [`f32::exp2`].
    #[intrinsic(with!(math::<Self>, MathOp::Exp2))]
    fn exp2(self) -> Self {
        apply(self, f32::exp2, f64::exp2)
    }

    /// As [`f32::exp_m1`].
    #[intrinsic(with!(math::<Self>, MathOp::ExpM1))]
    fn exp_m1(self) -> Self {
        apply(self, f32::exp_m1, f64::exp_m1)
    }

    /// As [`f32::ln`].
    #[intrinsic(with!(math::<Self>, MathOp::Ln))]
    fn ln(self) -> Self {
        apply(self, f32::ln, f64::ln)
    }

    /// As [`f32::log2`].
    #[intrinsic(with!(math::<Self>, MathOp::Log2))]
    fn log2(self) -> Self {
        apply(self, f32::log2, f64::log2)
    }

    /// As [`f32::log10`].
    #[intrinsic(with!(math::<Self>, MathOp::Log10))]
    fn log10(self) -> Self {
        apply(self, f32::log10, f64::log10)
    }

    /// As [`f32::ln_1p`].
    #[intrinsic(with!(math::<Self>, MathOp::Ln1p))]
    fn ln_1p(self) -> Self {
        apply(self, f32::ln_1p, f64::ln_1p)
    }

    /// As [`f32::powf`].
    #[intrinsic(with!(math::<Self>, MathOp::Powf))]
    fn powf(self, other: Self) -> Self {
        apply2(self, other, f32::powf, f64::powf)
    }

    /// As [`f32::sin`].
    #[intrinsic(with!(math::<Self>, MathOp::Sin))]
    fn sin(self) -> Self {
        apply(self, f32::sin, f64::sin)
    }

    /// As [`f32::cos`].
    #[intrinsic(with!(math::<Self>, MathOp::Cos))]
    fn cos(self) -> Self {
        apply(self, f32::cos, f64::cos)
    }

    /// As [`f32::tan`].
    #[intrinsic(with!(math::<Self>, MathOp::Tan))]
    fn tan(self) -> Self {
        apply(self, f32::tan, f64::tan)
    }

    /// As [`f32::asin`].
    #[intrinsic(with!(math::<Self>, MathOp::Asin))]
    fn asin(self) -> Self {
        apply(self, f32::asin, f64::asin)
    }

    /// As [`f32::acos`].
    #[intrinsic(with!(math::<Self>, MathOp::Acos))]
    fn acos(self) -> Self {
        apply(self, f32::acos, f64::acos)
    }

    /// As [`f32::atan`].
    #[intrinsic(with!(math::<Self>, MathOp::Atan))]
    fn atan(self) -> Self {
        apply(self, f32::atan, f64::atan)
    }

    /// As [`f32::atan2`].
    #[intrinsic(with!(math::<Self>, MathOp::Atan2))]
    fn atan2(self, other: Self) -> Self {
        apply2(self, other, f32::atan2, f64::atan2)
    }

    /// As [`f32::sinh`].
    #[intrinsic(with!(math::<Self>, MathOp::Sinh))]
    fn sinh(self) -> Self {
        apply(self, f32::sinh, f64::sinh)
    }

    /// As [`f32::cosh`].
    #[intrinsic(with!(math::<Self>, MathOp::Cosh))]
    fn cosh(self) -> Self {
        apply(self, f32::cosh, f64::cosh)
    }

    /// As [`f32::tanh`].
    #[intrinsic(with!(math::<Self>, MathOp::Tanh))]
    fn tanh(self) -> Self {
        apply(self, f32::tanh, f64::tanh)
    }

    /// As [`f32::asinh`].
    #[intrinsic(with!(math::<Self>, MathOp::Asinh))]
    fn asinh(self) -> Self {
        apply(self, f32::asinh, f64::asinh)
    }

    /// As [`f32::acosh`].
    #[intrinsic(with!(math::<Self>, MathOp::Acosh))]
    fn acosh(self) -> Self {
        apply(self, f32::acosh, f64::acosh)
    }

    /// As [`f32::atanh`].
    #[intrinsic(with!(math::<Self>, MathOp::Atanh))]
    fn atanh(self) -> Self {
        apply(self, f32::atanh, f64::atanh)
    }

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
    fn copysign(self, sign: Self) -> Self {
        Self::from_bits(magnitude(self) | sign.to_bits() & sign_bit::<Self>())
    }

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
