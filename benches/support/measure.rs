//! Times contenders in turn, so that whatever else the machine does falls on all of them alike.
//!
//! Every time is the host's clock over a batch of queued runs and one wait. That is the only clock
//! which all the APIs share, and it counts the cost of launching too.

use std::time::Instant;

use anyhow::{Context, Result};
use lanefold::Device;

/// A batch is this long, so that the wait at its end is about 1% of it.
const BATCH_SECONDS: f64 = 0.008;
const MOST_ROUNDS: usize = 21;
const FEWEST_ROUNDS: usize = 5;
/// Slow contenders get fewer rounds, to fit in about this long.
const TOTAL_SECONDS: f64 = 1.5;

/// Does its work the given number of times, waits, and returns the seconds for each.
pub type Contender<'a> = &'a mut dyn FnMut(u32) -> Result<f64>;

/// The contender that calls `launch` to queue work on `device`.
pub fn on_device<'a>(
    device: &'a Device,
    mut launch: impl FnMut() -> lanefold::Result<()> + 'a,
) -> impl FnMut(u32) -> Result<f64> + 'a {
    move |runs: u32| {
        let start: Instant = Instant::now();
        for _ in 0..runs {
            launch()?;
        }
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }
}

/// The contender that calls `work`, which returns when it is done.
pub fn on_host(mut work: impl FnMut()) -> impl FnMut(u32) -> Result<f64> {
    move |runs: u32| {
        let start: Instant = Instant::now();
        (0..runs).for_each(|_: u32| work());
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }
}

/// The median seconds for one run of each contender.
pub fn in_turn<const N: usize>(mut contenders: [Contender; N]) -> Result<[f64; N]> {
    let times: Vec<f64> = medians(N, MOST_ROUNDS, BATCH_SECONDS, |index: usize, runs: u32| {
        contenders[index](runs)
    })?;
    Ok(std::array::from_fn(|index: usize| times[index]))
}

/// The fastest of a peer's `variants`, each run by `time` as a [`Contender`] is.
pub fn fastest<T>(mut variants: Vec<T>, mut time: impl FnMut(&T, u32) -> Result<f64>) -> Result<T> {
    let times: Vec<f64> = medians(
        variants.len(),
        FEWEST_ROUNDS,
        BATCH_SECONDS / 2.0,
        |index: usize, runs: u32| time(&variants[index], runs),
    )?;
    let best: Option<usize> =
        (0..times.len()).min_by(|&a: &usize, &b: &usize| times[a].total_cmp(&times[b]));
    Ok(variants.swap_remove(best.context("the peer has no variant that fits the device")?))
}

fn medians(
    count: usize,
    most_rounds: usize,
    batch: f64,
    mut time: impl FnMut(usize, u32) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut runs: Vec<u32> = vec![1; count];
    let mut round_seconds: f64 = 0.0;
    for (index, runs) in runs.iter_mut().enumerate() {
        // The first run compiles. One short run is mostly its wait, so size the batch twice.
        time(index, 1)?;
        let mut each: f64 = 0.0;
        for _ in 0..2 {
            each = time(index, *runs)?;
            *runs = (batch / each).ceil().clamp(1.0, 1e5) as u32;
        }
        round_seconds += each * f64::from(*runs);
    }
    let rounds: usize =
        ((TOTAL_SECONDS / round_seconds) as usize).clamp(FEWEST_ROUNDS, most_rounds) | 1;
    let mut samples: Vec<Vec<f64>> = vec![Vec::new(); count];
    for round in 0..rounds {
        for index in (0..count).map(|place: usize| (place + round) % count) {
            if runs[index] > 1 {
                // Takes the caches and the device back from the contender before.
                time(index, 1)?;
            }
            samples[index].push(time(index, runs[index])?);
        }
    }
    let median = |mut times: Vec<f64>| -> f64 {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Ok(samples.into_iter().map(median).collect())
}
