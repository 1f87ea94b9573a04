//! The rest of std's integer methods. They exist only as companion functions, so rustc's check of
//! the user's own code decides which type has which.

use super::Int;
use super::int::{checked, divides_badly, power, quotient_overflows, saturated};
use super::primitive::{convert, mul_high};
use crate::device;

/// The companion functions of the integer methods that [`Int`] lacks.
#[device(foreign)]
#[inherent(Ints)]
pub trait IntMethods: Int {
    /// The unsigned type of this width.
    type Unsigned: Int;
    /// The signed type of this width.
    type Signed: Int;

    fn cast_signed(self) -> Self::Signed {
        convert(self)
    }

    fn cast_unsigned(self) -> Self::Unsigned {
        convert(self)
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn is_negative(self) -> bool {
        self < Self::ZERO
    }

    fn unsigned_abs(self) -> Self::Unsigned {
        convert(self.abs())
    }

    fn abs_diff(self, other: Self) -> Self::Unsigned {
        convert(self.max(other).wrapping_sub(self.min(other)))
    }

    fn midpoint(self, other: Self) -> Self {
        let floor = (self & other) + ((self ^ other) >> 1);
        if floor < Self::ZERO {
            floor + ((self ^ other) & Self::ONE)
        } else {
            floor
        }
    }

    fn overflowing_neg(self) -> (Self, bool) {
        Self::ZERO.overflowing_sub(self)
    }

    fn checked_neg(self) -> Option<Self> {
        Self::ZERO.checked_sub(self)
    }

    fn saturating_neg(self) -> Self {
        Self::ZERO.saturating_sub(self)
    }

    fn wrapping_abs(self) -> Self {
        self.abs()
    }

    fn overflowing_abs(self) -> (Self, bool) {
        (self.abs(), self == Self::MIN)
    }

    fn checked_abs(self) -> Option<Self> {
        checked(self.overflowing_abs())
    }

    fn saturating_abs(self) -> Self {
        saturated(self.overflowing_abs(), false)
    }

    fn wrapping_div(self, other: Self) -> Self {
        self / divisor(self, other)
    }

    fn overflowing_div(self, other: Self) -> (Self, bool) {
        (self.wrapping_div(other), quotient_overflows(self, other))
    }

    fn wrapping_rem(self, other: Self) -> Self {
        self % divisor(self, other)
    }

    fn overflowing_rem(self, other: Self) -> (Self, bool) {
        (self.wrapping_rem(other), quotient_overflows(self, other))
    }

    fn wrapping_div_euclid(self, other: Self) -> Self {
        self.div_euclid(divisor(self, other))
    }

    fn overflowing_div_euclid(self, other: Self) -> (Self, bool) {
        (
            self.wrapping_div_euclid(other),
            quotient_overflows(self, other),
        )
    }

    fn wrapping_rem_euclid(self, other: Self) -> Self {
        self.rem_euclid(divisor(self, other))
    }

    fn overflowing_rem_euclid(self, other: Self) -> (Self, bool) {
        (
            self.wrapping_rem_euclid(other),
            quotient_overflows(self, other),
        )
    }

    fn checked_div_euclid(self, other: Self) -> Option<Self> {
        if divides_badly(self, other) {
            None
        } else {
            Some(self.div_euclid(other))
        }
    }

    fn checked_rem_euclid(self, other: Self) -> Option<Self> {
        if divides_badly(self, other) {
            None
        } else {
            Some(self.rem_euclid(other))
        }
    }

    fn saturating_div(self, other: Self) -> Self {
        saturated(self.overflowing_div(other), false)
    }

    fn overflowing_shl(self, amount: u32) -> (Self, bool) {
        (self.wrapping_shl(amount), amount >= Self::BITS)
    }

    fn checked_shl(self, amount: u32) -> Option<Self> {
        checked(self.overflowing_shl(amount))
    }

    fn overflowing_shr(self, amount: u32) -> (Self, bool) {
        (self.wrapping_shr(amount), amount >= Self::BITS)
    }

    fn checked_shr(self, amount: u32) -> Option<Self> {
        checked(self.overflowing_shr(amount))
    }

    fn unbounded_shl(self, amount: u32) -> Self {
        if amount < Self::BITS {
            self << amount
        } else {
            Self::ZERO
        }
    }

    fn unbounded_shr(self, amount: u32) -> Self {
        if amount < Self::BITS {
            self >> amount
        } else {
            self >> (Self::BITS - 1) >> 1
        }
    }

    fn wrapping_pow(self, exponent: u32) -> Self {
        self.pow(exponent)
    }

    fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
        power(self, exponent)
    }

