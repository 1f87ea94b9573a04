//! The float methods that must give the host's very bits.

use lanefold::prelude::*;

use super::accuracy::may_flush;
use super::inputs::operands;
use crate::support::*;

macro_rules! methods {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            use lanefold::prelude::*;

            use super::super::table::{Code, Coded, table};

            // Adding 0 hides which zero `min` and `max` pick, and `abs` a NaN's sign.
            table! { |a: $ty, b: $ty|
                a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-2.0, 0.5), a.copysign(b), a.signum(),
                a.fract(), a.rem_euclid(b), a.midpoint(b), a.to_degrees(), a.to_radians(),
                a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal(),
                a.is_sign_positive(), a.is_sign_negative(), a.total_cmp(&b) as i8, a.next_up(),
                a.next_down(), a.to_bits(), $ty::from_bits(a.to_bits() >> 1), a.to_be_bytes()[1],
                $ty::from_be_bytes(a.to_le_bytes()), a.powi(0), a.powi(2), a.powi(3),
            }
        }
    )*};
}

methods!(narrow f32 wide f64);

/// Pairs of operands. Where denormals may flush, those that come near one are left out.
fn pairs<T: Float>(device: &Device) -> Vec<(T, T)> {
    let near_denormal = |x: T| x != T::ZERO && (x * x * x).abs() < T::MIN_POSITIVE;
    let rows = operands::<T>(scaled(300))
        .into_iter()
        .map(|[a, b, _]| (a, b));
    rows.filter(|&(a, b)| !may_flush::<T>(device) || !(near_denormal(a) || near_denormal(b)))
        .collect()
}

#[test]
fn exact_methods_agree_with_std() {
    each_device(|device| {
        narrow::check(device, &pairs(device))?;
        if !has_f64(device) {
            return Ok(());
        }
        wide::check(device, &pairs(device))
    });
}

/// Results that people expect to be whole, and methods made of two others.
#[device]
fn round_numbers<T: Float>(x: T, n: i32) -> [T; 12] {
    let (two, ten) = (T::from_f32(2.0), T::from_f32(10.0));
    let (sin, cos) = (x * T::ZERO).sin_cos();
    [
        x * ten / ten,
        (x * x).sqrt(),
        (x * x * x).cbrt(),
        x.powf(two),
        x.powi(n),
        two.powi(-n).recip(),
        x.min(ten).exp2().log2(),
        ten.powi(n).log10(),
        (x * two).log(x * two),
        (-x).div_euclid(two),
        sin,
        cos,
    ]
}

#[kernel]
fn run_round_numbers<T: Float>(inputs: &[(T, i32)], results: &mut [[T; 12]]) {
    let i = global_linear_id();
    results[i] = round_numbers(inputs[i].0, inputs[i].1);
}

#[test]
fn round_numbers_stay_round() {
    fn compare<T: Float>(device: &Device) -> Outcome {
        let inputs: Vec<_> = (1..30).map(|x| (T::from_f64(x.into()), x % 5)).collect();
        let mut results = device.zeros::<[T; 12]>(inputs.len())?;
        device.launch(
            inputs.len(),
            run_round_numbers(&device.upload(&inputs)?, &mut results),
        )?;
        for (&(x, n), found) in inputs.iter().zip(results.to_vec()?) {
            assert_eq!(found, round_numbers(x, n), "for {x} and {n}");
        }
        Ok(())
    }
    each_device(|device| {
        compare::<f32>(device)?;
        if !has_f64(device) {
            return Ok(());
        }
        compare::<f64>(device)
    });
}
