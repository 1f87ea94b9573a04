//! What the macros' output is made of. rustc is the type checker, and this is how it is asked.
//!
//! Each `#[device]` function has a hidden *companion function* with the same parameters, which never
//! runs. Its return type names a closure that gives the function's [`Callee`]: its tree, and its
//! [`Fact`]s. Inside that closure is the *dead copy* of the body, in which literals, operators and
//! calls pass through zero-sized [`Slot`]s. rustc infers the type of each slot, and each such type
//! is [`Known`], which means that it has a fact as an associated constant.
//!
//! A call in the dead copy goes to the callee's companion function, so rustc resolves generics,
//! traits and other crates as it does for the real call.
//!
//! This module imports `lower`, which defines facts, and `types`. Neither imports it.

mod constructors;
mod inherent;
mod known;
mod lookup;
mod receiver;
mod slot;

use std::any::type_name;
use std::marker::PhantomData;

pub use crate::lower::{Callee, Definition, Fact, Home, Receiver};
pub use constructors::Matched;
pub use inherent::{Associated, NoMethod, foreign};
pub use known::{DeviceConstant, Known, Primitive};
pub(crate) use lookup::MAX_REFERENCES;
pub use lookup::{
    BehindNewtype, Concrete, FirstOfNewtype, FirstTried, MethodMustBeMarkedDevice, Newtype,
    NoUnmarkedMethod, NotConcrete, NothingToCheck,
};
pub use receiver::{AsFloat, AsInt, AsItIs, Floats, Ints, Number, Receive};
pub use slot::{Hole, Operator, Slot};

/// The return type of a companion function whose function returns `R`. `OPAQUE` says that this is an
/// `impl Trait`, which is then a different type from the function's own. `S` is the type of `self`.
pub struct Quoted<R: ?Sized, C, const OPAQUE: bool = false, S: ?Sized = ()>(
    PhantomData<(fn() -> R, C)>,
    PhantomData<fn(&S)>,
);

impl<R: ?Sized, C, S: ?Sized> Quoted<R, C, false, S> {
    /// The same, for a companion function that takes another `self`.
    pub fn forwarded<Other: ?Sized>(self) -> Quoted<R, C, false, Other> {
        Quoted(PhantomData, PhantomData)
    }
}

/// A closure that gives a [`Callee`].
pub struct Definer<F>(PhantomData<F>);

impl<F: Copy + Fn() -> Callee> Known for Definer<F> {
    const FACT: Fact = Fact::Callee(definer::<F>);
}

/// Calls the closure of type `F`.
pub fn definer<F: Copy + Fn() -> Callee>() -> Callee {
    conjure::<F>()()
}

/// The one value of a closure's type.
pub(crate) fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a constant cannot use a variable") };
    // SAFETY: the macros pass only closures that capture nothing but markers, and such a type has
    // exactly one value.
    unsafe { std::mem::zeroed() }
}

/// The body of a companion function.
pub fn quoted<R: ?Sized, S: ?Sized, F: Copy + Fn() -> Callee>(
    _: F,
) -> Quoted<R, Definer<F>, false, S> {
    Quoted(PhantomData, PhantomData)
}

/// The body of a companion function that returns an `impl Trait`.
pub fn opaque<R, S: ?Sized, F: Copy + Fn() -> Callee>(
    _: F,
    _: R,
) -> Quoted<R, Definer<F>, true, S> {
    Quoted(PhantomData, PhantomData)
}

/// The body of a companion function whose fact is a constant.
pub(crate) fn forward<R, C, S: ?Sized>() -> Quoted<R, C, false, S> {
    Quoted(PhantomData, PhantomData)
}

/// The function with the tree `text`. `_copy` never runs, and `_late` is the literal `0`.
///
/// It is called after the copy is typed: a bound that waited on `F` would be tried after each slot.
pub fn function<I: Late<F>, F, C>(
    text: &'static crate::lower::QuotedFunction,
    _: Marker<F>,
    _copy: C,
    _late: I,
) -> Callee {
    Callee::new(Definition::Quoted(text, I::FACTS), type_name::<C>())
}

/// Asks for `F`'s facts only when an integer literal falls back to `i32`, which is after the whole
/// body is typed. If that gave an error the literal gets no type, and the error is not repeated.
pub trait Late<F> {
    /// The facts.
    const FACTS: Fact;
}

impl<F: Known> Late<F> for i32 {
    const FACTS: Fact = F::FACT;
}

/// Leaves the literal's type open until then.
impl<F> Late<F> for u8 {
    const FACTS: Fact = panic!("this function casts to a type that no kernel can use");
}

/// Ends the live code. What follows is typed, but is not borrow-checked or compiled.
pub fn dead() -> ! {
    unreachable!("the copy of a body never runs")
}

/// A value of any type, in dead code.
pub fn any<T>() -> T {
    dead()
}

