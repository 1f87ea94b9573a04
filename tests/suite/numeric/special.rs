//! `special`, against the correctly rounded functions of `pxfm`.

use lanefold::prelude::*;
use lanefold::special::{erf, erfc, ln_gamma};

use crate::differential::random::{Random, first_seed};
use crate::support::{Outcome, each_device, has_f64, scaled};

const BOUND: f64 = 8.0;

#[device]
fn all<T: Float>(x: T) -> [T; 3] {
    [erf(x), erfc(x), ln_gamma(x)]
}

fn inputs<T: Float>(count: usize) -> Vec<T> {
    let random = &mut Random(first_seed());
    let mut inputs = vec![T::ZERO, T::MIN_POSITIVE, T::MAX, T::INFINITY, T::NAN];
    inputs.extend([0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 8.0, 28.0].map(T::from_f32));
    inputs.extend(inputs.clone().into_iter().map(|it| -it));
    inputs.extend((0..count).map(|_| {
        let unit = random.bits() as i64 as f64 / i64::MAX as f64;
        match random.below(6) {
            0 => T::from_bits(T::Bits::from_u64(random.bits())),
            1 => T::from_f64(30.0 * unit),
            2 => T::from_f64(9.0 * unit),
            3 => T::from_f64(random.between(0, 12) as f64 - 9.0 + unit.powi(9)),
            _ => T::from_f64(3.0 * unit),
        }
    }));
    // Some devices flush denormals.
    inputs.retain(|x| x.is_normal() || *x == T::ZERO || !x.is_finite());
    inputs
}

/// `pxfm` gives NaN for some of the largest inputs, where two terms of Stirling's formula are enough.
fn exact_ln_gamma(x: f64) -> f64 {
    if x > 1e200 {
        x * (x.ln() - 1.0)
    } else {
        pxfm::f_lgamma(x)
    }
}

fn judge<T: Float>(place: &str, inputs: &[T], results: &[[T; 3]], flushes: bool) {
    let mut worst = [0.0f64; 3];
    for (x, found) in inputs.iter().map(|it| it.to_f64()).zip(results) {
        let exact = [pxfm::f_erf(x), pxfm::f_erfc(x), exact_ln_gamma(x)];
        let floors = [
            0.0,
            0.0,
            if x <= -0.5 {
                pxfm::f_lgamma(-x).max(1.0)
            } else {
                0.0
            },
        ];
        for k in 0..3 {
            let (found, rounded) = (found[k].to_f64(), T::from_f64(exact[k]).to_f64());
            let least = T::MIN_POSITIVE.to_f64();
            if found == rounded
                || found.is_nan() && rounded.is_nan()
                || flushes && rounded.abs() < least && found.abs() < least
            {
                continue;
            }
            let size = exact[k].abs().max(floors[k]).max(least);
            let ulp = size.log2().floor().exp2() * T::EPSILON.to_f64();
            let error = (found - exact[k]).abs() / ulp;
            assert!(
                error <= BOUND,
                "function {k} of {x:e} is {found:e}, and not {:e}",
                exact[k]
            );
            worst[k] = worst[k].max(error);
        }
    }
    println!(
        "{place}, {} bits: erf, erfc and ln_gamma are within {worst:.2?} ULP",
        T::Bits::BITS
    );
}

fn on_device<T: Float>(device: &Device, flushes: bool) -> Outcome {
    let inputs = inputs::<T>(scaled(if device.info().backend == Backend::Checker {
        300
    } else {
        10_000
    }));
    let (x, mut y) = (
        device.upload(&inputs)?,
        device.zeros::<[T; 3]>(inputs.len())?,
    );
    launch!(device, inputs.len(), |i| y[i] = all(x[i]))?;
    judge(&device.to_string(), &inputs, &y.to_vec()?, flushes);
    Ok(())
}

#[test]
fn special_functions_keep_their_bound() {
    fn on_host<T: Float>() {
        let inputs = inputs::<T>(scaled(10_000));
        judge(
            "the host",
            &inputs,
            &Vec::from_iter(inputs.iter().map(|&x| all(x))),
            false,
        );
    }
    on_host::<f32>();
    on_host::<f64>();
    each_device(|device| {
        let features = &device.info().features;
        on_device::<f32>(device, features.flushes_f32_denormals)?;
        if has_f64(device) {
            on_device::<f64>(device, features.flushes_f64_denormals)?;
        }
        Ok(())
    });
}
