//! A buffer, which owns its memory. Its methods are in `slice`, which shares them.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use lanefold_lang::DeviceType;

use super::region::{BufferRegion, BufferStorage};
use crate::context::{Allocation, Contents, Request};
use crate::sealed::Sealed;
use crate::{AsSlice, AsSliceMut, BufferSlice, BufferSliceMut, Device, Error, Result};

/// Elements in a device's memory, from [`Device::upload`] or [`Device::zeros`].
///
/// It may be dropped while launches that use it are queued, and it may outlive its [`Device`].
pub struct Buffer<T> {
    storage: BufferStorage,
    len: usize,
    element: PhantomData<T>,
}

impl<T: DeviceType> Buffer<T> {
    pub(crate) fn new(device: &Device, len: usize, contents: Contents) -> Result<Self> {
        Self::in_allocation(device, len, |bytes| {
            let queue = device.queue;
            (device.shared).run(Request::Room(queue), |it| {
                it.allocate(queue, bytes, contents)
            })
        })
    }

    /// `allocate` is given the size in bytes.
    pub(crate) fn in_allocation(
        device: &Device,
        len: usize,
        allocate: impl FnOnce(u128) -> Result<Allocation>,
    ) -> Result<Self> {
        T::__TYPE
            .storable()
            .map_err(|reason| Error::InvalidElement {
                element: type_name::<T>(),
                reason: reason.to_string(),
            })?;
        let bytes = len as u128 * T::__TYPE.size as u128;
        let allocation = allocate(bytes)?;
        Ok(Self {
            storage: BufferStorage {
                device: device.clone(),
                allocation,
                bytes: bytes as u64,
                is_frozen: false,
            },
            len,
            element: PhantomData,
        })
    }

    /// Accepts what failed launches have left in the buffer, so that it can be read.
    ///
    /// A buffer that a failed launch could have written stays failed: every read of any part of it
    /// gives the error, until all of it is overwritten or this is called.
    ///
    /// This takes its place in the queue, so it covers the launches before it and none after it.
    /// Other buffers that the failure has reached stay failed, and the next
    /// [`sync`](Device::sync) still returns it.
    pub fn clear_failure(&self) {
        let all = BufferRegion::whole(&self.storage);
        // It fails only on a lost device, which says so at the next call.
        let _ = all.change(None, |context| context.clear_failure(all));
    }

    /// The same bytes as another type, as for a file of weights. Neither type may have padding or
    /// invalid bit patterns. To keep the buffer, cast a [slice](Self::slice) of it.
    pub fn cast<U: DeviceType>(self) -> Result<Buffer<U>> {
        Ok(Buffer {
            len: BufferRegion::whole(&self.storage).len_as::<T, U>()?,
            storage: self.storage,
            element: PhantomData,
        })
    }

    /// The same bytes as another type. Reads check them, so this is safe.
    #[cfg(feature = "fault-injection")]
    pub(crate) fn reinterpret<U: DeviceType>(self) -> Buffer<U> {
        assert!(T::__TYPE.size == U::__TYPE.size && U::__TYPE.storable().is_ok());
        Buffer {
            storage: self.storage,
            len: self.len,
            element: PhantomData,
        }
    }
}

/// Does not compile if `T` holds an enum with no `repr`. It is for a constant in each function that
/// makes a buffer, so that rustc points at the call of that.
pub(crate) const fn require_repr<T: DeviceType>() {
    assert!(
        !T::__TYPE.lacks_repr(),
        "a buffer cannot hold an enum that has no defined layout; give the enum a `repr`, such as `#[repr(u32)]`"
    );
}

impl<T> Sealed for Buffer<T> {}

impl<T: DeviceType> AsSlice<T> for Buffer<T> {
    fn as_slice(&self) -> BufferSlice<'_, T> {
        BufferSlice::new(BufferRegion::whole(&self.storage), self.len)
    }
}

impl<T: DeviceType> AsSliceMut<T> for Buffer<T> {
    fn as_slice_mut(&mut self) -> BufferSliceMut<'_, T> {
        BufferSliceMut(AsSlice::as_slice(&*self))
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Buffer")
            .field("len", &self.len)
            .field("device", &self.storage.device)
            .finish()
    }
}
