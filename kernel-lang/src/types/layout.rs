//! A type's layout in a buffer, as data. It is the host's own, unless the type holds an `Option`.

use lanefold_ir::Scalar;

use super::{DeviceType, Origin, TypeShape, shapes};

/// The layout of a [`DeviceType`].
#[derive(Debug, PartialEq, Eq)]
pub struct TypeLayout {
    /// In bytes.
    pub size: usize,
    /// In bytes.
    pub align: usize,
    /// Whether the host lays it out in the same way.
    pub as_on_host: bool,
    /// Whether it is a `NonZero`, which a kernel holds as its integer.
    pub is_nonzero: bool,
    /// What it is made of.
    pub kind: LayoutKind,
}

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutKind {
    /// A number or a `bool`.
    Scalar(Scalar),
    /// An element, and how many.
    Array(&'static TypeLayout, usize),
    /// A tuple.
    Tuple(&'static [Field]),
    /// A struct.
    Struct(&'static TypeShape, &'static [Field]),
    /// An enum.
    Enum {
        /// The names and discriminants.
        shape: &'static TypeShape,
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
    pub ty: &'static TypeLayout,
}

impl Field {
    /// A `T` at `offset`.
    pub const fn of<T: DeviceType>(offset: usize) -> Self {
        Self {
            offset,
            ty: T::__TYPE,
        }
    }
}

/// Why a buffer cannot hold a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unstorable {
    /// An enum whose layout Rust does not define.
    #[error(
        "the enum `{0}` has no defined layout; a buffer needs an `Option`, or an enum with a `repr`, such as `#[repr(u32)]`"
    )]
    NoLayout(&'static str),
    /// An enum that zeroed memory is no value of.
    #[error("the enum `{0}` is not valid when zeroed; give one variant the discriminant 0")]
    NotZeroable(&'static str),
    /// A `NonZero` that zeroed memory would hold.
    #[error("a `NonZero` is not valid when zeroed; put it in an `Option`")]
    NonZero,
}

impl TypeLayout {
    /// The layout of `T`, which is made of `kind`.
    pub const fn of<T>(kind: LayoutKind) -> Self {
        let packed = Self::packed(kind);
        if !packed.as_on_host {
            return packed;
        }
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            ..packed
        }
    }

    /// The least room that `kind` needs. `as_on_host` says whether that holds for all its parts.
    pub(super) const fn packed(kind: LayoutKind) -> Self {
        let (mut size, mut align, mut variants): (usize, usize, &[&[Field]]) = match &kind {
            LayoutKind::Array(element, len) => {
                return Self {
                    size: element.size * *len,
                    align: element.align,
                    as_on_host: element.as_on_host,
                    is_nonzero: false,
                    kind,
                };
            }
            LayoutKind::Scalar(scalar) => (scalar.bytes() as usize, scalar.bytes() as usize, &[]),
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => {
                (0, 1, std::slice::from_ref(fields))
            }
            LayoutKind::Enum {
                tag: Some(tag),
                variants,
                ..
            } => (tag.bytes() as usize, tag.bytes() as usize, variants),
            LayoutKind::Enum { variants, .. } => (0, 1, variants),
        };
        let mut as_on_host = true;
        while let [fields, later @ ..] = variants {
            let mut fields: &[Field] = fields;
            while let [Field { offset, ty }, rest @ ..] = fields {
                if *offset + ty.size > size {
                    size = *offset + ty.size;
                }
                if ty.align > align {
                    align = ty.align;
                }
                as_on_host &= ty.as_on_host;
                fields = rest;
            }
            variants = later;
        }
        Self {
            size: size.next_multiple_of(align),
            align,
            as_on_host,
            is_nonzero: false,
            kind,
        }
    }

    /// Gives the type of each scalar of a value. An enum has its variant's position as a `U32`, and
    /// then the scalars of every variant.
    pub fn leaves(&self, out: &mut impl FnMut(Scalar)) {
        match self.kind {
            LayoutKind::Scalar(scalar) => out(scalar),
            LayoutKind::Array(element, len) => (0..len).for_each(|_| element.leaves(out)),
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => {
                fields.iter().for_each(|field| field.ty.leaves(out));
            }
            LayoutKind::Enum { variants, .. } => {
                out(Scalar::U32);
                for field in variants.iter().copied().flatten() {
                    field.ty.leaves(out);
                }
            }
        }
    }

    /// Gives a zero for each scalar, which is how a value passes the variants that it is not.
    pub fn zero_leaves(&self, out: &mut impl FnMut(u64)) {
        self.leaves(&mut |_| out(0));
    }

    /// Whether it has no padding and every byte pattern is a value, so that it is copied as bytes.
    pub const fn is_plain(&self) -> bool {
        match self.kind {
            _ if !self.as_on_host || self.is_nonzero => false,
            LayoutKind::Scalar(scalar) => !matches!(scalar, Scalar::Bool),
            LayoutKind::Array(element, len) => len == 0 || element.is_plain(),
            LayoutKind::Struct(shape, _)
                if matches!(
                    (shape.origin, shape.name.as_bytes()),
                    (Origin::Builtin, b"char")
                ) =>
            {
                false
            }
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => {
                let (mut index, mut filled) = (0, 0);
                while index < fields.len() && fields[index].ty.is_plain() {
                    filled += fields[index].ty.size;
                    index += 1;
                }
                index == fields.len() && filled == self.size
            }
            LayoutKind::Enum { .. } => false,
        }
    }

    /// Whether it is signed, if this is an integer of 128 bits.
    pub fn wide_sign(&self) -> Option<bool> {
        match self.kind {
            LayoutKind::Struct(shape, _) => shape.wide_sign(),
            _ => None,
        }
    }

    /// Whether this is `char`.
    pub fn is_char(&self) -> bool {
        matches!(self.kind, LayoutKind::Struct(shape, _) if shape == shapes::CHAR)
    }

    /// Whether it holds a user's enum that has no `repr`.
    pub const fn lacks_repr(&self) -> bool {
        let mut variants: &[&[Field]] = match &self.kind {
            LayoutKind::Scalar(_) => &[],
            LayoutKind::Array(element, _) => return element.lacks_repr(),
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => {
                std::slice::from_ref(fields)
            }
            LayoutKind::Enum {
                shape, tag: None, ..
            } if matches!(shape.origin, Origin::Derived) => return true,
            LayoutKind::Enum { variants, .. } => variants,
        };
        while let [fields, later @ ..] = variants {
            let mut fields: &[Field] = fields;
            while let [field, rest @ ..] = fields {
                if field.ty.lacks_repr() {
                    return true;
                }
                fields = rest;
            }
            variants = later;
        }
        false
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
            _ if self.is_nonzero && zeroed => Err(Unstorable::NonZero),
            LayoutKind::Scalar(_) => Ok(()),
            LayoutKind::Array(element, _) => element.check_storable(zeroed),
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => all(fields, zeroed),
            LayoutKind::Enum {
                shape,
                tag,
                variants,
            } => {
                tag.ok_or(Unstorable::NoLayout(shape.name))?;
                let mut has_zero = false;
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
pub const fn c_fields<const N: usize>(start: usize, types: [&'static TypeLayout; N]) -> [Field; N] {
    let mut fields = [Field::of::<u8>(0); N];
    let (mut index, mut end) = (0, start);
    while index < N {
        let ty = types[index];
        let offset = end.next_multiple_of(ty.align);
        fields[index] = Field { offset, ty };
        end = offset + ty.size;
        index += 1;
    }
    fields
}

/// The fields of a struct or a tuple: at the host's offsets, unless one has a layout of its own.
pub const fn lay_out<const N: usize>(fields: [Field; N]) -> [Field; N] {
    let (mut types, mut as_on_host) = ([u8::__TYPE; N], true);
    let mut index = 0;
    while index < N {
        types[index] = fields[index].ty;
        as_on_host &= types[index].as_on_host;
        index += 1;
    }
    if as_on_host {
        fields
    } else {
        c_fields(0, types)
    }
}

/// Where the variants of a `repr(C)` enum start, given the fields of them all.
pub const fn c_payload_offset(tag_size: usize, types: &[&TypeLayout]) -> usize {
    let (mut index, mut offset) = (0, tag_size);
    while index < types.len() {
        offset = offset.next_multiple_of(types[index].align);
        index += 1;
    }
    offset
}
