//! Numbers as bits and bytes: the [`Float`] impls, and the methods that only read a representation.

use std::convert::identity;

use half::{bf16, f16};
use lanefold_ir::{BinaryOp, MathOp};

use super::halves::{
    bf16_from_f32, bf16_from_f64, bf16_to_f32, f16_from_f32, f16_from_f64, f16_to_f32,
};
use super::primitive::{apply, apply2, convert, extreme, math, on_host, transmute};
use super::{Float, Int};
use crate::{DeviceType, device};

macro_rules! floats {
    ($($ty:ident, $bits:ident, $constant:ident, $conversions:tt)*) => {$(
        floats! {
            @one $ty, $bits, $constant, $conversions,
            [
                PI TAU E SQRT_2 FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
                FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
            ],
            [
                abs Abs, floor Floor, ceil Ceil, trunc Trunc, round Round, round_ties_even RoundTiesEven,
                sqrt Sqrt, cbrt Cbrt, exp Exp, exp2 Exp2, exp_m1 ExpM1, ln Ln,
                log2 Log2, log10 Log10, ln_1p Ln1p, sin Sin, cos Cos, tan Tan,
                asin Asin, acos Acos, atan Atan, sinh Sinh, cosh Cosh, tanh Tanh,
                asinh Asinh, acosh Acosh, atanh Atanh,
            ],
            [
                min extreme BinaryOp::Min, max extreme BinaryOp::Max, hypot math MathOp::Hypot,
                powf math MathOp::Powf, atan2 math MathOp::Atan2,
            ]
        }
    )*};
    (
        @one $ty:ident, $bits:ident, $constant:ident, { $($conversions:tt)* }, [$($name:ident)*],
        [$($unary:ident $unary_op:ident,)*], [$($binary:ident $lower:ident $binary_op:expr,)*]
    ) => {
        #[device]
        impl Float for $ty {
            type Bits = $bits;

            const ZERO: Self = $constant(0.0);
            const ONE: Self = $constant(1.0);
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;
            const EPSILON: Self = $ty::EPSILON;
            const INFINITY: Self = $ty::INFINITY;
            const NEG_INFINITY: Self = $ty::NEG_INFINITY;
            const NAN: Self = $ty::NAN;
            $(const $name: Self = $constant(std::f64::consts::$name);)*

            #[inline]
            #[intrinsic(transmute::<$bits, Self>)]
            fn from_bits(bits: $bits) -> Self {
                $ty::from_bits(bits)
            }

            #[inline]
            #[intrinsic(transmute::<Self, $bits>)]
            fn to_bits(self) -> $bits {
                $ty::to_bits(self)
            }

            $(
                #[inline]
                #[intrinsic(with!(math::<Self>, MathOp::$unary_op))]
                fn $unary(self) -> Self {
                    apply(self, f32::$unary, f64::$unary)
                }
            )*

            $(
                #[inline]
                #[intrinsic(with!($lower::<Self>, $binary_op))]
                fn $binary(self, other: Self) -> Self {
                    apply2(self, other, f32::$binary, f64::$binary)
                }
            )*

            #[inline]
            #[intrinsic(with!(math::<Self>, MathOp::MulAdd))]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                let narrow = |[a, b, c]: [f32; 3]| a.mul_add(b, c);
                let wide = |[a, b, c]: [f64; 3]| a.mul_add(b, c);
                on_host([self, factor, addend], narrow, wide)
            }

            #[inline]
            fn copysign(self, sign: Self) -> Self {
                with_sign(self, sign)
            }

            $($conversions)*
        }
    };
}

const fn to_f32(value: f64) -> f32 {
    value as f32
}

const fn to_f16(value: f64) -> f16 {
    f16::from_f64_const(value)
}

const fn to_bf16(value: f64) -> bf16 {
    bf16::from_f64_const(value)
}

floats! {
    f32, u32, to_f32, {
        fn from_f32(value: f32) -> Self { value }
        fn from_f64(value: f64) -> Self { value as f32 }
        fn to_f32(self) -> f32 { self }
        fn to_f64(self) -> f64 { self as f64 }
    }
    f64, u64, identity, {
        fn from_f32(value: f32) -> Self { value as f64 }
        fn from_f64(value: f64) -> Self { value }
        fn to_f32(self) -> f32 { self as f32 }
        fn to_f64(self) -> f64 { self }
    }
    f16, u16, to_f16, {
        fn from_f32(value: f32) -> Self { f16_from_f32(value) }
        fn from_f64(value: f64) -> Self { f16_from_f64(value) }
        fn to_f32(self) -> f32 { f16_to_f32(self) }
        fn to_f64(self) -> f64 { f16_to_f32(self) as f64 }
    }
    bf16, u16, to_bf16, {
        fn from_f32(value: f32) -> Self { bf16_from_f32(value) }
        fn from_f64(value: f64) -> Self { bf16_from_f64(value) }
        fn to_f32(self) -> f32 { bf16_to_f32(self) }
        fn to_f64(self) -> f64 { bf16_to_f32(self) as f64 }
    }
}

