//! The mirror traits of std's operator and conversion traits.
//!
//! A mirror trait, such as `DeviceAdd`, says that an impl of std's trait can run on a device.
//! `#[device]` on that impl writes the mirror trait's impl, and `#[kernel]` and `#[device]` add the
//! mirror trait to each bound that names std's trait. So only generic *host* code that calls a
//! generic kernel has to name one.

/// Declares the plain copy of an operator's method, which a `#[device]` impl overrides.
macro_rules! plain {
    ($name:ident($($inputs:tt)*)) => {
        #[doc(hidden)]
        fn $name($($inputs)*, _: &()) -> impl Sized {
            crate::quote::UNSENDABLE
        }
    };
}

mod arithmetic;
mod borrowing;
mod comparison;
mod conversion;
mod fallible;
mod probe;
mod question_mark;
mod scope;

#[cfg(feature = "num-traits")]
pub use crate::numeric::traits::{DeviceFloat, DeviceOne, DeviceZero};
pub use arithmetic::*;
pub use borrowing::{DeviceAsMut, DeviceAsRef, DeviceDeref, DeviceDerefMut};
pub use comparison::{DeviceOrd, DevicePartialEq, DevicePartialOrd};
pub use conversion::{DeviceFrom, DeviceInto, DeviceProduct, DeviceSum};
pub use fallible::{DeviceTryFrom, DeviceTryInto};
#[doc(hidden)]
pub use probe::{Lacking, Probe};
pub use scope::{OperatorIsInScope, ScopeProbe, lacks_companion};

/// An [`Iterator`] whose `next` is marked `#[device]`. No bound names it.
#[doc(hidden)]
pub trait DeviceNext: Iterator {
    const DEVICE_NEXT: crate::quote::Fact;

    plain!(__plain_next(&mut self));
}