    fn checked_pow(self, exponent: u32) -> Option<Self> {
        checked(power(self, exponent))
    }

    fn saturating_pow(self, exponent: u32) -> Self {
        saturated(
            power(self, exponent),
            (self < Self::ZERO) & (exponent & 1 == 1),
        )
    }

    fn wrapping_add_signed(self, other: Self::Signed) -> Self {
        self.wrapping_add(convert(other))
    }

    fn overflowing_add_signed(self, other: Self::Signed) -> (Self, bool) {
        let (result, overflowed) = self.overflowing_add(convert(other));
        (result, overflowed != (other.leading_zeros() == 0))
    }

    fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        checked(self.overflowing_add_signed(other))
    }

    fn saturating_add_signed(self, other: Self::Signed) -> Self {
        saturated(
            self.overflowing_add_signed(other),
            other < Self::Signed::ZERO,
        )
    }

    fn wrapping_sub_signed(self, other: Self::Signed) -> Self {
        self.wrapping_sub(convert(other))
    }

    fn overflowing_sub_signed(self, other: Self::Signed) -> (Self, bool) {
        let (result, overflowed) = self.overflowing_sub(convert(other));
        (result, overflowed != (other.leading_zeros() == 0))
    }

    fn checked_sub_signed(self, other: Self::Signed) -> Option<Self> {
        checked(self.overflowing_sub_signed(other))
    }

    fn saturating_sub_signed(self, other: Self::Signed) -> Self {
        saturated(
            self.overflowing_sub_signed(other),
            other > Self::Signed::ZERO,
        )
    }

    fn wrapping_add_unsigned(self, other: Self::Unsigned) -> Self {
        self.wrapping_add(convert(other))
    }

    fn overflowing_add_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let (result, overflowed) = self.overflowing_add(convert(other));
        (result, overflowed != (other.leading_zeros() == 0))
    }

    fn checked_add_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        checked(self.overflowing_add_unsigned(other))
    }

    fn saturating_add_unsigned(self, other: Self::Unsigned) -> Self {
        saturated(self.overflowing_add_unsigned(other), false)
    }

    fn wrapping_sub_unsigned(self, other: Self::Unsigned) -> Self {
        self.wrapping_sub(convert(other))
    }

    fn overflowing_sub_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let (result, overflowed) = self.overflowing_sub(convert(other));
        (result, overflowed != (other.leading_zeros() == 0))
    }

    fn checked_sub_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        checked(self.overflowing_sub_unsigned(other))
    }

    fn saturating_sub_unsigned(self, other: Self::Unsigned) -> Self {
        saturated(self.overflowing_sub_unsigned(other), true)
    }

    fn carrying_add(self, other: Self, carry: bool) -> (Self, bool) {
        let (sum, first) = self.overflowing_add(other);
        let (sum, second) = sum.overflowing_add(convert(carry as u32));
        (sum, first | second)
    }

    fn borrowing_sub(self, other: Self, borrow: bool) -> (Self, bool) {
        let (rest, first) = self.overflowing_sub(other);
        let (rest, second) = rest.overflowing_sub(convert(borrow as u32));
        (rest, first | second)
    }

    fn carrying_mul(self, other: Self, carry: Self) -> (Self, Self) {
        let (low, over) = self.wrapping_mul(other).overflowing_add(carry);
        (
            low,
            mul_high(self, other) + convert::<u32, Self>(over as u32),
        )
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }

    fn next_power_of_two(self) -> Self {
        Self::ONE.unbounded_shl(Self::BITS - self.saturating_sub(Self::ONE).leading_zeros())
    }

    fn checked_next_power_of_two(self) -> Option<Self> {
        let next = self.next_power_of_two();
        checked((next, next == Self::ZERO))
    }

    fn is_multiple_of(self, other: Self) -> bool {
        if other == Self::ZERO {
            self == Self::ZERO
        } else {
            self % other == Self::ZERO
        }
    }

    fn next_multiple_of(self, other: Self) -> Self {
        let rest = self % other;
        if rest == Self::ZERO {
            self
        } else {
            self + (other - rest)
        }
    }

    fn checked_next_multiple_of(self, other: Self) -> Option<Self> {
        if other == Self::ZERO {
            None
        } else {
            self.div_ceil(other).checked_mul(other)
        }
    }

    fn ilog2(self) -> u32 {
        assert!(
            self > Self::ZERO,
            "argument of integer logarithm must be positive"
        );
        Self::BITS - 1 - self.leading_zeros()
    }

    fn ilog10(self) -> u32 {
        self.ilog(convert(10u32))
    }

    fn ilog(self, base: Self) -> u32 {
        assert!(
            base > Self::ONE,
            "base of integer logarithm must be at least 2"
        );
        assert!(
            self > Self::ZERO,
            "argument of integer logarithm must be positive"
        );
        let (mut rest, mut count) = (self, 0);
        while rest >= base {
            rest /= base;
            count += 1;
        }
        count
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self > Self::ZERO {
            Some(self.ilog2())
        } else {
            None
        }
    }

    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(convert(10u32))
    }

    fn checked_ilog(self, base: Self) -> Option<u32> {
        if (self > Self::ZERO) & (base > Self::ONE) {
            Some(self.ilog(base))
        } else {
            None
        }
    }

    fn isqrt(self) -> Self {
        assert!(
            self >= Self::ZERO,
            "argument of integer square root cannot be negative"
        );
        let mut root = Self::Unsigned::ZERO;
        for step in 0..Self::BITS / 2 {
            let trial = root | Self::Unsigned::ONE << (Self::BITS / 2 - 1 - step);
            if trial * trial <= self.cast_unsigned() {
                root = trial;
            }
        }
        convert(root)
    }

    fn checked_isqrt(self) -> Option<Self> {
        if self < Self::ZERO {
            None
        } else {
            Some(self.isqrt())
        }
    }

    fn swap_bytes(self) -> Self {
        let mut swapped = Self::ZERO;
        for byte in 0..Self::BITS / 8 {
            swapped |=
                (self >> (8 * byte) & convert::<u32, Self>(255)) << (Self::BITS - 8 - 8 * byte);
        }
        swapped
    }

    fn to_be(self) -> Self {
        self.swap_bytes()
    }

    fn from_be(value: Self) -> Self {
        value.swap_bytes()
    }

    fn to_le(self) -> Self {
        self
    }

    fn from_le(value: Self) -> Self {
        value
    }
}

/// `b`, or 1 in `MIN / -1`, which gives the wrapped quotient and remainder.
#[device]
pub fn divisor<T: Int>(a: T, b: T) -> T {
    if quotient_overflows(a, b) { T::ONE } else { b }
}

macro_rules! widths {
    ($($unsigned:ident $signed:ident,)*) => {$(
        widths!(@one $unsigned $unsigned $signed);
        widths!(@one $signed $unsigned $signed);
    )*};
    (@one $ty:ident $unsigned:ident $signed:ident) => {
        #[device(foreign)]
        impl IntMethods for $ty {
            type Unsigned = $unsigned;
            type Signed = $signed;
        }
    };
}

widths!(u8 i8, u16 i16, u32 i32, u64 i64, u128 i128, usize isize,);
