//! The traits through which a type that rustc has inferred gives a [`Fact`].

use crate::lower::{Datum, Fact};
use crate::types::DeviceType;

/// A type that stands for a fact.
pub trait Known {
    /// The fact.
    const FACT: Fact;
}

/// A number, `bool` or `char`.
pub trait Primitive {
    /// Its type.
    const TYPE: Fact;
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        impl Primitive for $ty {
            const TYPE: Fact = Fact::Type(<$ty as DeviceType>::__TYPE);
        }
    )*};
}

primitives!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// The type of a constant that a kernel can use.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a constant of type `{Self}`",
    label = "not a `DeviceType`",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to a struct or an enum, or the bound `DeviceType` to a type parameter"
)]
pub trait DeviceConstant {
    /// The value, as data.
    fn datum(&self) -> Datum;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> DeviceConstant for T {
    fn datum(&self) -> Datum {
        Datum::of(self)
    }
}

impl<T: DeviceType> DeviceConstant for &[T] {
    fn datum(&self) -> Datum {
        Datum::Ref(Box::new(Datum::Array(self.iter().map(Datum::of).collect())))
    }
}

impl<T: DeviceType, const N: usize> DeviceConstant for &[T; N] {
    fn datum(&self) -> Datum {
        self.as_slice().datum()
    }
}

impl DeviceConstant for &'static str {
    fn datum(&self) -> Datum {
        Datum::Text(self)
    }
}
