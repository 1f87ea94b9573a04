//! The elements of a slice or a view, with the rank left to run time.

use std::marker::PhantomData;

use lanefold_lang::DeviceType;
use smallvec::SmallVec;

use super::copy::{CopyAxis, copy_strided};
use super::region::BufferRegion;
use super::transfer;
use crate::context::Contents;
use crate::sealed::Sealed;
use crate::{
    AsSlice, AsView, Buffer, BufferSlice, BufferSliceMut, BufferView, BufferViewMut, Device, Error,
    NdBuffer, Result,
};

type Numbers = SmallVec<[usize; 8]>;

/// Device memory of any shape: a buffer, an [`NdBuffer`], a slice or a view of either, or a reference
/// to one of those. Its elements are taken in row-major order of their indices.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory that holds `{T}`",
    note = "pass a buffer, a slice or a view; `device.upload(..)?` makes a buffer from host data"
)]
pub trait AsElements<T>: Sealed {
    #[doc(hidden)]
    fn __elements(&self) -> Elements<'_, T>;
}

macro_rules! elements {
    ($([$($generics:tt)*] $holder:ty => $of:ident($as:ident);)*) => {$(
        impl<T: DeviceType, $($generics)*> AsElements<T> for $holder {
            fn __elements(&self) -> Elements<'_, T> {
                Elements::$of(self.$as())
            }
        }
    )*};
}

elements! {
    [] Buffer<T> => of_slice(as_slice);
    [] BufferSlice<'_, T> => of_slice(as_slice);
    [] BufferSliceMut<'_, T> => of_slice(as_slice);
    [const N: usize] NdBuffer<T, N> => of_view(as_view);
    [const N: usize] BufferView<'_, T, N> => of_view(as_view);
    [const N: usize] BufferViewMut<'_, T, N> => of_view(as_view);
}

impl<T, S: AsElements<T> + ?Sized> AsElements<T> for &S {
    fn __elements(&self) -> Elements<'_, T> {
        S::__elements(self)
    }
}

impl<T, S: AsElements<T> + ?Sized> AsElements<T> for &mut S {
    fn __elements(&self) -> Elements<'_, T> {
        S::__elements(self)
    }
}

/// A view of any rank. The methods that write are for those who have borrowed it mutably.
pub struct Elements<'a, T> {
    pub(super) region: BufferRegion<'a>,
    shape: Numbers,
    pub(super) strides: Numbers,
    element: PhantomData<T>,
}

impl<'a, T: DeviceType> Elements<'a, T> {
    pub(super) fn new(region: BufferRegion<'a>, shape: &[usize], strides: &[usize]) -> Self {
        Self {
            region,
            shape: shape.into(),
            strides: strides.into(),
            element: PhantomData,
        }
    }

    fn of_slice(slice: BufferSlice<'a, T>) -> Self {
        Self::new(slice.region, &[slice.len()], &[1])
    }

    fn of_view<const N: usize>(view: BufferView<'a, T, N>) -> Self {
        Self::new(view.region, &view.shape, &view.strides)
    }

