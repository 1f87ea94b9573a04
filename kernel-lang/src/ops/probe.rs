//! Finds out which of std's traits a user's type implements, for the shape that the derive writes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

use super::DeviceNext;

/// Its constants say what `T` implements, as rustc prefers an inherent constant to [`Lacking`]'s.
/// A generic `T` has only the impls that its own bounds allow.
pub struct Probe<T>(PhantomData<T>);

impl<T: Deref> Probe<T> {
    /// `T` implements `Deref`.
    pub const DEREFS: bool = true;
}

impl<T: Copy> Probe<T> {
    /// `T` is `Copy`.
    pub const COPIES: bool = true;
}

impl<T: DeviceNext> Probe<T> {
    /// The `next` of `T`.
    pub const NEXT: Option<fn() -> Box<dyn Any>> = Some(|| Box::new(T::DEVICE_NEXT));
}

impl<'t, T: 't> Probe<T>
where
    &'t T: IntoIterator,
{
    /// `&T` implements `IntoIterator`, and lowering cannot tell that from `&mut T`.
    pub const LENDS: bool = true;
}

/// What a [`Probe`] says where an impl is missing.
pub trait Lacking {
    /// See [`Probe::DEREFS`].
    const DEREFS: bool = false;
    /// See [`Probe::COPIES`].
    const COPIES: bool = false;
    /// See [`Probe::NEXT`].
    const NEXT: Option<fn() -> Box<dyn Any>> = None;
    /// See [`Probe::LENDS`].
    const LENDS: bool = false;
}

impl<T> Lacking for Probe<T> {}
