//! Has rustc check that no method comes before the one whose companion function a call has found.
//!
//! rustc tries the receiver's type, then `&` and `&mut` to it, then the same for what it refers to, and
//! last for an array's slice. The companion function's `self` shows where in that list the copy stopped.
//! The copy then calls the method by its own name on a value of each earlier type, with a *decoy* trait
//! in scope that gives every type that method. An inherent method beats the decoy, and another trait's is
//! ambiguous with it. Either is an error at the call, whichever crate or macro wrote the method.

use std::any::type_name;
use std::cmp::{Ordering, Reverse};
use std::marker::PhantomData;
use std::num::Wrapping;
use std::ops::{Range, RangeInclusive};

use half::{bf16, f16};

use super::{Fact, Known, Quoted, Slot, dead};

/// What a decoy gives.
pub struct NoUnmarkedMethod;

/// A call on a receiver `R` of the companion function `C`, whose `self` is an `S`.
pub struct MethodCall<R: ?Sized, S: ?Sized, C, const CONCRETE: bool>(
    PhantomData<R>,
    PhantomData<S>,
    PhantomData<C>,
);

impl<R: ?Sized, S: ?Sized, C: Known, const K: bool> Known for MethodCall<R, S, C, K> {
    const FACT: Fact = Fact::Method(&C::FACT, if K { Some(type_name::<R>) } else { None });
}

impl<R: ?Sized, S: ?Sized, C, const K: bool> Slot<MethodCall<R, S, C, K>> {
    /// The receiver.
    pub fn receiver(self, value: &R) -> &R {
        value
    }

    /// As [`Slot::method`]. `_decoys` are the results of the calls on the earlier types.
    pub fn called<T, const OPAQUE: bool>(
        self,
        _: Quoted<T, C, OPAQUE, S>,
        _decoys: [NoUnmarkedMethod; 6],
    ) -> (T,) {
        dead()
    }
}

/// A type that can have inherent methods where a call is written, or a reference to one. A type
/// parameter has only its bounds' methods, whatever it turns out to be.
pub trait Concrete {}

macro_rules! concrete {
    ($([$($generics:tt)*] $($ty:ty),*;)*) => {$(concrete!(@each [$($generics)*] $($ty),*);)*};
    (@each $generics:tt $($ty:ty),*) => {$(concrete!(@one $generics $ty);)*};
    (@one [$($generics:tt)*] $ty:ty) => { impl<$($generics)*> Concrete for $ty {} };
}

concrete! {
    [] bool, char, str, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f16, bf16, f32, f64, Ordering;
    [T] [T], Option<T>, Range<T>, RangeInclusive<T>, Reverse<T>, Wrapping<T>;
    [T, const N: usize] [T; N];
    [T, E] Result<T, E>;
    [T: Concrete + ?Sized] &T, &mut T;
}

#[cfg(feature = "glam")]
concrete! { [] glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4; }

impl<R: Concrete + ?Sized, S: ?Sized, C> Slot<MethodCall<R, S, C, true>> {
    /// Notes that the receiver is [`Concrete`].
    pub fn __classified(self) -> Self {
        self
    }
}

/// Stands in where the receiver is not known to be [`Concrete`].
pub trait NotConcrete: Sized {
    /// Notes that.
    fn __classified(self) -> Self {
        self
    }
}

impl<R: ?Sized, S: ?Sized, C> NotConcrete for Slot<MethodCall<R, S, C, false>> {}

/// A receiver for which rustc tries `S`.
pub trait Reaches<S: ?Sized> {
    /// The types that it tries before. `N` fills the tuple up.
    type Earlier<N>;
}

/// `&T`. No lifetime matters in the copy.
type Ref<T> = &'static T;
/// `&mut T`.
type Mut<T> = &'static mut T;

/// The first six of these types, as a tuple.
macro_rules! six {
    ($a:ty, $b:ty, $c:ty, $d:ty, $e:ty, $f:ty, $($rest:ty,)*) => {
        ($a, $b, $c, $d, $e, $f)
    };
}

macro_rules! lookups {
    ($($generics:tt { $($receiver:ty => $found:ty: $($earlier:ty),*;)* })*) => {$($(
        lookups!(@one $generics $receiver => $found: $($earlier),*);
    )*)*};
    (@one [$($generics:tt)*] $receiver:ty => $found:ty: $($earlier:ty),*) => {
        impl<$($generics)*> Reaches<$found> for $receiver {
            type Earlier<N> = six!($($earlier,)* N, N, N, N, N, N,);
        }
    };
}

