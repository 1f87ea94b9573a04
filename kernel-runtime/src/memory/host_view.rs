//! Views of the host's memory, with which the host calls `#[device]` functions.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use lanefold_lang::{HostElements, View};

use super::view::filling;
use crate::Result;

/// A slice of the host as a row-major array. It dereferences to a [`View`].
pub struct HostView<'a, T, const N: usize> {
    elements: HostElements<N>,
    borrow: PhantomData<&'a [T]>,
}

/// As [`HostView`], to write.
pub struct HostViewMut<'a, T, const N: usize> {
    elements: HostElements<N>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T, const N: usize> HostView<'a, T, N> {
    /// `data` with this shape, which must have just as many elements.
    pub fn new(data: &'a [T], shape: [usize; N]) -> Result<Self> {
        let strides = filling(shape, data.len())?;
        Ok(Self {
            elements: HostElements::new(data.as_ptr().cast_mut(), shape, strides),
            borrow: PhantomData,
        })
    }
}

impl<'a, T, const N: usize> HostViewMut<'a, T, N> {
    /// `data` with this shape, which must have just as many elements.
    pub fn new(data: &'a mut [T], shape: [usize; N]) -> Result<Self> {
        let strides = filling(shape, data.len())?;
        Ok(Self {
            elements: HostElements::new(data.as_mut_ptr(), shape, strides),
            borrow: PhantomData,
        })
    }
}

macro_rules! views {
    ($($name:ident)*) => {$(
        impl<T, const N: usize> Deref for $name<'_, T, N> {
            type Target = View<T, N>;

            fn deref(&self) -> &View<T, N> {
                // SAFETY: the shape fills the slice, which is borrowed for longer than `self` is.
                unsafe { &*self.elements.view() }
            }
        }

        impl<T, const N: usize> fmt::Debug for $name<'_, T, N> {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.debug_struct(stringify!($name))
                    .field("shape", &self.shape())
                    .finish_non_exhaustive()
            }
        }
    )*};
}

views!(HostView HostViewMut);

impl<T, const N: usize> DerefMut for HostViewMut<'_, T, N> {
    fn deref_mut(&mut self) -> &mut View<T, N> {
        // SAFETY: as for `deref`, and both borrows are mutable.
        unsafe { &mut *self.elements.view() }
    }
}
