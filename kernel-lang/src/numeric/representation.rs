//! Numbers as bits and bytes: the [`Float`] impls, and the methods that only read a representation.

use half::{bf16, f16};

use super::halves::{
    bf16_from_f32, bf16_from_f64, bf16_to_f32, f16_from_f32, f16_from_f64, f16_to_f32,
};
use super::primitive::{Sealed, convert, transmute};
use super::{Float, Int};
use crate::{DeviceType, device};

macro_rules! floats {
    ($($ty:ident, $bits:ident, $zero:expr, $one:expr, { $($conversions:tt)* })*) => {$(
        impl Sealed for $ty {}

        #[device]
        impl Float for $ty {
            type Bits = $bits;

            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;
            const EPSILON: Self = $ty::EPSILON;
            const INFINITY: Self = $ty::INFINITY;
            const NEG_INFINITY: Self = $ty::NEG_INFINITY;
            const NAN: Self = $ty::NAN;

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

            $($conversions)*
        }
    )*};
}

floats! {
    f32, u32, 0.0, 1.0, {
        fn from_f32(value: f32) -> Self { value }
        fn from_f64(value: f64) -> Self { value as f32 }
        fn to_f32(self) -> f32 { self }
        fn to_f64(self) -> f64 { self as f64 }
    }
    f64, u64, 0.0, 1.0, {
        fn from_f32(value: f32) -> Self { value as f64 }
        fn from_f64(value: f64) -> Self { value }
        fn to_f32(self) -> f32 { self as f32 }
        fn to_f64(self) -> f64 { self }
    }
    f16, u16, f16::ZERO, f16::ONE, {
        fn from_f32(value: f32) -> Self { f16_from_f32(value) }
        fn from_f64(value: f64) -> Self { f16_from_f64(value) }
        fn to_f32(self) -> f32 { f16_to_f32(self) }
        fn to_f64(self) -> f64 { f16_to_f32(self) as f64 }
    }
    bf16, u16, bf16::ZERO, bf16::ONE, {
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
