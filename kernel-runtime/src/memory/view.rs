//! Strided views of device memory.
//!
//! A view starts as a row-major box inside a slice, and can only be permuted or narrowed. So its
//! elements always lie inside that slice, and no two indices name the same element.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use lanefold_lang::DeviceType;

use super::region::{BufferRegion, resolve};
use crate::sealed::Sealed;
use crate::{Device, Error, Result};

/// An `N`-dimensional view of device memory that kernels can read, as a `&View<T, N>`.
pub struct BufferView<'a, T, const N: usize> {
    /// From the first element to the last.
    pub(crate) region: BufferRegion<'a>,
    shape: [usize; N],
    strides: [usize; N],
    element: PhantomData<T>,
}

/// An `N`-dimensional view of device memory that kernels can write, as a `&mut View<T, N>`.
pub struct BufferViewMut<'a, T, const N: usize>(pub(crate) BufferView<'a, T, N>);

impl<T, const N: usize> Clone for BufferView<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for BufferView<'_, T, N> {}

impl<'a, T: DeviceType, const N: usize> BufferView<'a, T, N> {
    /// The row-major view of the first elements of `region`, which holds `len`.
    pub(crate) fn new(region: BufferRegion<'a>, len: usize, shape: [usize; N]) -> Result<Self> {
        let too_large = || Error::ViewTooLarge {
            shape: shape.to_vec(),
            len,
        };
        let mut strides = [0; N];
        if !shape.contains(&0) {
            let mut count: usize = 1;
            for axis in (0..N).rev() {
                strides[axis] = count;
                count = count.checked_mul(shape[axis]).ok_or_else(too_large)?;
            }
            if count > len {
                return Err(too_large());
            }
        }
        Ok(Self::within(region, 0, shape, strides))
    }

    /// The view that starts at element `first` of `region`.
    fn within(
        region: BufferRegion<'a>,
        first: usize,
        shape: [usize; N],
        strides: [usize; N],
    ) -> Self {
        let elements = if shape.contains(&0) {
            0..0
        } else {
            let last: usize = (0..N).map(|k| (shape[k] - 1) * strides[k]).sum();
            first..first + last + 1
        };
        Self {
            region: region.part::<T>(elements),
            shape,
            strides,
            element: PhantomData,
        }
    }

    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        &self.region.storage.device
    }

    /// The extent along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [usize; N] {
        self.strides
    }

    /// The view whose axis `k` is this one's axis `axes[k]`.
    pub fn permuted(self, axes: [usize; N]) -> Result<Self> {
        if !(0..N).all(|axis| axes.contains(&axis)) {
            return Err(Error::NotAPermutation {
                axes: axes.to_vec(),
            });
        }
        Ok(Self {
            shape: axes.map(|axis| self.shape[axis]),
            strides: axes.map(|axis| self.strides[axis]),
            ..self
        })
    }

    /// The box with one range of indices along each axis.
    pub fn slice(self, ranges: [impl RangeBounds<usize>; N]) -> Result<Self> {
        let mut shape = [0; N];
        let mut first = 0;
        for (axis, range) in ranges.iter().enumerate() {
            let range = resolve(range, self.shape[axis], Some(axis))?;
            shape[axis] = range.len();
            if !range.is_empty() {
                first += range.start * self.strides[axis];
            }
        }
        Ok(Self::within(self.region, first, shape, self.strides))
    }

    /// `index_axis`, for `M` one less than `N`.
    fn without_axis<const M: usize>(
        self,
        axis: usize,
        index: usize,
    ) -> Result<BufferView<'a, T, M>> {
        let len = *(self.shape.get(axis)).ok_or(Error::NoSuchAxis { axis, rank: N })?;
        if index >= len {
            return Err(Error::IndexOutOfBounds { axis, index, len });
        }
        let others = |all: [usize; N]| std::array::from_fn(|k| all[k + usize::from(k >= axis)]);
        Ok(BufferView::within(
            self.region,
            index * self.strides[axis],
            others(self.shape),
            others(self.strides),
        ))
    }
}

impl<'a, T: DeviceType, const N: usize> BufferViewMut<'a, T, N> {
    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        self.0.device()
    }

    /// The extent along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.0.shape
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [usize; N] {
        self.0.strides
    }

    /// The view whose axis `k` is this one's axis `axes[k]`.
    pub fn permuted(self, axes: [usize; N]) -> Result<Self> {
        self.0.permuted(axes).map(Self)
    }

    /// The box with one range of indices along each axis. To keep the whole view too, call
    /// [`as_view_mut`](AsViewMut::as_view_mut) first.
    pub fn slice(self, ranges: [impl RangeBounds<usize>; N]) -> Result<Self> {
        self.0.slice(ranges).map(Self)
    }
}

macro_rules! index_axis {
    ($(($rank:literal $less:literal))*) => {$(
        impl<'a, T: DeviceType> BufferView<'a, T, $rank> {
            /// The elements at `index` along `axis`, as a view without that axis.
            pub fn index_axis(
                self,
                axis: usize,
                index: usize,
            ) -> Result<BufferView<'a, T, $less>> {
                self.without_axis(axis, index)
            }
        }

        impl<'a, T: DeviceType> BufferViewMut<'a, T, $rank> {
            /// The elements at `index` along `axis`, as a view without that axis.
            pub fn index_axis(
                self,
                axis: usize,
                index: usize,
            ) -> Result<BufferViewMut<'a, T, $less>> {
                self.0.without_axis(axis, index).map(BufferViewMut)
            }
        }
    )*};
}

index_axis!((1 0) (2 1) (3 2) (4 3) (5 4) (6 5) (7 6) (8 7) (9 8) (10 9) (11 10) (12 11));

/// What can be passed for a kernel's `&View<T, N>`: a view, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view of `{T}` with {N} axes",
    note = "make one with `buffer.view([..])?`"
)]
pub trait AsView<T, const N: usize>: Sealed {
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
}

/// What can be passed for a kernel's `&mut View<T, N>`: a mutable view, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable view of `{T}` with {N} axes",
    note = "make one with `buffer.view_mut([..])?`"
)]
pub trait AsViewMut<T, const N: usize>: AsView<T, N> {
    /// The view, borrowed again so that it can be permuted and narrowed.
    fn as_view_mut(&mut self) -> BufferViewMut<'_, T, N>;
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

impl<T, const N: usize> std::fmt::Debug for BufferView<'_, T, N> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("BufferView")
            .field("shape", &self.shape)
            .field("strides", &self.strides)
            .finish_non_exhaustive()
    }
}

impl<T, const N: usize> std::fmt::Debug for BufferViewMut<'_, T, N> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("BufferViewMut").field(&self.0).finish()
    }
}
