//! Long runs. Those that measure memory have a process of their own.
//!
//! The validation layer and the interpreter are slow, so Vulkan and `checker` get a twentieth of each
//! count, as does every device of the million launches. `LANEFOLD_TEST_SCALE=20` runs all in full.

use std::thread;

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, double, store};
use crate::support::{Outcome, each_device, in_child, scaled};

fn count(device: &Device, full: usize) -> usize {
    match device.info().backend {
        Backend::OpenCl => full,
        _ => scaled(full / 20).min(full),
    }
}

fn resident_mib() -> usize {
    let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
    pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() / 256
}

/// Runs a tenth of `total` to warm up, and then the rest, which must not make the process grow.
fn in_flat_memory(total: usize, mut run: impl FnMut(usize) -> Outcome) -> Outcome {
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

fn threads_share_a_device(device: &Device) -> Outcome {
    in_flat_memory(count(device, 100_000), |commands| {
        thread::scope(|scope| {
            for seed in 0..8 {
                scope.spawn(move || mixed_work(device, seed, commands / 8).unwrap());
            }
        });
        assert_eq!(hooks::memory_held(device).0, 0);
        Ok(())
    })
}

fn launches_need_no_sync(device: &Device) -> Outcome {
    let total = scaled(50_000);
    let mut y = device.zeros::<u32>(1)?;
    in_flat_memory(total, |launches| {
        let call = add(1, &mut y);
        Ok((0..launches).try_for_each(|_| device.launch(1, &call))?)
    })?;
    assert_eq!(y.to_vec()?, [total as u32]);
    Ok(())
}

#[test]
fn mixed_work_on_eight_threads_and_unsynced_launches_stay_in_flat_memory() {
    in_child("alone", &[], || {
        each_device(|device| threads_share_a_device(device).and(launches_need_no_sync(device)));
        Ok(())
    });
}

#[test]
fn a_hundred_thousand_small_buffers_are_live_at_once() {
    each_device(|device| {
        let total = count(device, 100_000) as u32;
        let buffers: Vec<_> = (0..total)
            .map(|k| device.upload(&[k, !k]))
            .collect::<Result<_, _>>()?;
        for k in (0..total).step_by(97).chain([total - 1]) {
            assert_eq!(buffers[k as usize].to_vec()?, [k, !k]);
        }
        Ok(())
    });
}
