//! The names in a struct or an enum, and the impls that lowering must know it to have.

use std::any::Any;
use std::hash::{Hash, Hasher};

/// Gives names, each with the type of `self` if an inherent method has that name.
pub type InherentMethods = fn() -> Vec<(&'static str, Option<&'static str>)>;

/// A struct or an enum, without the types of its fields.
#[derive(Debug)]
pub struct TypeShape {
    /// The type's own name.
    pub name: &'static str,
    /// Whether values carry a tag.
    pub is_enum: bool,
    /// The variants. A struct has one.
    pub variants: &'static [VariantShape],
    /// Where it comes from, which tells a user's `Range` from std's.
    pub origin: Origin,
    /// Whether it implements `Deref`.
    pub derefs: bool,
    /// The `deref` of its `#[device]` impl, as a `Fact`, unless it has a `deref_mut` that may differ.
    pub deref: Option<fn() -> Box<dyn Any>>,
    /// Whether a reference to it implements `IntoIterator`.
    pub lends: bool,
    /// The fields of a struct that not every module can name.
    pub private: &'static [PrivateField],
    /// Whether its `Clone`, if it has one, does nothing but clone each field.
    pub clones_by_field: bool,
    /// The `next` of its `#[device]` impl of `Iterator`. It is a `Fact`, which belongs to the layer
    /// above this one.
    pub next: Option<fn() -> Box<dyn Any>>,
    /// The methods that its crate's source gives it in inherent impls that are not marked `#[device]`.
    pub unmarked: &'static [&'static str],
    /// What rustc finds for it under the names of traits' methods.
    pub inherent: InherentMethods,
}

impl TypeShape {
    /// A struct that lanefold itself describes. `variant` is a list of one.
    pub const fn builtin(variant: &'static [VariantShape]) -> Self {
        Self {
            name: variant[0].name,
            is_enum: false,
            variants: variant,
            origin: Origin::Builtin,
            derefs: false,
            deref: None,
            lends: false,
            private: &[],
            clones_by_field: true,
            next: None,
            unmarked: &[],
            inherent: Vec::new,
        }
    }

    /// Whether it is signed, if this is an integer of 128 bits.
    pub(crate) fn wide_sign(&self) -> Option<bool> {
        (self == shapes::U128 || self == shapes::I128).then(|| self == shapes::I128)
    }
}

/// An optimised build gives one constant or function several addresses, so a built-in shape is known by
/// its names. A user's may then differ from itself, and at worst a table is stored twice.
impl PartialEq for TypeShape {
    fn eq(&self, other: &Self) -> bool {
        let are_builtin = [self.origin, other.origin] == [Origin::Builtin; 2];
        std::ptr::eq(self, other)
            || (are_builtin && self.name == other.name && self.variants == other.variants)
    }
}

impl Eq for TypeShape {}

impl Hash for TypeShape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A field that only one module, with those inside it, can name.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PrivateField {
    /// Its name.
    pub name: &'static str,
    /// The path of the module that defines its struct.
    pub module: &'static str,
    /// How many segments of that path lead to the one module, or if not positive, how many follow it.
    pub depth: isize,
}

impl PrivateField {
    /// Whether the code in the module at `path` can name it.
    pub(crate) fn is_visible_in(&self, path: &str) -> bool {
        let own = self.module.split("::");
        let len = match self.depth {
            1.. => self.depth.unsigned_abs(),
            _ => own.clone().count().saturating_add_signed(self.depth),
        };
        own.take(len).eq(path.split("::").take(len))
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

/// A variant of an enum, or all of a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct VariantShape {
    /// Its name.
    pub name: &'static str,
    /// The names of its fields, which are digits in a tuple variant.
    pub fields: &'static [&'static str],
    /// What `as` gives.
    pub discriminant: i128,
}

impl VariantShape {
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
pub trait Shaped: Sized {
    /// The names.
    const SHAPE: &'static TypeShape;

    /// The position of this value's variant.
    fn variant(&self) -> usize {
        0
    }

    /// Some value of the variant at this position, if one can be made.
    fn sample(_position: usize) -> Option<Self> {
        None
    }
}

/// The shapes of types that cannot derive one.
pub mod shapes {
    use super::{TypeShape, VariantShape};

    macro_rules! structs {
        ($($constant:ident = $name:literal $fields:tt;)*) => {$(
            #[doc = concat!("`", $name, "`.")]
            pub const $constant: &TypeShape = &TypeShape::builtin(&[VariantShape::new($name, &$fields, 0)]);
        )*};
    }

    macro_rules! enums {
        ($($constant:ident = $name:literal { $($variant:literal $fields:tt = $value:literal),* })*) => {$(
            #[doc = concat!("`", $name, "`.")]
            pub const $constant: &TypeShape = &TypeShape {
                name: $name,
                is_enum: true,
                ..TypeShape::builtin(&[$(VariantShape::new($variant, &$fields, $value)),*])
            };
        )*};
    }

    structs! {
        CHAR = "char" ["0"];
        U128 = "u128" ["high", "low"];
        I128 = "i128" ["high", "low"];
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_builtin_shape_is_known_whatever_the_addresses_of_its_functions() {
        let copy = |origin| TypeShape {
            origin,
            inherent: || Vec::with_capacity(1),
            ..*shapes::OPTION
        };
        assert_eq!(&copy(Origin::Builtin), shapes::OPTION);
        assert_ne!(&copy(Origin::Derived), shapes::OPTION);
        assert_ne!(shapes::ORDERING, shapes::MEMORY_ORDER);
    }
}
