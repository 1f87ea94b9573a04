//! The `cpu` device's own edges: its threads, its stacks, its masks and its private copies.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use lanefold::{Backend, algo, prelude::*};
use rayon::prelude::*;

use crate::support::{Outcome, assert_error, each_device, each_driver, open, validated};

/// A sum that takes several threads, and its wait.
fn long_sum(device: &Device, seed: u32) -> Outcome {
    let (n, mut y) = (300_000, device.zeros::<u32>(300_000)?);
    launch!(device, n, |i| y[i] =
        (0..i as u32 % 8).fold(seed, |sum, k| sum + k))?;
    let expected = (0..n as u32).map(|i| seed + (0..i % 8).sum::<u32>());
    assert_eq!(algo::sum(&y)?, expected.sum::<u32>());
    Ok(())
}

#[test]
fn a_selector_states_the_number_of_threads() {
    validated(|| {
        for (selector, threads) in [("cpu:1", 1), ("CPU:3", 3), ("cpu:16", 16)] {
            let device = open(selector);
            assert_eq!(device.info().backend, Backend::Cpu);
            assert_eq!(device.info().limits.compute_units, Some(threads));
            long_sum(&device, 5)?;
        }
        for selector in ["cpu:0", "cpu:many", "cpu:-1", "cpu:100000"] {
            assert_error(Device::open(selector), &[selector, "threads"]);
        }
        Ok(())
    });
}

#[test]
fn every_thread_of_rayon_may_wait_for_the_device() {
    validated(|| {
        let (device, (sender, receiver)) = (open("cpu"), mpsc::channel());
        thread::spawn(move || {
            let outcome = (0..32)
                .into_par_iter()
                .try_for_each(|seed| long_sum(&device, seed));
            sender.send(outcome)
        });
        receiver.recv_timeout(Duration::from_secs(300))?
    });
}

#[test]
fn large_local_arrays_take_no_stack() {
    validated(|| {
        let device = open("cpu");
        let mut y = device.zeros::<u32>(20)?;
        let mut run = || {
            launch!(device, 20, |i| {
                let mut table = [0u32; 100_000];
                for k in 0..100_000 {
                    table[(k * 7 + i) % 100_000] = k as u32;
                }
                y[i] = table[i + 7 * i];
            })?;
            device.sync()
        };
        // The first launch compiles, which needs an ordinary stack.
        run()?;
        let small = thread::Builder::new().stack_size(128 << 10);
        thread::scope(|scope| small.spawn_scoped(scope, run).unwrap().join().unwrap())?;
        assert_eq!(y.to_vec()?, Vec::from_iter(0..20));
        Ok(())
    });
}

#[kernel(group = 4096)]
fn keeps_a_table(y: &mut [u32]) {
    let (i, mut table) = (local_linear_id(), [0u32; 32_768]);
    table[y[i] as usize] = 1;
    barrier();
    y[i] = table[i];
}

#[test]
fn local_arrays_past_the_limit_are_an_error_with_the_numbers() {
    validated(|| {
        let device = open("cpu");
        let mut y = device.upload(&[7u32; 4096])?;
        let refused = device.launch(4096, keeps_a_table(&mut y));
        assert_error(
            refused,
            &["keeps_a_table", "536870912", "4096 items", "268435456"],
        );
        assert_eq!(y.to_vec()?, [7; 4096]);
        Ok(())
    });
}

/// It computes the id of the next row and of the next gang, as the loops around it do.
#[kernel(group = [4, 32])]
fn next_ids(y: &mut [u32]) {
    let [row, column] = local_id();
    barrier();
    let before = y[(row + 1) % 5 * 64 + (column + 16) % 50] + y[(column + 8) % 50];
    barrier();
    y[row * 64 + column] = before;
}

#[test]
fn a_kernel_with_barriers_may_compute_the_next_ids() {
    each_device(|device| {
        let mut expected = Vec::from_iter(0..320u32);
        let mut y = device.upload(&expected)?;
        device.launch([4, 32], next_ids(&mut y))?;
        for at in (0..256).filter(|at| at % 64 < 32) {
            expected[at] = at as u32 + 80 + at as u32 % 64 + 8;
        }
        assert_eq!(y.to_vec()?, expected);
        Ok(())
    });
}

