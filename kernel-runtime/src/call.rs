//! A kernel with its arguments bound, flattened to scalars and buffers with no allocation.

use std::marker::PhantomData;

use lanefold_lang::{BufferSignature, DeviceType, Source};
use lanefold_plan::BufferFacts;
use smallvec::SmallVec;

use crate::backend::DevicePointer;
use crate::memory::BufferRegion;
use crate::queue::Overwrite;
use crate::sealed::Sealed;
use crate::{AsSlice, AsSliceMut, AsView, AsViewMut, DeviceInfo};

/// A call with more buffers than this allocates.
pub(crate) const INLINE_BUFFERS: usize = 12;
/// A call with more scalars than this allocates.
const INLINE_SCALARS: usize = 64;

/// What calling a `#[kernel]` function on the host gives: the kernel, with its arguments borrowed.
///
/// A reference to one is one too, so it can be launched many times.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a call of a kernel",
    note = "call a `#[kernel]` function with its arguments: `device.launch(n, saxpy(a, &x, &mut y))`"
)]
pub trait KernelCall: Sealed {
    #[doc(hidden)]
    fn __as_call(&self) -> &Call<'_>;
}

/// Memory that a call borrows. It holds no reference, so that dropping a call ends no borrow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferArgument {
    pub pointer: DevicePointer,
    pub bytes: u64,
    pub writable: bool,
    pub signature: BufferSignature,
    /// The buffer's id, by which the failure tracker knows it.
    pub id: u64,
    /// The id of the buffer's device.
    pub device: u64,
    pub info: &'static DeviceInfo,
}

/// A kernel, with its arguments borrowed. Bind them in the order of its parameters.
///
/// A launch checks them against the parameters, so a call that is bound wrongly gives an error.
#[derive(Debug)]
#[must_use = "calling a kernel only binds its arguments: pass the result to `Device::launch`"]
pub struct Call<'a> {
    pub(crate) source: Source,
    pub(crate) scalars: SmallVec<[u64; INLINE_SCALARS]>,
    pub(crate) buffers: SmallVec<[BufferArgument; INLINE_BUFFERS]>,
    /// If the kernel is that of `copy_from`, the buffer that it reads and the bytes that it replaces.
    pub(crate) copy: Option<(u64, Overwrite)>,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Call<'a> {
    /// A call with nothing bound.
    #[inline]
    pub fn new(source: Source) -> Self {
        Self {
            source,
            scalars: SmallVec::new(),
            buffers: SmallVec::new(),
            copy: None,
            borrow: PhantomData,
        }
    }

    /// Its kernel.
    pub fn source(&self) -> Source {
        self.source
    }

    /// Binds one scalar, given its zero-extended bits.
    #[inline]
    pub fn scalar(&mut self, bits: u64) {
        self.scalars.push(bits);
    }

    /// Binds a value.
    pub fn value<T: DeviceType>(&mut self, value: &T) {
        value.__leaves(&mut |bits| self.scalar(bits));
    }

    /// Binds a `&[T]`.
    pub fn slice<T: DeviceType>(&mut self, memory: &'a (impl AsSlice<T> + ?Sized)) {
        let slice = memory.as_slice();
        self.memory::<T>(slice.region, false, &[slice.len()], &[]);
    }

    /// Binds a `&mut [T]` or a `&[Atomic<T>]`.
    pub fn slice_mut<T: DeviceType>(&mut self, memory: &'a mut (impl AsSliceMut<T> + ?Sized)) {
        let slice = memory.as_slice_mut().0;
        self.memory::<T>(slice.region, true, &[slice.len()], &[]);
    }

    /// Binds a `&View<T, N>`.
    pub fn view<T: DeviceType, const N: usize>(
        &mut self,
        memory: &'a (impl AsView<T, N> + ?Sized),
    ) {
        let view = memory.as_view();
        self.memory::<T>(view.region, false, &view.shape(), &view.strides());
    }

    /// Binds a `&mut View<T, N>` or a `&View<Atomic<T>, N>`.
    pub fn view_mut<T: DeviceType, const N: usize>(
        &mut self,
        memory: &'a mut (impl AsViewMut<T, N> + ?Sized),
    ) {
        let view = memory.as_view_mut().0;
        self.memory::<T>(view.region, true, &view.shape(), &view.strides());
    }

    pub(crate) fn memory<T: DeviceType>(
        &mut self,
        region: BufferRegion<'a>,
        writable: bool,
        shape: &[usize],
        strides: &[usize],
    ) {
        self.buffers.push(BufferArgument {
            pointer: region.pointer(),
            bytes: region.bytes,
            writable,
            signature: BufferSignature {
                element: T::__TYPE,
                scalars: (self.scalars.len(), shape.len() + strides.len()),
            },
            id: region.id(),
            device: region.storage.device.shared.id,
            info: region.storage.device.shared.info,
        });
        for &number in shape.iter().chain(strides) {
            self.scalar(number as u64);
        }
    }

    /// What the planner needs to know of each buffer.
    pub(crate) fn facts(&self) -> SmallVec<[BufferFacts; INLINE_BUFFERS]> {
        let facts = |argument: &BufferArgument| BufferFacts {
            bytes: argument.bytes,
            address: argument.pointer.offset,
        };
        self.buffers.iter().map(facts).collect()
    }
}

impl Sealed for Call<'_> {}

impl KernelCall for Call<'_> {
    fn __as_call(&self) -> &Call<'_> {
        self
    }
}

impl<C: KernelCall + ?Sized> KernelCall for &C {
    fn __as_call(&self) -> &Call<'_> {
        C::__as_call(self)
    }
}
