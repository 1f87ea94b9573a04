//! The parts of std that a kernel can call, but for operators and the methods of numbers.

pub mod functions;
mod iterators;
mod options;
mod ordering;
mod peekable;
mod slices;
mod text;
mod values;
mod wrappers;

pub use iterators::{DeviceIntoIterator, DeviceIterator};
pub use slices::SliceMethods;
pub use values::{DeviceClone, DeviceDefault};

use crate::device;

/// Lets a value stand for one of std's that behaves the same, and that only std can make.
#[device]
#[intrinsic(|_, args| Ok(args[0].clone()))]
pub fn retyped<A, B>(_value: A) -> B {
    unreachable!("only companions call it")
}

/// The traits that hold the companion functions of std's methods.
pub mod companions {
    pub use super::iterators::{DeviceIntoIterator as _, DeviceIterator as _};
    pub use super::options::{
        NestedOptionMethods as _, OptionMethods as _, OptionOfMutMethods as _,
        OptionOfRefMethods as _, ResultMethods as _,
    };
    pub use super::ordering::OrderMethods as _;
    pub use super::peekable::PeekableMethods as _;
    pub use super::slices::{
        ArrayMethods as _, ExactMethods as _, ExactMutMethods as _, NestedSliceMethods as _,
        SliceMethods as _,
    };
    pub use super::text::{Ascii as _, CharMethods as _, StrMethods as _};
    pub use super::values::{
        BoolMethods as _, DeviceClone as _, DeviceDefault as _, FromMethods as _,
        InclusiveMethods as _, OrderingMethods as _, RangeMethods as _, ToInclusiveMethods as _,
        ToMethods as _,
    };
}
