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

/// The same without a call or a branch, for a driver whose sums round to the nearest.
pub mod by_adding {
    use super::super::real::{Real, power_of_two};
    use crate::device;

    /// The sum with this power of two has no bits left for a fraction.
    #[device]
    pub fn round_ties_even<T: Real>(x: T) -> T {
        let (size, big) = (x.abs(), power_of_two::<T>(T::FRACTION));
        let whole = if size < big { size + big - big } else { size };
        whole.copysign(x)
    }

    #[device]
    pub fn floor<T: Real>(x: T) -> T {
        let nearest = round_ties_even(x);
        if nearest > x {
            nearest - T::ONE
        } else {
            nearest
        }
    }

    #[device]
    pub fn ceil<T: Real>(x: T) -> T {
        -floor(-x)
    }

    #[device]
    pub fn trunc<T: Real>(x: T) -> T {
        floor(x.abs()).copysign(x)
    }

    #[device]
    pub fn round<T: Real>(x: T) -> T {
        let (size, nearest) = (x.abs(), round_ties_even(x.abs()));
        let was_tie = size - nearest == T::of(0.5);
        (if was_tie { nearest + T::ONE } else { nearest }).copysign(x)
    }
}
