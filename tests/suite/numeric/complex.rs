//! num-complex's `Complex` in buffers and kernels, against that crate on the host.

use lanefold::ops::DeviceFloat;
use lanefold::{algo, prelude::*};
use num_complex::{Complex, Complex32};
use num_traits::{Float, NumAssign, One, Zero};

use crate::support::*;

#[device]
#[allow(clippy::op_ref)]
fn arithmetic<T: Float + NumAssign>(a: Complex<T>, b: Complex<T>) -> [Complex<T>; 15] {
    let Complex { re: s, im: t } = b;
    let mut changed = a;
    changed += b;
    changed *= a;
    changed -= s;
    changed /= b;
    changed.im = -changed.im;
    [
        changed,
        -a - &b,
        &a * b + t,
        &a / &b,
        a * s,
        a / t,
        a.conj().scale(s).unscale(t),
        a.inv() * Complex::i(),
        a.powu(6),
        a.powi(-3) + a.powi(0),
        Complex::new(a.norm_sqr(), t),
        [a, b, a].iter().sum(),
        [a, b].into_iter().product(),
        if a == b || a.is_zero() {
            Complex::one()
        } else {
            s.into()
        },
        Zero::zero(),
    ]
}

#[device]
fn functions<T: Float>(a: Complex<T>, b: Complex<T>) -> [Complex<T>; 13] {
    let (radius, phase) = a.to_polar();
    [
        Complex::new(radius, phase),
        Complex::from_polar(b.re, b.im),
        Complex::cis(a.re),
        a.exp(),
        a.ln(),
        a.sqrt(),
        a.powf(b.re),
        a.powc(b),
        a.sin(),
        a.cos(),
        a.tan(),
        a.sinh() + a.cosh(),
        a.tanh(),
    ]
}

#[kernel]
fn evaluate<T: Float + NumAssign>(
    pairs: &[[Complex<T>; 2]],
    exact: &mut [[Complex<T>; 15]],
    close: &mut [[Complex<T>; 13]],
) {
    let i = global_linear_id();
    let [a, b] = pairs[i];
    (exact[i], close[i]) = (arithmetic(a, b), functions(a, b));
}

fn agrees<T: DeviceFloat + NumAssign + std::fmt::Debug>(device: &Device) -> Outcome {
    let parts = [
        0.0,
        -0.0,
        0.7,
        -1.3,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let parts = parts.map(|x| T::from(x).unwrap());
    let numbers = Vec::from_iter(
        parts
            .iter()
            .flat_map(|&re| parts.map(|im| Complex::new(re, im))),
    );
    let others = [numbers[0], numbers[17], numbers[23]];
    let pairs = Vec::from_iter(numbers.iter().flat_map(|&a| others.map(|b| [a, b])));
    let (mut exact, mut close) = (device.zeros(pairs.len())?, device.zeros(pairs.len())?);
    device.launch(
        pairs.len(),
        evaluate(&device.upload(&pairs)?, &mut exact, &mut close),
    )?;

    let is_same = |x: T, y: T| x == y && x.signum() == y.signum() || x.is_nan() && y.is_nan();
    let is_near = |x: T, y: T| {
        is_same(x, y)
            || !y.is_zero()
                && (x - y).abs() < T::epsilon() * T::from(64).unwrap() * y.abs().max(T::one())
    };
    for ((&[a, b], exact), close) in pairs.iter().zip(exact.to_vec()?).zip(close.to_vec()?) {
        for (k, (x, y)) in exact.into_iter().zip(arithmetic(a, b)).enumerate() {
            assert!(
                is_same(x.re, y.re) && is_same(x.im, y.im),
                "{k} of {a:?} and {b:?}: {x:?}, not {y:?}"
            );
        }
        for (k, (x, y)) in close.into_iter().zip(functions(a, b)).enumerate() {
            assert!(
                is_near(x.re, y.re) && is_near(x.im, y.im),
                "{k} of {a:?} and {b:?}: {x:?}, not {y:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn operators_have_the_hosts_bits_and_functions_its_special_cases() {
    each_device(|device| match device.info().backend {
        Backend::Cpu => agrees::<f64>(device),
        _ => agrees::<f32>(device),
    });
}

#[test]
fn complex_numbers_work_in_closures_and_algorithms() {
    each_device(|device| {
        let data = Vec::from_iter((0..4).map(|k| Complex32::new(k as f32, 1.0)));
        let (x, mut y) = (device.upload(&data)?, device.zeros::<Complex32>(4)?);
        let c = Complex32::new(0.5, -2.0);
        let formula = |z: Complex32| 2.0 * z + (1.0 - c) * Complex::I + 4.0 / (1.0 + z);
        launch!(device, 4, |i| {
            let z = x[i];
            y[i] = 2.0 * z + (1.0 - c) * Complex::I + 4.0 / (1.0 + z)
        })?;
        assert_eq!(
            y.to_vec()?,
            Vec::from_iter(data.iter().copied().map(formula))
        );
        let special = [
            (-1.0, -2.0),
            (f32::INFINITY, f32::NAN),
            (0.0, f32::INFINITY),
        ];
        let x_special = device.upload(&special.map(|(re, im)| Complex::new(re, im)))?;
        let mut kinds = device.zeros::<[bool; 4]>(3)?;
        launch!(device, 3, |i| {
            let z = x_special[i];
            kinds[i] = [
                z.l1_norm() == 3.0,
                z.is_finite(),
                z.is_nan(),
                z.is_infinite(),
            ]
        })?;
        let found = Vec::from_iter(kinds.to_vec()?.iter().map(|it| it.map(u8::from)));
        assert_eq!(found, [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]);
        assert_eq!(algo::sum(&x)?, data.iter().sum());
        assert_eq!(algo::dot(&x, &x)?, data.iter().map(|z| z * z).sum());
        Ok(())
    });
}
