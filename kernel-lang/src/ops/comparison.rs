//! The mirror traits of the traits in `std::cmp`.

use std::cmp::Ordering;
use std::marker::PhantomData;

use lanefold_ir::{BinaryOp, CompareOp, Value};

use crate::device;
use crate::lower::{Flow, Lowering, Place, Val};
use crate::quote::{Fact, Known, Operator, Slot};
use crate::types::shapes;

/// A [`PartialEq`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare `{Self}` with `{R}`",
    label = "the device does not know this `PartialEq`",
    note = "put `#[device]` on the `impl PartialEq`, or above the type's `#[derive(PartialEq)]`"
)]
pub trait DevicePartialEq<R: ?Sized = Self> {
    #[doc(hidden)]
    const DEVICE_EQ: Fact;

    plain!(__plain_eq(&self, _: &R));

    #[intrinsic(|cx, args| compare(cx, CompareOp::Eq, Self::DEVICE_EQ, args))]
    fn eq(&self, other: &R) -> bool;

    #[intrinsic(|cx, args| compare(cx, CompareOp::Ne, Self::DEVICE_EQ, args))]
    fn ne(&self, other: &R) -> bool;
}

/// A [`PartialOrd`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order `{Self}` and `{R}`",
    label = "the device does not know this `PartialOrd`",
    note = "put `#[device]` on the `impl PartialOrd`, or above the type's `#[derive(PartialOrd)]`"
)]
pub trait DevicePartialOrd<R: ?Sized = Self>: DevicePartialEq<R> {
    #[doc(hidden)]
    const DEVICE_PARTIAL_CMP: Fact;

    plain!(__plain_partial_cmp(&self, _: &R));

    #[intrinsic(|cx, args| partial_order(cx, Self::DEVICE_PARTIAL_CMP, args))]
    fn partial_cmp(&self, other: &R) -> Option<Ordering>;

    #[intrinsic(|cx, args| compare(cx, CompareOp::Lt, Self::DEVICE_PARTIAL_CMP, args))]
    fn lt(&self, other: &R) -> bool;

    #[intrinsic(|cx, args| compare(cx, CompareOp::Le, Self::DEVICE_PARTIAL_CMP, args))]
    fn le(&self, other: &R) -> bool;

    #[intrinsic(|cx, args| compare(cx, CompareOp::Gt, Self::DEVICE_PARTIAL_CMP, args))]
    fn gt(&self, other: &R) -> bool;

    #[intrinsic(|cx, args| compare(cx, CompareOp::Ge, Self::DEVICE_PARTIAL_CMP, args))]
    fn ge(&self, other: &R) -> bool;
}

/// An [`Ord`] that a kernel can use.
#[device(foreign)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order `{Self}`",
    label = "the device does not know this `Ord`",
    note = "put `#[device]` on the `impl Ord`, or above the type's `#[derive(Ord)]`"
)]
pub trait DeviceOrd: DevicePartialOrd {
    #[doc(hidden)]
    const DEVICE_CMP: Fact;

    plain!(__plain_cmp(&self, _: &Self));

    #[intrinsic(|cx, args| Ok(order(cx, Self::DEVICE_CMP, args)?.0))]
    fn cmp(&self, other: &Self) -> Ordering;

    #[intrinsic(|cx, args| extreme(cx, BinaryOp::Min, Self::DEVICE_PARTIAL_CMP, args))]
    fn min(self, other: Self) -> Self
    where
        Self: Sized;

    #[intrinsic(|cx, args| extreme(cx, BinaryOp::Max, Self::DEVICE_PARTIAL_CMP, args))]
    fn max(self, other: Self) -> Self
    where
        Self: Sized;

    #[intrinsic(|cx, args| clamp(cx, Self::DEVICE_PARTIAL_CMP, args))]
    fn clamp(self, min: Self, max: Self) -> Self
    where
        Self: Sized;
}

