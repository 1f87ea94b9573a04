//! Turns typed transfers into bytes. Plain types move as they are. For the rest, padding goes out
//! as zero, and what comes back is checked before it becomes a value.

use std::any::type_name;
use std::sync::Arc;

use lanefold_lang::DeviceType;
use lanefold_lang::types::{as_bytes, read_bytes, write_bytes, zeroed};

use super::region::BufferRegion;
use crate::backend::Waiting;
use crate::context::Cause;
use crate::{Error, Result};

/// An empty vector with room for `len` elements.
pub(super) fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    match values.try_reserve_exact(len) {
        Ok(()) => Ok(values),
        Err(_) => Err(Error::OutOfHostMemory {
            requested: (len * size_of::<T>()) as u64,
        }),
    }
}

/// Reads the `len` elements of `region`.
pub(super) fn to_vec<T: DeviceType>(region: BufferRegion<'_>, len: usize) -> Result<Vec<T>> {
    let mut values = reserve(len)?;
    if const { T::__TYPE.is_plain() } {
        // SAFETY: there is room for `len` elements, and any bytes are a plain value.
        unsafe {
            read_raw(region, values.as_mut_ptr(), len)?;
            values.set_len(len);
        }
    } else {
        values.resize(len, zeroed());
        read(region, &mut values)?;
    }
    Ok(values)
}

/// Reads `region` into `out`, of the same size.
pub(super) fn read<T: DeviceType>(region: BufferRegion<'_>, out: &mut [T]) -> Result<()> {
    if const { T::__TYPE.is_plain() } {
        // SAFETY: any bytes are a plain value.
        return unsafe { read_raw(region, out.as_mut_ptr(), out.len()) };
    }
    let bytes = to_vec(region, out.len() * T::__TYPE.size)?;
    read_bytes(&bytes, out).map_err(|invalid| Error::InvalidValue {
        element: type_name::<T>(),
        index: invalid.index,
        reason: format!(
            "it holds {:#x} where a `{}` must be",
            invalid.bits, invalid.ty
        ),
    })
}

/// # Safety
/// `out` points to room for `len` elements, which may be given any bytes.
unsafe fn read_raw<T>(region: BufferRegion<'_>, out: *mut T, len: usize) -> Result<()> {
    assert_eq!(region.bytes, (len * size_of::<T>()) as u64);
    // SAFETY: the caller has the room to itself, and a read writes only initialised bytes.
    let out = unsafe { std::slice::from_raw_parts_mut(out.cast(), region.bytes as usize) };
    let cause = (region.storage.device.shared).read(region, Some(out), Waiting::Foreground)?;
    cause.map_or(Ok(()), |cause| Err(cause.see()))
}

/// Waits in the background until `region` can be read, and gives the failure that a read would.
pub(super) fn wait_for_writer(region: BufferRegion<'_>) -> Result<Option<Arc<Cause>>> {
    (region.storage.device.shared).read(region, None, Waiting::Background)
}

/// Writes `data` to `region`, of the same size.
pub(super) fn write<T: DeviceType>(region: BufferRegion<'_>, data: &[T]) -> Result<()> {
    if let Some(bytes) = as_bytes(data) {
        return region.storage.device.shared.write(region, bytes);
    }
    let mut bytes = reserve(data.len() * T::__TYPE.size)?;
    bytes.resize(data.len() * T::__TYPE.size, 0);
    write_bytes(data, &mut bytes);
    write(region, &bytes)
}

/// Sets each element of `region`.
pub(super) fn fill<T: DeviceType>(region: BufferRegion<'_>, value: T) -> Result<()> {
    let mut pattern = vec![0; T::__TYPE.size];
    write_bytes(&[value], &mut pattern);
    region.change(None, |context| context.fill(region, &pattern))
}
