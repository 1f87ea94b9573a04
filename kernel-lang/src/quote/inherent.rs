//! Describes the inherent methods that rustc finds for a type, whoever wrote them.
//!
//! A *decoy* trait gives every type a constant with a method's name. In a module with no other trait in
//! scope, the path `T::name` is that constant unless `T` has an inherent item of the name.

use std::any::type_name;
use std::marker::PhantomData;

/// The associated item `F`, which may be a function of `Args`.
pub struct Associated<F, Args>(PhantomData<(F, Args)>);

impl<F, Args> Associated<F, Args> {
    /// Describes `_item`.
    pub fn of(_item: &F) -> Self {
        Self(PhantomData)
    }
}

/// A function of at least one parameter.
pub trait Takes<Args> {
    /// The type of the first.
    type First;
}

macro_rules! takers {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<F: Fn($first, $($rest),*) -> R, R, $first, $($rest),*> Takes<($first, $($rest,)*)> for F {
            type First = $first;
        }

        takers!($($rest)*);
    )?};
}

takers!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23);

impl<F: Takes<Args>, Args> Associated<F, Args> {
    /// The name of the type that it takes as `self`.
    pub fn __receiver(self) -> Option<&'static str> {
        Some(type_name::<F::First>())
    }
}

/// What an [`Associated`] says of an item that is no method.
pub trait NoMethod: Sized {
    /// Nothing.
    fn __receiver(self) -> Option<&'static str> {
        None
    }
}

impl<F> NoMethod for Associated<F, ()> {}

/// The types of other crates that kernels know, and that a blanket impl may be for.
pub mod foreign {
    #[cfg(feature = "glam")]
    pub use glam::{Vec2, Vec3, Vec3A, Vec4};
    pub use half::{bf16, f16};
    #[cfg(not(feature = "num-complex"))]
    pub use half::{f16 as Complex32, f16 as Complex64};
    #[cfg(not(feature = "glam"))]
    pub use half::{f16 as Vec2, f16 as Vec3, f16 as Vec3A, f16 as Vec4};
    #[cfg(feature = "num-complex")]
    pub use num_complex::{Complex32, Complex64};
}
