//! The first launch of a new process, with lanefold's disk cache warm and cold.
//!
//! The drivers' own caches are off, or they would hide the difference.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use lanefold::prelude::*;
use tempfile::TempDir;

use crate::{
    Arena,
    support::{FACTOR, Goal, LONG_PERIOD, Row, check, input, inputs, shapes::scale},
};

/// Set to a selector, it makes this binary time one launch there and exit.
pub const CHILD: &str = "LANEFOLD_BENCH_FIRST_LAUNCH";

const WORK: &str = "first launch, cache warm";
const ROUNDS: usize = 3;
const DRIVER_CACHES_OFF: [(&str, &str); 4] = [
    ("POCL_KERNEL_CACHE", "0"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("CUDA_CACHE_DISABLE", "1"),
];

pub fn measure(Arena { bench, device, .. }: &mut Arena) -> Result<()> {
    if !bench.wants(WORK) {
        return Ok(());
    }
    let [mut warm, mut cold] = [[0.0; ROUNDS]; 2];
    for round in 0..ROUNDS {
        let cache = TempDir::new()?;
        cold[round] = time_child(device, cache.path())?;
        warm[round] = time_child(device, cache.path())?;
    }
    let seconds = [warm, cold].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    Row {
        work: WORK,
        against: "cache cold",
        seconds,
        goal: Goal::None,
    }
    .print(device);
    Ok(())
}

fn time_child(device: &Device, cache: &Path) -> Result<f64> {
    let output = Command::new(env::current_exe()?)
        .env(CHILD, &device.info().selector)
        .env("LANEFOLD_CACHE", cache)
        .envs(DRIVER_CACHES_OFF)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(
        output.status.success(),
        "the new process failed ({})",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// Prints the seconds from the first launch to its end, on a device that is already open.
pub fn child(selector: &str) -> Result<()> {
    let device = Device::open(selector)?;
    let shape = [4, 4, 16, 16];
    let src = device.upload(&inputs(shape.iter().product(), LONG_PERIOD))?;
    let mut dst = device.zeros(src.len())?;
    device.sync()?;
    let start = Instant::now();
    device.launch(
        shape,
        scale(FACTOR, &src.view(shape)?, &mut dst.view_mut(shape)?),
    )?;
    device.sync()?;
    println!("{}", start.elapsed().as_secs_f64());
    check("the first launch", &dst.to_vec()?, |index| {
        FACTOR * input(index, LONG_PERIOD)
    })
}
