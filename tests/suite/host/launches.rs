//! The order of queued work, its arguments, and its time.

use std::thread;
use std::time::{Duration, Instant};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, churn, double};
use crate::support::{each_device, each_driver, each_fresh_device};

#[test]
fn launches_writes_fills_and_copies_run_in_order() {
    each_device(|device| {
        let (mut x, mut y) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
        let mut expected = 0u32;
        for step in 0..400 {
            if step % 50 == 7 {
                x.fill(step)?;
                expected = step;
            } else if step % 50 == 29 {
                x.write(&[step; 64])?;
                expected = step;
            }
            device.launch(64, add(step, &mut x))?;
            device.launch(64, double(&x, &mut y))?;
            x.copy_from(&y)?;
            expected = expected.wrapping_add(step).wrapping_mul(2);
        }
        assert_eq!(x.to_vec()?, [expected; 64]);
        Ok(())
    });
}

#[test]
fn a_kernel_sees_the_length_of_an_empty_buffer() {
    #[kernel]
    fn lengths(a: &[u32], b: &mut [u32], out: &mut [usize]) {
        out[0] = a.len();
        out[1] = b.len();
    }
    each_device(|device| {
        let empty = device.upload::<u32>(&[])?;
        let mut full = device.zeros::<u32>(64)?;
        let mut out = device.upload(&[7usize; 2])?;
        device.launch(1, lengths(&empty, &mut full.slice_mut(64..)?, &mut out))?;
        assert_eq!(out.to_vec()?, [0, 0]);
        assert!(empty.to_vec()?.is_empty());
        device.launch(0, add(1, &mut full))?;
        assert_eq!(full.to_vec()?, [0; 64]);
        Ok(())
    });
}

#[test]
fn slices_work_at_any_offset() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(70)?;
        let mut expected = [0; 70];
        for start in 0..6 {
            device.launch(64, add(1 << start, &mut y.slice_mut(start..start + 64)?))?;
            expected[start..start + 64]
                .iter_mut()
                .for_each(|it| *it += 1 << start);
        }
        assert_eq!(y.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn a_small_kernel_runs_in_the_devices_largest_group() {
    each_device(|device| {
        let items = device.info().limits.group_items;
        let mut y = device.zeros::<u32>(items)?;
        device.launch(NdRange::groups(1, items), add(1, &mut y))?;
        assert_eq!(y.to_vec()?, vec![1; items]);
        Ok(())
    });
}

#[test]
fn a_buffer_past_the_binding_limit_is_written_to_its_end() {
    each_device(|device| {
        let last = 1 << 25;
        let mut y = device.zeros::<u32>(last + 1)?;
        device.launch(
            1,
            super::kernels::store(&device.upload(&[last])?, 77, &mut y),
        )?;
        assert_eq!(y.slice(last - 1..)?.to_vec()?, [0, 77]);
        Ok(())
    });
}

#[test]
fn arguments_past_the_push_constants_arrive_for_each_queued_launch() {
    #[kernel]
    fn weigh(values: [u32; 50], at: usize, out: &mut [u32]) {
        let mut sum = 0;
        for (k, value) in values.iter().enumerate() {
            sum += *value * (k as u32 + 1);
        }
        out[at] = sum;
    }
    each_device(|device| {
        let mut out = device.zeros::<u32>(40)?;
        for at in 0..40 {
            device.launch(
                1,
                weigh(std::array::from_fn(|k| (k + at) as u32), at, &mut out),
            )?;
        }
        let sum = |at: u32| (0..50).map(|k| (k + at) * (k + 1)).sum();
        assert_eq!(out.to_vec()?, (0..40).map(sum).collect::<Vec<u32>>());
        Ok(())
    });
}

#[test]
fn words_and_narrow_scalars_arrive_in_any_number_and_order() {
    #[kernel]
    fn echo<const N: usize>(a: u8, words: [u64; N], b: f32, c: i64, out: &mut [[u64; 3]]) {
        let mut sum = 0u64;
        for word in words {
            sum = sum.rotate_left(7) ^ word;
        }
        out[0] = [sum, a as u64 + b as u64, c as u64];
    }
    fn check<const N: usize>(device: &Device) -> lanefold::Result<()> {
        let mut out = device.zeros(3)?;
        for at in 1..3 {
            let words: [u64; N] = std::array::from_fn(|k| (k + at) as u64 * 0x1_0000_0001);
            device.launch(1, echo(5, words, 2.0, -3, &mut out.slice_mut(at..)?))?;
            let sum = words.iter().fold(0u64, |sum, x| sum.rotate_left(7) ^ x);
            assert_eq!(out.to_vec()?[at], [sum, 7, -3i64 as u64], "{N} words");
        }
        Ok(())
    }
    // With the buffer's offset, the words fill a vector, and then start the next.
    each_device(|device| {
        Ok(check::<6>(device)
            .and(check::<16>(device))
            .and(check::<40>(device))?)
    });
}

#[test]
fn eight_threads_launch_one_kernel_with_their_own_arguments() {
    each_device(|device| {
        let work = |amount: u32| -> lanefold::Result<()> {
            let mut y = device.zeros::<u32>(64)?;
            (0..100).try_for_each(|_| device.launch(64, add(amount, &mut y)))?;
            assert_eq!(y.to_vec()?, [100 * amount; 64]);
            Ok(())
        };
        thread::scope(|scope| {
            for amount in 1..=8 {
                scope.spawn(move || work(amount).unwrap());
            }
        });
        Ok(())
    });
}

#[test]
fn a_variant_is_compiled_once_and_a_call_can_be_launched_again() {
    each_driver(|device| {
        let mut y = device.zeros::<u32>(64)?;
        device.launch(64, add(1, &mut y))?;
        let compiled = hooks::variants_compiled(device);
        let call = add(2, &mut y);
        device.launch(64, &call)?;
        device.launch(64, &call)?;
        assert_eq!(device.plan(64, &call)?.mapping(), Mapping::Direct);
        assert_eq!(y.to_vec()?, [5; 64]);
        assert_eq!(hooks::variants_compiled(device), compiled);
        Ok(())
    });
}

#[test]
fn a_plan_gives_the_group_size_of_the_launch() {
    #[kernel]
    fn sizes(out: &mut [[usize; 2]]) {
        out[global_linear_id()] = local_range();
    }
    each_device(|device| {
        let mut out = device.zeros(40 * 24)?;
        let plan = device.plan([40, 24], &sizes(&mut out))?;
        device.launch([40, 24], sizes(&mut out))?;
        assert_eq!(out.to_vec()?[0], plan.group_size(), "{plan}");
        assert!(plan.to_string().contains(&device.info().name), "{plan}");
        Ok(())
    });
}

#[test]
fn a_buffer_can_be_dropped_while_its_launch_is_queued() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64 * 50)?;
        for k in 0..50 {
            // Each takes the block that the one before has just freed.
            let x = device.upload(&[k as u32; 64])?;
            device.launch(64, double(&x, &mut y.slice_mut(k * 64..(k + 1) * 64)?))?;
        }
        assert_eq!(
            y.to_vec()?,
            (0..64 * 50).map(|i| i / 64 * 2).collect::<Vec<_>>()
        );
        Ok(())
    });
}

