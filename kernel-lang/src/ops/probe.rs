//! Finds out which of std's traits a user's type implements, for the shape that the derive writes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{DeviceDeref, DeviceDerefMut, DeviceNext};
use crate::types::{DeviceType, zeroed};

/// Its constants say what `T` implements, as rustc prefers an inherent constant to [`Lacking`]'s.
/// A generic `T` has only the impls that its own bounds allow.
pub struct Probe<T>(PhantomData<T>);

impl<T: Deref> Probe<T> {
    /// `T` implements `Deref`.
    pub const DEREFS: bool = true;
}

impl<T: DerefMut> Probe<T> {
    /// `T` implements `DerefMut`.
    pub const DEREFS_MUT: bool = true;
}

impl<T: DeviceDeref> Probe<T> {
    /// The `deref` of `T`.
    pub const DEREF: Option<fn() -> Box<dyn Any>> = Some(|| Box::new(T::DEVICE_DEREF));
    /// The hash of its body.
    pub const DEREF_BODY: u64 = T::BODY;
}

impl<T: DeviceDerefMut> Probe<T> {
    /// The hash of the body of `deref_mut`.
    pub const DEREF_MUT_BODY: u64 = T::BODY;
}

impl<'t, T: 't> Probe<T>
where
    &'t mut T: IntoIterator,
{
    /// `&mut T` implements `IntoIterator`.
    pub const LENDS_MUT: bool = true;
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
    /// See [`Probe::DEREFS_MUT`].
    const DEREFS_MUT: bool = false;
    /// See [`Probe::DEREF`].
    const DEREF: Option<fn() -> Box<dyn Any>> = None;
    /// See [`Probe::DEREF_BODY`].
    const DEREF_BODY: u64 = 0;
    /// See [`Probe::DEREF_MUT_BODY`].
    const DEREF_MUT_BODY: u64 = 0;
    /// See [`Probe::LENDS_MUT`].
    const LENDS_MUT: bool = false;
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