// Each type costs rustc a call in every copy. So behind two references or more, a list leaves out some
// of the references that rustc would add to those.
lookups! {
    [T: ?Sized + 'static] {
        Ref<T> => T: Ref<T>, Ref<Ref<T>>, Mut<Ref<T>>;
        Mut<T> => T: Mut<T>, Ref<Mut<T>>, Mut<Mut<T>>;
        Ref<Ref<T>> => T: Ref<Ref<T>>, Ref<Ref<Ref<T>>>, Mut<Ref<Ref<T>>>, Ref<T>, Mut<Ref<T>>;
        Mut<Ref<T>> => T: Mut<Ref<T>>, Ref<Mut<Ref<T>>>, Mut<Mut<Ref<T>>>, Ref<T>, Ref<Ref<T>>;
        Ref<Mut<T>> => T: Ref<Mut<T>>, Ref<Ref<Mut<T>>>, Mut<Ref<Mut<T>>>, Mut<T>, Mut<Mut<T>>;
        Mut<Mut<T>> => T: Mut<Mut<T>>, Ref<Mut<Mut<T>>>, Mut<Mut<Mut<T>>>, Mut<T>, Ref<Mut<T>>;
        Ref<Ref<Ref<T>>> => T: Ref<Ref<Ref<T>>>, Ref<Ref<T>>, Mut<Ref<Ref<T>>>, Ref<T>, Mut<Ref<T>>;
    }
    [T: 'static] {
        T => Ref<T>: T;
        T => Mut<T>: T, Ref<T>;
        Mut<T> => Ref<T>: Mut<T>, Ref<Mut<T>>, Mut<Mut<T>>, T;
        Ref<Mut<T>> => Ref<T>: Ref<Mut<T>>, Ref<Ref<Mut<T>>>, Mut<Ref<Mut<T>>>, Mut<T>, Mut<Mut<T>>, T;
        Mut<Mut<T>> => Ref<T>: Mut<Mut<T>>, Ref<Mut<Mut<T>>>, Mut<Mut<Mut<T>>>, Mut<T>, Ref<Mut<T>>, T;
        [T] => Mut<[T]>: Ref<[T]>;
        Mut<[T]> => Ref<[T]>: Mut<[T]>, Ref<Mut<[T]>>, Mut<Mut<[T]>>;
        Ref<Mut<[T]>> => Ref<[T]>: Ref<Mut<[T]>>, Ref<Ref<Mut<[T]>>>, Mut<Ref<Mut<[T]>>>, Mut<[T]>, Mut<Mut<[T]>>;
        Mut<Mut<[T]>> => Ref<[T]>: Mut<Mut<[T]>>, Ref<Mut<Mut<[T]>>>, Mut<Mut<Mut<[T]>>>, Mut<[T]>, Ref<Mut<[T]>>;
    }
    [T: 'static, const L: usize] {
        [T; L] => Ref<[T]>: [T; L], Ref<[T; L]>, Mut<[T; L]>;
        [T; L] => Mut<[T]>: [T; L], Ref<[T; L]>, Mut<[T; L]>, Ref<[T]>;
        Ref<[T; L]> => Ref<[T]>: Ref<[T; L]>, Ref<Ref<[T; L]>>, Mut<Ref<[T; L]>>, [T; L], Mut<[T; L]>;
        Mut<[T; L]> => Ref<[T]>: Mut<[T; L]>, Ref<Mut<[T; L]>>, Mut<Mut<[T; L]>>, [T; L], Ref<[T; L]>;
        Mut<[T; L]> => Mut<[T]>: Mut<[T; L]>, Ref<Mut<[T; L]>>, Mut<Mut<[T; L]>>, [T; L], Ref<[T; L]>, Ref<[T]>;
        Ref<Ref<[T; L]>> => Ref<[T]>: Ref<Ref<[T; L]>>, Ref<[T; L]>, Mut<Ref<[T; L]>>, [T; L], Mut<[T; L]>;
        Mut<Ref<[T; L]>> => Ref<[T]>: Mut<Ref<[T; L]>>, Ref<[T; L]>, Ref<Ref<[T; L]>>, [T; L], Mut<[T; L]>;
        Ref<Mut<[T; L]>> => Ref<[T]>: Ref<Mut<[T; L]>>, Mut<[T; L]>, Mut<Mut<[T; L]>>, [T; L], Ref<[T; L]>;
        Mut<Mut<[T; L]>> => Ref<[T]>: Mut<Mut<[T; L]>>, Mut<[T; L]>, Ref<Mut<[T; L]>>, [T; L], Ref<[T; L]>;
        Mut<Mut<[T; L]>> => Mut<[T]>: Mut<Mut<[T; L]>>, Mut<[T; L]>, Ref<Mut<[T; L]>>, [T; L], Ref<[T; L]>, Ref<[T]>;
    }
}

impl<R: Reaches<S> + ?Sized, S: ?Sized, C, const K: bool> Slot<MethodCall<R, S, C, K>> {
    /// A value of each type that rustc tries before `S`. `N` has the method as its own.
    pub fn __earlier<N>(self, _: N) -> R::Earlier<N> {
        dead()
    }
}

/// A number on which the copy always has the methods of `Float` or `Int`.
pub trait Numeric {}

macro_rules! numeric {
    ($($ty:ty)*) => {$(impl Numeric for $ty {})*};
}

numeric!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 bf16 f32 f64);

impl<R: ?Sized, S: Numeric, C, const K: bool> Slot<MethodCall<R, S, C, K>> {
    /// The number that is `self`.
    pub fn __number_or<N>(self, _: N) -> S {
        dead()
    }
}

/// Stands in for the methods of a slot whose bounds do not hold.
pub trait NothingToCheck: Sized {
    /// `S` is the first type that rustc tries.
    fn __earlier<N>(self, _: N) -> (N, N, N, N, N, N) {
        dead()
    }

    /// `S` is no number.
    fn __number_or<N>(self, other: N) -> N {
        other
    }
}

impl<T> NothingToCheck for Slot<T> {}
