//! `NonZero`, which a kernel holds as its integer.

use std::num::NonZero;

use super::int_methods::IntMethods;
use crate::device;
use crate::library::retyped;
use crate::ops::{DeviceFrom, DeviceOrd, DevicePartialEq, DevicePartialOrd, Operand};
use crate::quote::{Concrete, Fact};

/// The companion functions of `NonZero`'s methods.
#[device(foreign)]
pub trait NonZeroMethods: Copy {
    /// The type of its value.
    type Int: IntMethods;

    fn new(value: Self::Int) -> Option<Self> {
        if value == Self::Int::ZERO {
            None
        } else {
            Some(retyped(value))
        }
    }

    fn get(self) -> Self::Int {
        retyped(self)
    }

    fn leading_zeros(self) -> u32 {
        self.get().leading_zeros()
    }

    fn trailing_zeros(self) -> u32 {
        self.get().trailing_zeros()
    }

    fn ilog2(self) -> u32 {
        self.get().ilog2()
    }

    fn ilog10(self) -> u32 {
        self.get().ilog10()
    }

    fn is_power_of_two(self) -> bool {
        self.get().is_power_of_two()
    }

    fn checked_add(self, other: Self::Int) -> Option<Self> {
        retyped(self.get().checked_add(other))
    }

    fn saturating_add(self, other: Self::Int) -> Self {
        retyped(self.get().saturating_add(other))
    }

    fn checked_mul(self, other: Self) -> Option<Self> {
        retyped(self.get().checked_mul(other.get()))
    }

    fn saturating_mul(self, other: Self) -> Self {
        retyped(self.get().saturating_mul(other.get()))
    }
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        #[device(foreign)]
        impl NonZeroMethods for NonZero<$ty> {
            type Int = $ty;
        }

        impl Concrete for NonZero<$ty> {}

        impl Operand for NonZero<$ty> {
            const IS_REFERENCE: bool = false;
        }

        #[diagnostic::do_not_recommend]
        impl DevicePartialEq for NonZero<$ty> {
            const DEVICE_EQ: Fact = Fact::Builtin;
        }

        #[diagnostic::do_not_recommend]
        impl DevicePartialOrd for NonZero<$ty> {
            const DEVICE_PARTIAL_CMP: Fact = Fact::Builtin;
        }

        #[diagnostic::do_not_recommend]
        impl DeviceOrd for NonZero<$ty> {
            const DEVICE_CMP: Fact = Fact::Builtin;
        }

        impl DeviceFrom<NonZero<$ty>> for $ty {
            const DEVICE_FROM: Fact = <$ty as DeviceFrom<$ty>>::DEVICE_FROM;
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
