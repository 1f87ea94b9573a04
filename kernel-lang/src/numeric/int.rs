//! The bound for generic integer code, which also holds the common methods of std's integers.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use lanefold_ir::{BinaryOp, UnaryOp};

use super::primitive::{Sealed, binary, cast, mul_high, unary, zero_extended};
use crate::{DeviceType, device};

/// A primitive integer: the bound for generic integer code.
///
/// It has the operators, `min`, `max`, `clamp` and the methods below, on the host and in kernels.
/// For a concrete type, kernels have nearly all of std's methods besides.
#[device]
#[inherent(Ints)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer that a device has",
    note = "`Int` covers `u8` to `u128`, `i8` to `i128`, `usize` and `isize`"
)]
pub trait Int:
    Sealed
    + DeviceType
    + Default
    + Debug
    + Display
    + Hash
    + Eq
    + PartialEq
    + Ord
    + Sum
    + Product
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
    + BitAnd<Output = Self>
    + BitAndAssign
    + BitOr<Output = Self>
    + BitOrAssign
    + BitXor<Output = Self>
    + BitXorAssign
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + ShlAssign<u32>
    + Shr<u32, Output = Self>
    + ShrAssign<u32>
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least value.
    const MIN: Self;
    /// The greatest value.
    const MAX: Self;
    /// The width in bits.
    const BITS: u32;
    /// Whether it has negative values.
    const SIGNED: bool;

    /// `value as Self`.
    fn from_u64(value: u64) -> Self;

    /// `self as u64`.
    fn to_u64(self) -> u64;

    /// `value as Self`.
    fn from_u128(value: u128) -> Self;

    /// `self as u128`.
    fn to_u128(self) -> u128;

    /// `self as f32`.
    #[intrinsic(cast::<f32>)]
    fn to_f32(self) -> f32 {
        if Self::SIGNED {
            self.to_u128() as i128 as f32
        } else {
            self.to_u128() as f32
        }
    }

    /// `self as f64`.
    #[intrinsic(cast::<f64>)]
    fn to_f64(self) -> f64 {
        if Self::SIGNED {
            self.to_u128() as i128 as f64
        } else {
            self.to_u128() as f64
        }
    }

    /// As [`i32::wrapping_add`].
    #[intrinsic(with!(binary, BinaryOp::Add))]
    fn wrapping_add(self, other: Self) -> Self {
        Self::from_u128(self.to_u128().wrapping_add(other.to_u128()))
    }

    /// As [`i32::wrapping_sub`].
    #[intrinsic(with!(binary, BinaryOp::Sub))]
    fn wrapping_sub(self, other: Self) -> Self {
        Self::from_u128(self.to_u128().wrapping_sub(other.to_u128()))
    }

    /// As [`i32::wrapping_mul`].
    #[intrinsic(with!(binary, BinaryOp::Mul))]
    fn wrapping_mul(self, other: Self) -> Self {
        Self::from_u128(self.to_u128().wrapping_mul(other.to_u128()))
    }

    /// As [`i32::wrapping_neg`].
    fn wrapping_neg(self) -> Self {
        Self::ZERO.wrapping_sub(self)
    }

    /// As [`i32::wrapping_shl`].
    #[intrinsic(with!(binary, BinaryOp::Shl))]
    fn wrapping_shl(self, amount: u32) -> Self {
        self << (amount % Self::BITS)
    }

    /// As [`i32::wrapping_shr`].
    #[intrinsic(with!(binary, BinaryOp::Shr))]
    fn wrapping_shr(self, amount: u32) -> Self {
        self >> (amount % Self::BITS)
    }

    /// As [`i32::overflowing_add`].
    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self.wrapping_add(other);
        (sum, (sum < self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_sub`].
    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self.wrapping_sub(other);
        (difference, (difference > self) != (other < Self::ZERO))
    }

    /// As [`i32::overflowing_mul`].
    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let low = self.wrapping_mul(other);
        let extension = if Self::SIGNED {
            low >> (Self::BITS - 1)
        } else {
            Self::ZERO
        };
        (low, mul_high(self, other) != extension)
    }

    /// As [`i32::checked_add`].
    fn checked_add(self, other: Self) -> Option<Self> {
        checked(self.overflowing_add(other))
    }

    /// As [`i32::checked_sub`].
    fn checked_sub(self, other: Self) -> Option<Self> {
        checked(self.overflowing_sub(other))
    }

    /// As [`i32::checked_mul`].
    fn checked_mul(self, other: Self) -> Option<Self> {
        checked(self.overflowing_mul(other))
    }

    /// As [`i32::checked_div`].
    fn checked_div(self, other: Self) -> Option<Self> {
        if divides_badly(self, other) {
            None
        } else {
            Some(self / other)
        }
    }

    /// As [`i32::checked_rem`].
    fn checked_rem(self, other: Self) -> Option<Self> {
        if divides_badly(self, other) {
            None
        } else {
            Some(self % other)
        }
    }

    /// As [`i32::saturating_add`].
    fn saturating_add(self, other: Self) -> Self {
        saturated(self.overflowing_add(other), other < Self::ZERO)
    }

    /// As [`i32::saturating_sub`].
    fn saturating_sub(self, other: Self) -> Self {
        saturated(self.overflowing_sub(other), other > Self::ZERO)
    }

    /// As [`i32::saturating_mul`].
    fn saturating_mul(self, other: Self) -> Self {
        saturated(self.overflowing_mul(other), (self ^ other) < Self::ZERO)
    }

    /// The magnitude. `MIN` wraps to itself.
    fn abs(self) -> Self {
        if Self::SIGNED & (self < Self::ZERO) {
            self.wrapping_neg()
        } else {
            self
        }
    }

    /// As [`i32::signum`].
    fn signum(self) -> Self {
        if self < Self::ZERO {
            !Self::ZERO
        } else {
            self.min(Self::ONE)
        }
    }

    /// The power, wrapping.
    fn pow(self, exponent: u32) -> Self {
        power(self, exponent).0
    }

    /// As [`i32::div_euclid`].
    fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        if Self::SIGNED && self % other < Self::ZERO {
            quotient - other.signum()
        } else {
            quotient
        }
    }

    /// As [`i32::rem_euclid`].
    fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if Self::SIGNED & (rest < Self::ZERO) {
            rest.wrapping_add(other.abs())
        } else {
            rest
        }
    }

    /// The quotient, rounded up.
    fn div_ceil(self, other: Self) -> Self {
        let (quotient, rest) = (self / other, self % other);
        let short = (rest != Self::ZERO) & ((rest ^ other) >= Self::ZERO);
        if short {
            quotient + Self::ONE
        } else {
            quotient
        }
    }

    /// As [`i32::count_ones`].
    #[intrinsic(with!(unary, UnaryOp::CountOnes))]
    fn count_ones(self) -> u32 {
        zero_extended(self).count_ones()
    }

    /// As [`i32::count_zeros`].
    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    /// As [`i32::leading_zeros`].
    #[intrinsic(with!(unary, UnaryOp::LeadingZeros))]
    fn leading_zeros(self) -> u32 {
        zero_extended(self).leading_zeros() - (128 - Self::BITS)
    }

    /// As [`i32::trailing_zeros`].
    #[intrinsic(with!(unary, UnaryOp::TrailingZeros))]
    fn trailing_zeros(self) -> u32 {
        self.to_u128().trailing_zeros().min(Self::BITS)
    }

    /// As [`i32::reverse_bits`].
    #[intrinsic(with!(unary, UnaryOp::ReverseBits))]
    fn reverse_bits(self) -> Self {
        Self::from_u128(self.to_u128().reverse_bits() >> (128 - Self::BITS))
    }

    /// As [`i32::rotate_left`].
    fn rotate_left(self, amount: u32) -> Self {
        let wrapped = self.wrapping_shr(amount.wrapping_neg());
        // A signed shift brings in copies of the sign.
        let kept = if Self::SIGNED {
            !(!Self::ZERO).wrapping_shl(amount)
        } else {
            Self::MAX
        };
        self.wrapping_shl(amount) | wrapped & kept
    }

    /// As [`i32::rotate_right`].
    fn rotate_right(self, amount: u32) -> Self {
        self.rotate_left(amount.wrapping_neg())
    }
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Sealed for $ty {}

        #[device]
        impl Int for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const BITS: u32 = $ty::BITS;
            const SIGNED: bool = $ty::MIN != 0;

            #[inline]
            #[intrinsic(cast::<Self>)]
            fn from_u64(value: u64) -> Self {
                value as Self
            }

            #[inline]
            #[intrinsic(cast::<u64>)]
            fn to_u64(self) -> u64 {
                self as u64
            }

            #[inline]
            #[intrinsic(cast::<Self>)]
            fn from_u128(value: u128) -> Self {
                value as Self
            }

            #[inline]
            #[intrinsic(cast::<u128>)]
            fn to_u128(self) -> u128 {
                self as u128
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// The result of an operation, unless it overflowed.
#[device]
pub fn checked<T: Int>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}

/// The result of an operation, or the end of the range that it passed.
#[device]
pub fn saturated<T: Int>((value, overflowed): (T, bool), downwards: bool) -> T {
    let end = if downwards { T::MIN } else { T::MAX };
    if overflowed { end } else { value }
}

/// Whether `a / b` is `MIN / -1`.
#[device]
pub fn quotient_overflows<T: Int>(a: T, b: T) -> bool {
    T::SIGNED && (a == T::MIN) & (b == !T::ZERO)
}

/// Whether `a / b` would panic.
#[device]
pub fn divides_badly<T: Int>(a: T, b: T) -> bool {
    (b == T::ZERO) | quotient_overflows(a, b)
}

/// The power, and whether it overflowed. From the top bit down, no step exceeds the result.
#[device]
pub fn power<T: Int>(base: T, exponent: u32) -> (T, bool) {
    let bits = 32 - exponent.leading_zeros();
    let (mut result, mut overflowed) = (T::ONE, false);
    for step in 0..bits {
        let factor = if exponent >> (bits - 1 - step) & 1 == 1 {
            base
        } else {
            T::ONE
        };
        let (square, first) = result.overflowing_mul(result);
        let (product, second) = square.overflowing_mul(factor);
        result = product;
        overflowed |= first | second;
    }
    (result, overflowed)
}
