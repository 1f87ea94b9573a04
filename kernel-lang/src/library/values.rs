//! `Clone`, `Default`, conversions of tuples and `Option`, and the methods of `bool`, `Ordering` and ranges.

use std::any::type_name;
use std::cmp::Ordering;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use crate::lower::{Datum, Flow, Lowering, Place, Val, references};
use crate::ops::DevicePartialEq;
use crate::quote::{DeviceConstant, Fact};
use crate::types::shapes;
use crate::{DeviceType, device};

/// Cloning copies, or is refused where that might differ from the type's `clone`.
#[device(foreign)]
pub trait DeviceClone: Sized {
    #[intrinsic(|cx, args| clone(cx, type_name::<Self>(), &args[0]))]
    fn clone(&self) -> Self;
}

fn clone(cx: &mut Lowering<'_>, ty: &str, value: &Val) -> Flow<Val> {
    let (depth, name) = references(ty);
    let place = cx.peel_to(Place::of(value.clone()), depth, name)?;
    cx.clone_of(&place)
}

impl<T: Clone> DeviceClone for T {}

/// The host computes a default value, as it does a constant.
#[device(foreign)]
pub trait DeviceDefault: Default {
    #[intrinsic(|cx, _| Ok(cx.emit(&Datum::of(&Self::default()))))]
    fn default() -> Self;
}

impl<T: DeviceType + Default> DeviceDefault for T {}

#[device(foreign = BoolMethods)]
impl bool {
    fn then<T, F: FnOnce() -> T>(self, make: F) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[device(foreign = OrderingMethods)]
impl Ordering {
    fn is_eq(self) -> bool {
        matches!(self, Ordering::Equal)
    }

    fn is_ne(self) -> bool {
        !self.is_eq()
    }

    fn is_lt(self) -> bool {
        matches!(self, Ordering::Less)
    }

    fn is_gt(self) -> bool {
        matches!(self, Ordering::Greater)
    }

    fn is_le(self) -> bool {
        !self.is_gt()
    }

    fn is_ge(self) -> bool {
        !self.is_lt()
    }

    fn reverse(self) -> Ordering {
        0i8.cmp(&(self as i8))
    }

    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }

    fn then_with<F: FnOnce() -> Ordering>(self, other: F) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}

#[device(foreign = RangeMethods)]
impl<T: PartialOrd> Range<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item && *item < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(foreign = InclusiveMethods)]
impl<T: PartialOrd> RangeInclusive<T> {
    #[intrinsic(|cx, args| field_reference(cx, &args[0], 0))]
    fn start(&self) -> &T {}

    #[intrinsic(|cx, args| field_reference(cx, &args[0], 1))]
    fn end(&self) -> &T {}

    #[intrinsic(|cx, args| cx.field(&args[0], 2))]
    fn is_exhausted(&self) -> bool {}

    fn contains(&self, item: &T) -> bool {
        !self.is_exhausted() && *self.start() <= *item && *item <= *self.end()
    }

    fn is_empty(&self) -> bool {
        self.is_exhausted() || !(*self.start() <= *self.end())
    }
}

#[device(foreign = FromMethods)]
impl<T: PartialOrd> RangeFrom<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item
    }
}

#[device(foreign = ToMethods)]
impl<T: PartialOrd> RangeTo<T> {
    fn contains(&self, item: &T) -> bool {
        *item < self.end
    }
}

#[device(foreign = ToInclusiveMethods)]
impl<T: PartialOrd> RangeToInclusive<T> {
    fn contains(&self, item: &T) -> bool {
        *item <= self.end
    }
}

impl<T: DevicePartialEq> DevicePartialEq for Range<T> {
    const DEVICE_EQ: Fact = Fact::Parts(&[T::DEVICE_EQ, T::DEVICE_EQ]);
}

impl<T: DeviceType> DeviceConstant for Range<T> {
    fn datum(&self) -> Datum {
        Datum::Variant(
            shapes::RANGE,
            0,
            vec![Datum::of(&self.start), Datum::of(&self.end)],
        )
    }
}

impl<T: DeviceType + PartialOrd> DeviceConstant for RangeInclusive<T> {
    fn datum(&self) -> Datum {
        let (start, end, empty) = (
            Datum::of(self.start()),
            Datum::of(self.end()),
            Datum::of(&self.is_empty()),
        );
        Datum::Variant(shapes::RANGE_INCLUSIVE, 0, vec![start, end, empty])
    }
}

#[device(foreign)]
impl<T> From<T> for Option<T> {
    fn from(value: T) -> Self {
        Some(value)
    }
}

macro_rules! tuples {
    ($($len:literal $tuple:ty: $($part:ident)*;)*) => {$(
        #[device(foreign)]
        impl<T> From<[T; $len]> for $tuple {
            fn from([$($part),*]: [T; $len]) -> Self {
                ($($part),*)
            }
        }

        #[device(foreign)]
        impl<T> From<$tuple> for [T; $len] {
            fn from(($($part),*): $tuple) -> Self {
                [$($part),*]
            }
        }
    )*};
}

tuples! {
    2 (T, T): a b;
    3 (T, T, T): a b c;
    4 (T, T, T, T): a b c d;
}

fn field_reference(cx: &mut Lowering<'_>, record: &Val, field: usize) -> Flow<Val> {
    let record = cx.target(record)?;
    cx.project(&record, 0, field).map(Val::reference)
}
