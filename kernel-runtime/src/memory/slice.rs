//! Parts of buffers, and the methods that they share with whole buffers.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use lanefold_lang::DeviceType;

use super::copy::copy;
use super::region::{BufferRegion, resolve};
use super::transfer;
use crate::sealed::Sealed;
use crate::{AsElements, Buffer, BufferView, BufferViewMut, Device, Error, Pending, Result};

/// Consecutive elements of a [`Buffer`], which kernels can read as a `&[T]`.
pub struct BufferSlice<'a, T> {
    pub(crate) region: BufferRegion<'a>,
    len: usize,
    element: PhantomData<T>,
}

/// Consecutive elements of a [`Buffer`], which kernels can write as a `&mut [T]`.
pub struct BufferSliceMut<'a, T>(pub(crate) BufferSlice<'a, T>);

impl<T> Clone for BufferSlice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for BufferSlice<'_, T> {}

impl<'a, T: DeviceType> BufferSlice<'a, T> {
    /// The `len` elements that fill `region`.
    pub(crate) fn new(region: BufferRegion<'a>, len: usize) -> Self {
        Self {
            region,
            len,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        &self.region.storage.device
    }

    /// Waits for the work that writes its buffer, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        transfer::to_vec(self.region, self.len)
    }

    /// As `to_vec`, without waiting. Later work does not change what it gives.
    pub fn to_vec_async(&self) -> Result<Pending<Vec<T>>> {
        self.__elements().to_vec_async()
    }

    /// Waits for the work that writes its buffer, and copies the elements to `out`, of the same length.
    pub fn read(&self, out: &mut [T]) -> Result<()> {
        self.expect_len(out.len())?;
        transfer::read(self.region, out)
    }

    /// The elements in `range`.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BufferSlice<'a, T>> {
        let range = resolve(&range, self.len, None)?;
        Ok(Self::new(self.region.part::<T>(range.clone()), range.len()))
    }

    /// The elements before `mid`, and the rest.
    pub fn split_at(&self, mid: usize) -> Result<(BufferSlice<'a, T>, BufferSlice<'a, T>)> {
        Ok((self.slice(..mid)?, self.slice(mid..)?))
    }

    /// The first elements, as a row-major view of this shape.
    pub fn view<const N: usize>(&self, shape: [usize; N]) -> Result<BufferView<'a, T, N>> {
        BufferView::new(self.region, self.len, shape)
    }

    /// The same bytes as another type, for which they must be aligned. Neither type may have
    /// padding or invalid bit patterns.
    pub fn cast<U: DeviceType>(self) -> Result<BufferSlice<'a, U>> {
        Ok(BufferSlice::new(self.region, self.region.len_as::<T, U>()?))
    }

    fn expect_len(&self, found: usize) -> Result<()> {
        let expected = self.len;
        if found == expected {
            Ok(())
        } else {
            Err(Error::LengthMismatch { expected, found })
        }
    }
}

impl<'a, T: DeviceType> BufferSliceMut<'a, T> {
    /// As [`BufferSlice::cast`].
    pub fn cast<U: DeviceType>(self) -> Result<BufferSliceMut<'a, U>> {
        self.0.cast().map(BufferSliceMut)
    }

    /// As [`view_mut`](Self::view_mut), for as long as the buffer is borrowed.
    pub fn into_view_mut<const N: usize>(
        self,
        shape: [usize; N],
    ) -> Result<BufferViewMut<'a, T, N>> {
        self.0.view(shape).map(BufferViewMut)
    }
}

// The traits have these methods for generic code, and the types have them to need no import. With
// the bound on the traits instead, a kernel's bad element would be reported twice.
macro_rules! reading_methods {
    ($($visibility:tt)?) => {
        /// The number of elements.
        $($visibility)? fn len(&self) -> usize where T: DeviceType {
            self.as_slice().len
        }

        /// Whether there are no elements.
        $($visibility)? fn is_empty(&self) -> bool where T: DeviceType {
            self.as_slice().len == 0
        }

        /// The device that holds it.
        $($visibility)? fn device(&self) -> &Device where T: DeviceType {
            self.as_slice().device()
        }

        /// Waits for the work that writes its buffer, and copies the elements to the host.
        $($visibility)? fn to_vec(&self) -> Result<Vec<T>> where T: DeviceType {
            self.as_slice().to_vec()
        }

        /// As `to_vec`, without waiting. Later work does not change what it gives.
        $($visibility)? fn to_vec_async(&self) -> Result<Pending<Vec<T>>> where T: DeviceType {
            self.as_slice().to_vec_async()
        }

        /// Waits for the work that writes its buffer, and copies the elements to `out`, of the same length.
        $($visibility)? fn read(&self, out: &mut [T]) -> Result<()> where T: DeviceType {
            self.as_slice().read(out)
        }

        /// The elements in `range`.
        $($visibility)? fn slice(
            &self,
            range: impl RangeBounds<usize>,
        ) -> Result<BufferSlice<'_, T>> where T: DeviceType {
            self.as_slice().slice(range)
        }

        /// The elements before `mid`, and the rest.
        $($visibility)? fn split_at(
            &self,
            mid: usize,
        ) -> Result<(BufferSlice<'_, T>, BufferSlice<'_, T>)> where T: DeviceType {
            self.as_slice().split_at(mid)
        }

        /// The first elements, as a row-major view of this shape.
        $($visibility)? fn view<const N: usize>(
            &self,
            shape: [usize; N],
        ) -> Result<BufferView<'_, T, N>> where T: DeviceType {
            self.as_slice().view(shape)
        }
    };
}

