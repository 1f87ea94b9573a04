//! The traits of `num-traits` as bounds, against that crate on the host.

use std::ops::Add;

use lanefold::ops::DeviceFloat;
use lanefold::prelude::*;
use num_traits::{Float, One, Zero};

use crate::support::*;

#[device]
fn evaluate<T: Float>(x: T, n: usize) -> [T; 12] {
    let half = T::from(0.5).unwrap();
    [
        half * x - T::one() / x % T::from(n).unwrap(),
        -x.abs().sqrt() + Float::floor(x),
        x.mul_add(x, T::epsilon()).powi(3),
        x.clamp(T::zero(), half).copysign(T::neg_zero()),
        x.max(T::min_value()).min(T::max_value()).recip(),
        if x < half || x == T::infinity() {
            T::neg_infinity()
        } else {
            T::min_positive_value()
        },
        if x.is_zero() || x.is_one() {
            T::nan()
        } else {
            x.signum()
        },
        if x.is_finite() && x.is_sign_negative() {
            x.ceil()
        } else {
            x.round()
        },
        T::from(x.to_f32().unwrap()).unwrap(),
        <T as Zero>::zero() + One::one(),
        x.to_degrees(),
        x.fract() + x.trunc().to_radians(),
    ]
}

#[kernel]
fn run<T: num_traits::Float>(x: &[T], y: &mut [[T; 12]]) {
    let i = global_linear_id();
    y[i] = evaluate(x[i], i + 1);
}

fn agrees<T: DeviceFloat + std::fmt::Debug>(device: &Device) -> Outcome {
    let x = [0.0, 1.0, -2.75, 0.3, 1e9].map(|x| T::from(x).unwrap());
    let mut y = device.zeros(x.len())?;
    device.launch(x.len(), run(&device.upload(&x)?, &mut y))?;
    let expected = Vec::from_iter((0..x.len()).map(|i| evaluate(x[i], i + 1)));
    assert_eq!(format!("{:?}", y.to_vec()?), format!("{expected:?}"));
    Ok(())
}

#[test]
fn a_float_bound_gives_the_hosts_results() {
    each_device(|device| {
        agrees::<f32>(device)?;
        with_widest_float!(agrees(device))
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Greatest(u32);

#[device]
impl Add for Greatest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

#[device]
impl Zero for Greatest {
    fn zero() -> Self {
        Self(1)
    }

    fn is_zero(&self) -> bool {
        self.0 <= 1
    }
}

#[kernel]
fn total<T: Zero + DeviceType>(x: &mut [T]) {
    x[0] = x.iter().fold(T::zero(), |sum, &term| sum + term);
    x[1].set_zero();
}

#[test]
fn zero_and_one_cover_integers_and_users_types() {
    each_device(|device| {
        let mut x = device.upload(&[3, 9, 4].map(Greatest))?;
        device.launch(1, total(&mut x))?;
        assert_eq!(x.to_vec()?, [9, 1, 4].map(Greatest));
        let mut y = device.upload(&[3i32, 9, 4])?;
        device.launch(1, total(&mut y))?;
        launch!(device, 3, |i| y[i] += if y[i].is_zero() {
            i32::one()
        } else {
            i32::zero()
        })?;
        assert_eq!(y.to_vec()?, [16, 1, 4]);
        Ok(())
    });
}
