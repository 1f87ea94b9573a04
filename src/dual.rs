//! Dual numbers, which carry a derivative through any code that is generic over [`Float`].
//!
//! ```
//! use lanefold::{dual::Dual, prelude::*};
//!
//! let x = Dual::new(3.0f32, 1.0);
//! let y = x * x + x.recip();
//! assert!((y.derivative - (6.0 - 1.0 / 9.0)).abs() < 1e-6);
//! ```

use std::cmp::Ordering;
use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use crate::prelude::*;

/// A number with its derivative by one variable, whose own derivative is 1.
///
/// Comparisons and conversions look only at the value, so code takes the branches that it would with
/// plain numbers. Nest it for higher derivatives.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
#[repr(C)]
pub struct Dual<T> {
    /// What the same code gives with a `T`.
    pub value: T,
    /// How fast that changes with the variable.
    pub derivative: T,
}

#[device]
impl<T: Float> Dual<T> {
    /// The variable has a derivative of 1, and a constant one of 0.
    pub const fn new(value: T, derivative: T) -> Self {
        Self { value, derivative }
    }

    const fn constant(value: T) -> Self {
        Self::new(value, T::ZERO)
    }

    /// What its derivative adds to that of a function with this slope. A constant adds nothing, even
    /// where the slope is infinite or undefined.
    fn through(self, slope: T) -> T {
        if self.derivative == T::ZERO && !slope.is_finite() {
            T::ZERO
        } else {
            self.derivative * slope
        }
    }
}

#[device]
impl<T: Float> PartialEq for Dual<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

#[device]
impl<T: Float> PartialOrd for Dual<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

#[device]
impl<T: Float> Neg for Dual<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.value, -self.derivative)
    }
}

/// Each operator, with the derivative of its result `y`.
macro_rules! operators {
    ($($name:ident::$method:ident, $assign:ident::$update:ident, $op:tt, |$a:ident, $b:ident, $y:pat_param| $derivative:expr;)*) => {$(
        #[device]
        impl<T: Float> $name for Dual<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let value = self.value $op other.value;
                let ($a, $b, $y) = (self, other, value);
                Self::new(value, $derivative)
            }
        }

        #[device]
        impl<T: Float> $assign for Dual<T> {
            fn $update(&mut self, other: Self) {
                *self = *self $op other;
            }
        }
    )*};
}

operators! {
    Add::add, AddAssign::add_assign, +, |a, b, _| a.derivative + b.derivative;
    Sub::sub, SubAssign::sub_assign, -, |a, b, _| a.derivative - b.derivative;
    Mul::mul, MulAssign::mul_assign, *, |a, b, _| a.through(b.value) + b.through(a.value);
    Div::div, DivAssign::div_assign, /, |a, b, y| a.through(b.value.recip()) - b.through(y / b.value);
    Rem::rem, RemAssign::rem_assign, %, |a, b, y| a.derivative - b.through(((a.value - y) / b.value).round());
}

#[device]
impl<T: Float> Sum for Dual<T> {
    fn sum<I: Iterator<Item = Self>>(numbers: I) -> Self {
        numbers.fold(-Self::ZERO, |sum, number| sum + number)
    }
}

#[device]
impl<T: Float> Product for Dual<T> {
    fn product<I: Iterator<Item = Self>>(numbers: I) -> Self {
        numbers.fold(Self::ONE, |product, number| product * number)
    }
}

/// As `3 + 1ε`, with the formatter's options for each part.
impl<T: fmt::Display> fmt::Display for Dual<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(out)?;
        out.write_str(" + ")?;
        self.derivative.fmt(out)?;
        out.write_str("ε")
    }
}

