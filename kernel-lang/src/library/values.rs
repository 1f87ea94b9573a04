//! `Clone`, `Default`, and the methods of `bool`, `Ordering` and ranges.

use std::any::type_name;
use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use crate::lower::{Datum, Flow, Lowering, Place, Val};
use crate::{DeviceType, device};

/// Cloning what is `Copy` copies it.
#[device(foreign)]
pub trait DeviceClone: Sized {
    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| copy(cx, type_name::<Self>(), &args[0]))]
    fn clone(&self) -> Self;
}

/// The sibling is found on `&T` if `T` is not `Copy`, where the host calls `T`'s own `clone`.
fn copy(cx: &mut Lowering<'_>, ty: &str, value: &Val) -> Flow<Val> {
    if ty.starts_with('&') {
        return Err(cx.error(format!(
            "a kernel can clone only what is `Copy`, and not a `{ty}`"
        )));
    }
    let place: Place = cx.peel_to(Place::of(value.clone()), 0, ty)?;
    cx.read(&place)
}

impl<T: Copy> DeviceClone for T {}

/// The host computes a default value, as it does a constant.
#[device(foreign)]
pub trait DeviceDefault: Default {
    #[intrinsic(|cx: &mut Lowering<'_>, _: &[Val]| Ok(cx.emit(&Datum::of(&Self::default()))))]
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
    fn clone(&self) -> Range<T> {
        *self
    }

    fn contains(&self, item: &T) -> bool {
        self.start <= *item && *item < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(foreign = InclusiveMethods)]
impl<T: PartialOrd> RangeInclusive<T> {
    fn clone(&self) -> RangeInclusive<T> {
        *self
    }

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| field_reference(cx, &args[0], 0))]
    fn start(&self) -> &T {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| field_reference(cx, &args[0], 1))]
    fn end(&self) -> &T {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| cx.field(&args[0], 2))]
    fn is_exhausted(&self) -> bool {}

    fn contains(&self, item: &T) -> bool {
        !self.is_exhausted() && *self.start() <= *item && *item <= *self.end()
    }

    fn is_empty(&self) -> bool {
        self.is_exhausted() || !(*self.start() <= *self.end())
    }
}

fn field_reference(cx: &mut Lowering<'_>, record: &Val, field: usize) -> Flow<Val> {
    let record: Place = cx.target(record)?;
    cx.project(&record, 0, field).map(Val::reference)
}
