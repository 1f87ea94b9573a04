//! The names in a struct or an enum, and the impls that lowering must know it to have.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::ops::DeviceNext;
use crate::quote::Fact;

/// A struct or an enum, without the types of its fields.
#[derive(Debug, PartialEq, Eq, Hash)]
#[allow(
    unpredictable_function_pointer_comparisons,
    reason = "at worst, a table is stored twice"
)]
pub struct Shape {
    /// The type's own name.
    pub name: &'static str,
    /// Whether values carry a tag.
    pub is_enum: bool,
    /// The variants. A struct has one.
    pub variants: &'static [Variant],
    /// Where it comes from, which tells a user's `Range` from std's.
    pub origin: Origin,
    /// Whether it implements `Deref`.
    pub derefs: bool,
    /// Whether its `Clone`, if it has one, does nothing but clone each field.
    pub clones_by_field: bool,
    /// The `next` of its `#[device]` impl of `Iterator`.
    pub next: Option<fn() -> Fact>,
    /// The methods that its crate's source gives it in impls that are not marked `#[device]`.
    pub unmarked: &'static [&'static str],
}

impl Shape {
    /// A struct that this crate describes. `variant` is a list of one.
    pub(crate) const fn builtin(variant: &'static [Variant]) -> Self {
        Self {
            name: variant[0].name,
            is_enum: false,
            variants: variant,
            origin: Origin::Builtin,
            derefs: false,
            clones_by_field: true,
            next: None,
            unmarked: &[],
        }
    }
}

/// What made a type known to kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// This crate describes it.
    Builtin,
    /// `#[derive(DeviceType)]`.
    Derived,
    /// `#[device]`.
    Marked,
}

/// Its constants say what `T` implements, as rustc prefers an inherent constant to [`Lacking`]'s.
/// A generic `T` has only the impls that its own bounds allow.
pub struct Probe<T>(PhantomData<T>);

impl<T: Deref> Probe<T> {
    /// `T` implements `Deref`.
    pub const DEREFS: bool = true;
}

impl<T: Copy> Probe<T> {
    /// `T` is `Copy`.
    pub const COPIES: bool = true;
}

impl<T: DeviceNext> Probe<T> {
    /// The `next` of `T`.
    pub const NEXT: Option<fn() -> Fact> = Some(|| T::DEVICE_NEXT);
}

impl<'t, T: 't> Probe<T>
where
    &'t T: IntoIterator,
{
    /// `&T` implements `IntoIterator`, and lowering cannot tell that from `&mut T`.
    pub const LENDS: bool = true;
}

/// What a [`Probe`] says where an impl is missing.
pub trait Lacking {
    /// See [`Probe::DEREFS`].
    const DEREFS: bool = false;
    /// See [`Probe::COPIES`].
    const COPIES: bool = false;
    /// See [`Probe::NEXT`].
    const NEXT: Option<fn() -> Fact> = None;
    /// See [`Probe::LENDS`].
    const LENDS: bool = false;
}

impl<T> Lacking for Probe<T> {}

/// A variant of an enum, or all of a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// The names of its fields, which are digits in a tuple variant.
    pub fields: &'static [&'static str],
    /// What `as` gives.
    pub discriminant: i128,
}

impl Variant {
    /// A variant.
    pub const fn new(
        name: &'static str,
        fields: &'static [&'static str],
        discriminant: i128,
    ) -> Self {
        Self {
            name,
            fields,
            discriminant,
        }
    }

    /// Where the field `name` is among its fields.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| *field == name)
    }
}

/// A struct or an enum that a kernel can construct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be constructed in a kernel",
    label = "not known to the device",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to the type, or `#[device]` if it holds references or closures"
)]
#[doc(hidden)]
pub trait Shaped {
    /// The names.
    const SHAPE: &'static Shape;

    /// The position of this value's variant.
    fn variant(&self) -> usize {
        0
    }
}

/// The shapes of types that cannot derive one.
pub mod shapes {
    use super::{Shape, Variant};

    macro_rules! structs {
        ($($constant:ident = $name:literal $fields:tt;)*) => {$(
            #[doc = concat!("`", $name, "`.")]
            pub const $constant: &Shape = &Shape::builtin(&[Variant::new($name, &$fields, 0)]);
        )*};
    }

    macro_rules! enums {
        ($($constant:ident = $name:literal { $($variant:literal $fields:tt = $value:literal),* })*) => {$(
            #[doc = concat!("`", $name, "`.")]
            pub const $constant: &Shape = &Shape {
                name: $name,
                is_enum: true,
                ..Shape::builtin(&[$(Variant::new($variant, &$fields, $value)),*])
            };
        )*};
    }

    structs! {
        CHAR = "char" ["0"];
        F16 = "f16" ["0"];
        BF16 = "bf16" ["0"];
        PHANTOM = "PhantomData" [];
        REVERSE = "Reverse" ["0"];
        WRAPPING = "Wrapping" ["0"];
        RANGE = "Range" ["start", "end"];
        RANGE_INCLUSIVE = "RangeInclusive" ["start", "end", "exhausted"];
        RANGE_FROM = "RangeFrom" ["start"];
        RANGE_TO = "RangeTo" ["end"];
        RANGE_TO_INCLUSIVE = "RangeToInclusive" ["end"];
        RANGE_FULL = "RangeFull" [];
    }

    enums! {
        OPTION = "Option" { "None" [] = 0, "Some" ["0"] = 1 }
        RESULT = "Result" { "Ok" ["0"] = 0, "Err" ["0"] = 1 }
        ORDERING = "Ordering" { "Less" [] = -1, "Equal" [] = 0, "Greater" [] = 1 }
        MEMORY_ORDER = "Ordering" {
            "Relaxed" [] = 0, "Release" [] = 1, "Acquire" [] = 2, "AcqRel" [] = 3, "SeqCst" [] = 4
        }
    }
}
