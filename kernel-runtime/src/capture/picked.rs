//! Captures such as `layers[l].w`, whose index is made of the host's variables.
//!
//! The macros cannot see whether `layers` is a `Vec` of the host, which must be indexed before the
//! launch, or a buffer, which the kernel indexes. They write the same calls for both, and rustc picks
//! the methods. It tries a slice last, so whatever can be captured whole is.
//!
//! For a `Vec`, the kernel sees a stand-in that gives the one element for any index, with a proxy
//! struct for each field on the way. So its code reads `layers[l].w` in both cases.

// The macros give both kinds of root the same type arguments, of which each needs only some.
#![allow(clippy::extra_unused_type_parameters)]

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use lanefold_lang::__private::{Callee, Fact, TypeShape};
use lanefold_lang::ops::{DeviceIndex, DeviceIndexMut};
use lanefold_lang::quote::{Marker, dead};
use lanefold_lang::{DeviceType, ParamKind, View};

use super::held::{Access, Held, Slice, Value, ViewOf, held};
use super::{Capture, CaptureMut, Private};
use crate::argument::Argument;
use crate::call::Call;

/// A capture that the kernel can index.
pub trait Indexed: Held {
    /// What the index applies to.
    type Root: ?Sized;
}

impl<T: DeviceType> Indexed for Value<T> {
    type Root = T;
}

impl<T: DeviceType, A: Access> Indexed for Slice<'_, T, A> {
    type Root = [T];
}

impl<T: DeviceType, A: Access, const N: usize> Indexed for ViewOf<'_, T, A, N> {
    type Root = View<T, N>;
}

/// Captures a value or device memory whole, to read.
pub trait PickFromCapture<M>: Capture<M> {
    /// The root of the paths.
    fn index_which_needs_a_device_type_or_device_memory(&self) -> Whole<Self::Held<'_>> {
        Whole(self.capture_which_needs_a_device_type_or_device_memory())
    }
}

/// Captures device memory whole, to write.
pub trait PickFromCaptureMut<M>: CaptureMut<M> {
    /// The root of the paths.
    fn index_to_write_which_needs_mutable_device_memory<A: Access>(
        &mut self,
    ) -> Whole<Self::Held<'_, A>> {
        Whole(self.hold(Private(())))
    }
}

macro_rules! wholes {
    ($($pick:ident: $capture:ident;)*) => {$(
        impl<T, S: $capture<super::OfSlice<T>> + ?Sized> $pick<super::OfSlice<T>> for S {}
        impl<T, const N: usize, S: $capture<super::OfView<T, N>> + ?Sized> $pick<super::OfView<T, N>> for S {}
    )*};
}

wholes! {
    PickFromCapture: Capture;
    PickFromCaptureMut: CaptureMut;
}

impl<T: DeviceType> PickFromCapture<super::OfValue> for T {}

/// Indexes a `Vec`, an array or a slice of the host.
pub trait PickOnHost<E> {
    /// The root of the paths.
    fn index_which_needs_a_device_type_or_device_memory(&self) -> Elements<'_, E>;

    /// The root of the paths.
    fn index_to_write_which_needs_mutable_device_memory<A>(&mut self) -> Elements<'_, E>;
}

impl<E> PickOnHost<E> for [E] {
    fn index_which_needs_a_device_type_or_device_memory(&self) -> Elements<'_, E> {
        Elements(self)
    }

    fn index_to_write_which_needs_mutable_device_memory<A>(&mut self) -> Elements<'_, E> {
        Elements(self)
    }
}

/// A root that is captured whole. Its first path binds it, and the later ones are other names for that.
pub struct Whole<H>(H);

impl<H: Indexed> Whole<H> {
    /// The first path.
    pub fn first<A, F: ?Sized>(&self, _: impl FnOnce(&H::Root) -> &F) -> Path<H> {
        Path(self.0)
    }

    /// A later path, where the first is the capture at `FIRST`.
    pub fn later<A, const FIRST: usize, F: ?Sized>(
        &self,
        _: impl FnOnce(&H::Root) -> &F,
    ) -> Path<Alias<H, FIRST>> {
        Path(Alias(self.0))
    }
}

/// A path whose fields the kernel follows itself.
pub struct Path<H>(H);

impl<H> Path<H> {
    /// Passes one of its fields.
    pub fn through<P>(self) -> Self {
        self
    }

    /// The capture.
    pub fn finish(self) -> H {
        self.0
    }
}

/// Another name for the capture at `FIRST`.
#[derive(Clone, Copy)]
pub struct Alias<H, const FIRST: usize>(H);

