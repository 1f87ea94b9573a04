//! A kernel with its arguments bound, flattened to scalars and buffers with no allocation.

use std::marker::PhantomData;

use lanefold_lang::quote::Marker;
use lanefold_lang::{BufferSignature, DeviceType, ParamKind, ParamLeaf, Source};
use lanefold_plan::{BufferFacts, NdRange};
use smallvec::SmallVec;

use crate::argument::Argument;
use crate::backend::DevicePointer;
use crate::context::Overwrite;
use crate::memory::BufferRegion;
use crate::schedule::Access;
use crate::sealed::Sealed;
use crate::{AsSlice, AsView, DeviceInfo, Error, Result};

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

/// A buffer of a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferArgument {
    /// There is none in an `Option` that is `None`.
    pub memory: Option<BorrowedMemory>,
    pub bytes: u64,
    pub writable: bool,
    pub signature: BufferSignature,
}

/// Memory that a call borrows. It holds no reference, so that dropping a call ends no borrow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BorrowedMemory {
    pub pointer: DevicePointer,
    /// The buffer's id, by which the failure tracker knows it.
    pub id: u64,
    /// The id of the buffer's device.
    device: u64,
    info: &'static DeviceInfo,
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
    /// If the kernel runs the tiles of a reduction, the range of that.
    pub(crate) items: Option<NdRange>,
    /// Whether it writes memory that no borrow shows to be apart from the rest.
    pub(crate) may_overlap: bool,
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
            items: None,
            may_overlap: false,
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

    /// Binds a `BufferSlice` or a `BufferSliceMut`.
    pub fn slice<T: DeviceType>(&mut self, slice: impl Argument + AsSlice<T> + 'a) {
        slice.bind(self);
    }

    /// Binds a `BufferView` or a `BufferViewMut`.
    pub fn view<T: DeviceType, const N: usize>(&mut self, view: impl Argument + AsView<T, N> + 'a) {
        view.bind(self);
    }

    /// Binds the `None` of an `Option` of `kind`.
    pub fn none(&mut self, kind: ParamKind) {
        self.scalar(0);
        kind.leaves(&mut |leaf| match leaf {
            ParamLeaf::Scalar => self.scalar(0),
            ParamLeaf::Buffer { element, scalars } => {
                self.buffers.push(BufferArgument {
                    memory: None,
                    bytes: 0,
                    writable: true,
                    signature: BufferSignature {
                        element,
                        scalars: (self.scalars.len(), scalars),
                    },
                });
                self.scalars.extend(std::iter::repeat_n(0, scalars));
            }
        });
    }

    /// Gives the kernel the name that errors and profiles show.
    pub fn named(mut self, name: &'static str) -> Self {
        self.source = self.source.renamed(name);
        self
    }

    /// Says that the kernel runs the items of `range`, so that a failure names one of those.
    pub fn over_items(mut self, range: NdRange) -> Self {
        self.items = Some(range);
        self
    }

    /// The call, for as long as `'b` and the type `B` both last.
    ///
    /// # Safety
    /// All that it has bound is borrowed for `'b`, or by a value whose type `B` mentions.
    pub unsafe fn borrowing<'b, B>(self, _: Marker<B>) -> Borrowing<'b, B> {
        // SAFETY: only the lifetime differs, and the caller vouches for that.
        let call = unsafe { std::mem::transmute::<Self, Call<'b>>(self) };
        Borrowing(call, PhantomData)
    }

    pub(crate) fn memory<T: DeviceType>(
        &mut self,
        region: BufferRegion<'_>,
        writable: bool,
        shape: &[usize],
        strides: &[usize],
    ) {
        self.buffers.push(BufferArgument {
            memory: Some(BorrowedMemory {
                pointer: region.pointer(),
                id: region.id(),
                device: region.storage.device.shared.id,
                info: region.storage.device.shared.info,
            }),
            bytes: region.bytes,
            writable,
            signature: BufferSignature {
                element: T::__TYPE,
                scalars: (self.scalars.len(), shape.len() + strides.len()),
            },
        });
        for &number in shape.iter().chain(strides) {
            self.scalar(number as u64);
        }
    }

    /// Checks that its buffers are on the device `id`, and that none that it writes overlaps another.
    pub(crate) fn check_memory(&self, id: u64, info: &DeviceInfo) -> Result<()> {
        let name = |index: usize| {
            let (number, count) = (index + 1, self.buffers.len());
            let kernel = self.source.name();
            format!("buffer {number} of the {count} passed to `{kernel}`")
        };
        for (index, argument) in self.buffers.iter().enumerate() {
            if let Some(memory) = argument.memory.filter(|it| it.device != id) {
                return Err(Error::WrongDevice {
                    what: name(index),
                    found: memory.info.to_string(),
                    expected: info.to_string(),
                });
            }
            if self.may_overlap
                && let Some(other) = (0..index).find(|&it| argument.clashes(&self.buffers[it]))
            {
                return Err(Error::Overlap {
                    first: format!("buffer {}", other + 1),
                    second: name(index),
                });
            }
        }
        Ok(())
    }

    /// The blocks of its buffers.
    #[inline]
    pub(crate) fn accesses(&self) -> impl Iterator<Item = Access> + Clone {
        self.buffers.iter().filter_map(|argument| {
            Some(Access {
                block: argument.memory?.pointer.block,
                writes: argument.writable,
            })
        })
    }

    /// What the planner needs to know of each buffer.
    pub(crate) fn facts(&self) -> SmallVec<[BufferFacts; INLINE_BUFFERS]> {
        let facts = |argument: &BufferArgument| BufferFacts {
            bytes: argument.bytes,
            address: argument.memory.map_or(0, |it| it.pointer.offset),
        };
        self.buffers.iter().map(facts).collect()
    }
}

impl BufferArgument {
    /// Whether the two share bytes, and one can write them.
    fn clashes(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (self.memory, other.memory) else {
            return false;
        };
        let (start, other_start) = (a.pointer.offset, b.pointer.offset);
        a.id == b.id
            && (self.writable || other.writable)
            && start.max(other_start) < (start + self.bytes).min(other_start + other.bytes)
    }
}

/// A call that also borrows what the closures of type `B` have captured.
#[must_use = "calling a kernel only binds its arguments: pass the result to `Device::launch`"]
pub struct Borrowing<'a, B>(Call<'a>, PhantomData<fn() -> B>);

impl<B> Borrowing<'_, B> {
    /// As [`Call::named`].
    pub fn named(self, name: &'static str) -> Self {
        Self(self.0.named(name), PhantomData)
    }

    /// As [`Call::over_items`].
    pub fn over_items(self, range: NdRange) -> Self {
        Self(self.0.over_items(range), PhantomData)
    }
}

impl<B> Sealed for Borrowing<'_, B> {}

impl<B> KernelCall for Borrowing<'_, B> {
    fn __as_call(&self) -> &Call<'_> {
        &self.0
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