macro_rules! writing_methods {
    ($($visibility:tt)?) => {
        /// Replaces the elements with `data`, of the same length, after the launches before it.
        $($visibility)? fn write(&mut self, data: &[T]) -> Result<()> where T: DeviceType {
            let all = self.as_slice_mut().0;
            all.expect_len(data.len())?;
            transfer::write(all.region, data)
        }

        /// Sets every element to `value`, after the launches before it.
        $($visibility)? fn fill(&mut self, value: T) -> Result<()> where T: DeviceType {
            transfer::fill(self.as_slice_mut().0.region, value)
        }

        /// Copies `source`, of the same length, after the launches before it. From another device, it
        /// waits for the source and goes through the host.
        $($visibility)? fn copy_from(&mut self, source: &(impl AsSlice<T> + ?Sized)) -> Result<()> where T: DeviceType {
            let all = self.as_slice_mut().0;
            all.expect_len(source.len())?;
            copy(source.as_slice().region, all.region)
        }

        /// The elements in `range`.
        $($visibility)? fn slice_mut(
            &mut self,
            range: impl RangeBounds<usize>,
        ) -> Result<BufferSliceMut<'_, T>> where T: DeviceType {
            self.as_slice_mut().0.slice(range).map(BufferSliceMut)
        }

        /// The elements before `mid`, and the rest.
        $($visibility)? fn split_at_mut(
            &mut self,
            mid: usize,
        ) -> Result<(BufferSliceMut<'_, T>, BufferSliceMut<'_, T>)> where T: DeviceType {
            let (before, rest) =
                self.as_slice_mut().0.split_at(mid)?;
            Ok((BufferSliceMut(before), BufferSliceMut(rest)))
        }

        /// The first elements, as a row-major view of this shape.
        $($visibility)? fn view_mut<const N: usize>(
            &mut self,
            shape: [usize; N],
        ) -> Result<BufferViewMut<'_, T, N>> where T: DeviceType {
            self.as_slice_mut().into_view_mut(shape)
        }
    };
}

impl<T: DeviceType> Buffer<T> {
    reading_methods!(pub);
    writing_methods!(pub);
}

impl<T: DeviceType> BufferSliceMut<'_, T> {
    reading_methods!(pub);
    writing_methods!(pub);
}

/// What can be passed for a kernel's `&[T]`: a buffer, a slice of one, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory that holds `{T}`",
    note = "pass a `Buffer<{T}>` or a slice of one; `device.upload(..)?` makes one from host data"
)]
pub trait AsSlice<T>: AsElements<T> {
    /// All the elements.
    fn as_slice(&self) -> BufferSlice<'_, T>;

    reading_methods!();
}

/// What can be passed for a kernel's `&mut [T]`: a buffer, a mutable slice of one, or a mutable
/// reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not mutable device memory that holds `{T}`",
    note = "pass a `Buffer<{T}>`, or a part of one from `slice_mut` or `split_at_mut`"
)]
pub trait AsSliceMut<T>: AsSlice<T> {
    /// All the elements.
    fn as_slice_mut(&mut self) -> BufferSliceMut<'_, T>;

    writing_methods!();
}

impl<T> Sealed for BufferSlice<'_, T> {}
impl<T> Sealed for BufferSliceMut<'_, T> {}

impl<T: DeviceType> AsSlice<T> for BufferSlice<'_, T> {
    fn as_slice(&self) -> BufferSlice<'_, T> {
        *self
    }
}

impl<T: DeviceType> AsSlice<T> for BufferSliceMut<'_, T> {
    fn as_slice(&self) -> BufferSlice<'_, T> {
        self.0
    }
}

impl<T: DeviceType> AsSliceMut<T> for BufferSliceMut<'_, T> {
    fn as_slice_mut(&mut self) -> BufferSliceMut<'_, T> {
        BufferSliceMut(self.0)
    }
}

impl<T: DeviceType, S: AsSlice<T> + ?Sized> AsSlice<T> for &S {
    fn as_slice(&self) -> BufferSlice<'_, T> {
        S::as_slice(self)
    }
}

impl<T: DeviceType, S: AsSlice<T> + ?Sized> AsSlice<T> for &mut S {
    fn as_slice(&self) -> BufferSlice<'_, T> {
        S::as_slice(self)
    }
}

impl<T: DeviceType, S: AsSliceMut<T> + ?Sized> AsSliceMut<T> for &mut S {
    fn as_slice_mut(&mut self) -> BufferSliceMut<'_, T> {
        S::as_slice_mut(self)
    }
}

impl<T> std::fmt::Debug for BufferSlice<'_, T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("BufferSlice")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

impl<T> std::fmt::Debug for BufferSliceMut<'_, T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("BufferSliceMut").field(&self.0).finish()
    }
}
