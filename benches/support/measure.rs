//! Times contenders in turn, so that whatever else the machine does falls on all of them alike.
//!
//! Every time is the host's clock over a batch of queued runs and one wait. That is the only clock
//! which all the APIs share, and it counts the cost of launching too.

use std::time::Instant;

use anyhow::{Context, Result};
use lanefold::Device;
use lanefold_runtime::hooks;

/// The shortest and longest batch. Between them, the wait at its end is about 1% of it.
const BATCH_SECONDS: (f64, f64) = (0.006, 0.04);
const FEWEST_ROUNDS: usize = 5;
/// How long a comparison lasts. An idle GPU takes a third of this to raise its clock, and the
/// median must come after that.
const COMPARE_SECONDS: f64 = 1.0;
/// The longest wait for a device to settle on its variants.
const WARM_UP_SECONDS: f64 = 20.0;

/// How many times a CPU's buffers are made anew in [`best_placed`].
const PLACEMENTS: usize = 5;

/// Does its work the given number of times, waits, and returns the seconds for each.
pub type Contender<'a> = &'a mut dyn FnMut(u32) -> Result<f64>;

/// The contender that calls `launch` to queue work on `device`. Its first call goes on until the device
/// has compiled the fastest variants, and has finished autotuning.
pub fn on_device<'a>(
    device: &'a Device,
    mut launch: impl FnMut() -> lanefold::Result<()> + 'a,
) -> impl FnMut(u32) -> Result<f64> + 'a {
    let (mut provisional, mut is_warm) = (None, false);
    move |runs| {
        let start = Instant::now();
        while provisional != Some(hooks::provisional_launches(device))
            && !is_warm
            && start.elapsed().as_secs_f64() < WARM_UP_SECONDS
        {
            provisional = Some(hooks::provisional_launches(device));
            launch()?;
            device.sync()?;
        }
        is_warm = true;
        let start = Instant::now();
        for _ in 0..runs {
            launch()?;
        }
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }
}

/// The contender that calls `work`, which returns when it is done.
pub fn on_host(mut work: impl FnMut()) -> impl FnMut(u32) -> Result<f64> {
    move |runs| {
        let start = Instant::now();
        (0..runs).for_each(|_| work());
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }
}

/// The median seconds for one run of each contender.
pub fn in_turn<const N: usize>(contenders: [Contender; N]) -> Result<[f64; N]> {
    let times = medians(N, COMPARE_SECONDS, |index, runs| contenders[index](runs))?;
    Ok(std::array::from_fn(|index| times[index]))
}

/// The median seconds for one run of a contender that has no peer, on a device that is already busy.
pub fn alone(contender: Contender) -> Result<f64> {
    Ok(medians(1, COMPARE_SECONDS / 8.0, |_, runs| contender(runs))?[0])
}

/// Each side's least time over several calls of `compare`, which makes both sides' buffers and
/// returns them, so that the next call gets other memory.
///
/// Where pages lie decides how they share a CPU's last cache. When the data nearly fills that, one
/// kernel's time differs by half between two sets of buffers.
pub fn best_placed<Buffers>(
    device: &Device,
    mut compare: impl FnMut() -> Result<([f64; 2], Buffers)>,
) -> Result<[f64; 2]> {
    let count = if super::is_gpu(device) { 1 } else { PLACEMENTS };
    let all: Vec<([f64; 2], Buffers)> = (0..count).map(|_| compare()).collect::<Result<_>>()?;
    Ok([0, 1].map(|side| {
        let seconds = all.iter().map(|each| each.0[side]);
        seconds.fold(f64::INFINITY, f64::min)
    }))
}

/// The fastest of a peer's `variants`, each run by `time` as a [`Contender`] is.
pub fn fastest<T>(mut variants: Vec<T>, mut time: impl FnMut(&T, u32) -> Result<f64>) -> Result<T> {
    let times = medians(variants.len(), 0.0, |index, runs| {
        time(&variants[index], runs)
    })?;
    let best = (0..times.len()).min_by(|&a, &b| times[a].total_cmp(&times[b]));
    Ok(variants.swap_remove(best.context("the peer has no variant that fits the device")?))
}

/// Runs `count` contenders in rounds, for at least `seconds`.
fn medians(
    count: usize,
    seconds: f64,
    mut time: impl FnMut(usize, u32) -> Result<f64>,
) -> Result<Vec<f64>> {
    let runs: Vec<u32> = (0..count)
        .map(|index| batch(|runs| time(index, runs)))
        .collect::<Result<_>>()?;
    let mut samples = vec![Vec::new(); count];
    let (start, mut round) = (Instant::now(), 0);
    while round < FEWEST_ROUNDS || start.elapsed().as_secs_f64() < seconds {
        for index in (0..count).map(|place| (place + round) % count) {
            if runs[index] > 1 {
                // Takes the caches and the device back from the contender before.
                time(index, 1)?;
            }
            samples[index].push(time(index, runs[index])?);
        }
        round += 1;
    }
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Ok(samples.into_iter().map(median).collect())
}

/// How many runs make one batch.
fn batch(mut time: impl FnMut(u32) -> Result<f64>) -> Result<u32> {
    let (shortest, longest) = BATCH_SECONDS;
    // The first run compiles.
    time(1)?;
    let alone = time(1)?;
    let runs = (shortest / alone).ceil();
    if runs == 1.0 {
        return Ok(1);
    }
    let each = time(runs as u32)?;
    Ok(((100.0 * (alone - each)).clamp(shortest, longest) / each).ceil() as u32)
}
