//! The mirror traits of `From`, `Into`, `Sum` and `Product`.

// A bound that is spelled `Sum` or `Product` would be given its mirror trait.
use std::iter::{self, Product as HostProduct, Sum as HostSum};

use lanefold_ir::BinaryOp;

use crate::lower::{Datum, Flow, Lowering, Val};
use crate::quote::{Callee, Fact, Primitive};
use crate::{DeviceType, device};

/// A [`From`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{T}` to `{Self}`",
    label = "the device does not know this `From`",
    note = "put `#[device]` on the `impl From`"
)]
pub trait DeviceFrom<T>: Sized {
    #[doc(hidden)]
    const DEVICE_FROM: Fact;

    plain!(__plain_from(_: T));

    #[intrinsic(|cx, args| cx.call_fact(Self::DEVICE_FROM, args.to_vec()))]
    fn from(value: T) -> Self;
}

/// An [`Into`] that a kernel can use.
#[device(foreign)]
pub trait DeviceInto<U>: Sized {
    #[doc(hidden)]
    const DEVICE_INTO: Fact;

    #[intrinsic(|cx, args| cx.call_fact(Self::DEVICE_INTO, args.to_vec()))]
    fn into(self) -> U;
}

impl<T, U: DeviceFrom<T>> DeviceInto<U> for T {
    const DEVICE_INTO: Fact = U::DEVICE_FROM;
}

impl<T> DeviceFrom<T> for T {
    const DEVICE_FROM: Fact = Fact::Callee(|| Callee::intrinsic(|_, args| Ok(args[0].clone())));
}

const fn cast<T: DeviceType>() -> Fact {
    Fact::Callee(|| Callee::intrinsic(|cx, args| cx.convert(T::__TYPE, &args[0])))
}

macro_rules! lossless {
    ($($from:ty => $($to:ty)*;)*) => {$($(
        impl DeviceFrom<$from> for $to {
            const DEVICE_FROM: Fact = cast::<$to>();
        }
    )*)*};
}

lossless! {
    bool => u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 u128 i128;
    u8 => u16 u32 u64 usize i16 i32 i64 isize f32 f64 char u128 i128;
    u16 => u32 u64 usize i32 i64 f32 f64 u128 i128;
    u32 => u64 i64 f64 u128 i128;
    u64 => u128 i128;
    i8 => i16 i32 i64 isize f32 f64 i128;
    i16 => i32 i64 isize f32 f64 i128;
    i32 => i64 f64 i128;
    i64 => i128;
    f32 => f64;
    char => u32 u64 u128;
}

macro_rules! folds {
    ($($mirror:ident $std:ident $plain:ident $method:ident $op:ident;)*) => {$(
        #[doc = concat!("A [`", stringify!($std), "`](iter::", stringify!($std), ") that a kernel can use.")]
        #[device(foreign)]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot accumulate `{A}` in `{Self}`",
            note = "put `#[device]` on the `impl Sum` or `impl Product`, or use `fold`"
        )]
        pub trait $mirror<A = Self>: Sized {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self;
        }

        #[device(foreign)]
        #[diagnostic::do_not_recommend]
        impl<S: Primitive + DeviceType + $plain<A>, A> $mirror<A> for S {
            #[intrinsic(|cx, args| {
                accumulate::<S>(cx, BinaryOp::$op, iter::empty::<A>().$method(), &args[0])
            })]
            fn $method<I: Iterator<Item = A>>(items: I) -> Self {}
        }
    )*};
}

folds! {
    DeviceSum Sum HostSum sum Add;
    DeviceProduct Product HostProduct product Mul;
}

fn accumulate<S: DeviceType>(
    cx: &mut Lowering<'_>,
    op: BinaryOp,
    identity: S,
    items: &Val,
) -> Flow<Val> {
    let identity = cx.emit(&Datum::of(&identity));
    let total = cx.variable("", &identity)?;
    let items = cx.folded(items)?;
    cx.for_each(&items, |cx, _, item| {
        cx.assign_operator(op, Fact::Builtin, total.clone(), item)
            .map(drop)
    })?;
    cx.read(&total)
}
