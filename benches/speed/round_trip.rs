//! Small launches, whose time is mostly the host's: one whose index changes each time, one whose
//! result is read back, and one that is only waited for.

use std::time::Instant;

use anyhow::{Result, ensure};
use lanefold::{algo, prelude::*};
use rayon::prelude::*;

use crate::{
    Arena,
    support::{
        Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, input, inputs, is_gpu, on_device,
        on_host,
    },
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
    read_back(arena)?;
    wait(arena)
}

fn wait(Arena { bench, device, .. }: &mut Arena) -> Result<()> {
    const LEN: usize = 1000;
    let work = "a launch of 1,000 items and its wait";
    if is_gpu(device) || !bench.wants(work) {
        return Ok(());
    }
    let (host_x, mut host_y) = (inputs(LEN, LONG_PERIOD), inputs(LEN, SHORT_PERIOD));
    let (x, mut y) = (device.upload(&host_x)?, device.upload(&host_y)?);
    // Each second update undoes the one before.
    let (mut step, mut host_step) = (-1.0, -1.0);
    let ours = || {
        step = -step;
        device.launch(LEN, update(step, &x, &mut y))?;
        device.sync()
    };
    let peer = || {
        host_step = -host_step;
        (host_y.par_iter_mut().zip(&host_x)).for_each(|(y, x)| *y += host_step * x);
    };
    let seconds = in_turn([&mut on_device(device, ours), &mut on_host(peer)])?;
    for (found, step) in [(y.to_vec()?, step), (host_y, host_step)] {
        check(work, &found, |i| {
            input(i, SHORT_PERIOD) + f32::max(step, 0.0) * host_x[i]
        })?;
    }
    Row {
        work,
        against: "rayon",
        seconds,
        goal: match device.info().backend {
            Backend::Cpu => Goal::TimeAtMost(1.0),
            _ => Goal::None,
        },
    }
    .print(device);
    Ok(())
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
