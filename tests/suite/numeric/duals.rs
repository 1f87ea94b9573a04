//! `dual::Dual`, which is also the test of a `Float` that is not built in.

#[allow(dead_code)]
#[path = "../../../examples/fluid/solver/mod.rs"]
mod solver;

use std::f64::consts::TAU;

use half::f16;
use lanefold::{algo, dual::Dual, prelude::*, special};

use crate::support::{Outcome, each_device, open};
use solver::{Case, Flow, Grid};

const FUNCTIONS: usize = 44;

/// Every function of `Float`, for `x` between 0.1 and 0.9.
#[device]
fn functions<T: Float>(x: T) -> [T; FUNCTIONS] {
    let (y, half) = (x * x + T::from_usize(2), T::from_f32(0.5));
    let mut updated = y;
    updated *= x;
    updated -= half;
    updated /= y;
    [
        x + y,
        x - y,
        x * y,
        x / y,
        y % x,
        -x,
        updated,
        x.min(half),
        x.max(half),
        y.clamp(x, T::E),
        x.mul_add(y, x),
        (x - half).abs(),
        (y * T::PI).floor(),
        y.fract(),
        x.sqrt(),
        x.cbrt(),
        x.hypot(y),
        x.exp(),
        x.exp2(),
        x.exp_m1(),
        x.ln(),
        x.log2(),
        x.log10(),
        x.ln_1p(),
        y.powf(x),
        x.powi(-3),
        x.sin(),
        x.cos(),
        x.tan(),
        x.asin(),
        x.acos(),
        x.atan(),
        x.atan2(-y),
        x.sinh(),
        x.cosh(),
        x.tanh(),
        x.asinh(),
        y.acosh(),
        x.atanh(),
        y.copysign(x - half),
        special::erfc(y),
        special::ln_gamma(y),
        [x, y, x].into_iter().sum(),
        [x, y].into_iter().product(),
    ]
}

const POINTS: [f32; 3] = [0.23, 0.61, 0.83];

#[test]
fn every_derivative_agrees_with_a_finite_difference() {
    let slopes = POINTS.map(f64::from).map(|x| {
        let (above, below) = (functions(x + 1e-6), functions(x - 1e-6));
        std::array::from_fn::<_, FUNCTIONS, _>(|k| (above[k] - below[k]) / 2e-6)
    });
    let variables = POINTS.map(|x| Dual::new(x, 1.0));
    let check = |found: &[[Dual<f32>; FUNCTIONS]]| {
        for (point, found) in found.iter().enumerate() {
            for (k, (found, value)) in found.iter().zip(functions(POINTS[point])).enumerate() {
                let is_near = |a: f32, b: f64| (f64::from(a) - b).abs() <= 1e-5 * b.abs().max(0.1);
                assert!(is_near(found.value, value.into()), "function {k}: {found}");
                assert!(
                    is_near(found.derivative, slopes[point][k]),
                    "function {k}: {found}"
                );
            }
        }
    };
    check(&variables.map(functions));
    each_device(|device| {
        let (x, mut y) = (device.upload(&variables)?, device.zeros(3)?);
        launch!(device, 3, |i| y[i] = functions(x[i]))?;
        check(&y.to_vec()?);
        Ok(())
    });
}

#[test]
fn constants_add_nothing_and_duals_nest() {
    let (zero, x) = (Dual::new(0.0f64, 0.0), Dual::new(-2.0f64, 1.0));
    assert_eq!((zero.sqrt() + zero.hypot(zero) + x).derivative, 1.0);
    assert_eq!(x.powf(Dual::from_f64(3.0)).derivative, 12.0);
    assert_eq!((Dual::INFINITY * (zero + Dual::ONE)).derivative, 0.0);
    // The first derivative of its square is 0 here, and the second is not.
    let twice = Dual::new(Dual::new(0.0f64, 1.0), Dual::ONE);
    assert_eq!((twice * twice).exp().derivative.derivative, 2.0);
    assert_eq!(format!("{:.1}", x * x), "4.0 + -4.0ε");
    assert_eq!(
        (f16::TAU, f32::LOG10_2),
        (f16::from_f64(TAU), std::f32::consts::LOG10_2)
    );
}

#[test]
fn duals_work_in_reductions_and_algorithms() {
    each_device(|device| {
        let parts = |it: Dual<f32>| (it.value, it.derivative);
        let x = device.upload(&Vec::from_iter((0..100).map(|k| Dual::new(k as f32, 1.0))))?;
        assert_eq!(parts(algo::sum(&x)?), (4950.0, 100.0));
        assert_eq!(parts(algo::dot(&x, &x)?), (328_350.0, 9900.0));
        let largest = reduce!(device, 100, Dual::MIN, |a, b| a.max(b), |i| x[i] * x[i])?;
        assert_eq!(parts(largest), (9801.0, 198.0));
        let mut product = NdBuffer::zeros(device, [2, 2])?;
        algo::matmul(&x.view([2, 2])?, &x.view([2, 2])?, &mut product)?;
        assert_eq!(parts(product.to_vec()?[3]), (11.0, 9.0));
        Ok(())
    });
}

/// The energy of a sheared vortex after some steps of the flow solver.
fn energy<T: Float>(device: &Device, viscosity: T) -> anyhow::Result<T> {
    let grid = Grid {
        cells: [16; 2],
        periodic: [true; 2],
    };
    let (k, stream) = (T::from_f64(TAU / 16.0), [T::ZERO; 2]);
    let start = device_fn!(|at: [T; 2]| {
        let (y, x) = (k * at[0] + T::ONE, k * at[1] + T::LN_2);
        [x.cos() * y.sin(), (y + y).cos() - x.sin() * y.cos()]
    });
    let nothing = device_fn!(|_: [T; 2]| T::INFINITY);
    let mut flow = Flow::new(
        device,
        Case {
            grid,
            viscosity,
            stream,
        },
        nothing,
        start,
    )?;
    (0..10).try_for_each(|_| flow.step())?;
    flow.energy()
}

/// A driver would take a minute to compile the solver twice.
#[test]
fn the_flow_solver_gives_the_derivative_of_its_energy_by_its_viscosity() -> Outcome {
    let (device, viscosity, step) = (open("cpu"), 0.05, 1e-7);
    let found = energy(&device, Dual::new(viscosity, 1.0))?;
    let [above, at, below] = [step, 0.0, -step].map(|it| energy(&device, viscosity + it).unwrap());
    let slope = (above - below) / (2.0 * step);
    assert!(
        (found.value / at - 1.0).abs() < 1e-12,
        "{found} against {at}"
    );
    assert!(
        slope < -0.1 && (found.derivative / slope - 1.0).abs() < 1e-5,
        "{found} against {slope}"
    );
    Ok(())
}
