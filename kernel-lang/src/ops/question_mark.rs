//! The `?` operator, whose traits in std are not stable.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::DeviceFrom;
use crate::quote::{Fact, Known, Slot, dead};

/// What `?` applies to.
#[diagnostic::on_unimplemented(message = "in a kernel, `?` takes an `Option` or a `Result`")]
pub trait Try {
    /// What it gives.
    type Output;
    /// What it returns.
    type Residual;
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;
}

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = Result<Infallible, E>;
}

/// A return type that `?` can make from `R`.
pub trait FromResidual<R> {
    /// The conversion of the error.
    const CONVERSION: Fact;
}

impl<T> FromResidual<Option<Infallible>> for Option<T> {
    const CONVERSION: Fact = Fact::Builtin;
}

impl<T, E, F: DeviceFrom<E>> FromResidual<Result<Infallible, E>> for Result<T, F> {
    const CONVERSION: Fact = F::DEVICE_FROM;
}

/// What `?` returns, and the function's return type.
pub struct Tried<R, T>(PhantomData<(R, T)>);

impl<R, T: FromResidual<R>> Known for Tried<R, T> {
    const FACT: Fact = T::CONVERSION;
}

impl<R, T> Slot<Tried<R, T>> {
    /// The operand of `?`.
    pub fn tried<V: Try<Residual = R>>(self, _: V) -> Option<V::Output> {
        dead()
    }

    /// What `?` returns.
    pub fn residual(self) -> T
    where
        T: FromResidual<R>,
    {
        dead()
    }
}
