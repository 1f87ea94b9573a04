//! A buffer with a shape. Its transfers are in `view_methods`, which shares them.

use std::fmt;

use lanefold_lang::DeviceType;

use super::require_repr;
use super::view::{filling, row_major};
use crate::context::Contents;
use crate::sealed::Sealed;
use crate::{
    AsSlice, AsSliceMut, AsView, AsViewMut, Buffer, BufferSlice, BufferSliceMut, BufferView,
    BufferViewMut, Device, Error, Result,
};

/// An `N`-dimensional row-major array in a device's memory, which a kernel takes as a `View<T, N>`.
pub struct NdBuffer<T, const N: usize> {
    buffer: Buffer<T>,
    shape: [usize; N],
    strides: [usize; N],
}

impl<T: DeviceType> Buffer<T> {
    /// The same elements as a row-major array. The shape must have just as many.
    pub fn into_shape<const N: usize>(self, shape: [usize; N]) -> Result<NdBuffer<T, N>> {
        Ok(NdBuffer {
            strides: filling(shape, self.len())?,
            buffer: self,
            shape,
        })
    }
}

impl<T: DeviceType, const N: usize> NdBuffer<T, N> {
    /// An array whose bytes are zero.
    pub fn zeros(device: &Device, shape: [usize; N]) -> Result<Self> {
        const { require_repr::<T>() };
        let too_large = || Error::ViewTooLarge {
            shape: shape.to_vec(),
            len: device.info().limits.buffer_bytes as usize / T::__TYPE.size.max(1),
        };
        let (_, len) = row_major(shape).ok_or_else(too_large)?;
        Buffer::new(device, len, Contents::Zeros)?.into_shape(shape)
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// The extent along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [usize; N] {
        self.strides
    }

    /// All of it, as a view that can be permuted and narrowed.
    pub fn view(&self) -> BufferView<'_, T, N> {
        BufferView::within(self.flat().region, 0, self.shape, self.strides)
    }

    /// As [`view`](Self::view), to write.
    pub fn view_mut(&mut self) -> BufferViewMut<'_, T, N> {
        BufferViewMut(self.view())
    }

    /// The elements in row-major order, for a kernel's `&[T]`.
    pub fn flat(&self) -> BufferSlice<'_, T> {
        self.buffer.as_slice()
    }

    /// As [`flat`](Self::flat), to write.
    pub fn flat_mut(&mut self) -> BufferSliceMut<'_, T> {
        self.buffer.as_slice_mut()
    }

    /// The elements in row-major order, with no copy.
    pub fn into_flat(self) -> Buffer<T> {
        self.buffer
    }

    /// The elements before `mid` along `axis`, and the rest.
    pub fn split_at(
        &self,
        axis: usize,
        mid: usize,
    ) -> Result<(BufferView<'_, T, N>, BufferView<'_, T, N>)> {
        self.view().split_at(axis, mid)
    }

    /// The elements before `mid` along `axis`, and the rest, which can be separate arguments.
    pub fn split_at_mut(
        &mut self,
        axis: usize,
        mid: usize,
    ) -> Result<(BufferViewMut<'_, T, N>, BufferViewMut<'_, T, N>)> {
        self.view_mut().split_at_mut(axis, mid)
    }

    /// As [`Buffer::clear_failure`].
    pub fn clear_failure(&self) {
        self.buffer.clear_failure();
    }
}

impl<T, const N: usize> Sealed for NdBuffer<T, N> {}

impl<T: DeviceType, const N: usize> AsView<T, N> for NdBuffer<T, N> {
    fn as_view(&self) -> BufferView<'_, T, N> {
        self.view()
    }
}

impl<T: DeviceType, const N: usize> AsViewMut<T, N> for NdBuffer<T, N> {
    fn as_view_mut(&mut self) -> BufferViewMut<'_, T, N> {
        self.view_mut()
    }
}

impl<T, const N: usize> fmt::Debug for NdBuffer<T, N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("NdBuffer")
            .field("shape", &self.shape)
            .field("buffer", &self.buffer)
            .finish()
    }
}
