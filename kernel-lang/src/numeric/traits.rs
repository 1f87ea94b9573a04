//! The mirror traits of `Zero`, `One` and `Float` of the `num-traits` crate.

use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

// A bound that is spelled as in that crate would be given its mirror trait.
use num_traits::{Float as HostFloat, One as HostOne, Zero as HostZero};

use super::primitive::cast;
use crate::{DeviceType, callee, device};

/// A [`num_traits::Zero`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel does not know the zero of `{Self}`",
    note = "put `#[device]` on the `impl Zero`"
)]
pub trait DeviceZero: HostZero + Add<Output = Self> {
    fn zero() -> Self;

    fn is_zero(&self) -> bool;

    fn set_zero(&mut self) {
        *self = Self::zero();
    }
}

/// A [`num_traits::One`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel does not know the one of `{Self}`",
    note = "put `#[device]` on the `impl One`"
)]
pub trait DeviceOne: HostOne + Mul<Output = Self> {
    fn one() -> Self;

    fn is_one(&self) -> bool
    where
        Self: PartialEq,
    {
        *self == Self::one()
    }

    fn set_one(&mut self) {
        *self = Self::one();
    }
}

/// A primitive number, which `NumCast::from` turns into a float as `as` does.
pub trait Castable {}

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        impl Castable for $ty {}

        #[device(foreign)]
        impl num_traits::Zero for $ty {
            fn zero() -> $ty {
                0 as $ty
            }

            fn is_zero(&self) -> bool {
                *self == 0 as $ty
            }
        }

        #[device(foreign)]
        impl num_traits::One for $ty {
            fn one() -> $ty {
                1 as $ty
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// `number as T`.
#[device]
#[intrinsic(cast::<T>)]
fn converted<N, T: DeviceType>(_number: N) -> T {
    unreachable!("the host calls num-traits itself")
}

/// The constants, and the methods that are std's of the same name.
macro_rules! floats {
    (
        $($constant:ident = $value:ident;)*
        ----
        $($method:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*
    ) => {
        /// A [`num_traits::Float`] that a kernel can use: `f32` or `f64`.
        #[device(foreign)]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot use `{Self}` as a `num_traits::Float`",
            note = "that bound covers `f32` and `f64`; lanefold's own `Float` covers more",
            note = "generic host code adds the bound `lanefold::ops::DeviceFloat`"
        )]
        pub trait DeviceFloat:
            HostFloat
            + DeviceType
            + Castable
            + DeviceZero
            + DeviceOne
            + PartialEq
            + PartialOrd
            + Neg<Output = Self>
            + Sub<Output = Self>
            + Div<Output = Self>
            + Rem<Output = Self>
            + AddAssign
            + SubAssign
            + MulAssign
            + DivAssign
            + RemAssign
        {
            /// The same type, under the bound that has the methods.
            #[doc(hidden)]
            type __Float: super::Float;

            $(fn $constant() -> Self {
                converted(<Self::__Float as super::Float>::$value)
            })*

            fn neg_zero() -> Self {
                converted(-0.0f32)
            }

            fn from<N: Castable>(number: N) -> Option<Self> {
                Some(converted(number))
            }

            fn to_f32(&self) -> Option<f32> {
                Some(converted(*self))
            }

            fn to_f64(&self) -> Option<f64> {
                Some(converted(*self))
            }

            $(#[intrinsic(|cx, args| cx.call_fact(callee!(<Self::__Float as super::Float>::$method), args.to_vec()))]
            fn $method(self $(, $argument: $ty)*) -> $result;)*
        }
    };
}

floats! {
    nan = NAN;
    infinity = INFINITY;
    neg_infinity = NEG_INFINITY;
    min_value = MIN;
    min_positive_value = MIN_POSITIVE;
    max_value = MAX;
    epsilon = EPSILON;
    ----
    is_nan() -> bool; is_infinite() -> bool; is_finite() -> bool; is_normal() -> bool;
    is_sign_positive() -> bool; is_sign_negative() -> bool;
    floor() -> Self; ceil() -> Self; round() -> Self; trunc() -> Self; fract() -> Self;
    abs() -> Self; signum() -> Self; copysign(sign: Self) -> Self;
    min(other: Self) -> Self; max(other: Self) -> Self; clamp(min: Self, max: Self) -> Self;
    mul_add(factor: Self, addend: Self) -> Self; recip() -> Self;
    powi(exponent: i32) -> Self; powf(exponent: Self) -> Self;
    sqrt() -> Self; cbrt() -> Self; hypot(other: Self) -> Self;
    exp() -> Self; exp2() -> Self; exp_m1() -> Self;
    ln() -> Self; log(base: Self) -> Self; log2() -> Self; log10() -> Self; ln_1p() -> Self;
    to_degrees() -> Self; to_radians() -> Self;
    sin() -> Self; cos() -> Self; tan() -> Self; sin_cos() -> (Self, Self);
    asin() -> Self; acos() -> Self; atan() -> Self; atan2(other: Self) -> Self;
    sinh() -> Self; cosh() -> Self; tanh() -> Self; asinh() -> Self; acosh() -> Self; atanh() -> Self;
}

impl DeviceFloat for f32 {
    type __Float = Self;
}

impl DeviceFloat for f64 {
    type __Float = Self;
}