#[test]
fn a_buffer_outlives_its_device_and_can_go_with_work_queued() {
    each_fresh_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        device.launch(64, add(3, &mut y))?;
        drop(device);
        assert_eq!(y.to_vec()?, [3; 64]);
        y.device().clone().launch(64, add(3, &mut y))?;
        Ok(())
    });
}

#[test]
fn time_counts_this_threads_work_inside_and_nothing_else() {
    each_device(|device| {
        let (mut y, mut z) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
        device.launch(64, churn(1000, &mut y))?;
        assert_eq!(device.time(|| Ok(()))?, Duration::ZERO);
        let elsewhere =
            || thread::scope(|s| s.spawn(|| device.launch(64, churn(9, &mut z))).join());
        assert_eq!(device.time(|| { elsewhere }().unwrap())?, Duration::ZERO);

        let (start, pause) = (Instant::now(), Duration::from_millis(30));
        let mut inner = Duration::ZERO;
        let outer = device.time(|| {
            device.launch(64, churn(1000, &mut y))?;
            device.sync()?;
            thread::sleep(pause);
            inner = device.time(|| device.launch(64, churn(1000, &mut y)))?;
            Ok(())
        })?;
        assert!(
            Duration::ZERO < inner && inner < outer,
            "{inner:?} {outer:?}"
        );
        assert!(outer + pause <= start.elapsed());
        Ok(())
    });
}

#[test]
fn time_covers_more_launches_than_can_be_pending() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        let total =
            device.time(|| (0..4200).try_for_each(|_| device.launch(64, add(1, &mut y))))?;
        assert!(total > Duration::ZERO);
        assert_eq!(y.to_vec()?, [4200; 64]);
        Ok(())
    });
}
