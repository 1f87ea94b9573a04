//! The types that can be sorted, each as an unsigned number with the same order.

use half::{bf16, f16};

use crate::prelude::*;

mod sealed {
    pub trait Sealed {}
}

/// A key for [`sort`](super::sort): an integer, a float, a `bool` or a `char`.
#[device]
pub trait SortKey: DeviceType + sealed::Sealed {
    /// The byte that starts at bit `shift` of the unsigned number.
    #[doc(hidden)]
    fn digit(self, shift: u32) -> u8;
}

macro_rules! sort_keys {
    ($($key:ty => |$value:ident| $ordered:expr;)*) => {$(
        impl sealed::Sealed for $key {}

        #[device]
        impl SortKey for $key {
            fn digit(self, shift: u32) -> u8 {
                let $value: $key = self;
                ($ordered >> shift) as u8
            }
        }
    )*};
}

// A signed number has its sign flipped. So has a float, and a negative one all its other bits too.
sort_keys! {
    bool => |x| x as u32;
    char => |x| x as u32;
    u8 => |x| x;
    u16 => |x| x;
    u32 => |x| x;
    u64 => |x| x;
    usize => |x| x;
    i8 => |x| x ^ i8::MIN;
    i16 => |x| x ^ i16::MIN;
    i32 => |x| x ^ i32::MIN;
    i64 => |x| x ^ i64::MIN;
    isize => |x| x ^ isize::MIN;
    f16 => |x| x.to_bits() as i16 ^ (x.to_bits() as i16 >> 15 | i16::MIN);
    bf16 => |x| x.to_bits() as i16 ^ (x.to_bits() as i16 >> 15 | i16::MIN);
    f32 => |x| x.to_bits() as i32 ^ (x.to_bits() as i32 >> 31 | i32::MIN);
    f64 => |x| x.to_bits() as i64 ^ (x.to_bits() as i64 >> 63 | i64::MIN);
}
