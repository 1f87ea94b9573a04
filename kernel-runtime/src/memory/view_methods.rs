//! The transfers that views and [`NdBuffer`]s share, and the traits that stand for both.

use std::ops::{Range, RangeBounds};

use lanefold_lang::DeviceType;

use super::region::resolve;
use crate::sealed::Sealed;
use crate::{AsElements, BufferView, BufferViewMut, Device, Error, NdBuffer, Pending, Result};

// As with slices, the traits have these for generic code, and the types have them to need no import.
macro_rules! reading_methods {
    ($($visibility:tt)?) => {
        /// The number of elements.
        $($visibility)? fn len(&self) -> usize where T: DeviceType {
            self.__elements().len()
        }

        /// Whether there are no elements.
        $($visibility)? fn is_empty(&self) -> bool where T: DeviceType {
            self.__elements().is_empty()
        }

        /// Waits for the work that writes its buffer, and copies the elements to the host, in row-major
        /// order of their indices.
        $($visibility)? fn to_vec(&self) -> Result<Vec<T>> where T: DeviceType {
            self.__elements().to_vec()
        }

        /// As `to_vec`, without waiting. Later work does not change what it gives.
        $($visibility)? fn to_vec_async(&self) -> Result<Pending<Vec<T>>> where T: DeviceType {
            self.__elements().to_vec_async()
        }

        /// As `to_vec`, into `out`, which has as many elements.
        $($visibility)? fn read(&self, out: &mut [T]) -> Result<()> where T: DeviceType {
            self.__elements().read(out)
        }
    };
}

macro_rules! writing_methods {
    ($($visibility:tt)?) => {
        /// Replaces the elements with `data`, in row-major order of their indices, after the
        /// launches before it.
        $($visibility)? fn write(&mut self, data: &[T]) -> Result<()> where T: DeviceType {
            self.__elements().write(data)
        }

        /// Sets every element to `value`, after the launches before it.
        $($visibility)? fn fill(&mut self, value: T) -> Result<()> where T: DeviceType {
            self.__elements().fill(value)
        }

        /// Copies `source`, of the same shape, after the launches before it. From another device, it
        /// waits for the source and goes through the host.
        $($visibility)? fn copy_from(
            &mut self,
            source: &(impl AsView<T, N> + ?Sized),
        ) -> Result<()> where T: DeviceType {
            self.__elements().copy_from(&source.__elements())
        }

        /// Copies the box `source` to the place that starts at `to`, after the launches before it.
        /// The two must not overlap.
        $($visibility)? fn copy_within(
            &mut self,
            source: [impl RangeBounds<usize>; N],
            to: [usize; N],
        ) -> Result<()> where T: DeviceType {
            copy_within(self.as_view_mut(), source, to)
        }
    };
}

impl<T: DeviceType, const N: usize> BufferView<'_, T, N> {
    reading_methods!(pub);
}

impl<T: DeviceType, const N: usize> BufferViewMut<'_, T, N> {
    reading_methods!(pub);
    writing_methods!(pub);
}

impl<T: DeviceType, const N: usize> NdBuffer<T, N> {
    reading_methods!(pub);
    writing_methods!(pub);
}

fn copy_within<T: DeviceType, const N: usize>(
    BufferViewMut(view): BufferViewMut<'_, T, N>,
    source: [impl RangeBounds<usize>; N],
    start: [usize; N],
) -> Result<()> {
    let mut from: [Range<usize>; N] = view.shape.map(|_| 0..0);
    let mut to = from.clone();
    for (axis, len) in view.shape.into_iter().enumerate() {
        from[axis] = resolve(&source[axis], len, Some(axis))?;
        let end = start[axis].saturating_add(from[axis].len());
        to[axis] = resolve(&(start[axis]..end), len, Some(axis))?;
    }
    let meet = |(a, b): (&Range<usize>, &Range<usize>)| a.start.max(b.start) < a.end.min(b.end);
    if from.iter().zip(&to).all(meet) {
        return Err(Error::Overlap {
            first: format!("the source {from:?} of `copy_within`"),
            second: format!("its destination {to:?}"),
        });
    }
    (view.slice(to)?.__elements()).copy_from(&view.slice(from)?.__elements())
}

/// What can be passed for a kernel's `&View<T, N>`: an [`NdBuffer`], a view, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view of `{T}` with {N} axes",
    note = "pass an `NdBuffer`, or make a view with `buffer.view([..])?`"
)]
pub trait AsView<T, const N: usize>: AsElements<T> {
    /// The view itself, which can be permuted and narrowed.
    fn as_view(&self) -> BufferView<'_, T, N>;

    /// The device that holds it.
    fn device(&self) -> &Device
    where
        T: DeviceType,
    {
        self.as_view().device()
    }

    /// The extent along each axis.
    fn shape(&self) -> [usize; N] {
        self.as_view().shape
    }

    /// The distance between neighbours along each axis, in elements.
    fn strides(&self) -> [usize; N] {
        self.as_view().strides
    }

    reading_methods!();
}

/// What can be passed for a kernel's `&mut View<T, N>`: an [`NdBuffer`], a mutable view, or a
/// mutable reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable view of `{T}` with {N} axes",
    note = "pass an `NdBuffer`, or make a view with `buffer.view_mut([..])?`"
)]
pub trait AsViewMut<T, const N: usize>: AsView<T, N> {
    /// The view, borrowed again so that it can be permuted and narrowed.
    fn as_view_mut(&mut self) -> BufferViewMut<'_, T, N>;

    writing_methods!();
}

impl<T, const N: usize> Sealed for BufferView<'_, T, N> {}
impl<T, const N: usize> Sealed for BufferViewMut<'_, T, N> {}

impl<T: DeviceType, const N: usize> AsView<T, N> for BufferView<'_, T, N> {
    fn as_view(&self) -> BufferView<'_, T, N> {
        *self
    }
}

impl<T: DeviceType, const N: usize> AsView<T, N> for BufferViewMut<'_, T, N> {
    fn as_view(&self) -> BufferView<'_, T, N> {
        self.0
    }
}

impl<T: DeviceType, const N: usize> AsViewMut<T, N> for BufferViewMut<'_, T, N> {
    fn as_view_mut(&mut self) -> BufferViewMut<'_, T, N> {
        BufferViewMut(self.0)
    }
}

impl<T: DeviceType, const N: usize, V: AsView<T, N> + ?Sized> AsView<T, N> for &V {
    fn as_view(&self) -> BufferView<'_, T, N> {
        V::as_view(self)
    }
}

impl<T: DeviceType, const N: usize, V: AsView<T, N> + ?Sized> AsView<T, N> for &mut V {
    fn as_view(&self) -> BufferView<'_, T, N> {
        V::as_view(self)
    }
}

impl<T: DeviceType, const N: usize, V: AsViewMut<T, N> + ?Sized> AsViewMut<T, N> for &mut V {
    fn as_view_mut(&mut self) -> BufferViewMut<'_, T, N> {
        V::as_view_mut(self)
    }
}