/// A root on the host.
pub struct Elements<'a, E>(&'a [E]);

/// Captures what a path leads to, with the access `A`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use `{Self}` in this way",
    note = "it can read a `DeviceType` value, a buffer, a slice or a view, and write only to mutable device memory"
)]
pub trait End<'a, A, M> {
    /// What the closure keeps.
    type Held: Held;

    /// Captures it.
    fn capture(&'a self, _: Private) -> Self::Held;
}

impl<'a, M, F: Capture<M> + ?Sized + 'a> End<'a, super::Reading, M> for F {
    type Held = F::Held<'a>;

    fn capture(&'a self, _: Private) -> Self::Held {
        self.capture_which_needs_a_device_type_or_device_memory()
    }
}

macro_rules! written_ends {
    ($($access:ident)*) => {$(
        impl<'a, M, F: CaptureMut<M> + ?Sized + 'a> End<'a, super::$access, M> for F {
            type Held = F::Held<'a, super::$access>;

            fn capture(&'a self, private: Private) -> Self::Held {
                self.hold(private)
            }
        }
    )*};
}

written_ends!(Writing Atomically);

impl<'a, E> Elements<'a, E> {
    /// The first path.
    pub fn first<A, F: ?Sized + 'a>(
        &self,
        follow: impl FnOnce(&[E]) -> &F,
    ) -> Reached<'a, F, A, ()> {
        Reached(follow(self.0), PhantomData)
    }

    /// A later path.
    pub fn later<A, const FIRST: usize, F: ?Sized + 'a>(
        &self,
        follow: impl FnOnce(&[E]) -> &F,
    ) -> Reached<'a, F, A, ()> {
        self.first(follow)
    }
}

/// What the host has reached by a path, whose fields have the proxies `P`.
pub struct Reached<'a, F: ?Sized, A, P>(&'a F, PhantomData<(A, P)>);

impl<'a, F: ?Sized, A, P> Reached<'a, F, A, P> {
    /// Passes one of its fields. The last comes first.
    pub fn through<Q>(self) -> Reached<'a, F, A, (Q, P)> {
        Reached(self.0, PhantomData)
    }

    /// The capture.
    pub fn finish<M>(self) -> Picked<F::Held, P>
    where
        F: End<'a, A, M>,
    {
        Picked(self.0.capture(Private(())), Marker::new())
    }
}

/// A struct with one field, which the macro writes for a field of a path.
pub trait FieldProxy {
    /// The struct, when its field is a `T`.
    type Around<T>;

    /// Its names.
    const SHAPE: &'static TypeShape;
}

/// A list of proxies, with the outermost first.
pub trait Proxies<H: Held> {
    /// What the kernel sees of the element.
    type Inside;

    /// How that gets there.
    const KIND: ParamKind;
}

impl<H: Held> Proxies<H> for () {
    type Inside = H::Inside;

    const KIND: ParamKind = H::KIND;
}

impl<H: Held, Q: FieldProxy, P: Proxies<H>> Proxies<H> for (Q, P) {
    type Inside = Q::Around<P::Inside>;

    const KIND: ParamKind = ParamKind::Struct(Q::SHAPE, &[P::KIND]);
}

/// The capture at the end of a path on the host.
pub struct Picked<H, P>(H, Marker<P>);

impl<H: Copy, P> Clone for Picked<H, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Copy, P> Copy for Picked<H, P> {}

held! {
    [H: Held, const FIRST: usize] Alias<H, FIRST> => H::Inside, usize, ParamKind::Alias(FIRST), |_, _| {};
    [H: Held, P: Proxies<H>] Picked<H, P> => AnyIndex<P::Inside>, usize, ParamKind::Tuple(&[P::KIND]), |own, call| {
        // Two paths may lead to one buffer, which only a launch can tell.
        call.may_overlap = true;
        own.0.bind(call);
    };
}

/// Gives one element for any index. To lowering it is a tuple of that element.
pub struct AnyIndex<T>(T);

impl<T, I> Index<I> for AnyIndex<T> {
    type Output = T;

    fn index(&self, _: I) -> &T {
        dead()
    }
}

impl<T, I> IndexMut<I> for AnyIndex<T> {
    fn index_mut(&mut self, _: I) -> &mut T {
        dead()
    }
}

impl<T, I> DeviceIndex<I> for AnyIndex<T> {
    const DEVICE_INDEX: Fact = Fact::Callee(Callee::only_field);
}

impl<T, I> DeviceIndexMut<I> for AnyIndex<T> {
    const DEVICE_INDEX_MUT: Fact = Fact::Callee(Callee::only_field);
}
