//! Long runs, each in a process of its own: to measure its memory, and to go without Vulkan's
//! validation layer, which is too slow for them. The layer sees a shorter run.

use std::{env, thread};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, double, store};
use crate::queues::model;
use crate::support::{Outcome, each_device, in_child};

/// Runs `test` on every device, in a process with no validation layer.
fn alone(test: fn(&Device) -> Outcome) {
    let without = env::var("LANEFOLD_TEST_WITHOUT").unwrap_or_default() + ",layer";
    in_child("alone", &[("LANEFOLD_TEST_WITHOUT", &without)], || {
        each_device(test);
        Ok(())
    });
}

fn resident_mib() -> usize {
    let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
    pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() / 256
}

/// Runs a tenth of `total` to warm up, and then the rest, which must not make the process grow.
/// That is measured only on Linux.
fn in_flat_memory(total: usize, mut run: impl FnMut(usize) -> Outcome) -> Outcome {
    if cfg!(not(target_os = "linux")) {
        return run(total);
    }
    run(total / 10)?;
    let before = resident_mib();
    run(total - total / 10)?;
    let after = resident_mib();
    assert!(after <= before + 24, "grew from {before} to {after} MiB");
    Ok(())
}

fn mixed_work(device: &Device, seed: u32, commands: usize) -> lanefold::Result<()> {
    let mut total = device.zeros::<u32>(64)?;
    let mut expected = 0u32;
    // A round is ten commands.
    for round in 0..commands as u32 / 10 {
        let value = seed * 1000 + round;
        let x = device.upload(&[value; 64])?;
        let mut y = device.zeros::<u32>(64)?;
        let mut spare = device.zeros::<u32>(1 + (value as usize * 7919) % 3000)?;
        spare.fill(value)?;
        device.launch(64, double(&x, &mut y))?;
        device.launch(64, add(seed, &mut y))?;
        device.launch(64, add(value, &mut total))?;
        device.launch(1, store(&device.upload(&[7])?, 0, &mut y))?;
        expected = expected.wrapping_add(value);
        assert_eq!(y.to_vec()?[6..8], [2 * value + seed, 0]);
    }
    assert_eq!(total.to_vec()?, [expected; 64]);
    Ok(())
}

fn on_eight_threads(device: &Device, commands: usize) -> Outcome {
    let before = hooks::memory_held(device).0;
    thread::scope(|scope| {
        for seed in 0..8 {
            scope.spawn(move || mixed_work(device, seed, commands / 8).unwrap());
        }
    });
    assert_eq!(hooks::memory_held(device).0, before);
    Ok(())
}

#[test]
fn eight_threads_mix_a_hundred_thousand_commands_in_flat_memory() {
    alone(|device| in_flat_memory(100_000, |commands| on_eight_threads(device, commands)));
}

#[test]
fn eight_threads_mix_commands_that_the_layer_accepts() {
    each_device(|device| on_eight_threads(device, 2400));
}

#[test]
fn three_queues_take_a_hundred_thousand_random_calls_in_flat_memory() {
    // `checker` finishes each command as it is given, so nothing of its queues can pile up.
    alone(|device| match device.info().backend {
        Backend::Checker => model::check(device, 0, 4, 4000),
        _ => in_flat_memory(100_000, |calls| {
            model::check(device, calls as u64, 4, calls)
        }),
    });
}

#[test]
fn a_million_launches_with_no_sync_stay_in_flat_memory() {
    alone(|device| {
        let mut y = device.zeros::<u32>(1)?;
        in_flat_memory(1_000_000, |launches| {
            let call = add(1, &mut y);
            Ok((0..launches).try_for_each(|_| device.launch(1, &call))?)
        })?;
        assert_eq!(y.to_vec()?, [1_000_000]);
        Ok(())
    });
}

#[test]
fn a_hundred_thousand_small_buffers_are_live_at_once() {
    alone(|device| {
        let buffers: Vec<_> = (0..100_000u32)
            .map(|k| device.upload(&[k, !k]))
            .collect::<Result<_, _>>()?;
        for k in (0..100_000).step_by(97).chain([99_999]) {
            assert_eq!(buffers[k as usize].to_vec()?, [k, !k]);
        }
        Ok(())
    });
}
