//! Rounding to whole numbers. Some Vulkan drivers leave an `f64` past 2^24 as it is.

use super::real::{Real, exponent};
use crate::device;

/// An `f64` has its fraction's bits cleared, and an `f32` goes to the driver.
#[device]
pub fn trunc<T: Real>(x: T) -> T {
    if T::WIDE {
        let e = exponent(x.abs());
        let fraction = ((1 << T::FRACTION) - 1) >> e.max(0).min(T::FRACTION);
        T::with_bits(x.bits() & if e < 0 { 1 << 63 } else { !fraction })
    } else {
        x.trunc()
    }
}

#[device]
pub fn floor<T: Real>(x: T) -> T {
    let whole = trunc(x);
    if whole > x { whole - T::ONE } else { whole }
}

#[device]
pub fn ceil<T: Real>(x: T) -> T {
    -floor(-x)
}

/// Halves go away from zero.
#[device]
pub fn round<T: Real>(x: T) -> T {
    let whole = trunc(x);
    if (x - whole).abs() >= T::of(0.5) {
        whole + T::ONE.copysign(x)
    } else {
        whole
    }
}

#[device]
pub fn round_ties_even<T: Real>(x: T) -> T {
    let (away, half) = (round(x), T::of(0.5));
    let odd_tie = ((x - away).abs() == half) & (trunc(away * half) != away * half);
    if odd_tie { trunc(x) } else { away }
}