/// Enough items to share among threads, and few enough bins that each thread gets a copy.
const ITEMS: usize = 400_003;

#[test]
fn every_kind_of_update_reaches_its_bin() {
    each_driver(|device| {
        let x = Vec::from_iter((0..ITEMS as u32).map(|i| i.wrapping_mul(2_654_435_761)));
        let on_device = device.upload(&x)?;
        macro_rules! check {
            ($ty:ty, $start:expr, $update:ident, $value:expr, $host:expr) => {{
                // The last bin gets no update.
                let mut expected: [$ty; 8] = [$start; 8];
                let (mut bins, value) = (device.upload(&expected)?, device_fn!($value));
                launch!(device, ITEMS, |i| {
                    bins[i % 7].$update((value)(on_device[i]), Relaxed);
                })?;
                for (i, &x) in x.iter().enumerate() {
                    expected[i % 7] = ($host)(expected[i % 7], ($value)(x));
                }
                assert_eq!(bins.to_vec()?, expected, stringify!($update));
            }};
        }
        check!(u32, 9, fetch_add, |x: u32| x, u32::wrapping_add);
        check!(i32, 9, fetch_sub, |x: u32| x as i32, i32::wrapping_sub);
        check!(i32, i32::MAX, fetch_min, |x: u32| (x >> 1) as i32, i32::min);
        check!(
            i32,
            i32::MIN,
            fetch_max,
            |x: u32| -((x >> 1) as i32),
            i32::max
        );
        check!(u32, u32::MAX, fetch_min, |x: u32| x | 1 << 31, u32::min);
        check!(u32, !8, fetch_and, |x: u32| x | 0xff, |a, b| a & b);
        check!(u32, 8, fetch_or, |x: u32| x & 0xf0, |a, b| a | b);
        check!(u32, 9, fetch_xor, |x: u32| x, |a, b| a ^ b);
        check!(
            f32,
            -1e30,
            fetch_max,
            |x: u32| -1.0 - (x >> 8) as f32,
            f32::max
        );
        // No order of these updates changes a bin, though their total would.
        check!(f32, 1e8, fetch_add, |x: u32| (x & 1) as f32, |a, b| a + b);
        Ok(())
    });
}

#[test]
fn there_may_be_no_bins() {
    each_driver(|device| {
        let (mut bins, mut y) = (device.zeros::<u32>(0)?, device.zeros::<u32>(ITEMS)?);
        launch!(device, ITEMS, |i| {
            y[i] += 1;
            if (y[i] as usize) < bins.len() {
                bins[y[i] as usize].fetch_add(1, Relaxed);
            }
        })?;
        assert_eq!(algo::sum(&y)?, ITEMS as u32);
        Ok(())
    });
}

#[kernel(fast_math)]
fn count(bins: &View<Atomic<f32>, 2>) {
    let i = global_linear_id();
    bins[[i % 4, i / 4 % 2]].fetch_add(1.0, Relaxed);
}

#[test]
fn updates_leave_the_elements_between_a_views_rows_alone() {
    each_driver(|device| {
        let mut bins = device.upload(&[-0.0f32; 16])?.into_shape([4, 4])?;
        device.launch(400_000, count(&mut bins.as_view_mut().slice([0..4, 1..3])?))?;
        let expected = [[-0.0, 50_000.0, 50_000.0, -0.0f32].map(f32::to_bits); 4];
        let found = Vec::from_iter(bins.to_vec()?.into_iter().map(f32::to_bits));
        assert_eq!(found, expected.as_flattened());
        Ok(())
    });
}

#[test]
fn long_sums_take_each_element_once() {
    each_driver(|device| {
        for len in [65_535, 65_536, 65_537, 300_007] {
            let values = Vec::from_iter((0..len + 1).map(|i: u32| i.wrapping_mul(2_654_435_761)));
            let (all, x) = (device.upload(&values)?, &values[1..]);
            let part = all.slice(1..)?;
            let total = |f: fn(u32) -> u32| x.iter().fold(0u32, |sum, &x| sum.wrapping_add(f(x)));
            assert_eq!(algo::sum(&part)?, total(|x| x), "{len}");
            assert_eq!(
                algo::dot(&part, &part)?,
                total(|x| x.wrapping_mul(x)),
                "{len}"
            );
        }
        Ok(())
    });
}
