//! `half::f16` and `bf16`: conversions that give the `half` crate's bits, and operators through `f32`.
//!
//! The conversions make no denormal `f32` by arithmetic, so they are exact where denormals flush.

use std::cmp::Ordering;

use half::{bf16, f16};
use lanefold_ir::UnaryOp;

use super::primitive::unary;
use crate::device;

/// The difference between the exponent fields of `f32` and `f16`, in its place in an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
const F16_STEP: f32 = 1.0 / (1 << 24) as f32;

#[device]
pub fn f16_to_f32(x: f16) -> f32 {
    from_half(x.to_bits() as u32)
}

#[device]
pub fn f16_from_f32(x: f32) -> f16 {
    f16::from_bits(to_half(x) as u16)
}

#[device]
#[intrinsic(with!(unary, UnaryOp::FromHalf))]
fn from_half(bits: u32) -> f32 {
    f16::from_bits(bits as u16).to_f32()
}

#[device]
#[intrinsic(with!(unary, UnaryOp::ToHalf))]
fn to_half(x: f32) -> u32 {
    f16::from_f32(x).to_bits().into()
}

/// [`UnaryOp::FromHalf`], for a driver that lacks it.
#[device]
pub fn widen_in_software(bits: u32) -> f32 {
    let size = bits & 0x7fff;
    let widened = if size < 0x400 {
        (size as f32 * F16_STEP).to_bits()
    } else {
        (size << 13) + if size < 0x7c00 { REBIAS } else { 2 * REBIAS }
    };
    f32::from_bits((bits & 0x8000) << 16 | widened)
}

/// [`UnaryOp::ToHalf`], for a driver that lacks it.
#[device]
pub fn narrow_in_software(x: f32) -> u32 {
    let size = x.to_bits() & 0x7fff_ffff;
    let narrowed = if x.is_nan() {
        0x7e00
    } else if size < REBIAS + (1 << 23) {
        // The last place of a half is that of a denormal `f16`, so the sum does the rounding.
        (x.abs() + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        shift_to_nearest(size - REBIAS, 13).min(0x7c00)
    };
    x.to_bits() >> 16 & 0x8000 | narrowed
}

/// Through `f32`, as `half` goes on x86.
#[device]
pub fn f16_from_f64(x: f64) -> f16 {
    f16_from_f32(x as f32)
}

#[device]
pub fn bf16_to_f32(x: bf16) -> f32 {
    f32::from_bits((x.to_bits() as u32) << 16)
}

#[device]
pub fn bf16_from_f32(x: f32) -> bf16 {
    let bits = x.to_bits();
    bf16::from_bits(
        (if x.is_nan() {
            bits >> 16 | 0x40
        } else {
            shift_to_nearest(bits, 16)
        }) as u16,
    )
}

/// `half` looks only at the top 32 bits of a number.
#[device]
pub fn bf16_from_f64(x: f64) -> bf16 {
    let top = if x.is_nan() {
        x
    } else {
        f64::from_bits(x.to_bits() >> 32 << 32)
    };
    let near = top as f32;
    // An `f32` denormal can be rounded too. An odd last bit keeps it from looking like a tie.
    let past = (near as f64).abs() > top.abs();
    let odd = (near.to_bits() - past as u32) | (near as f64 != top) as u32;
    bf16_from_f32(f32::from_bits(odd))
}

/// `bits >> count`, rounded to the nearest, and a tie to the even one.
#[device]
fn shift_to_nearest(bits: u32, count: u32) -> u32 {
    (bits + (1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

macro_rules! operators {
    ($ty:ident: $($op:ident $method:ident $assign:ident $assign_method:ident $sign:tt,)*) => {$(
        #[device(foreign)]
        impl $op for $ty {
            type Output = $ty;

            fn $method(self, other: $ty) -> $ty {
                $ty::from_f32(self.to_f32() $sign other.to_f32())
            }
        }

        #[device(foreign)]
        impl $assign for $ty {
            fn $assign_method(&mut self, other: $ty) {
                *self = *self $sign other;
            }
        }
    )*};
}

/// `half` rounds only the total.
macro_rules! folds {
    ($ty:ident: $($fold:ident $method:ident,)*) => {$(
        #[device(foreign)]
        impl $fold for $ty {
            fn $method<I: Iterator<Item = $ty>>(values: I) -> $ty {
                $ty::from_f32(values.map(|x| x.to_f32()).$method())
            }
        }

        #[device(foreign)]
        impl<'a> $fold<&'a $ty> for $ty {
            fn $method<I: Iterator<Item = &'a $ty>>(values: I) -> $ty {
                $ty::from_f32(values.map(|x| x.to_f32()).$method())
            }
        }
    )*};
}

macro_rules! halves {
    ($($ty:ident)*) => {$(
        operators! { $ty:
            Add add AddAssign add_assign +,
            Sub sub SubAssign sub_assign -,
            Mul mul MulAssign mul_assign *,
            Div div DivAssign div_assign /,
            Rem rem RemAssign rem_assign %,
        }

        #[device(foreign)]
        impl Neg for $ty {
            type Output = $ty;

            fn neg(self) -> $ty {
                $ty::from_bits(self.to_bits() ^ 0x8000)
            }
        }

        #[device(foreign)]
        impl PartialEq for $ty {
            fn eq(&self, other: &$ty) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        #[device(foreign)]
        impl PartialOrd for $ty {
            fn partial_cmp(&self, other: &$ty) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        folds! { $ty: Sum sum, Product product, }

        conversions! {
            $ty => f32: |x| x.to_f32();
            $ty => f64: |x| x.to_f64();
            u8 => $ty: |x| $ty::from_f32(x as f32);
            i8 => $ty: |x| $ty::from_f32(x as f32);
        }
    )*};
}

halves!(f16 bf16);
