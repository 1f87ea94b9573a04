//! Float identities that hold for real numbers only, which optimisers like to apply.

use lanefold::prelude::*;

use crate::support::*;

const CASES: usize = 43;

macro_rules! identities {
    ($module:ident, $float:ident) => {
        mod $module {
            use super::*;

            #[device]
            #[allow(clippy::eq_op, clippy::neg_multiply, clippy::neg_cmp_op_on_partial_ord)]
            fn identities(x: $float, y: $float, wide: bool) -> [$float; CASES] {
                [
                    x * 0.0,
                    0.0 * x,
                    x * -0.0,
                    x + 0.0,
                    0.0 + x,
                    x - 0.0,
                    0.0 - x,
                    x - x,
                    x + -x,
                    x / x,
                    0.0 / x,
                    x / 0.0,
                    -x,
                    x * -1.0,
                    -(x - y),
                    (x + y) - y,
                    (x * 4.0) * 0.25,
                    x.mul_add(0.0, y),
                    x.mul_add(1.0, 0.0),
                    if x < y { x } else { y },
                    if !(x >= y) { x } else { y },
                    if x > 0.0 { x } else { -x },
                    if x == 0.0 { 0.0 } else { x },
                    if x - y < 0.0 { 1.0 } else { 2.0 },
                    if x.abs() >= 0.0 { 1.0 } else { 2.0 },
                    if -y.abs() <= 1.0 { 1.0 } else { 2.0 },
                    if x < 0.0 { x } else { 0.0 },
                    if y > -0.0 { y } else { -0.0 },
                    if x < 0.0 { -0.0 } else { x },
                    if y > -0.0 { 0.0 } else { y },
                    if x <= y { 1.0 } else { -0.0 },
                    if x > y { -0.0 } else { -1.0 },
                    -(if x == y { 1.0 } else { 0.0 }),
                    x.clamp(-3.0, 2.0).min(2.0),
                    Some(if x < 2.0 { 2.0 } else { x })
                        .filter(|&x| x > 2.0)
                        .unwrap_or(2.0),
                    (x + $float::NAN).floor(),
                    (if x >= 0.0 { -1.0 } else { -28.9 as $float }).trunc(),
                    x as i32 as $float,
                    if wide {
                        (y * 0.25) as i32 as f64 as $float
                    } else {
                        y
                    },
                    -((x != y) as u8 as $float),
                    -((if x >= 1.0 { 2 } else { 3 }) as $float - 2.0),
                    ((if y >= 1.0 { 2.0 } else { 3.0 }) - 2.0) * -1.0,
                    (if y > 0.5 { 1e30 } else { -1e30 as $float }).cosh(),
                ]
            }

            #[kernel]
            fn apply(
                #[specialize] wide: bool,
                x: &[$float],
                y: &[$float],
                out: &mut [[$float; CASES]],
            ) {
                let [i, j] = global_id();
                out[global_linear_id()] = identities(x[i], y[j], wide);
            }

            pub fn faults(device: &Device, group: [usize; 2]) -> anyhow::Result<Vec<String>> {
                let values = [
                    0.0,
                    -0.0,
                    1.0,
                    -2.0,
                    $float::MAX,
                    $float::INFINITY,
                    $float::NEG_INFINITY,
                    $float::NAN,
                ];
                let (n, wide) = (values.len(), has_f64(device));
                let (input, mut out) = (device.upload(&values)?, device.zeros(n * n)?);
                device.launch(
                    NdRange::new([n, n]).group(group),
                    apply(wide, &input, &input, &mut out),
                )?;
                let (out, mut faults) = (out.to_vec()?, Vec::new());
                for case in 0..CASES {
                    faults.extend((0..n * n).find_map(|at| {
                        let (x, y) = (values[at / n], values[at % n]);
                        let (got, want) = (out[at][case], identities(x, y, wide)[case]);
                        let same =
                            got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan());
                        (!same).then(|| {
                            format!(
                                "{} case {case} of {x:?}, {y:?}: {got:?}, not {want:?}",
                                stringify!($float)
                            )
                        })
                    }));
                }
                Ok(faults)
            }
        }
    };
}

identities!(single, f32);
identities!(double, f64);

/// The first wrong result of each identity.
pub fn faults(device: &Device) -> anyhow::Result<Vec<String>> {
    let mut faults = Vec::new();
    // On a CPU, small groups take the code without vectors.
    for group in [[8, 8], [1, 2]] {
        faults.extend(single::faults(device, group)?);
        if has_f64(device) {
            faults.extend(double::faults(device, group)?);
        }
    }
    Ok(faults)
}

#[test]
fn no_identity_loses_a_nan_an_infinity_or_a_sign() {
    each_device(|device| {
        assert_eq!(faults(device)?, [""; 0]);
        Ok(())
    });
}

#[device]
fn round_trips(x: f64, n: i64) -> [f64; 8] {
    [
        x as f32 as f64,
        n as f32 as f64,
        n as u64 as f32 as f64,
        n as i32 as f32 as f64,
        n as u32 as f32 as f64,
        n as f64 as f32 as f64,
        (n as f32 as i64 - n) as f64,
        x as i32 as f64,
    ]
}

#[kernel]
fn convert(x: &[f64], n: &[i64], out: &mut [[f64; 8]]) {
    let i = global_linear_id();
    out[i] = round_trips(x[i], n[i]);
}

#[test]
fn no_rounding_between_two_conversions_is_dropped() {
    // The last integer rounds one way directly, and the other way through an `f64`.
    let (x, n) = (
        [0.1, -1e300, 7.5],
        [(1 << 24) + 1, -123_456_789_012, (1 << 60) + (1 << 36) + 1],
    );
    each_device(|device| {
        if !has_f64(device) {
            return Ok(());
        }
        let mut out = device.zeros(3)?;
        device.launch(
            3,
            convert(&device.upload(&x)?, &device.upload(&n)?, &mut out),
        )?;
        assert_eq!(out.to_vec()?, [0, 1, 2].map(|i| round_trips(x[i], n[i])));
        Ok(())
    });
}

/// Whether the low bits of a float's conversion to 64 bits wrap, where a narrower one saturates.
pub fn wide_conversions_wrap(device: &Device) -> anyhow::Result<bool> {
    let host = [5e9f32, 1e19, 70_000.0, 3.5];
    let (x, mut out) = (device.upload(&host)?, device.zeros::<u32>(4)?);
    launch!(device, 4, |i| out[i] = x[i] as u64 as u32)?;
    Ok(out.to_vec()? == host.map(|x| x as u64 as u32))
}

#[test]
fn two_conversions_are_not_one_that_saturates() {
    each_device(|device| {
        assert!(wide_conversions_wrap(device)?);
        Ok(())
    });
}
