//! What `launch!`, `reduce!` and `device_fn!` capture: values, closures and memory.
//!
//! Capturing gives a [`Held`] value, whose type says what the kernel sees. The traits have a marker
//! parameter, which keeps their blanket impls apart. rustc infers it, since only one fits each type.

mod held;
mod picked;

use std::marker::PhantomData;

use lanefold_lang::quote::{Marker, dead};
use lanefold_lang::{DeviceType, Parameter};

use crate::argument::Argument;
use crate::device_fn::{Arguments, DeviceFn};
use crate::{AsSlice, AsSliceMut, AsView, AsViewMut};
pub use held::{Access, Atomically, Held, Reading, Writing};
use held::{Function, Slice, Struct, Value, ViewOf};
pub use picked::FieldProxy;

/// The traits whose methods capture.
pub mod capturing {
    pub use super::picked::{PickFromCapture as _, PickFromCaptureMut as _, PickOnHost as _};
    pub use super::{Capture as _, CaptureMut as _, HostData as _};
}

/// Marks a value.
pub struct OfValue;
/// Marks a `device_fn!`.
pub struct OfFunction<A, R>(PhantomData<(A, R)>);
/// Marks a buffer or a slice.
pub struct OfSlice<T>(PhantomData<T>);
/// Marks a view.
pub struct OfView<T, const N: usize>(PhantomData<T>);
/// Marks an array or an `Option` of memory.
pub struct OfEach<M>(PhantomData<M>);
/// Marks what a struct's `bind` gives.
pub struct OfStruct;

/// What a closure can capture to read.
///
/// If no impl fits, rustc names the method in its error, so the name says what is wrong.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    note = "it can capture a `DeviceType` value, a buffer, a slice or a view; upload the host's data first"
)]
pub trait Capture<M> {
    /// What the closure keeps.
    type Held<'a>: Held
    where
        Self: 'a;

    /// Finds the capture behind any references.
    fn capture_which_needs_a_device_type_or_device_memory(&self) -> Self::Held<'_>;
}

/// Shows that lanefold calls a method, since no other crate can make one.
pub struct Private(());

/// What a closure can capture to write.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write to the captured `{Self}`",
    note = "it can write only to a buffer, or to a mutable slice or view of one"
)]
pub trait CaptureMut<M> {
    /// What the closure keeps.
    type Held<'a, A: Access>: Held
    where
        Self: 'a;

    /// Captures it with no proof that nothing else does.
    fn hold<A: Access>(&self, _: Private) -> Self::Held<'_, A>;

    /// Finds the capture behind any references.
    fn capture_to_write_which_needs_mutable_device_memory<A: Access>(
        &mut self,
    ) -> Self::Held<'_, A> {
        self.hold(Private(()))
    }
}

impl<T: DeviceType> Capture<OfValue> for T {
    type Held<'a> = Value<T>;

    fn capture_which_needs_a_device_type_or_device_memory(&self) -> Value<T> {
        Value(*self)
    }
}

impl<F: DeviceFn<A, R>, A: Arguments<R>, R> Capture<OfFunction<A, R>> for F {
    type Held<'a>
        = Function<F, A, R>
    where
        F: 'a;

    fn capture_which_needs_a_device_type_or_device_memory(&self) -> Function<F, A, R> {
        Function(*self, Marker::new())
    }
}

/// What the `bind` of a `KernelArg` gives.
pub trait BoundStruct: Argument {}

/// One that only reads can be captured whole.
impl<S: BoundStruct + Copy + Send + Sync> Capture<OfStruct> for S {
    type Held<'a>
        = Struct<S>
    where
        S: 'a;

    fn capture_which_needs_a_device_type_or_device_memory(&self) -> Struct<S> {
        Struct(*self)
    }
}

macro_rules! memory {
    ($($held:ident<T $(, $rank:ident)?>, $marker:ident, $shared:ident::$method:ident, $mutable:ident;)*) => {$(
        memory!(@impls [$(const $rank: usize,)?] $shared<T $(, $rank)?>, $mutable<T $(, $rank)?>, [+ ?Sized]
            $marker<T $(, $rank)?>, S => $held<'a, T, Reading $(, $rank)?>, $held<'a, T, A $(, $rank)?>,
            |one| $held::new($shared::$method(one)));
        memory!(@impls [const K: usize, $(const $rank: usize,)?] $shared<T $(, $rank)?>, $mutable<T $(, $rank)?>, []
            OfEach<$marker<T $(, $rank)?>>, [S; K] => [$held<'a, T, Reading $(, $rank)?>; K], [$held<'a, T, A $(, $rank)?>; K],
            |all| all.each_ref().map(|one| $held::new($shared::$method(one))));
        memory!(@impls [$(const $rank: usize,)?] $shared<T $(, $rank)?>, $mutable<T $(, $rank)?>, []
            OfEach<$marker<T $(, $rank)?>>, Option<S> => Option<$held<'a, T, Reading $(, $rank)?>>, Option<$held<'a, T, A $(, $rank)?>>,
            |any| any.as_ref().map(|one| $held::new($shared::$method(one))));
    )*};
    (@impls [$($constants:tt)*] $shared:path, $mutable:path, [$($sized:tt)*]
        $marker:ty, $captured:ty => $read:ty, $written:ty, |$own:ident| $hold:expr) => {
        impl<T: DeviceType, S: $shared $($sized)*, $($constants)*> Capture<$marker> for $captured {
            type Held<'a> = $read where Self: 'a;

            fn capture_which_needs_a_device_type_or_device_memory(&self) -> Self::Held<'_> {
                let $own = self;
                $hold
            }
        }

        impl<T: DeviceType, S: $mutable $($sized)*, $($constants)*> CaptureMut<$marker> for $captured {
            type Held<'a, A: Access> = $written where Self: 'a;

            fn hold<A: Access>(&self, _: Private) -> Self::Held<'_, A> {
                let $own = self;
                $hold
            }
        }
    };
}

memory! {
    Slice<T>, OfSlice, AsSlice::as_slice, AsSliceMut;
    ViewOf<T, N>, OfView, AsView::as_view, AsViewMut;
}

/// No type has it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture this, since its elements are in the host's memory",
    label = "a `Vec` or a slice on the host",
    note = "capture a buffer, which `device.upload(&data)?` makes; for a list of buffers, use an array"
)]
pub trait OnTheDevice {}

/// Gives a plain error for a `Vec` or a slice of the host. rustc tries slices last.
pub trait HostData<E> {
    /// Does not compile.
    fn capture_which_needs_a_device_type_or_device_memory(&self) -> held::Refused<E>
    where
        Self: OnTheDevice,
    {
        dead()
    }

    /// Does not compile.
    fn capture_to_write_which_needs_mutable_device_memory<A>(&self) -> held::Refused<E>
    where
        Self: OnTheDevice,
    {
        dead()
    }
}

impl<E> HostData<E> for [E] {}

/// A capture as the kernel sees it, in code that never runs.
pub fn inside<H: Argument>(_: Marker<H>) -> H::Inside {
    dead()
}

/// The parameter that a capture becomes.
pub fn parameter<H: Argument>(name: &'static str, _: Marker<H>) -> Parameter {
    Parameter::new(name, H::KIND, false)
}

/// A capture that says what type of index the capture `H` takes.
pub fn index_type<H: Held>(_: Marker<H>) -> Value<PhantomData<H::Index>> {
    Value(PhantomData)
}
