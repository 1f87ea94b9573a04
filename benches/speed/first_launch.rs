//! The first launch of a new process, with lanefold's disk cache warm and cold.
//!
//! The drivers' own caches are off, or they would hide the difference.

use std::time::Instant;

use anyhow::Result;
use lanefold::prelude::*;
use tempfile::TempDir;

use crate::{
    Arena,
    support::{
        FACTOR, Goal, LONG_PERIOD, Row, check, input, inputs, process::time_child, shapes::scale,
    },
};

const WORK: &str = "first launch, cache warm";
const ROUNDS: usize = 3;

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
