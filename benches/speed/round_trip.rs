//! Small launches, whose time is mostly the host's: one whose index changes each time, and one whose
//! result is read back.

use std::time::Instant;

use anyhow::{Result, ensure};
use lanefold::{algo, prelude::*};

use crate::{
    Arena,
    support::{Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, input, inputs, on_device},
};

const GOAL: Goal = Goal::TimeAtMost(1.1);

/// One step of Floyd and Warshall's algorithm.
#[kernel]
fn relax(distances: &[f32], n: usize, k: usize, shorter: &mut [f32]) {
    let [i, j] = global_id();
    shorter[i * n + j] = distances[i * n + j].min(distances[i * n + k] + distances[k * n + j]);
}

#[kernel]
fn update(step: f32, x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] += step * x[i];
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    new_index(arena)?;
    read_back(arena)
}

fn new_index(
    Arena {
        bench,
        device,
        cuda,
        ..
    }: &mut Arena,
) -> Result<()> {
    const N: usize = 1024;
    let work = "a new index each launch, 1024^2";
    let Some(cuda) = cuda.as_mut().filter(|_| bench.wants(work)) else {
        return Ok(());
    };
    let distances = device.upload(&inputs(N * N, LONG_PERIOD))?;
    let (mut shorter, mut k) = (device.zeros(N * N)?, 0);
    let ours = || {
        k = (k + 1) % N;
        device.launch([N, N], relax(&distances, N, k, &mut shorter))
    };
    let mut peer = |runs: u32| cuda.time("relax", &[N], runs);
    let seconds = in_turn([&mut on_device(device, ours), &mut peer])?;
    let distance = |i: usize, j: usize| input(i * N + j, LONG_PERIOD);
    let expected =
        |at: usize| distance(at / N, at % N).min(distance(at / N, k) + distance(k, at % N));
    check(work, &shorter.to_vec()?, expected)?;
    Row {
        work,
        against: "plain CUDA",
        seconds,
        goal: GOAL,
    }
    .print(device);
    Ok(())
}

fn read_back(
    Arena {
        bench,
        device,
        cuda,
        ..
    }: &mut Arena,
) -> Result<()> {
    const LEN: usize = 1 << 18;
    let work = "an update and a dot read back, 2^18";
    let Some(cuda) = cuda.as_mut().filter(|_| bench.wants(work)) else {
        return Ok(());
    };
    let x = device.upload(&inputs(LEN, LONG_PERIOD))?;
    let (mut y, mut step, mut found) = (device.upload(&inputs(LEN, SHORT_PERIOD))?, -1.0, 0.0);
    let mut ours = |runs: u32| {
        let start = Instant::now();
        for _ in 0..runs {
            // Each second update undoes the one before.
            step = -step;
            device.launch(LEN, update(step, &x, &mut y))?;
            found = algo::dot(&x, &y)?;
        }
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    };
    let mut peer = |runs: u32| cuda.time("update_and_dot", &[LEN], runs);
    let seconds = in_turn([&mut ours, &mut peer])?;
    let product = |i: usize| {
        let x = input(i, LONG_PERIOD);
        f64::from(x * (input(i, SHORT_PERIOD) + step.max(0.0) * x))
    };
    let expected: f64 = (0..LEN).map(product).sum();
    ensure!(
        (f64::from(found) / expected - 1.0).abs() < 1e-5,
        "the dot product is {found}, not {expected}"
    );
    Row {
        work,
        against: "CUDA and cuBLAS",
        seconds,
        goal: GOAL,
    }
    .print(device);
    Ok(())
}
