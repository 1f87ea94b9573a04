//! The methods of numbers, and the [`Float`] and [`Int`] bounds.
//!
//! Each method is written once, in a trait or its impls. A call on a concrete type runs std's method
//! on the host, and finds the trait's companion function on a device.

/// Gives devices the `From` impls of other crates.
macro_rules! conversions {
    ($($from:ty => $to:ty: |$x:ident| $body:expr;)*) => {$(
        #[device(foreign)]
        impl From<$from> for $to {
            fn from($x: $from) -> $to {
                $body
            }
        }
    )*};
}

/// The intrinsic that calls `$lower` with the operation `$op`.
macro_rules! with {
    ($lower:expr, $op:expr) => {
        |cx, args| $lower(cx, $op, args)
    };
}

#[cfg(feature = "num-complex")]
mod complex;
mod float;
pub(crate) mod halves;
mod int;
mod int_methods;
mod nonzero;
pub(crate) mod primitive;
mod representation;
#[cfg(feature = "num-traits")]
pub(crate) mod traits;
#[cfg(feature = "glam")]
mod vectors;
pub(crate) mod wide;

pub use float::Float;
pub use int::Int;
pub(crate) use int_methods::divisor;
pub(crate) use primitive::{convert, mul_high};

/// The public names.
pub mod prelude {
    pub use super::{Float, Int};
}

/// The traits that hold the companion functions of std's methods.
pub mod companions {
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexConstructor as _, ComplexMethods as _};
    pub use super::int_methods::IntMethods as _;
    pub use super::nonzero::NonZeroMethods as _;
    pub use super::representation::{Bytes as _, FloatMethods as _};
    #[cfg(feature = "glam")]
    pub use super::vectors::{
        Vec2Methods as _, Vec3AMethods as _, Vec3Methods as _, Vec4Methods as _, Vector as _,
    };
    pub use super::{Float as _, Int as _};
}
