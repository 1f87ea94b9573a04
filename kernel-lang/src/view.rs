//! The strided view, as a kernel sees it, and as the host does when it calls a `#[device]` function.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use lanefold_ir::{BinaryOp, CompareOp};
use rustc_hash::FxHashMap;

use crate::device;
use crate::lower::{Flow, Lowering, Place, Val};

/// An `N`-dimensional strided view of memory, indexed as `v[[i, j]]`.
///
/// A kernel takes `&View<T, N>` or `&mut View<T, N>`. On the host, a `HostView` gives one.
pub struct View<T, const N: usize> {
    // It has no size, so that swapping two changes nothing. Its address is that of its `HostElements`.
    elements: PhantomData<T>,
}

/// Where the elements of a view lie on the host.
#[doc(hidden)]
pub struct HostElements<const N: usize> {
    first: *mut u8,
    shape: [usize; N],
    strides: [usize; N],
    /// The layers that `index_axis` has lent out, by axis and index.
    layers: Mutex<FxHashMap<[usize; 2], Layer>>,
}

/// The `HostElements` of a layer, which stay where they are until this is dropped.
struct Layer(NonNull<dyn Any>);

impl Drop for Layer {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and each borrow of it was one of the view that held it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

// SAFETY: the elements are reached only through a `View<T, N>`, which is `Send` and `Sync` if `T` is.
unsafe impl<const N: usize> Send for HostElements<N> {}
// SAFETY: as above, and the layers are behind a lock.
unsafe impl<const N: usize> Sync for HostElements<N> {}

impl<const N: usize> HostElements<N> {
    /// The elements at `first`, with these extents and strides.
    pub fn new<T>(first: *mut T, shape: [usize; N], strides: [usize; N]) -> Self {
        Self {
            first: first.cast(),
            shape,
            strides,
            layers: Mutex::default(),
        }
    }

    /// A pointer to its view. A reference made from that may last as long as this borrow. It needs
    /// each index to name a distinct `T`, which is borrowed in the same way for as long.
    pub fn view<T>(&self) -> *mut View<T, N> {
        let address = std::ptr::from_ref(self).expose_provenance();
        std::ptr::without_provenance_mut(address)
    }
}

impl<T, const N: usize> View<T, N> {
    fn on_host(&self) -> &HostElements<N> {
        let address = std::ptr::from_ref(self).addr();
        // SAFETY: every view comes from `HostElements::view`, and is borrowed from those.
        unsafe { &*std::ptr::with_exposed_provenance(address) }
    }

    #[track_caller]
    fn pointer(&self, at: [usize; N]) -> *mut T {
        let host = self.on_host();
        let mut offset = 0;
        for ((index, len), stride) in at.into_iter().zip(host.shape).zip(host.strides) {
            check_index(index, len);
            offset += index * stride;
        }
        host.first.cast::<T>().wrapping_add(offset)
    }

    #[track_caller]
    fn layer<const M: usize>(&self, axis: usize, index: usize) -> *mut View<T, M> {
        let host = self.on_host();
        assert!(axis < N, "there is no axis {axis} in a view of rank {N}");
        check_index(index, host.shape[axis]);
        let make = || {
            let others = |all: [usize; N]| std::array::from_fn(|k| all[k + usize::from(k >= axis)]);
            let first = (host.first.cast::<T>()).wrapping_add(index * host.strides[axis]);
            let layer = HostElements::<M>::new(first, others(host.shape), others(host.strides));
            Layer(NonNull::from(Box::leak(Box::new(layer))))
        };
        let mut layers = host.layers.lock().unwrap_or_else(PoisonError::into_inner);
        let layer = layers.entry([axis, index]).or_insert_with(make);
        // SAFETY: `M` is always one less than `N`, and the layer lives as long as this view.
        unsafe { layer.0.cast::<HostElements<M>>().as_ref() }.view()
    }
}

#[track_caller]
fn check_index(index: usize, len: usize) {
    assert!(
        index < len,
        "index out of bounds: the len is {len} but the index is {index}"
    );
}

#[device]
impl<T, const N: usize> View<T, N> {
    /// The extent along each axis.
    #[intrinsic(shape)]
    pub fn shape(&self) -> [usize; N] {
        self.on_host().shape
    }

