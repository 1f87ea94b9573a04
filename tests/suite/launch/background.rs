//! What a device compiles while launches go on: variants that are only faster, and the autotuner's.

use std::time::{Duration, Instant};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::support::*;

/// Launches until the device has settled on its variants.
fn until_settled(device: &Device, mut launch: impl FnMut() -> Outcome) -> Outcome {
    let (start, mut before) = (Instant::now(), None);
    while before != Some(hooks::provisional_launches(device)) {
        assert!(
            start.elapsed() < Duration::from_secs(200),
            "it never settles"
        );
        before = Some(hooks::provisional_launches(device));
        launch()?;
    }
    Ok(())
}

#[track_caller]
fn with_passes_and_defaults(test: impl FnMut(Device) -> Outcome) {
    with_every_pass(|| each_default_driver(test));
}

#[kernel]
fn mirror(from: &View<u32, 2>, to: &mut View<u32, 2>) {
    let [row, column] = global_id();
    to[[row, column]] = from[[row, from.shape()[1] - 1 - column]];
}

#[kernel(fast_math)]
fn loose_mirror(from: &View<u32, 2>, to: &mut View<u32, 2>) {
    let [row, column] = global_id();
    to[[row, column]] = from[[row, from.shape()[1] - 1 - column]];
}

/// A launch whose source is too short keeps its checks, so its variant suits a sound launch too.
macro_rules! after_a_failure {
    ($device:expr, $kernel:ident, |$from:ident, $to:ident| $rest:block) => {{
        let $from = $device.upload(&Vec::from_iter(0..63))?.into_shape([7, 9])?;
        let mut $to = $device.zeros::<u32>(72)?.into_shape([8, 9])?;
        $device.launch([8, 9], $kernel(&$from, &mut $to))?;
        assert_error($device.sync(), &["index"]);
        let mut $to = $device.zeros::<u32>(63)?.into_shape([7, 9])?;
        $rest
        let expected = (0..63).map(|i| i / 9 * 9 + 8 - i % 9);
        assert!($to.to_vec()?.into_iter().eq(expected));
    }};
}

#[test]
fn a_launch_does_not_wait_for_a_variant_that_is_only_faster() {
    with_passes_and_defaults(|device| {
        hooks::pause_compiling(&device, true);
        after_a_failure!(device, mirror, |from, to| {
            let compiled = hooks::variants_compiled(&device);
            device.launch([7, 9], mirror(&from, &mut to))?;
            let first = to.to_vec()?;
            assert_eq!(hooks::variants_compiled(&device), compiled);
            assert_eq!(hooks::provisional_launches(&device), 1);

            hooks::pause_compiling(&device, false);
            until_settled(&device, || {
                to.fill(0)?;
                device.launch([7, 9], mirror(&from, &mut to))?;
                assert_eq!(to.to_vec()?, first);
                Ok(())
            })?;
            assert_eq!(hooks::variants_compiled(&device), compiled + 1);
        });
        Ok(())
    });
}

#[test]
fn a_launch_waits_for_what_was_prepared_and_for_fast_math() {
    with_passes_and_defaults(|device| {
        hooks::pause_compiling(&device, true);
        after_a_failure!(device, mirror, |from, to| {
            device.prepare([7, 9], &mirror(&from, &mut to))?;
            device.launch([7, 9], mirror(&from, &mut to))?;
        });
        after_a_failure!(device, loose_mirror, |from, to| {
            device.launch([7, 9], loose_mirror(&from, &mut to))?;
        });
        assert_eq!(hooks::variants_compiled(&device), 4);
        Ok(())
    });
}

/// Each item adds a window of `x` to its element, so a launch that ran twice or not at all would show.
#[kernel]
fn add_windows(x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    for k in 0..4 {
        y[i] += x[i + k];
    }
}

/// Runs a search to its end, and gives the number of plans that it compiled. The usual plan sets the
/// measure, since a plan has a variant for each of its dispatches.
fn autotune(device: &Device) -> anyhow::Result<f64> {
    const LEN: u32 = 5000;
    hooks::autotune(device);
    let x = device.upload(&Vec::from_iter(0..LEN + 3))?;
    let mut y = device.zeros::<u32>(LEN as usize)?;
    device.launch(y.len(), add_windows(&x, &mut y))?;
    let (per_plan, mut launches) = (hooks::variants_compiled(device), 1u32);
    until_settled(device, || {
        for _ in 0..3 {
            device.launch(y.len(), add_windows(&x, &mut y))?;
            launches += 1;
        }
        Ok(device.sync()?)
    })?;
    let expected = (0..LEN).map(|i| (4 * i + 6).wrapping_mul(launches));
    assert!(y.to_vec()?.into_iter().eq(expected));
    Ok(hooks::variants_compiled(device) as f64 / per_plan as f64)
}

#[test]
fn autotuning_runs_each_launch_once_and_remembers_the_winner() {
    for selector in compilers() {
        let folder = tempfile::tempdir().unwrap();
        let cache = ("LANEFOLD_CACHE", folder.path().to_str().unwrap());
        in_child(selector, &[cache, ("LANEFOLD_DISABLE", "")], || {
            assert!(autotune(&open(selector))? >= 3.0);
            assert!(autotune(&open(selector))? <= 2.0);
            Ok(())
        });
    }
}

/// Unrolling makes each argument a constant, whose function the host's library then computes.
#[kernel]
fn tabulate(y: &mut [[f32; 8]]) {
    for k in 0..8 {
        y[global_linear_id()][k] = (k as f32 * 1.7 + 0.3).tan() + (k as f32 * 0.9 + 0.1).sinh();
    }
}

#[test]
fn autotuning_changes_no_bit_of_a_float_function() {
    with_passes_and_defaults(|device| {
        hooks::autotune(&device);
        let (mut y, mut first) = (device.zeros(2000)?, None);
        until_settled(&device, || {
            device.launch(y.len(), tabulate(&mut y))?;
            let found = y.to_vec()?[7];
            assert_eq!(found, *first.get_or_insert(found));
            Ok(())
        })
    });
}

#[test]
fn a_launch_compiles_ahead_of_the_backlog() {
    #[kernel]
    fn add(#[specialize] k: u32, y: &mut [u32]) {
        y[global_linear_id()] += k;
    }

    each_default_driver(|device| {
        let mut y = device.zeros(64)?;
        hooks::pause_compiling(&device, true);
        (0..=100).try_for_each(|k| device.prepare(64, &add(k, &mut y)))?;
        hooks::pause_compiling(&device, false);
        device.launch(64, add(0, &mut y))?;
        device.launch(64, add(100, &mut y))?;
        assert!(hooks::variants_compiled(&device) < 100);
        assert_eq!(y.to_vec()?, [100; 64]);
        Ok(())
    });
}
