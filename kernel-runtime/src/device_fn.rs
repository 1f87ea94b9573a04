//! Closures that the host passes to a kernel.

use std::marker::PhantomData;

use lanefold_lang::ParamKind;
use lanefold_lang::quote::{Callee, Marker, definer};

use crate::call::Call;
use crate::capture::Held;
use crate::sealed::Sealed;

/// What `device_fn!` makes: a closure from the tuple `Args` to `R`, for a kernel's `impl Fn`
/// parameter. Its code is compiled into the kernel, and what it captures is passed at each launch.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel as a function of `{Args}`",
    label = "not made by `device_fn!` with these types",
    note = "wrap the closure in `device_fn!`, as in `device_fn!(|a: f32, b: f32| a + b)`"
)]
pub trait DeviceFn<Args, R>: Copy + Send + Sync + Sealed {
    #[doc(hidden)]
    const __KIND: ParamKind;

    #[doc(hidden)]
    fn __bind_captures<'a>(self, call: &mut Call<'a>)
    where
        Self: 'a;
}

impl<'a> Call<'a> {
    /// Binds an `impl Fn`.
    pub fn function<Args, R>(&mut self, function: impl DeviceFn<Args, R> + 'a) {
        function.__bind_captures(self);
    }
}

/// A tuple of arguments.
pub trait Arguments<R> {
    /// A type that can be called with them.
    type Pointer;
}

/// A closure from `Args` to `R`.
pub trait Callable<Args, R> {}

/// A list of captures: `()`, or a capture and a list.
pub trait Captures: Copy + Send + Sync {
    /// Gives how each reaches the kernel.
    fn kinds(visit: &mut dyn FnMut(ParamKind));

    /// Binds them.
    fn bind<'a>(self, call: &mut Call<'a>)
    where
        Self: 'a;
}

impl Captures for () {
    fn kinds(_: &mut dyn FnMut(ParamKind)) {}

    fn bind<'a>(self, _: &mut Call<'a>)
    where
        Self: 'a,
    {
    }
}

impl<H: Held, Rest: Captures> Captures for (H, Rest) {
    fn kinds(visit: &mut dyn FnMut(ParamKind)) {
        visit(H::KIND);
        Rest::kinds(visit);
    }

    fn bind<'a>(self, call: &mut Call<'a>)
    where
        Self: 'a,
    {
        self.0.bind(call);
        self.1.bind(call);
    }
}

macro_rules! arities {
    ($($first:ident $($rest:ident)*)?) => {
        impl<R, $($first, $($rest),*)?> Arguments<R> for ($($first, $($rest,)*)?) {
            type Pointer = fn($($first, $($rest),*)?) -> R;
        }

        impl<F: Fn($($first, $($rest),*)?) -> R, R, $($first, $($rest),*)?>
            Callable<($($first, $($rest,)*)?), R> for F {}

        $(arities!($($rest)*);)?
    };
}

arities!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15);

/// The types of a closure's arguments and result.
pub struct Signature<Args, R>(PhantomData<fn(Args) -> R>);

impl<Args, R> Clone for Signature<Args, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Args, R> Copy for Signature<Args, R> {}

impl<Args, R> Signature<Args, R> {
    /// That of the closure which `_make` would give.
    pub fn of<F: Callable<Args, R>>(_make: impl FnOnce() -> F) -> Self {
        Self(PhantomData)
    }

    /// The marker of the arguments.
    pub fn arguments(self) -> Marker<Args> {
        Marker::new()
    }

    /// Tells rustc that the dead copy returns an `R`.
    pub fn returning<C: FnOnce() -> R>(self, copy: C) -> C {
        copy
    }
}

/// Tells rustc that the closure of a `reduce!` gives its identity's type.
pub fn giving<T, F: Fn() -> T>(_: Marker<T>, closure: F) -> F {
    closure
}

/// Tells rustc that the operator of a `reduce!` takes and gives its identity's type.
pub fn combining<T, F: Fn(T, T) -> T>(_: Marker<T>, closure: F) -> F {
    closure
}

/// The value of a `device_fn!`: its captures, and the type `F` that gives its code.
pub struct DeviceClosure<C, F, Args, R> {
    captures: C,
    code: PhantomData<(Marker<F>, Signature<Args, R>)>,
}

impl<C, F, Args, R> DeviceClosure<C, F, Args, R> {
    /// A closure.
    pub fn new(_: Signature<Args, R>, captures: C, _code: F) -> Self
    where
        C: Captures,
    {
        Self {
            captures,
            code: PhantomData,
        }
    }
}

impl<C: Copy, F, Args, R> Clone for DeviceClosure<C, F, Args, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: Copy, F, Args, R> Copy for DeviceClosure<C, F, Args, R> {}

impl<C, F, Args, R> Sealed for DeviceClosure<C, F, Args, R> {}

impl<C, F, Args, R> DeviceFn<Args, R> for DeviceClosure<C, F, Args, R>
where
    C: Captures,
    F: Copy + Fn() -> Callee,
{
    const __KIND: ParamKind = ParamKind::Function {
        code: definer::<F>,
        captures: C::kinds,
    };

    fn __bind_captures<'a>(self, call: &mut Call<'a>)
    where
        Self: 'a,
    {
        self.captures.bind(call);
    }
}
