//! A type's layout on the host, as data.

use lanefold_ir::Scalar;

use super::{DeviceType, Shape, shapes};

/// The layout of a [`DeviceType`].
#[derive(Debug, PartialEq, Eq)]
pub struct Type {
    /// As `size_of` gives it.
    pub size: usize,
    /// As `align_of` gives it.
    pub align: usize,
    /// What it is made of.
    pub kind: Kind,
}

/// What a type is made of.
#[derive(Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number or a `bool`.
    Scalar(Scalar),
    /// An element, and how many.
    Array(&'static Type, usize),
    /// A tuple.
    Tuple(&'static [Field]),
    /// A struct.
    Struct(&'static Shape, &'static [Field]),
    /// An enum.
    Enum {
        /// The names and discriminants.
        shape: &'static Shape,
        /// The type of the discriminant at offset 0. With no `repr` there is none, and the fields'
        /// offsets mean nothing.
        tag: Option<Scalar>,
        /// The fields of each variant.
        variants: &'static [&'static [Field]],
    },
}

/// A part of a tuple, a struct or a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// In bytes, from the start of the whole value.
    pub offset: usize,
    /// Its type.
    pub ty: &'static Type,
}

impl Field {
    /// A `T` at `offset`.
    pub const fn of<T: DeviceType>(offset: usize) -> Self {
        Self {
            offset,
            ty: T::TYPE,
        }
    }
}

/// Why a buffer cannot hold a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unstorable {
    /// An enum whose layout Rust does not define.
    #[error(
        "the enum `{0}` has no defined layout; a buffer needs an enum with a `repr`, such as `#[repr(u32)]`"
    )]
    NoLayout(&'static str),
    /// An enum that zeroed memory is no value of.
    #[error("the enum `{0}` is not valid when zeroed; give one variant the discriminant 0")]
    NotZeroable(&'static str),
}

impl Type {
    /// The layout of `T`, which is made of `kind`.
    pub const fn of<T>(kind: Kind) -> Self {
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            kind,
        }
    }

    /// Gives the type of each scalar of a value. An enum has its variant's position as a `U32`, and
    /// then the scalars of every variant.
    pub fn leaves(&self, out: &mut impl FnMut(Scalar)) {
        match self.kind {
            Kind::Scalar(scalar) => out(scalar),
            Kind::Array(element, len) => (0..len).for_each(|_: usize| element.leaves(out)),
            Kind::Tuple(fields) | Kind::Struct(_, fields) => {
                fields.iter().for_each(|field: &Field| field.ty.leaves(out));
            }
            Kind::Enum { variants, .. } => {
                out(Scalar::U32);
                for field in variants.iter().copied().flatten() {
                    field.ty.leaves(out);
                }
            }
        }
    }

    /// Gives a zero for each scalar, which is how a value passes the variants that it is not.
    pub fn zero_leaves(&self, out: &mut impl FnMut(u64)) {
        self.leaves(&mut |_: Scalar| out(0));
    }

    /// Whether it has no padding and every byte pattern is a value, so that it is copied as bytes.
    pub const fn is_plain(&self) -> bool {
        match self.kind {
            Kind::Scalar(scalar) => !matches!(scalar, Scalar::Bool),
            Kind::Array(element, len) => len == 0 || element.is_plain(),
            Kind::Struct(shape, _) if matches!(shape.name.as_bytes(), b"char") => false,
            Kind::Tuple(fields) | Kind::Struct(_, fields) => {
                let (mut index, mut filled): (usize, usize) = (0, 0);
                while index < fields.len() && fields[index].ty.is_plain() {
                    filled += fields[index].ty.size;
                    index += 1;
                }
                index == fields.len() && filled == self.size
            }
            Kind::Enum { .. } => false,
        }
    }

    /// Whether this is `char`.
    pub fn is_char(&self) -> bool {
        matches!(self.kind, Kind::Struct(shape, _) if shape == shapes::CHAR)
    }

    /// Checks that a buffer can hold it: its layout is defined, and it is valid when zeroed.
    pub fn storable(&self) -> Result<(), Unstorable> {
        self.check_storable(true)
    }

    fn check_storable(&self, zeroed: bool) -> Result<(), Unstorable> {
        let all = |fields: &[Field], zeroed: bool| {
            let check = |field: &Field| field.ty.check_storable(zeroed);
            fields.iter().try_for_each(check)
        };
        match self.kind {
            Kind::Scalar(_) => Ok(()),
            Kind::Array(element, _) => element.check_storable(zeroed),
            Kind::Tuple(fields) | Kind::Struct(_, fields) => all(fields, zeroed),
            Kind::Enum {
                shape,
                tag,
                variants,
            } => {
                tag.ok_or(Unstorable::NoLayout(shape.name))?;
                let mut has_zero: bool = false;
                for (variant, fields) in shape.variants.iter().zip(variants) {
                    has_zero |= variant.discriminant == 0;
                    all(fields, zeroed && variant.discriminant == 0)?;
                }
                if zeroed && !has_zero {
                    return Err(Unstorable::NotZeroable(shape.name));
                }
                Ok(())
            }
        }
    }
}

/// Lays `types` out as `repr(C)` does, from the offset `start`.
pub const fn c_fields<const N: usize>(start: usize, types: [&'static Type; N]) -> [Field; N] {
    let mut fields: [Field; N] = [Field::of::<u8>(0); N];
    let (mut index, mut end): (usize, usize) = (0, start);
    while index < N {
        let ty: &Type = types[index];
        let offset: usize = end.next_multiple_of(ty.align);
        fields[index] = Field { offset, ty };
        end = offset + ty.size;
        index += 1;
    }
    fields
}

/// Where the variants of a `repr(C)` enum start, given the fields of them all.
pub const fn c_payload_offset(tag_size: usize, types: &[&Type]) -> usize {
    let (mut index, mut offset): (usize, usize) = (0, tag_size);
    while index < types.len() {
        offset = offset.next_multiple_of(types[index].align);
        index += 1;
    }
    offset
}
