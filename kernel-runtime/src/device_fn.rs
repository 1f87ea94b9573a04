//! Closures that the host passes to a kernel.

use std::marker::PhantomData;

use lanefold_lang::ParamKind;
use lanefold_lang::quote::{Callee, Marker, definer};

use crate::call::Call;
use crate::capture::{Copied, Passed};
use crate::sealed::Sealed;

/// What `device_fn!` makes: a closure from the tuple `Args` to `R`, for a kernel's `impl Fn`
/// parameter. Its code is compiled into the kernel, and what it captures is passed at each launch.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel as a function of `{Args}`",
    note = "wrap the closure in `device_fn!`, as in `device_fn!(|a: f32, b: f32| a + b)`"
)]
pub trait DeviceFn<Args, R>: Copy + Send + Sync + Sealed {
    #[doc(hidden)]
    const __KIND: ParamKind;

    #[doc(hidden)]
    fn __bind_captures(&self, call: &mut Call<'_>);
}

impl Call<'_> {
    /// Binds an `impl Fn`.
    pub fn function<Args, R>(&mut self, function: &impl DeviceFn<Args, R>) {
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

/// A tuple of captured values, each with its marker.
pub trait Captures: Copy {
    /// How each reaches the kernel.
    const KINDS: &'static [ParamKind];

    /// Binds them.
    fn bind(&self, call: &mut Call<'_>);
}

macro_rules! arities {
    ($(($ty:ident $marker:ident))*) => {
        impl<R, $($ty),*> Arguments<R> for ($($ty,)*) {
            type Pointer = fn($($ty),*) -> R;
        }

        impl<F: Fn($($ty),*) -> R, R, $($ty),*> Callable<($($ty,)*), R> for F {}

        impl<$($ty: Copied<$marker>, $marker: Passed),*> Captures for ($(($ty, Marker<$marker>),)*) {
            const KINDS: &'static [ParamKind] = &[$($marker::KIND),*];

            #[allow(non_snake_case)]
            fn bind(&self, _call: &mut Call<'_>) {
                let ($(($ty, _),)*) = self;
                $($ty.bind_copy(_call);)*
            }
        }

        arities!(@rest $(($ty $marker))*);
    };
    (@rest) => {};
    (@rest $first:tt $($rest:tt)*) => { arities!($($rest)*); };
}

arities! {
    (A0 M0) (A1 M1) (A2 M2) (A3 M3) (A4 M4) (A5 M5) (A6 M6) (A7 M7)
    (A8 M8) (A9 M9) (A10 M10) (A11 M11) (A12 M12) (A13 M13) (A14 M14) (A15 M15)
}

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
    C: Captures + Send + Sync,
    F: Copy + Fn() -> Callee,
{
    const __KIND: ParamKind = ParamKind::Function {
        code: definer::<F>,
        captures: C::KINDS,
    };

    fn __bind_captures(&self, call: &mut Call<'_>) {
        self.captures.bind(call);
    }
}