/// The top bit of a `T`.
#[device]
pub fn sign_bit<T: Float>() -> T::Bits {
    T::Bits::ONE << (T::Bits::BITS - 1)
}

/// The bits of `x` without its sign. Tests on these hold under flushing and `fast_math`.
#[device]
pub fn magnitude<T: Float>(x: T) -> T::Bits {
    x.to_bits() & !sign_bit::<T>()
}

#[device]
fn with_sign<T: Float>(x: T, sign: T) -> T {
    T::from_bits(magnitude(x) | sign.to_bits() & sign_bit::<T>())
}

/// An integer that is ordered as `total_cmp` orders `x`.
#[device]
pub fn order_key<T: Float>(x: T) -> T::Bits {
    if x.is_sign_negative() {
        !x.to_bits()
    } else {
        x.to_bits() | sign_bit::<T>()
    }
}

/// The companion functions of the float methods that [`Float`] lacks.
#[device(foreign)]
#[inherent(Floats)]
pub trait FloatMethods: Float {
    fn is_subnormal(self) -> bool {
        (magnitude(self) != Self::Bits::ZERO) & (magnitude(self) < Self::MIN_POSITIVE.to_bits())
    }

    fn next_up(self) -> Self {
        if self.is_nan() | (self.to_bits() == Self::INFINITY.to_bits()) {
            self
        } else if self.to_bits() > sign_bit::<Self>() {
            Self::from_bits(self.to_bits() - Self::Bits::ONE)
        } else {
            Self::from_bits(magnitude(self) + Self::Bits::ONE)
        }
    }

    fn next_down(self) -> Self {
        let above = Self::from_bits(self.to_bits() ^ sign_bit::<Self>()).next_up();
        Self::from_bits(above.to_bits() ^ sign_bit::<Self>())
    }

    fn midpoint(self, other: Self) -> Self {
        let half = Self::from_f32(0.5);
        let sum = self + other;
        if sum.is_finite() {
            sum * half
        } else {
            self * half + other * half
        }
    }
}

#[device(foreign)]
impl FloatMethods for f32 {}

#[device(foreign)]
impl FloatMethods for f64 {}

/// The companion functions of `to_le_bytes` and its kin, for a number of `N` bytes.
#[device(foreign)]
#[inherent(Floats, Ints)]
pub trait Bytes<const N: usize>: DeviceType {
    /// The unsigned integer of this width.
    type Word: Int;

    fn to_le_bytes(self) -> [u8; N] {
        let word: Self::Word = reinterpret(self);
        std::array::from_fn(|i| convert(word >> (8 * i as u32)))
    }

    fn to_be_bytes(self) -> [u8; N] {
        reversed(self.to_le_bytes())
    }

    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }

    fn from_le_bytes(bytes: [u8; N]) -> Self {
        joined(bytes)
    }

    fn from_be_bytes(bytes: [u8; N]) -> Self {
        joined(reversed(bytes))
    }

    fn from_ne_bytes(bytes: [u8; N]) -> Self {
        joined(bytes)
    }
}

#[device]
#[intrinsic(transmute::<F, T>)]
fn reinterpret<F: DeviceType, T: DeviceType>(_value: F) -> T {
    unreachable!("only companions call it")
}

#[device]
fn reversed<const N: usize>(bytes: [u8; N]) -> [u8; N] {
    std::array::from_fn(|i| bytes[N - 1 - i])
}

#[device]
fn joined<T: Bytes<N>, const N: usize>(bytes: [u8; N]) -> T {
    let mut word = T::Word::ZERO;
    for (i, byte) in bytes.into_iter().enumerate() {
        word |= convert::<u8, T::Word>(byte) << (8 * i as u32);
    }
    reinterpret(word)
}

macro_rules! bytes {
    ($($count:literal $word:ident: $($ty:ident)*;)*) => {$($(
        #[device(foreign)]
        impl Bytes<$count> for $ty {
            type Word = $word;
        }
    )*)*};
}

bytes! {
    1 u8: u8 i8;
    2 u16: u16 i16 f16 bf16;
    4 u32: u32 i32 f32;
    8 u64: u64 i64 usize isize f64;
    16 u128: u128 i128;
}
