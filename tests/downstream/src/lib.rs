//! A library of device code, which uses every macro. Its lints must find nothing in their output.

use std::ops::{Add, Mul};

use gpu::prelude::*;

/// A vector.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub struct Vector<T> {
    /// Its components.
    pub parts: [T; 2],
}

/// How to weigh a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
#[repr(u8)]
pub enum Weight {
    /// As it is.
    Plain,
    /// This many times.
    Times(u16),
}

#[device]
impl<T: Copy + Add<Output = T>> Add for Vector<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let parts: [T; 2] = std::array::from_fn(|i: usize| self.parts[i] + other.parts[i]);
        Self::Output { parts }
    }
}

/// Something with a size.
#[device]
pub trait Norm {
    /// The size.
    fn norm(&self) -> u32;

    /// The size, weighed.
    fn weighed(&self, weight: Weight) -> u32 {
        match weight {
            Weight::Plain => self.norm(),
            Weight::Times(times) => self.norm() * u32::from(times),
        }
    }
}

#[device]
impl Norm for Vector<u32> {
    fn norm(&self) -> u32 {
        self.parts().map(square).sum()
    }
}

#[device]
impl<T: Copy> Vector<T> {
    /// Its components.
    pub fn parts(&self) -> impl Iterator<Item = T> + '_ {
        self.parts.iter().copied()
    }
}

/// `x * x`.
#[device]
pub fn square<T: Copy + Mul<Output = T>>(x: T) -> T {
    x * x
}

/// The function that steps a byte, which wraps.
#[device]
pub fn stepper() -> impl FnMut(u32) -> (u32, u8) {
    let mut steps = 0;
    move |n| {
        steps += 0x40;
        (n.isqrt().add(1), steps << 1)
    }
}

/// Maps each vector's weighed norm.
#[kernel(group = 2)]
pub fn norms(
    x: &[Vector<u32>],
    #[specialize] weight: Weight,
    map: impl Fn(u32) -> u32,
    out: &mut [u32],
) {
    let i: usize = global_linear_id();
    if weight == Weight::Times(0) {
        return;
    }
    out[i] = map((x[i] + x[0]).weighed(weight));
}

/// Adds `amount` to each element.
///
/// # Errors
/// If the launch fails.
pub fn raise(y: &mut Buffer<u32>, amount: u32) -> gpu::Result<()> {
    launch!(y.device(), y.len(), |i| y[i] += amount)
}

/// The function that adds `amount`.
#[must_use]
pub fn adding(amount: u32) -> impl DeviceFn<(u32,), u32> {
    device_fn!(|n: u32| n + amount)
}

/// Keeps the last weight that is not plain.
#[kernel]
pub fn last_heavy(weights: &[Weight], out: &mut [Option<Weight>]) {
    use Weight::Times;

    assert!(!out.is_empty());
    for &weight in weights {
        if matches!(weight, Times(2..)) {
            out[0] = Some(weight);
        }
    }
}

/// Replaces each element by the larger of its square and `least`.
///
/// # Errors
/// If the launch fails.
pub fn square_all(y: &mut Buffer<u32>, least: u32) -> gpu::Result<()> {
    let floor = device_fn!(|n: u32| n.max(least));
    launch!(y.device(), y.len(), |i| {
        y[i] = (floor)(square(y[i]).saturating_sub(1) + 1);
    })
}

/// Gives a type a `max` that adds, and no mark.
///
/// A kernel refuses such a method in a doctest too, whose source the macros cannot read:
///
/// ```
/// use gpu::prelude::*;
///
/// #[device]
/// #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
/// struct Total(u32);
///
/// impl Total {
///     fn max(self, other: Self) -> Self {
///         Self(self.0 + other.0)
///     }
/// }
///
/// let device = Device::open("checker")?;
/// let mut y = device.zeros::<u32>(1)?;
/// let error = launch!(device, 1, |_| y[0] = Total(1).max(Total(2)).0).unwrap_err();
/// assert!(error.to_string().contains("`Total` has a method `max`"));
/// # Ok::<(), gpu::Error>(())
/// ```
#[macro_export]
macro_rules! adding_max {
    ($ty:ident) => {
        impl $ty {
            fn max(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }
    };
}

/// A direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
#[repr(u8)]
pub enum Way {
    /// By this much.
    Up(u8),
    /// By this much.
    Down(u8),
}

/// The directions as seen in a mirror.
pub mod mirrored {
    pub use super::Way::{Down as Up, Up as Down};
}
