//! Values as the bytes of a buffer: padding goes out as zero, and what comes in is checked.

use lanefold_ir::Scalar;

use super::convert::encode;
use super::{DeviceType, Field, LayoutKind, TypeLayout, TypeShape, VariantShape};

/// Bytes from a device that are no value of their type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("element {index} holds {bits:#x} where a valid `{ty}` must be")]
#[non_exhaustive]
pub struct InvalidValue {
    /// The position of the element.
    pub index: usize,
    /// The name of the `bool`, `char` or enum that is invalid.
    pub ty: &'static str,
    /// What was found.
    pub bits: u64,
}

/// The bytes of `values`, if the type is plain.
pub fn as_bytes<T: DeviceType>(values: &[T]) -> Option<&[u8]> {
    // SAFETY: a plain type has no padding, so every byte is initialised.
    let bytes =
        || unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
    const { T::__TYPE.is_plain() }.then(bytes)
}

/// The bytes of `values` to write to, if the type is plain.
pub fn as_bytes_mut<T: DeviceType>(values: &mut [T]) -> Option<&mut [u8]> {
    let (start, len) = (values.as_mut_ptr().cast(), size_of_val(values));
    // SAFETY: a plain type has no padding, and every byte pattern is one of its values.
    const { T::__TYPE.is_plain() }.then(|| unsafe { std::slice::from_raw_parts_mut(start, len) })
}

/// Writes `values` to `out`, with zeros for padding.
///
/// # Panics
/// If the sizes differ, or the type is not [`storable`](TypeLayout::storable).
pub fn write_bytes<T: DeviceType>(values: &[T], out: &mut [u8]) {
    assert_eq!(values.len() * T::__TYPE.size, out.len());
    if let Some(bytes) = as_bytes(values) {
        return out.copy_from_slice(bytes);
    }
    assert_eq!(T::__TYPE.storable(), Ok(()));
    out.fill(0);
    let mut leaves = Vec::new();
    for (value, out) in values.iter().zip(out.chunks_mut(T::__TYPE.size.max(1))) {
        if !T::__TYPE.as_on_host {
            value.__leaves(&mut |bits| leaves.push(bits));
            encode(T::__TYPE, &mut leaves.drain(..), Some(0), out);
            continue;
        }
        let start: *const u8 = std::ptr::from_ref(value).cast();
        let mut copy = |offset: usize, scalar: Scalar| {
            let len = scalar.bytes() as usize;
            // SAFETY: `walk` gives only the scalars of the value's own variants, which are in
            // bounds and initialised.
            let bytes = unsafe { std::slice::from_raw_parts(start.add(offset), len) };
            out[offset..offset + len].copy_from_slice(bytes);
            bits(bytes)
        };
        walk(T::__TYPE, 0, &mut copy).expect("the host's values are valid");
    }
}

/// Reads `bytes` into `out`, which is unchanged if any element is invalid.
///
/// # Panics
/// If the sizes differ, or the type is not [`storable`](TypeLayout::storable).
pub fn read_bytes<T: DeviceType>(bytes: &[u8], out: &mut [T]) -> Result<(), InvalidValue> {
    assert_eq!(out.len() * T::__TYPE.size, bytes.len());
    if !const { T::__TYPE.is_plain() } {
        assert_eq!(T::__TYPE.storable(), Ok(()));
        for (index, element) in bytes.chunks(T::__TYPE.size.max(1)).enumerate() {
            check(T::__TYPE, element).map_err(|(ty, bits)| InvalidValue { index, ty, bits })?;
        }
    }
    if !T::__TYPE.as_on_host {
        for (value, element) in out.iter_mut().zip(bytes.chunks(T::__TYPE.size.max(1))) {
            *value = T::__decode(element);
        }
        return Ok(());
    }
    // SAFETY: the layouts and sizes are equal, and each element is valid: it is plain, or was checked.
    unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), out.as_mut_ptr().cast(), bytes.len()) };
    Ok(())
}

