//! Finds out which of std's traits a user's type implements, for the shape that the derive writes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

use super::DeviceNext;
use crate::types::{DeviceType, zeroed};

/// Its constants say what `T` implements, as rustc prefers an inherent constant to [`Lacking`]'s.
/// A generic `T` has only the impls that its own bounds allow.
pub struct Probe<T>(PhantomData<T>);

impl<T: Deref> Probe<T> {
    /// `T` implements `Deref`.
    pub const DEREFS: bool = true;
}

impl<T: DeviceType> Probe<T> {
    /// Some `T`, if a buffer can hold one.
    pub fn sample() -> Option<T> {
        T::__TYPE.storable().is_ok().then(zeroed)
    }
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
    /// See [`Probe::NEXT`].
    const NEXT: Option<fn() -> Box<dyn Any>> = None;
    /// See [`Probe::LENDS`].
    const LENDS: bool = false;

    /// See [`Probe::sample`].
    fn sample<T>() -> Option<T> {
        None
    }
}

impl<T> Lacking for Probe<T> {}
