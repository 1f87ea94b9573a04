//! The types that can be sorted, each as an unsigned number with the same order.

use half::{bf16, f16};

use crate::prelude::*;

mod sealed {
    pub trait Sealed {}
}

/// A key for [`sort`](super::sort): an integer, a float, a `bool` or a `char`.
#[device]
pub trait SortKey: DeviceType + sealed::Sealed {
    /// A key with no digit below another key's.
    #[doc(hidden)]
    const __LAST: Self;

    /// The byte that starts at bit `shift` of the unsigned number.
    #[doc(hidden)]
    fn __digit(self, shift: u32) -> u8;
}

macro_rules! sort_keys {
    ($($key:ty, $last:expr => |$value:ident| $ordered:expr;)*) => {$(
        impl sealed::Sealed for $key {}

        #[device]
        impl SortKey for $key {
            const __LAST: Self = $last;

            fn __digit(self, shift: u32) -> u8 {
                let $value = self;
                ($ordered >> shift) as u8
            }
        }
    )*};
}

// A signed number has its sign flipped. So has a float, and a negative one all its other bits too.
sort_keys! {
    bool, true => |x| x as u32;
    char, char::MAX => |x| x as u32;
    u8, u8::MAX => |x| x;
    u16, u16::MAX => |x| x;
    u32, u32::MAX => |x| x;
    u64, u64::MAX => |x| x;
    usize, usize::MAX => |x| x;
    i8, i8::MAX => |x| x ^ i8::MIN;
    i16, i16::MAX => |x| x ^ i16::MIN;
    i32, i32::MAX => |x| x ^ i32::MIN;
    i64, i64::MAX => |x| x ^ i64::MIN;
    isize, isize::MAX => |x| x ^ isize::MIN;
    f16, f16::from_bits(u16::MAX >> 1) => |x| x.to_bits() as i16 ^ (x.to_bits() as i16 >> 15 | i16::MIN);
    bf16, bf16::from_bits(u16::MAX >> 1) => |x| x.to_bits() as i16 ^ (x.to_bits() as i16 >> 15 | i16::MIN);
    f32, f32::from_bits(u32::MAX >> 1) => |x| x.to_bits() as i32 ^ (x.to_bits() as i32 >> 31 | i32::MIN);
    f64, f64::from_bits(u64::MAX >> 1) => |x| x.to_bits() as i64 ^ (x.to_bits() as i64 >> 63 | i64::MIN);
}