/// Takes the constants, and each function of one number with its slope at `x`, where its value is `y`.
macro_rules! float {
    ([$($constant:ident)*] $($function:ident: |$x:pat_param, $y:pat_param| $slope:expr;)*) => {
        #[device]
        impl<T: Float> Float for Dual<T> {
            type Bits = T::Bits;

            $(const $constant: Self = Self::constant(T::$constant);)*

            fn from_f32(value: f32) -> Self {
                Self::constant(T::from_f32(value))
            }

            fn from_f64(value: f64) -> Self {
                Self::constant(T::from_f64(value))
            }

            fn to_f32(self) -> f32 {
                self.value.to_f32()
            }

            fn to_f64(self) -> f64 {
                self.value.to_f64()
            }

            fn from_bits(bits: T::Bits) -> Self {
                Self::constant(T::from_bits(bits))
            }

            fn to_bits(self) -> T::Bits {
                self.value.to_bits()
            }

            fn min(self, other: Self) -> Self {
                if other < self || self.is_nan() { other } else { self }
            }

            fn max(self, other: Self) -> Self {
                if other > self || self.is_nan() { other } else { self }
            }

            fn copysign(self, sign: Self) -> Self {
                if self.is_sign_negative() == sign.is_sign_negative() { self } else { -self }
            }

            fn mul_add(self, factor: Self, addend: Self) -> Self {
                let value = self.value.mul_add(factor.value, addend.value);
                Self::new(value, (self * factor + addend).derivative)
            }

            fn hypot(self, other: Self) -> Self {
                let y = self.value.hypot(other.value);
                Self::new(y, self.through(self.value / y) + other.through(other.value / y))
            }

            fn atan2(self, other: Self) -> Self {
                let radius = self.value.hypot(other.value);
                let turn = self.through(other.value / radius / radius)
                    - other.through(self.value / radius / radius);
                Self::new(self.value.atan2(other.value), turn)
            }

            fn powf(self, other: Self) -> Self {
                let (x, n) = (self.value, other.value);
                let y = x.powf(n);
                let slope = n * x.powf(n - T::ONE);
                // At 0, the two slopes would be products of zero and infinity.
                let by_base = if x == T::ZERO && n == T::ZERO { T::ZERO } else { slope };
                let by_exponent = if y == T::ZERO { T::ZERO } else { y * x.ln() };
                Self::new(y, self.through(by_base) + other.through(by_exponent))
            }

            $(fn $function(self) -> Self {
                let value = self.value.$function();
                let ($x, $y) = (self.value, value);
                Self::new(value, self.through($slope))
            })*
        }
    };
}

float! {
    [
        ZERO ONE MIN MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN
        PI TAU E SQRT_2 FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
        FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
    ]
    abs: |x, _| T::ONE.copysign(x);
    floor: |_, _| T::ZERO;
    ceil: |_, _| T::ZERO;
    trunc: |_, _| T::ZERO;
    round: |_, _| T::ZERO;
    round_ties_even: |_, _| T::ZERO;
    sqrt: |_, y| (y + y).recip();
    cbrt: |_, y| (T::from_f32(3.0) * y * y).recip();
    exp: |_, y| y;
    exp2: |_, y| y * T::LN_2;
    exp_m1: |x, _| x.exp();
    ln: |x, _| x.recip();
    log2: |x, _| T::LOG2_E / x;
    log10: |x, _| T::LOG10_E / x;
    ln_1p: |x, _| (T::ONE + x).recip();
    sin: |x, _| x.cos();
    cos: |x, _| -x.sin();
    tan: |_, y| T::ONE + y * y;
    asin: |x, _| ((T::ONE - x) * (T::ONE + x)).sqrt().recip();
    acos: |x, _| -((T::ONE - x) * (T::ONE + x)).sqrt().recip();
    atan: |x, _| (T::ONE + x * x).recip();
    sinh: |x, _| x.cosh();
    cosh: |x, _| x.sinh();
    tanh: |x, _| x.cosh().recip().powi(2);
    asinh: |x, _| x.hypot(T::ONE).recip();
    acosh: |x, _| ((x - T::ONE).sqrt() * (x + T::ONE).sqrt()).recip();
    atanh: |x, _| ((T::ONE - x) * (T::ONE + x)).recip();
}
