//! The parts of std that a kernel can call, but for operators and the methods of numbers.

pub mod functions;
mod iterators;
mod options;
mod slices;
mod values;

pub use iterators::{DeviceIntoIterator, DeviceIterator};
pub use values::{DeviceClone, DeviceDefault};

/// The traits that hold the siblings of std's methods.
pub mod siblings {
    pub use super::iterators::{DeviceIntoIterator as _, DeviceIterator as _};
    pub use super::options::{
        OptionMethods as _, OptionOfMutMethods as _, OptionOfRefMethods as _, ResultMethods as _,
    };
    pub use super::slices::{ArrayMethods as _, SliceMethods as _};
    pub use super::values::{
        BoolMethods as _, DeviceClone as _, DeviceDefault as _, InclusiveMethods as _,
        OrderingMethods as _, RangeMethods as _,
    };
}
