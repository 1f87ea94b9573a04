//! Float identities that hold for real numbers only, which optimisers like to apply.

use lanefold::prelude::*;

use crate::support::*;

const CASES: usize = 24;

macro_rules! identities {
    ($module:ident, $float:ident) => {
        mod $module {
            use super::*;

            #[device]
            #[allow(clippy::eq_op, clippy::neg_multiply, clippy::neg_cmp_op_on_partial_ord)]
            fn identities(x: $float, y: $float) -> [$float; CASES] {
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
                ]
            }

            #[kernel]
            fn apply(x: &[$float], y: &[$float], out: &mut [[$float; CASES]]) {
                let [i, j] = global_id();
                out[global_linear_id()] = identities(x[i], y[j]);
            }

            pub fn faults(device: &Device) -> anyhow::Result<Vec<String>> {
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
                let n = values.len();
                let (input, mut out) = (device.upload(&values)?, device.zeros(n * n)?);
                device.launch([n, n], apply(&input, &input, &mut out))?;
                let (out, mut faults) = (out.to_vec()?, Vec::new());
                for case in 0..CASES {
                    faults.extend((0..n * n).find_map(|at| {
                        let (x, y) = (values[at / n], values[at % n]);
                        let (got, want) = (out[at][case], identities(x, y)[case]);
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
    Ok([single::faults(device)?, double::faults(device)?].concat())
}

#[test]
fn no_identity_loses_a_nan_an_infinity_or_a_sign() {
    each_device(|device| {
        assert_eq!(faults(device)?, [""; 0]);
        Ok(())
    });
}
