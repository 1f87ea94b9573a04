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

/// No type has it. A body's last resort for each companion function needs it, so that rustc explains a
/// missing one, and does not suggest another with a similar name.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method of `{Self}`",
    label = "not device code",
    note = "if the method is yours, put `#[device]` on its `impl`"
)]
pub trait MethodMustBeMarkedDevice {}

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
        _decoys: [NoUnmarkedMethod; 12],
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
    [] bool, char, str, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f16, bf16, f32, f64, Ordering;
    [T] [T], Option<T>, Range<T>, RangeInclusive<T>, Reverse<T>, Wrapping<T>;
    [T, const N: usize] [T; N];
    [T, E] Result<T, E>;
    [T: Concrete + ?Sized] &T, &mut T;
}

#[cfg(feature = "glam")]
concrete! { [] glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4; }

#[cfg(feature = "num-complex")]
concrete! { [T] num_complex::Complex<T>; }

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

/// The most references that a call may follow. Each costs rustc two calls in every copy.
pub(crate) const MAX_REFERENCES: usize = 4;

/// The first twelve of these types, as a tuple.
macro_rules! twelve {
    ($a:ty, $b:ty, $c:ty, $d:ty, $e:ty, $f:ty, $g:ty, $h:ty, $i:ty, $j:ty, $k:ty, $l:ty, $($rest:ty,)*) => {
        ($a, $b, $c, $d, $e, $f, $g, $h, $i, $j, $k, $l)
    };
}

/// A row is a receiver, the type that is found and the earlier types. It also stands for that receiver
/// behind one more reference for each `&` of its block, before which rustc tries `&` and `&mut` to that.
macro_rules! lookups {
    ($($generics:tt $behind:tt { $($receiver:ty => $found:ty: $($earlier:ty),*;)* })*) => {$($(
        lookups!(@row $generics $behind $receiver => $found: $($earlier),*);
    )*)*};
    (@row [$($generics:tt)*] () $receiver:ty => $found:ty: $($earlier:ty),*) => {
        impl<$($generics)*> Reaches<$found> for $receiver {
            type Earlier<N> = twelve!($($earlier,)* N, N, N, N, N, N, N, N, N, N, N,);
        }
    };
    (@row $generics:tt (& $($more:tt)*) $receiver:ty => $found:ty: $($earlier:ty),*) => {
        lookups!(@row $generics () $receiver => $found: $($earlier),*);
        lookups!(@behind $generics ($($more)*) Ref<$receiver> => $found: $($earlier),*);
        lookups!(@behind $generics ($($more)*) Mut<$receiver> => $found: $($earlier),*);
    };
    (@behind $generics:tt $behind:tt $receiver:ty => $found:ty: $($earlier:ty),*) => {
        lookups!(@row $generics $behind $receiver => $found: Ref<$receiver>, Mut<$receiver> $(, $earlier)*);
    };
}

lookups! {
    [T: 'static] () {
        T => Ref<T>: T;
        T => Mut<T>: T, Ref<T>;
        [T] => Mut<[T]>: Ref<[T]>;
    }
    [T: ?Sized + 'static] (& & &) {
        Ref<T> => T: Ref<T>, Ref<Ref<T>>, Mut<Ref<T>>;
        Mut<T> => T: Mut<T>, Ref<Mut<T>>, Mut<Mut<T>>;
    }
    [T: 'static] (& & &) {
        Mut<T> => Ref<T>: Mut<T>, Ref<Mut<T>>, Mut<Mut<T>>, T;
        Mut<[T]> => Ref<[T]>: Mut<[T]>, Ref<Mut<[T]>>, Mut<Mut<[T]>>;
    }
    [T: 'static, const L: usize] (& & & &) {
        [T; L] => Ref<[T]>: [T; L], Ref<[T; L]>, Mut<[T; L]>;
        [T; L] => Mut<[T]>: [T; L], Ref<[T; L]>, Mut<[T; L]>, Ref<[T]>;
    }
}

impl<R: Reaches<S> + ?Sized, S: ?Sized, C, const K: bool> Slot<MethodCall<R, S, C, K>> {
    /// A value of each type that rustc tries before `S`. `N` has the method as its own.
    pub fn __earlier<N>(self, _: N) -> R::Earlier<N> {
        dead()
    }
}

/// A type with a `#[device]` impl of `Deref`, or a reference to one.
pub trait Newtype {
    /// That type.
    type Own: 'static;
}

impl<T: Newtype + ?Sized> Newtype for &T {
    type Own = T::Own;
}

impl<T: Newtype + ?Sized> Newtype for &mut T {
    type Own = T::Own;
}

/// Twelve of `N`.
type NoneEarlier<N> = (N, N, N, N, N, N, N, N, N, N, N, N);

/// Where no row above applies, rustc tries these three traits in order, as each takes one more borrow
/// of the slot. First, a newtype's own method may be the first that it tries.
pub trait FirstOfNewtype: Sized {
    /// Nothing is earlier.
    fn __earlier<N>(self, _: N) -> NoneEarlier<N> {
        dead()
    }
}

impl<R: Newtype, C, const K: bool> FirstOfNewtype for Slot<MethodCall<R, R, C, K>> {}

/// Otherwise the method was found by way of its `Deref`.
pub trait BehindNewtype<T: 'static>: Sized {
    /// The newtype is earlier.
    #[allow(clippy::type_complexity)]
    fn __earlier<N>(self, _: N) -> (T, Ref<T>, Mut<T>, N, N, N, N, N, N, N, N, N) {
        dead()
    }
}

impl<R: Newtype, S: ?Sized, C, const K: bool> BehindNewtype<R::Own>
    for &Slot<MethodCall<R, S, C, K>>
{
}

/// For any other receiver, `S` is the first type that rustc tries.
pub trait FirstTried: Sized {
    /// Nothing is earlier.
    fn __earlier<N>(self, _: N) -> NoneEarlier<N> {
        dead()
    }
}

impl<T> FirstTried for &mut Slot<T> {}

/// A number on which the copy always has the methods of `Float` or `Int`.
pub trait Numeric {}

macro_rules! numeric {
    ($($ty:ty)*) => {$(impl Numeric for $ty {})*};
}

numeric!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f16 bf16 f32 f64);

impl<R: ?Sized, S: Numeric, C, const K: bool> Slot<MethodCall<R, S, C, K>> {
    /// The number that is `self`.
    pub fn __number_or<N>(self, _: N) -> S {
        dead()
    }
}

/// Stands in for the methods of a slot whose bounds do not hold.
pub trait NothingToCheck: Sized {
    /// `S` is no number.
    fn __number_or<N>(self, other: N) -> N {
        other
    }
}

impl<T> NothingToCheck for Slot<T> {}
