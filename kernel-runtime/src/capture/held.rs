//! What a closure keeps of each kind of capture.

use std::marker::PhantomData;

use lanefold_lang::__private::ItemIndex;
use lanefold_lang::groups::prelude::Atomic;
use lanefold_lang::quote::Marker;
use lanefold_lang::{DeviceType, ParamKind, View};

use crate::argument::Argument;
use crate::call::Call;
use crate::device_fn::{Arguments, DeviceFn};
use crate::{BufferSlice, BufferView};

/// An argument that can be bound many times.
///
/// A copy of one that writes is harmless: a kernel trusts nothing that it reads from writable memory.
pub trait Held: Argument + Copy + Send + Sync {
    /// The type of a `launch!` closure's parameter, if that is used as its index.
    type Index: ItemIndex + Send + Sync + 'static;
}

/// How a closure uses memory.
pub trait Access: Copy + Send + Sync + 'static {
    /// Whether it can write.
    const WRITES: bool;
    /// What the kernel sees of a slice.
    type Slice<T: 'static>;
    /// What it sees of a view.
    type View<T: 'static, const N: usize>;
}

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident $writes:literal: $($mutable:ident)? [$element:ty];)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Access for $name {
            const WRITES: bool = $writes;
            type Slice<T: 'static> = &'static $($mutable)? [$element];
            type View<T: 'static, const N: usize> = &'static $($mutable)? View<$element, N>;
        }
    )*};
}

accesses! {
    /// It only reads.
    Reading false: [T];
    /// It assigns to elements.
    Writing true: mut [T];
    /// It calls atomic methods on elements.
    Atomically true: [Atomic<T>];
}

/// Implements [`Argument`] and [`Held`].
macro_rules! held {
    ($([$($generics:tt)*] $held:ty => $inside:ty, $index:ty, $kind:expr, |$own:pat_param, $call:pat_param| $bind:expr;)*) => {$(
        impl<$($generics)*> Argument for $held {
            type Inside = $inside;

            const KIND: ParamKind = $kind;

            fn bind<'call>(self, $call: &mut Call<'call>)
            where
                Self: 'call,
            {
                let $own = self;
                $bind;
            }
        }

        impl<$($generics)*> Held for $held {
            type Index = $index;
        }
    )*};
}

pub(super) use held;

/// A value.
#[derive(Clone, Copy)]
pub struct Value<T>(pub(super) T);

/// What a struct's `bind` gives.
#[derive(Clone, Copy)]
pub struct Struct<S>(pub(super) S);

/// A `device_fn!`.
pub struct Function<F, A, R>(pub(super) F, pub(super) Marker<(A, R)>);

impl<F: Copy, A, R> Clone for Function<F, A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F: Copy, A, R> Copy for Function<F, A, R> {}

/// A buffer or a slice.
#[derive(Clone, Copy)]
pub struct Slice<'a, T, A>(BufferSlice<'a, T>, PhantomData<A>);

impl<'a, T, A> Slice<'a, T, A> {
    pub(super) fn new(slice: BufferSlice<'a, T>) -> Self {
        Self(slice, PhantomData)
    }
}

/// A view.
#[derive(Clone, Copy)]
pub struct ViewOf<'a, T, A, const N: usize>(BufferView<'a, T, N>, PhantomData<A>);

impl<'a, T, A, const N: usize> ViewOf<'a, T, A, N> {
    pub(super) fn new(view: BufferView<'a, T, N>) -> Self {
        Self(view, PhantomData)
    }
}

/// Stands for a slice of the host after the error, so that there is no second one.
pub struct Refused<E>(Marker<E>);

impl<E> Clone for Refused<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Refused<E> {}

held! {
    [T: DeviceType] Value<T> => T, usize, ParamKind::value::<T>(), |own, call| call.value(&own.0);
    [S: Argument + Copy + Send + Sync] Struct<S> => S::Inside, usize, S::KIND, |own, call| own.0.bind(call);
    [F: DeviceFn<A, R>, A: Arguments<R>, R] Function<F, A, R> => A::Pointer, usize, F::__KIND,
        |own, call| call.function(own.0);
    [T: DeviceType, A: Access] Slice<'_, T, A> => A::Slice<T>, usize, ParamKind::slice::<T>(A::WRITES),
        |own, call| own.0.bind_as(A::WRITES, call);
    [T: DeviceType, A: Access, const N: usize] ViewOf<'_, T, A, N> => A::View<T, N>, [usize; N],
        ParamKind::view::<T, N>(A::WRITES), |own, call| own.0.bind_as(A::WRITES, call);
    [H: Held, const K: usize] [H; K] => [H::Inside; K], usize, ParamKind::Array(&H::KIND, K),
        |all, call| all.into_iter().for_each(|one| one.bind(call));
    [H: Held] Option<H> => Option<H::Inside>, usize, ParamKind::Option(&H::KIND), |any, call| match any {
        Some(one) => {
            call.scalar(1);
            one.bind(call);
        }
        None => call.none(H::KIND),
    };
    [E: 'static] Refused<E> => &'static mut [E], usize, ParamKind::Tuple(&[]), |_, _| {};
}