/// Stands for a type that cannot be written.
pub struct Marker<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Marker<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Marker<T> {}

impl<T> Default for Marker<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Marker<T> {
    /// The marker.
    pub const fn new() -> Self {
        Self(PhantomData)
    }

    /// Tells rustc that the closure `copy` returns the marked type.
    pub fn returning<C: FnOnce() -> T>(self, copy: C) -> C {
        copy
    }

    /// The marker of `value`'s type.
    pub fn of(_value: &T) -> Self {
        Self(PhantomData)
    }
}

/// Makes a type error appear once. A plain copy of the body returns an opaque type that is not
/// `Send`, but counts as `Send` if the body has an error. Then `open` gives a value with no type,
/// and rustc is silent about all that touches it. The copy takes a `&()`, because rustc notices the
/// error only in a type that has a lifetime.
pub struct Gate<T>(pub T);

/// What a plain copy of a body returns.
pub const UNSENDABLE: PhantomData<*const ()> = PhantomData;

/// See [`Gate`].
pub trait BodyFailed: Sized {
    /// A value whose type cannot be inferred.
    fn open<Unknown>(self) -> Unknown {
        dead()
    }
}

impl<T: Send> BodyFailed for Gate<T> {}

/// See [`Gate`].
pub trait BodyPassed: Sized {
    /// The source of the copy's slots and parameters.
    fn open(self) -> Open {
        Open
    }
}

impl<T> BodyPassed for &Gate<T> {}

impl<T> Marker<T> {
    /// Notes the type of a call, for [`verdict`]. The tuple hides what is expected of the result.
    pub fn seen(self, value: T) -> (T,) {
        (value,)
    }

    /// Requires that a variable's name means a value of the marked type.
    pub fn is<U: NotHidden<T>>(self, _: &U) {}
}

/// Stands in for [`Gate`] where no plain copy can be a function of its own. `markers` have seen the
/// calls in a closure. If one is unknown its type is an error, and so is the result's.
pub fn verdict<T>(_markers: T) -> <T as Judged>::Verdict {
    Open
}

/// See [`verdict`].
pub trait Judged {
    /// Always [`Open`].
    type Verdict;
}

impl<T> Judged for T {
    type Verdict = Open;
}

/// See [`Marker::is`].
#[diagnostic::on_unimplemented(
    message = "a `use` hides this variable, which a kernel cannot follow",
    label = "this is the imported item",
    note = "rename the variable, or name the item by its path"
)]
pub trait NotHidden<T> {}

#[diagnostic::do_not_recommend]
impl<T> NotHidden<T> for T {}

/// Requires a `DeviceType`. rustc merges the errors of two functions only if their words are equal.
pub fn passed_to_a_kernel<T: crate::types::DeviceType>() {}

/// The source of values in dead code.
#[derive(Clone, Copy)]
pub struct Open;

impl Open {
    /// A value of the marked type.
    pub fn get<T>(self, _: Marker<T>) -> T {
        dead()
    }

    /// A value of any type.
    pub fn any<T>(self) -> T {
        dead()
    }

    /// The value itself.
    pub fn pass<T>(self, value: T) -> T {
        value
    }
}

/// Names `!`.
pub type Never = <fn() -> ! as Returning>::Output;

/// See [`Never`].
pub trait Returning {
    /// The return type.
    type Output;
}

impl<R> Returning for fn() -> R {
    type Output = R;
}

/// What a name stands for among types if its function is not marked `#[device]`.
pub struct FunctionNotMarkedAsDevice;

impl FunctionNotMarkedAsDevice {
    /// Is the companion function of nothing.
    #[allow(non_upper_case_globals)]
    pub const marked_as_device: Self = Self;
}

/// Ties a function's generic arguments to its companion function's.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called in a kernel",
    label = "not a `#[device]` function",
    note = "mark the function `#[device]`, or compute its result on the host and pass that as an argument"
)]
pub trait Companion<F, Args, C> {}

/// A companion function's return type, for a function that returns `R`.
pub trait Returns<R, C> {}

impl<R, C, S: ?Sized> Returns<R, C> for Quoted<R, C, false, S> {}
impl<R, Hidden, C, S: ?Sized> Returns<R, C> for Quoted<Hidden, C, true, S> {}

macro_rules! companions {
    ($($first:ident $($rest:ident)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<F, S, R, Q, C, $($first, $($rest),*)?> Companion<F, ($($first, $($rest,)*)?), C> for S
        where
            F: Fn($($first, $($rest),*)?) -> R,
            S: Fn($($first, $($rest),*)?) -> Q,
            Q: Returns<R, C>,
        {
        }

        $(companions!($($rest)*);)?
    };
}

companions!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23);

/// The fact of the function `_function`, whose companion function is `_companion`.
pub fn callee<F, Args, C: Known>(_function: F, _companion: impl Companion<F, Args, C>) -> Fact {
    C::FACT
}
