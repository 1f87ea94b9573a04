//! `reduce!`, `reduce_axis` and a struct of views on a GPU, against a copy or against their plain twins.

use anyhow::{Result, ensure};
use lanefold::{algo, prelude::*};
use rayon::prelude::*;

use crate::support::{Contender, Goal, Row, check, in_turn, on_device};
use crate::{Arena, LONG_PERIOD, balanced, balanced_inputs};

const SIDE: usize = 512;

impl Arena<'_> {
    /// Times `ours`, which reads `len` elements, against a copy that moves as many bytes.
    fn compare_with_copy(
        &mut self,
        work: &str,
        ours: Contender,
        len: usize,
        least: f64,
    ) -> Result<()> {
        let cuda = self.cuda.as_mut().expect("these rows are for a GPU");
        let seconds = in_turn([ours, &mut |runs| cuda.time("copy", &[len / 2], runs)])?;
        let (against, goal) = ("CUDA copy", Goal::SpeedAtLeast(least));
        Row {
            work,
            against,
            seconds,
            goal,
        }
        .print(self.device);
        Ok(())
    }
}

fn cube(device: &Device) -> Result<NdBuffer<f32, 3>> {
    let values = balanced_inputs(SIDE.pow(3), LONG_PERIOD);
    Ok(device.upload(&values)?.into_shape([SIDE; 3])?)
}

fn interior() -> NdRange {
    NdRange::new([1..SIDE - 1, 1..SIDE - 1, 1..SIDE - 1])
}

fn is_inside(i: usize) -> bool {
    [i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE]
        .iter()
        .all(|k| (1..SIDE - 1).contains(k))
}

/// Checks that `found` holds the sum of the squares in the interior of `x`.
fn check_norm(found: &Buffer<f32>, x: &NdBuffer<f32, 3>) -> Result<()> {
    let inside = x
        .to_vec()?
        .into_par_iter()
        .enumerate()
        .filter(|&(i, _)| is_inside(i));
    let expected: f64 = inside.map(|(_, x)| f64::from(x).powi(2)).sum();
    let found = f64::from(found.to_vec()?[0]);
    ensure!(
        (found / expected - 1.0).abs() < 1e-5,
        "the norm is {found}, not {expected}"
    );
    Ok(())
}

pub fn norm(arena: &mut Arena) -> Result<()> {
    let device = arena.device;
    let (x, mut out) = (cube(device)?, device.zeros(1)?);
    let ours = || {
        reduce_into!(device, interior(), &mut out, 0.0, |a, b| a + b, |at| x[at]
            * x[at])
    };
    let work = "reduce! over the interior of 512^3";
    arena.compare_with_copy(work, &mut on_device(device, ours), (SIDE - 2).pow(3), 0.85)?;
    check_norm(&out, &x)
}

pub fn fused(arena: &mut Arena) -> Result<()> {
    let device = arena.device;
    let (x, mut y, mut z, mut out) = (
        cube(device)?,
        cube(device)?,
        cube(device)?,
        device.zeros(1)?,
    );
    // Both tend to `2 x`, which they reach after 25 runs.
    let ours = || {
        reduce_into!(device, interior(), &mut out, 0.0, |a, b| a + b, |at| {
            y[at] = 0.5 * y[at] + x[at];
            y[at] * y[at]
        })
    };
    let alone = || launch!(device, interior(), |at| z[at] = 0.5 * z[at] + x[at]);
    let seconds = in_turn([&mut on_device(device, ours), &mut on_device(device, alone)])?;
    let expected = |i: usize| balanced(i, LONG_PERIOD) * if is_inside(i) { 2.0 } else { 1.0 };
    check("the fused update", &y.to_vec()?, expected)?;
    check("the update", &z.to_vec()?, expected)?;
    check_norm(&out, &y)?;
    let (work, against) = ("an update fused with its norm, 512^3", "the update alone");
    Row {
        work,
        against,
        seconds,
        goal: Goal::TimeAtMost(1.1),
    }
    .print(device);
    Ok(())
}

pub fn axes(arena: &mut Arena) -> Result<()> {
    const N: usize = 8192;
    let (device, values) = (arena.device, balanced_inputs(N * N, LONG_PERIOD));
    let values: Vec<f32> = values.into_iter().map(f32::abs).collect();
    let x = device.upload(&values)?.into_shape([N, N])?;
    for (axis, shape, [along, across]) in [(0, [1, N], [N, 1]), (1, [N, 1], [1, N])] {
        let mut out = NdBuffer::zeros(device, shape)?;
        let ours =
            || algo::reduce_axis(&x, axis, &mut out, 0.0, device_fn!(|a: f32, b: f32| a + b));
        let work = format!("reduce_axis {axis} of {N}^2");
        arena.compare_with_copy(&work, &mut on_device(device, ours), N * N, 0.8)?;
        check(&work, &out.to_vec()?, |i| {
            (0..N).map(|k| values[i * across + k * along]).sum()
        })?;
    }
    Ok(())
}

#[derive(Clone, Copy, KernelArg)]
struct Operator<'a> {
    weights: &'a View<f32, 3>,
    x: &'a View<f32, 3>,
}

#[kernel]
fn together(operator: Operator, y: &mut View<f32, 3>) {
    let [i, j, k] = global_id();
    y[[i, j, k]] =
        operator.weights[[i, j, k]] * (operator.x[[i - 1, j, k]] + operator.x[[i, j + 1, k]]);
}

#[kernel]
fn apart(weights: &View<f32, 3>, x: &View<f32, 3>, y: &mut View<f32, 3>) {
    let [i, j, k] = global_id();
    y[[i, j, k]] = weights[[i, j, k]] * (x[[i - 1, j, k]] + x[[i, j + 1, k]]);
}

pub fn struct_of_views(arena: &mut Arena) -> Result<()> {
    let device = arena.device;
    let (weights, x, mut y, mut z) = (cube(device)?, cube(device)?, cube(device)?, cube(device)?);
    let ours = || device.launch(interior(), together(Operator::bind(&weights, &x), &mut y));
    let twin = || device.launch(interior(), apart(&weights, &x, &mut z));
    let seconds = in_turn([&mut on_device(device, ours), &mut on_device(device, twin)])?;
    let input = |i: usize| balanced(i, LONG_PERIOD);
    let expected = |i: usize| {
        input(i)
            * if is_inside(i) {
                input(i - SIDE * SIDE) + input(i + SIDE)
            } else {
                1.0
            }
    };
    check("the struct", &y.to_vec()?, expected)?;
    check("the views", &z.to_vec()?, expected)?;
    let (work, against) = ("a struct of views, 512^3", "the views apart");
    Row {
        work,
        against,
        seconds,
        goal: Goal::TimeAtMost(1.02),
    }
    .print(device);
    Ok(())
}
