//! The slots through which the dead copy of a body passes what its tree needs to know.
//!
//! Each method of a [`Slot`] returns its argument, or a value of the same type, and so leaves the copy's
//! types as they are in the real body. Calling it fixes the slot's type parameter, which gives the fact.

use std::any::type_name;

use std::marker::PhantomData;

use super::{Callee, Companion, DeviceConstant, Fact, Known, Primitive, Quoted, conjure, dead};
use crate::lower::Datum;

use crate::types::Shaped;

/// A slot. Its one use makes `T` a [`Known`] type.
///
/// It is invariant, as `Marker` is. Otherwise rustc would give each mention a `T` of its own, and
/// keep a pending bound between the two.
pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Slot<T> {
    /// The slots that this one stands for until they are needed.
    pub fn group(self) -> T {
        dead()
    }
}

/// A pattern that tells rustc that a variable is a slot.
pub struct Hole<T>(pub Slot<T>);

macro_rules! copies {
    ($($name:ident)*) => {$(
        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}
    )*};
}

copies!(Slot Hole);

impl<T: Known> Known for Hole<T> {
    const FACT: Fact = T::FACT;
}

macro_rules! groups {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Known, $($rest: Known),*)?> Known for ($($first, $($rest,)*)?) {
            const FACT: Fact = Fact::Group(&[$($first::FACT, $($rest::FACT),*)?]);
        }

        $(groups!($($rest)*);)?
    };
}

groups!(A B C D E F G H I J K L M N O P);

/// The type of a literal or of a cast.
pub struct TypeOf<T>(PhantomData<T>);

impl<T: Primitive> Known for TypeOf<T> {
    const FACT: Fact = T::TYPE;
}

impl<T> Slot<TypeOf<T>> {
    /// A literal or a cast.
    pub fn typed(self, value: T) -> T {
        value
    }
}

/// The length of an array.
pub struct Len<const N: usize>;

impl<const N: usize> Known for Len<N> {
    const FACT: Fact = Fact::Len(N);
}

impl<const N: usize> Slot<Len<N>> {
    /// `[element; N]`.
    pub fn repeated<T>(self, array: [T; N]) -> [T; N] {
        array
    }
}

/// A type, by its name.
pub struct Named<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Known for Named<T> {
    const FACT: Fact = Fact::Name(type_name::<T>);
}

impl<T: ?Sized> Slot<Named<T>> {
    /// The operand of `*`, the base of a field, or a variable.
    pub fn named(self, value: &T) -> &T {
        value
    }

    /// A value, after any coercion to the type that is expected of it.
    pub fn coerced(self, value: T) -> T
    where
        T: Sized,
    {
        value
    }

    /// What has passed through this slot, for a pattern to match once more.
    pub fn again<'a>(self) -> &'a T {
        dead()
    }
}

/// A closure that gives a constant.
pub struct Evaluated<F>(PhantomData<F>);

impl<T: DeviceConstant, F: Copy + Fn() -> T> Known for Evaluated<F> {
    const FACT: Fact = Fact::Constant(|| conjure::<F>()().datum());
}

impl<F> Slot<Evaluated<F>> {
    /// A constant.
    pub fn constant<T: DeviceConstant>(self, value: F) -> T
    where
        F: Fn() -> T,
    {
        value()
    }
}

/// What a name in camel case may stand for: a struct or a variant with no fields, or the function
/// that makes one from the fields `Args`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be constructed in a kernel",
    label = "not known to the device",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to the type, or `#[device]` if it holds references or closures"
)]
pub trait Constructor<F, Args> {
    /// The fact of the value that the closure `F` gives.
    const FACT: Fact;
}

#[diagnostic::do_not_recommend]
impl<T: Shaped, F: Copy + Fn() -> T> Constructor<F, ()> for T {
    const FACT: Fact = Fact::Constant(|| {
        let shape = T::SHAPE;
        Datum::Variant(shape, conjure::<F>()().variant(), Vec::new())
    });
}

macro_rules! constructors {
    ($(($($field:ident)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Fn($($field),*) -> R, R: Shaped, F, $($field),*> Constructor<F, ($($field,)*)> for T {
            const FACT: Fact = Fact::Callee(|| {
                Callee::intrinsic(|cx, args| {
                    cx.constructor(R::SHAPE, type_name::<T>(), args)
                })
            });
        }
    )*};
}

constructors!((A) (A B) (A B C));

/// A closure that gives a [`Constructor`].
pub struct Unit<F, Args>(PhantomData<(F, Args)>);

impl<T: Constructor<F, Args>, F: Fn() -> T, Args> Known for Unit<F, Args> {
    const FACT: Fact = T::FACT;
}

impl<F, Args> Slot<Unit<F, Args>> {
    /// A name in camel case that is not called.
    pub fn unit<T: Constructor<F, Args>>(self, value: F) -> T
    where
        F: Fn() -> T,
    {
        value()
    }
}

impl<C> Slot<C> {
    /// The call of a method's companion function. The tuple keeps what is expected of the result
    /// from being expected of the call, which would stop it from being coerced.
    pub fn method<R, const OPAQUE: bool, S: ?Sized>(self, _: Quoted<R, C, OPAQUE, S>) -> (R,) {
        dead()
    }
}

/// A function, its companion function, and what that defines.
pub struct Paired<F, S, C>(PhantomData<(F, S, C)>);

impl<F, S, C: Known> Known for Paired<F, S, C> {
    const FACT: Fact = Fact::Paired(|| [type_name::<F>(), type_name::<S>()], &C::FACT);
}

impl<F, S, C> Slot<Paired<F, S, C>> {
    /// A function that is named by a path.
    pub fn path<Args>(self, function: F, _: S) -> F
    where
        S: Companion<F, Args, C>,
    {
        function
    }
}

/// The operator `K`, with the types of its operands.
pub struct Operator<K, L: ?Sized, R: ?Sized>(PhantomData<K>, PhantomData<L>, PhantomData<R>);

impl<K, L: ?Sized, R: ?Sized> Slot<Operator<K, L, R>> {
    /// A left operand that is moved.
    pub fn left(self, value: L) -> L
    where
        L: Sized,
    {
        value
    }

    /// A left operand that is a place.
    pub fn place(self, value: &L) -> &L {
        value
    }
}