/// What a new buffer holds.
///
/// # Panics
/// If the type is not [`storable`](TypeLayout::storable).
pub fn zeroed<T: DeviceType>() -> T {
    T::__decode(&vec![0; T::__TYPE.size])
}

/// The value in `bytes`, which must be valid and in the host's layout.
pub(super) fn copy_of<T: DeviceType>(bytes: &[u8]) -> T {
    assert!(T::__TYPE.as_on_host && bytes.len() == size_of::<T>());
    assert!(const { T::__TYPE.is_plain() } || check(T::__TYPE, bytes).is_ok());
    // SAFETY: the bytes have just been found to be a `T`.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

fn check(ty: &TypeLayout, bytes: &[u8]) -> Result<(), (&'static str, u64)> {
    let mut read =
        |offset: usize, scalar: Scalar| bits(&bytes[offset..][..scalar.bytes() as usize]);
    walk(ty, 0, &mut read)
}

pub(super) fn bits(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// Reads each scalar of the value at `offset`, and stops at the first that is invalid.
fn walk(
    ty: &TypeLayout,
    offset: usize,
    read: &mut impl FnMut(usize, Scalar) -> u64,
) -> Result<(), (&'static str, u64)> {
    let fields = match ty.kind {
        _ if ty.is_nonzero => {
            let bytes = (offset..offset + ty.size).map(|at| read(at, Scalar::U8));
            let any = bytes.fold(0, |any, byte| any | byte);
            return (any != 0).then_some(()).ok_or(("NonZero", 0));
        }
        LayoutKind::Scalar(scalar) => {
            return match read(offset, scalar) {
                bits @ 2.. if scalar == Scalar::Bool => Err(("bool", bits)),
                _ => Ok(()),
            };
        }
        LayoutKind::Array(element, len) => {
            let each = |index: usize| walk(element, offset + index * element.size, read);
            return (0..len).try_for_each(each);
        }
        LayoutKind::Struct(..) if ty.is_char() => {
            let bits = read(offset, Scalar::U32);
            return char::from_u32(bits as u32).map(drop).ok_or(("char", bits));
        }
        LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => fields,
        LayoutKind::Enum {
            shape,
            tag,
            variants,
        } => {
            let tag = tag.ok_or((shape.name, 0))?;
            let found = read(offset, tag);
            variants[position(shape, tag, found).ok_or((shape.name, found))?]
        }
    };
    let each = |field: &Field| walk(field.ty, offset + field.offset, read);
    fields.iter().try_for_each(each)
}

/// The position of the variant whose discriminant, as a `tag`, has these bits.
pub(super) fn position(shape: &TypeShape, tag: Scalar, bits: u64) -> Option<usize> {
    let has_tag = |variant: &VariantShape| variant.discriminant as u64 & tag.mask() == bits;
    shape.variants.iter().position(has_tag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_goes_out_as_zero_and_values_come_back() {
        let values = [(0xffu8, u32::MAX, true); 2];
        let mut bytes = [0xaa; 16];
        write_bytes(&values, &mut bytes);
        assert_eq!(bytes.iter().filter(|&&byte| byte == 0).count(), 4);
        let mut back = [(0, 0, false); 2];
        read_bytes(&bytes, &mut back).unwrap();
        assert_eq!(back, values);
    }

    #[test]
    fn invalid_values_are_refused() {
        let mut out = [false; 3];
        let error = read_bytes(&[1, 0, 2], &mut out).unwrap_err();
        assert_eq!((error.index, error.ty, error.bits), (2, "bool", 2));
        assert_eq!(out, [false; 3]);
        assert!(read_bytes(&0xd800u32.to_le_bytes(), &mut ['a']).is_err());
        assert!(<Result<u8, u8>>::__TYPE.storable().is_err());
        let mut options = [Some(true)];
        for (bytes, ty) in [([2, 0], "Option"), ([1, 2], "bool")] {
            assert_eq!(read_bytes(&bytes, &mut options).unwrap_err().ty, ty);
        }
        read_bytes(&[0, 2], &mut options).unwrap();
        assert_eq!(options, [None]);
    }
}
