//! Tells the memory that a `launch!` closure captures from the values that it captures.
//!
//! The marker keeps the blanket impls apart, and rustc infers it, since only one fits each type.

use std::marker::PhantomData;

use lanefold_lang::{DeviceType, ParamKind, View};

use crate::call::Call;
use crate::{AsSlice, AsView};

/// Marks a captured value.
pub struct OfValue;
/// Marks a captured buffer or slice.
pub struct OfSlice<T>(PhantomData<T>);
/// Marks a captured view.
pub struct OfView<T, const N: usize>(PhantomData<T>);

/// What a closure can capture to read.
pub trait Capture<Marker> {
    /// Its type inside the kernel.
    type Kernel: ?Sized;
    /// How it gets there.
    const KIND: ParamKind;

    /// Binds it.
    fn bind<'a>(&'a self, call: &mut Call<'a>);
}

impl<T: DeviceType> Capture<OfValue> for T {
    type Kernel = T;
    const KIND: ParamKind = ParamKind::value::<T>();

    fn bind<'a>(&'a self, call: &mut Call<'a>) {
        call.value(self);
    }
}

impl<T: DeviceType, S: AsSlice<T>> Capture<OfSlice<T>> for S {
    type Kernel = [T];
    const KIND: ParamKind = ParamKind::slice::<T>(false);

    fn bind<'a>(&'a self, call: &mut Call<'a>) {
        call.slice(self);
    }
}

impl<T: DeviceType, const N: usize, V: AsView<T, N>> Capture<OfView<T, N>> for V {
    type Kernel = View<T, N>;
    const KIND: ParamKind = ParamKind::view::<T, N>(false);

    fn bind<'a>(&'a self, call: &mut Call<'a>) {
        call.view(self);
    }
}
