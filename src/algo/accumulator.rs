//! The type in which `sum`, `dot` and the matrix products add: `f32` for the 16-bit floats, and otherwise that
//! of the elements.

use std::any::Any;

use half::{bf16, f16};

use super::expect_len;
use crate::Result;
use crate::prelude::*;

/// A type in which elements of type `T` can be added: `T` itself, `f32` for `f16` and `bf16`, `f64` for `f32`,
/// `i32` for `i8`, or `u32` for `u8`.
#[device]
pub trait Accumulator<T>: DeviceType + Default {
    /// The same number.
    fn from_element(element: T) -> Self;

    /// The nearest element, or an integer's low bits.
    fn into_element(self) -> T;
}

#[device]
impl<T: DeviceType + Default> Accumulator<T> for T {
    fn from_element(element: T) -> T {
        element
    }

    fn into_element(self) -> T {
        self
    }
}

macro_rules! wider {
    ($($narrow:ident $wide:ident |$sum:ident| $narrowed:expr;)*) => {$(
        #[device]
        impl Accumulator<$narrow> for $wide {
            fn from_element(element: $narrow) -> $wide {
                element.into()
            }

            fn into_element(self) -> $narrow {
                let $sum = self;
                $narrowed
            }
        }
    )*};
}

wider! {
    f16 f32 |sum| f16::from_f32(sum);
    bf16 f32 |sum| bf16::from_f32(sum);
    f32 f64 |sum| sum as f32;
    i8 i32 |sum| sum as i8;
    u8 u32 |sum| sum as u8;
}

/// Has `write` store a total, and rounds that into `out`, of length 1.
pub(super) fn write_rounded<T: DeviceType, A: Accumulator<T>>(
    mut out: BufferSliceMut<'_, T>,
    write: impl FnOnce(BufferSliceMut<'_, A>) -> Result<()>,
) -> Result<()> {
    type Same<T, A> = for<'a> fn(BufferSliceMut<'a, T>) -> BufferSliceMut<'a, A>;
    let same: &dyn Any = &((|out| out) as Same<T, T>);
    if let Some(same) = same.downcast_ref::<Same<T, A>>() {
        return write(same(out));
    }
    expect_len(1, out.len())?;
    let mut total = out.device().__scratch::<A>(1)?;
    write(total.as_slice_mut())?;
    launch!(total.device(), 1, |i| out[i] = A::into_element(total[i]))
}

/// `function::<T, A>`, where `A` is the accumulator of `T`, as a function pointer of type
/// `Pointer<T>`.
///
/// Generic code cannot name a different type for some `T`. It can ask [`Any`] whether
/// a `Pointer<f16>` is a `Pointer<T>`, which holds just if `T` is `f16`.
macro_rules! with_accumulator {
    ($function:ident as $pointer:ident<$element:ty>) => {{
        use half::{bf16, f16};

        let mut chosen: $pointer<$element> = $function::<$element, $element>;
        // The constant keeps a program that adds other types from compiling these two.
        if const { size_of::<$element>() == 2 } {
            let halves: [&dyn std::any::Any; 2] = [
                &($function::<f16, f32> as $pointer<f16>),
                &($function::<bf16, f32> as $pointer<bf16>),
            ];
            chosen = *(halves.iter().find_map(|it| it.downcast_ref())).unwrap_or(&chosen);
        }
        chosen
    }};
}

pub(super) use with_accumulator;