    /// The elements of `buffer` in the shape of these, which are as many.
    fn shaped_alike<'b>(&self, buffer: &'b Buffer<T>) -> Elements<'b, T> {
        let (mut strides, mut count) = (self.shape.clone(), usize::from(!self.is_empty()));
        for stride in strides.iter_mut().rev() {
            (*stride, count) = (count, count * *stride);
        }
        Elements::new(buffer.as_slice().region, &self.shape, &strides)
    }

    /// The device that holds them.
    pub fn device(&self) -> &'a Device {
        &self.region.storage.device
    }

    /// The extent along each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        match self.is_empty() {
            true => 0,
            false => self.shape.iter().product(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The extents and strides of the fewest axes that give the same order, with the fastest first.
    pub fn runs(&self) -> SmallVec<[(usize, usize); 8]> {
        let mut runs: SmallVec<[(usize, usize); 8]> = SmallVec::new();
        if self.is_empty() {
            return runs;
        }
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).rev() {
            match runs.last_mut() {
                _ if extent == 1 => {}
                Some((run, step)) if *run * *step == stride => *run *= extent,
                _ => runs.push((extent, stride)),
            }
        }
        runs
    }

    /// The elements as a slice, if they lie in order with no gaps.
    pub fn contiguous(&self) -> Option<BufferSlice<'a, T>> {
        matches!(self.runs()[..], [] | [(_, 1)]).then(|| BufferSlice::new(self.region, self.len()))
    }

    /// The elements in the same order as a view of `shape`, if it has as many and strides can say so.
    pub fn reshaped<const N: usize>(&self, shape: [usize; N]) -> Option<BufferView<'a, T, N>> {
        let (mut runs, mut strides) = (self.runs().into_iter(), [0; N]);
        let (mut left, mut stride) = (1, 1);
        for axis in (0..N).rev() {
            if left == 1 && shape[axis] != 1 {
                (left, stride) = runs.next()?;
            }
            left.checked_rem(shape[axis]).filter(|&rest| rest == 0)?;
            strides[axis] = stride;
            (left, stride) = (left / shape[axis], stride * shape[axis]);
        }
        let is_all = left == 1 && runs.next().is_none() && !self.is_empty();
        is_all.then(|| BufferView::within(self.region, 0, shape, strides))
    }

    /// Gives `work` the elements as a slice, which is a copy unless they are contiguous.
    pub fn with_slice<R>(&self, work: impl FnOnce(BufferSlice<'_, T>) -> Result<R>) -> Result<R> {
        if let Some(slice) = self.contiguous() {
            return work(slice);
        }
        work(self.copy_on(self.device())?.as_slice())
    }

    /// A new buffer with the elements in order, which `device` makes on its queue.
    pub(super) fn copy_on(&self, device: &Device) -> Result<Buffer<T>> {
        let copy = Buffer::new(device, self.len(), Contents::FromDevice)?;
        self.shaped_alike(&copy).copy_from(self)?;
        Ok(copy)
    }

    /// Has `replace` overwrite the elements as a slice, which is copied in unless they are contiguous.
    fn replace_with(
        &self,
        replace: impl FnOnce(BufferSliceMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        if let Some(slice) = self.contiguous() {
            return replace(BufferSliceMut(slice));
        }
        let mut copy = Buffer::new(self.device(), self.len(), Contents::FromHost)?;
        replace(copy.slice_mut(..)?)?;
        self.copy_from(&self.shaped_alike(&copy))
    }

    pub(super) fn write(&self, data: &[T]) -> Result<()> {
        self.replace_with(|mut slice| slice.write(data))
    }

    pub(super) fn fill(&self, value: T) -> Result<()> {
        if self.region.bytes == (self.len() * T::__TYPE.size) as u64 {
            return transfer::fill(self.region, value);
        }
        let mut one = Buffer::new(self.device(), 1, Contents::FromDevice)?;
        one.fill(value)?;
        let everywhere = Numbers::from_elem(0, self.shape.len());
        self.copy_from(&Elements::new(
            one.as_slice().region,
            &self.shape,
            &everywhere,
        ))
    }

    pub(super) fn copy_from(&self, source: &Elements<'_, T>) -> Result<()> {
        if source.shape != self.shape {
            return Err(Error::ShapeMismatch {
                expected: self.shape.to_vec(),
                found: source.shape.to_vec(),
            });
        }
        if source.device() != self.device() {
            return source
                .with_slice(|source| self.replace_with(|mut slice| slice.copy_from(&source)));
        }
        let size = T::__TYPE.size;
        let axis = |axis: usize| CopyAxis {
            extent: self.shape[axis],
            strides: [source.strides[axis] * size, self.strides[axis] * size],
        };
        let axes = (0..self.shape.len()).map(axis);
        copy_strided(source.region, self.region, size, axes.collect())
    }
}
