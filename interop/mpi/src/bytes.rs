//! Elements as the bytes of a message. Those with padding or invalid bit patterns take an extra pass,
//! in which the padding is zeroed or the values are checked.

use std::any::type_name;

use lanefold::prelude::*;
use lanefold_lang::types::{as_bytes, as_bytes_mut, read_bytes, write_bytes, zeroed};

pub(crate) fn size<T: DeviceType>() -> usize {
    T::__TYPE.size
}

pub(crate) fn encode<T: DeviceType>(values: &[T]) -> Vec<u8> {
    if let Some(bytes) = as_bytes(values) {
        return bytes.to_vec();
    }
    let mut bytes = vec![0; values.len() * size::<T>()];
    write_bytes(values, &mut bytes);
    bytes
}

/// # Panics
/// If another rank's type of the same name is not this one.
pub(crate) fn decode<T: DeviceType>(bytes: &[u8], len: usize) -> Vec<T> {
    let mut values = vec![zeroed(); len];
    match as_bytes_mut(&mut values) {
        Some(plain) => plain.copy_from_slice(bytes),
        None => assert!(
            read_bytes(bytes, &mut values).is_ok(),
            "another rank sent bytes that are no `{}`",
            type_name::<T>()
        ),
    }
    values
}

/// Reads all of `buffer` into `out`, of its size.
pub(crate) fn download<T: DeviceType>(buffer: &Buffer<T>, out: &mut [u8]) -> lanefold::Result<()> {
    match buffer.as_slice().cast::<u8>() {
        Ok(plain) => plain.read(out),
        Err(_) => buffer.to_vec().map(|values| write_bytes(&values, out)),
    }
}

/// A buffer of the `len` elements in `bytes`.
pub(crate) fn upload<T: DeviceType>(
    device: &Device,
    bytes: &[u8],
    len: usize,
) -> lanefold::Result<Buffer<T>> {
    match T::__TYPE.is_plain() && !bytes.is_empty() {
        true => device.upload(bytes)?.cast(),
        false => device.upload(&decode(bytes, len)),
    }
}