fn places(args: &[Val]) -> [Place; 2] {
    [Place::of(args[0].clone()), Place::of(args[1].clone())]
}

fn compare(cx: &mut Lowering<'_>, op: CompareOp, fact: Fact, args: &[Val]) -> Flow<Val> {
    let [left, right] = places(args);
    cx.comparison(op, fact, &left, &right).map(Val::Scalar)
}

fn order(cx: &mut Lowering<'_>, fact: Fact, args: &[Val]) -> Flow<(Val, Value)> {
    let [left, right] = places(args);
    cx.ordering(fact, &left, &right)
}

fn partial_order(cx: &mut Lowering<'_>, fact: Fact, args: &[Val]) -> Flow<Val> {
    let (order, ordered) = order(cx, fact, args)?;
    let some = |cx: &mut Lowering<'_>| Ok(cx.variant(shapes::OPTION, 1, [order]));
    cx.branch(ordered, some, |cx| Ok(cx.variant(shapes::OPTION, 0, [])))
}

/// Of two that are equal, `min` gives the first and `max` the second.
fn extreme(cx: &mut Lowering<'_>, op: BinaryOp, fact: Fact, args: &[Val]) -> Flow<Val> {
    if let [Val::Scalar(a), Val::Scalar(b)] = *args
        && cx.b.scalar(a).is_int()
    {
        return Ok(Val::Scalar(cx.binary(op, a, b)));
    }
    let [first, second] = places(args);
    let swapped = cx.comparison(CompareOp::Lt, fact, &second, &first)?;
    let pick = usize::from(op == BinaryOp::Min);
    let yes = |_: &mut Lowering<'_>| Ok(args[pick].clone());
    cx.branch(swapped, yes, |_| Ok(args[1 - pick].clone()))
}

fn clamp(cx: &mut Lowering<'_>, fact: Fact, args: &[Val]) -> Flow<Val> {
    let [min, max] = places(&args[1..]);
    let holds = cx.comparison(CompareOp::Le, fact, &min, &max)?;
    match args[1..] {
        [Val::Scalar(min), Val::Scalar(max)] => {
            cx.check_with(holds, "min > max. min = {}, max = {}", &[min, max])?;
        }
        _ => cx.check(holds, "assertion failed: min <= max")?,
    }
    let above = extreme(cx, BinaryOp::Max, fact, &[args[1].clone(), args[0].clone()])?;
    extreme(cx, BinaryOp::Min, fact, &[above, args[2].clone()])
}

macro_rules! operators {
    ($($mirror:ident $constant:ident $marker:ident $method:ident;)*) => {$(
        pub struct $marker;

        impl<L: $mirror<R> + ?Sized, R: ?Sized> Known for Operator<$marker, L, R> {
            const FACT: Fact = L::$constant;
        }

        impl<L: ?Sized, R: ?Sized> Slot<Operator<$marker, L, R>> {
            /// The right operand.
            pub fn $method(self, value: &R) -> &R
            where
                L: $mirror<R>,
            {
                value
            }
        }

        impl<T: ?Sized> $mirror for PhantomData<T> {
            const $constant: Fact = Fact::Builtin;
        }

        impl<T: $mirror> $mirror for Option<T> {
            const $constant: Fact = Fact::Parts(&[T::$constant]);
        }

        impl<T: $mirror, E: $mirror> $mirror for Result<T, E> {
            const $constant: Fact = Fact::Parts(&[T::$constant, E::$constant]);
        }

        impl<T: $mirror> $mirror for [T] {
            const $constant: Fact = Fact::Parts(&[T::$constant]);
        }

        impl<T: $mirror, const N: usize> $mirror for [T; N] {
            const $constant: Fact = Fact::Parts(&[T::$constant]);
        }

        impl<L: $mirror<R> + ?Sized, R: ?Sized> $mirror<&R> for &L {
            const $constant: Fact = L::$constant;
        }

        impl<L: $mirror<R> + ?Sized, R: ?Sized> $mirror<&mut R> for &mut L {
            const $constant: Fact = L::$constant;
        }
    )*};
}

