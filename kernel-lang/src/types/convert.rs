//! Values whose layout in a buffer is not the host's, which is so for all that hold an `Option`.
//!
//! Rust does not define where an `Option` keeps its tag, so these cross field by field.

use super::bytes::{bits, position};
use super::{DeviceType, Field, LayoutKind, TypeLayout};

/// Writes the next scalars of `leaves` as a `ty` at `offset`. With no offset it only passes them,
/// as they belong to a variant that the value is not.
pub(super) fn encode(
    ty: &TypeLayout,
    leaves: &mut impl Iterator<Item = u64>,
    offset: Option<usize>,
    out: &mut [u8],
) {
    let inside = |by: usize| offset.map(|offset| offset + by);
    let put = |bits: u64, len: usize, out: &mut [u8]| {
        if let Some(offset) = offset {
            out[offset..][..len].copy_from_slice(&bits.to_le_bytes()[..len]);
        }
    };
    match ty.kind {
        LayoutKind::Scalar(_) => put(leaves.next().unwrap_or(0), ty.size, out),
        LayoutKind::Array(element, len) => {
            for index in 0..len {
                encode(element, leaves, inside(index * element.size), out);
            }
        }
        LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => {
            for field in fields {
                encode(field.ty, leaves, inside(field.offset), out);
            }
        }
        LayoutKind::Enum {
            shape,
            tag,
            variants,
        } => {
            let held = leaves.next().unwrap_or(0) as usize;
            let len = tag.expect("a storable enum has a tag").bytes();
            put(shape.variants[held].discriminant as u64, len as usize, out);
            for (position, fields) in variants.iter().enumerate() {
                for field in *fields {
                    let at = inside(field.offset).filter(|_| position == held);
                    encode(field.ty, leaves, at, out);
                }
            }
        }
    }
}

/// The fields of a tuple, a struct or an enum, to be read in order from a buffer's bytes.
pub struct Decoder<'b> {
    /// The position of the variant that the bytes hold.
    pub variant: usize,
    fields: std::slice::Iter<'static, Field>,
    bytes: &'b [u8],
}

impl<'b> Decoder<'b> {
    /// Starts on the `T` in `bytes`, which have been checked.
    pub fn of<T: DeviceType>(bytes: &'b [u8]) -> Self {
        let (variant, fields) = match T::__TYPE.kind {
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => (0, fields),
            LayoutKind::Enum {
                shape,
                tag: Some(tag),
                variants,
            } => {
                let found = bits(&bytes[..tag.bytes() as usize]);
                let held = position(shape, tag, found).expect("the tag has been checked");
                (held, variants[held])
            }
            _ => unreachable!("only storable types with fields are taken apart"),
        };
        Self {
            variant,
            fields: fields.iter(),
            bytes,
        }
    }

    /// The next field.
    pub fn field<T: DeviceType>(&mut self) -> T {
        let field: &Field = self.fields.next().expect("each field is read once");
        T::__decode(&self.bytes[field.offset..][..field.ty.size])
    }
}
