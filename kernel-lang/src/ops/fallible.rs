//! The mirror traits of `TryFrom` and `TryInto`, for integers, and from slices to arrays.

// A bound that is spelled `TryFrom` or `TryInto` would be given its mirror trait.
use std::convert::{TryFrom as HostTryFrom, TryInto as HostTryInto};

use crate::device;
use crate::library::retyped;
use crate::lower::Val;
use crate::numeric::{Int, convert};
use crate::quote::Fact;
use crate::types::{TypeShape, VariantShape};

/// A [`TryFrom`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{T}` to `{Self}`",
    label = "the device does not know this `TryFrom`",
    note = "put `#[device]` on the `impl TryFrom`"
)]
pub trait DeviceTryFrom<T>: HostTryFrom<T> {
    #[doc(hidden)]
    const DEVICE_TRY_FROM: Fact;

    plain!(__plain_try_from(_: T));

    #[intrinsic(|cx, args| cx.call_fact(Self::DEVICE_TRY_FROM, args.to_vec()))]
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

/// A [`TryInto`] that a kernel can use.
#[device(foreign)]
pub trait DeviceTryInto<U>: HostTryInto<U> {
    #[doc(hidden)]
    const DEVICE_TRY_INTO: Fact;

    #[intrinsic(|cx, args| cx.call_fact(Self::DEVICE_TRY_INTO, args.to_vec()))]
    fn try_into(self) -> Result<U, Self::Error>;
}

impl<T, U: DeviceTryFrom<T>> DeviceTryInto<U> for T {
    const DEVICE_TRY_INTO: Fact = U::DEVICE_TRY_FROM;
}

// Only std can make these errors, so a kernel makes them by their shapes.
const INT_ERROR: &TypeShape =
    &TypeShape::builtin(&[VariantShape::new("TryFromIntError", &["0"], 0)]);
const SLICE_ERROR: &TypeShape =
    &TypeShape::builtin(&[VariantShape::new("TryFromSliceError", &["0"], 0)]);

#[device]
#[intrinsic(|_, _| Ok(Val::record(INT_ERROR, [Val::unit()])))]
fn out_of_range<E>() -> E {
    unreachable!("only companions call it")
}

#[device]
#[intrinsic(|_, _| Ok(Val::record(SLICE_ERROR, [Val::unit()])))]
fn wrong_length<E>() -> E {
    unreachable!("only companions call it")
}

#[device(foreign)]
#[diagnostic::do_not_recommend]
impl<A: Int, B: Int + HostTryFrom<A>> TryFrom<A> for B {
    fn try_from(value: A) -> Result<B, Self::Error> {
        let result = convert(value);
        let same = (convert::<B, A>(result) == value) & ((result < B::ZERO) == (value < A::ZERO));
        if same {
            Ok(result)
        } else {
            Err(out_of_range())
        }
    }
}

/// The array that `slice` is, if it has `N` elements. `R` is a reference to one.
#[device]
fn whole<T, const N: usize, R, E>(slice: &[T]) -> Result<R, E> {
    if slice.len() == N {
        Ok(retyped(&slice[..N]))
    } else {
        Err(wrong_length())
    }
}

macro_rules! arrays {
    ($($slice:ty => $array:ty;)*) => {$(
        #[device(foreign)]
        impl<'s, T, const N: usize> TryFrom<$slice> for $array {
            fn try_from(slice: $slice) -> Result<Self, Self::Error> {
                whole::<T, N, _, _>(slice)
            }
        }

        #[device(foreign)]
        impl<'s, T: Copy, const N: usize> TryFrom<$slice> for [T; N] {
            fn try_from(slice: $slice) -> Result<Self, Self::Error> {
                whole::<T, N, _, _>(slice).map(|array: &[T; N]| *array)
            }
        }
    )*};
}

arrays! {
    &'s [T] => &'s [T; N];
    &'s mut [T] => &'s mut [T; N];
}