operators! {
    DevicePartialEq DEVICE_EQ Equality equality;
    DevicePartialOrd DEVICE_PARTIAL_CMP Order order;
}

macro_rules! mixed {
    ($([$($generics:tt)*] $left:ty, $right:ty => $fact:expr;)*) => {$(
        impl<$($generics)*> DevicePartialEq<$right> for $left {
            const DEVICE_EQ: Fact = $fact;
        }
    )*};
}

mixed! {
    [T: DevicePartialEq, const N: usize] [T], [T; N] => Fact::Parts(&[T::DEVICE_EQ]);
    [T: DevicePartialEq, const N: usize] [T; N], [T] => Fact::Parts(&[T::DEVICE_EQ]);
    [T: DevicePartialEq, const N: usize] &[T], [T; N] => Fact::Parts(&[T::DEVICE_EQ]);
    [T: DevicePartialEq, const N: usize] &mut [T], [T; N] => Fact::Parts(&[T::DEVICE_EQ]);
    [T: DevicePartialEq, const N: usize] [T; N], &[T] => Fact::Parts(&[T::DEVICE_EQ]);
    [L: DevicePartialEq<R> + ?Sized, R: ?Sized] &L, &mut R => L::DEVICE_EQ;
    [L: DevicePartialEq<R> + ?Sized, R: ?Sized] &mut L, &R => L::DEVICE_EQ;
}

macro_rules! builtin {
    (total: $($ty:ty)*) => {
        builtin!($($ty)*);
        $(#[diagnostic::do_not_recommend] impl DeviceOrd for $ty { const DEVICE_CMP: Fact = Fact::Builtin; })*
    };
    ($($ty:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl DevicePartialEq for $ty { const DEVICE_EQ: Fact = Fact::Builtin; }
        #[diagnostic::do_not_recommend]
        impl DevicePartialOrd for $ty { const DEVICE_PARTIAL_CMP: Fact = Fact::Builtin; }
    )*};
}

builtin!(f32 f64);
builtin!(total: bool char u8 u16 u32 u64 u128 i128 usize i8 i16 i32 i64 isize Ordering);

macro_rules! ordered {
    ($([$($generics:tt)*] $ty:ty => $fact:expr;)*) => {$(
        impl<$($generics)*> DeviceOrd for $ty {
            const DEVICE_CMP: Fact = $fact;
        }
    )*};
}

ordered! {
    [T: ?Sized] PhantomData<T> => Fact::Builtin;
    [T: DeviceOrd] Option<T> => Fact::Parts(&[T::DEVICE_CMP]);
    [T: DeviceOrd, E: DeviceOrd] Result<T, E> => Fact::Parts(&[T::DEVICE_CMP, E::DEVICE_CMP]);
    [T: DeviceOrd] [T] => Fact::Parts(&[T::DEVICE_CMP]);
    [T: DeviceOrd, const N: usize] [T; N] => Fact::Parts(&[T::DEVICE_CMP]);
    [T: DeviceOrd + ?Sized] &T => T::DEVICE_CMP;
    [T: DeviceOrd + ?Sized] &mut T => T::DEVICE_CMP;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        tuples!(@ DevicePartialEq DEVICE_EQ $($first $($rest)*)?);
        tuples!(@ DevicePartialOrd DEVICE_PARTIAL_CMP $($first $($rest)*)?);
        tuples!(@ DeviceOrd DEVICE_CMP $($first $($rest)*)?);
        $(tuples!($($rest)*);)?
    };
    (@ $mirror:ident $constant:ident $($ty:ident)*) => {
        impl<$($ty: $mirror),*> $mirror for ($($ty,)*) {
            const $constant: Fact = Fact::Parts(&[$($ty::$constant),*]);
        }
    };
}

tuples!(A B C D E F G H I J K L);
