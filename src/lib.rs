//! Compute kernels in ordinary, stable Rust.
//!
//! ```
//! use lanefold::prelude::*;
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
//!     let i = global_linear_id();
//!     y[i] += a * x[i];
//! }
//!
//! fn main() -> lanefold::Result<()> {
//!     let device = Device::best()?;
//!     let x = device.upload(&[1.0f32, 2.0, 3.0])?;
//!     let mut y = device.zeros::<f32>(3)?;
//!     device.launch(3, saxpy(2.0, &x, &mut y))?;
//!
//!     let b = 10.0f32;
//!     launch!(device, 3, |i| y[i] += b)?;
//!     assert_eq!(y.to_vec()?, [12.0, 14.0, 16.0]);
//!     Ok(())
//! }
//! ```

#![forbid(unsafe_code)]

// So that the macros' output means the same inside this crate.
extern crate self as lanefold;

pub mod algo;
pub mod dual;
pub mod random;
pub mod special;

pub use lanefold_runtime::{
    DeviceFeatures, DeviceLimits, Error, KernelFailure, Result, Workaround, raw,
};
pub use prelude::*;

/// The names that most programs use.
pub mod prelude {
    pub use lanefold_lang::groups::prelude::*;
    pub use lanefold_lang::ids::*;
    pub use lanefold_lang::numeric::prelude::*;
    pub use lanefold_lang::{DeviceType, View, device};
    pub use lanefold_macros::{KernelArg, device_fn, kernel, launch, reduce, reduce_into};
    pub use lanefold_runtime::prelude::*;
}

/// The mirror traits of std's operator and conversion traits.
///
/// A mirror trait says that an impl of std's trait can run on a device. `#[device]` on that impl
/// implements the mirror too, and `#[kernel]` and `#[device]` add the mirror to each bound that names
/// std's trait. So only generic *host* code that calls a generic kernel has to name one.
pub mod ops {
    pub use lanefold_lang::ops::{
        DeviceAdd, DeviceAddAssign, DeviceAsMut, DeviceAsRef, DeviceBitAnd, DeviceBitAndAssign,
        DeviceBitOr, DeviceBitOrAssign, DeviceBitXor, DeviceBitXorAssign, DeviceDiv,
        DeviceDivAssign, DeviceFrom, DeviceIndex, DeviceIndexMut, DeviceInto, DeviceMul,
        DeviceMulAssign, DeviceNeg, DeviceNot, DeviceOrd, DevicePartialEq, DevicePartialOrd,
        DeviceProduct, DeviceRem, DeviceRemAssign, DeviceShl, DeviceShlAssign, DeviceShr,
        DeviceShrAssign, DeviceSub, DeviceSubAssign, DeviceSum, DeviceTryFrom, DeviceTryInto,
    };
    #[cfg(feature = "num-traits")]
    pub use lanefold_lang::ops::{DeviceFloat, DeviceOne, DeviceZero};
}

/// What the macros' output names.
#[doc(hidden)]
pub mod __private {
    pub use lanefold_lang::__private::*;
    pub use lanefold_lang::ids::global_id;
    /// The macros, which `#[cfg]` has write calls of themselves.
    pub mod macros {
        pub use lanefold_macros::{device, device_fn, kernel, launch, reduce, reduce_into};
    }

    pub use lanefold_runtime::plumbing::*;
    pub use lanefold_runtime::{
        AsSlice, AsSliceMut, AsView, AsViewMut, BufferSlice, BufferSliceMut, BufferView,
        BufferViewMut, Device, DeviceFn, KernelArg, Result,
    };

    pub use crate::algo::reduction::{reduce, reduce_into};
}

/// The code in the manual runs as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($page:ident)*) => {$(
            #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
            mod $page {}
        )*};
    }

    pages!(algorithms cpu debugging devices groups language maths memory numbers porting queues ranges raw tiles tutorial);

    #[doc = include_str!("../README.md")]
    mod readme {}
}
