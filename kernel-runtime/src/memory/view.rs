//! Strided views of device memory.
//!
//! A view starts as a row-major box inside a slice, and can only be permuted or narrowed. So its
//! elements always lie inside that slice, and no two indices name the same element.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use lanefold_lang::DeviceType;

use super::region::{BufferRegion, resolve};
use crate::{Device, Error, Result};

/// An `N`-dimensional view of device memory that kernels can read, as a `&View<T, N>`.
pub struct BufferView<'a, T, const N: usize> {
    /// From the first element to the last.
    pub(crate) region: BufferRegion<'a>,
    pub(super) shape: [usize; N],
    pub(super) strides: [usize; N],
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

/// The strides of a row-major array and the number of its elements, unless that overflows.
pub(super) fn row_major<const N: usize>(shape: [usize; N]) -> Option<([usize; N], usize)> {
    let mut strides = [0; N];
    let mut count = usize::from(!shape.contains(&0));
    for axis in (0..N).rev() {
        strides[axis] = count;
        count = count.checked_mul(shape[axis])?;
    }
    Some((strides, count))
}

/// The strides of a row-major array of `shape`, which must have just `len` elements.
pub(super) fn filling<const N: usize>(shape: [usize; N], len: usize) -> Result<[usize; N]> {
    match row_major(shape) {
        Some((strides, count)) if count == len => Ok(strides),
        _ => Err(Error::ShapeDoesNotFit {
            shape: shape.to_vec(),
            len,
        }),
    }
}

impl<'a, T: DeviceType, const N: usize> BufferView<'a, T, N> {
    /// The row-major view of the first elements of `region`, which holds `len`.
    pub(crate) fn new(region: BufferRegion<'a>, len: usize, shape: [usize; N]) -> Result<Self> {
        match row_major(shape) {
            Some((strides, count)) if count <= len => Ok(Self::within(region, 0, shape, strides)),
            _ => Err(Error::ViewTooLarge {
                shape: shape.to_vec(),
                len,
            }),
        }
    }

    /// The view that starts at element `first` of `region`.
    pub(super) fn within(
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

    /// The elements before `mid` along `axis`, and the rest.
    pub fn split_at(self, axis: usize, mid: usize) -> Result<(Self, Self)> {
        let mut ranges = self.shape.map(|extent| 0..extent);
        let end = self.extent(axis)?;
        ranges[axis] = 0..mid;
        let before = self.slice(ranges.clone())?;
        ranges[axis] = mid..end;
        Ok((before, self.slice(ranges)?))
    }

    /// The extent along `axis`, if the view has one.
    pub fn extent(self, axis: usize) -> Result<usize> {
        (self.shape.get(axis).copied()).ok_or(Error::NoSuchAxis { axis, rank: N })
    }

    /// `index_axis`, for `M` one less than `N`.
    fn without_axis<const M: usize>(
        self,
        axis: usize,
        index: usize,
    ) -> Result<BufferView<'a, T, M>> {
        let len = self.extent(axis)?;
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
    /// [`as_view_mut`](crate::AsViewMut::as_view_mut) first.
    pub fn slice(self, ranges: [impl RangeBounds<usize>; N]) -> Result<Self> {
        self.0.slice(ranges).map(Self)
    }

    /// The elements before `mid` along `axis`, and the rest, to read.
    pub fn split_at(
        &self,
        axis: usize,
        mid: usize,
    ) -> Result<(BufferView<'_, T, N>, BufferView<'_, T, N>)> {
        self.0.split_at(axis, mid)
    }

    /// The elements before `mid` along `axis`, and the rest, which can be separate arguments.
    pub fn split_at_mut(self, axis: usize, mid: usize) -> Result<(Self, Self)> {
        let (before, rest) = self.0.split_at(axis, mid)?;
        Ok((Self(before), Self(rest)))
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