    /// The element at `at`, if each index is below its extent.
    pub fn get(&self, at: [usize; N]) -> Option<&T> {
        if is_inside(at, self.shape()) {
            Some(&self[at])
        } else {
            None
        }
    }

    /// The element at `at`, if each index is below its extent.
    pub fn get_mut(&mut self, at: [usize; N]) -> Option<&mut T> {
        if is_inside(at, self.shape()) {
            Some(&mut self[at])
        } else {
            None
        }
    }
}

#[device]
#[intrinsic(lower_is_inside::<N>)]
fn is_inside<const N: usize>(at: [usize; N], shape: [usize; N]) -> bool {
    at.iter().zip(shape).all(|(&index, len)| index < len)
}

#[device]
impl<T> View<T, 1> {
    /// The elements, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (0..self.shape()[0]).map(move |index| &self[[index]])
    }

    /// The elements, in order.
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> + ExactSizeIterator {
        let all: &Self = self;
        (0..all.shape()[0]).map(move |index| lend(all, [index]))
    }
}

/// An element of a view that is borrowed mutably, for a caller that asks for each only once.
#[device]
#[intrinsic(|cx, args| {
    let view = cx.target(&args[0])?;
    cx.view_element(&view, &args[1]).map(Val::reference)
})]
#[allow(clippy::mut_from_ref)]
fn lend<T>(view: &View<T, 1>, at: [usize; 1]) -> &mut T {
    // SAFETY: the index is checked, and `iter_mut` has the view to itself and repeats no index.
    unsafe { &mut *view.pointer(at) }
}

macro_rules! layers {
    ($(($rank:literal $less:literal))*) => {$(
        #[device]
        impl<T> View<T, $rank> {
            /// The elements at `index` along `axis`, as a view without that axis.
            ///
            /// # Panics
            /// If there is no such axis, or the index is out of bounds.
            #[intrinsic(layer)]
            #[track_caller]
            pub fn index_axis(&self, axis: usize, index: usize) -> &View<T, $less> {
                // SAFETY: its elements are some of this view's.
                unsafe { &*self.layer(axis, index) }
            }

            /// As [`index_axis`](Self::index_axis), to write.
            #[intrinsic(layer)]
            #[track_caller]
            pub fn index_axis_mut(&mut self, axis: usize, index: usize) -> &mut View<T, $less> {
                // SAFETY: its elements are some of this view's, which is borrowed mutably.
                unsafe { &mut *self.layer(axis, index) }
            }
        }
    )*};
}

layers!((1 0) (2 1) (3 2) (4 3) (5 4) (6 5) (7 6) (8 7));

impl<T, const N: usize> Index<[usize; N]> for View<T, N> {
    type Output = T;

    #[track_caller]
    fn index(&self, at: [usize; N]) -> &T {
        // SAFETY: the indices are checked, and the elements are borrowed as the view is.
        unsafe { &*self.pointer(at) }
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for View<T, N> {
    #[track_caller]
    fn index_mut(&mut self, at: [usize; N]) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *self.pointer(at) }
    }
}

fn shape(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let view = cx.target(&args[0])?;
    Ok(Val::array(cx.extents(&view)?.into_iter().map(Val::Scalar)))
}

fn layer(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let view = cx.target(&args[0])?;
    let (axis, index) = (cx.scalar(&args[1])?, cx.scalar(&args[2])?);
    cx.view_layer(&view, axis, index).map(Val::reference)
}

/// It has no loop, so that the bounds proof sees each comparison.
fn lower_is_inside<const N: usize>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let at = cx.elements(&Place::of(args[0].clone()), N)?;
    let shape = cx.elements(&Place::of(args[1].clone()), N)?;
    let mut all = cx.bool(true);
    for (index, len) in at.iter().zip(&shape) {
        let (index, len) = (cx.scalar(index)?, cx.scalar(len)?);
        let is_below = cx.compare(CompareOp::Lt, index, len);
        all = cx.binary(BinaryOp::And, all, is_below);
    }
    Ok(Val::Scalar(all))
}
