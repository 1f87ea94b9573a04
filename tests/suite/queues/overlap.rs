//! What does not wait for what.

use std::thread;
use std::time::{Duration, Instant};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::{queues_overlap, while_busy};
use crate::host::kernels::{add, double, fail, store};
use crate::support::{assert_error, each_driver};

#[test]
fn a_read_does_not_wait_for_later_work() {
    each_driver(|device| {
        let at = device.upload(&[5])?;
        // It is fetched through the device, and its writer can fail.
        let write = || {
            let mut y = device.zeros::<u32>(1000)?;
            device.launch(1, store(&at, 7, &mut y)).map(|()| y)
        };
        while_busy(device, write, |y| {
            assert_eq!(y.to_vec()?[4..7], [0, 7, 0]);
            Ok(())
        })
    });
}

#[test]
fn a_failure_is_known_without_a_wait_for_later_work() {
    each_driver(|device| {
        let write = || {
            let (mut x, mut y) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
            let mut busy = device.zeros::<u32>(64)?;
            fail(device, &mut x)?;
            device.launch(64, double(&x, &mut y))?;
            device.launch(64, add(3, &mut busy)).map(|()| (y, busy))
        };
        while_busy(&device.new_queue()?, write, |(failed, whole)| {
            assert_error(failed.to_vec(), &["store", "300"]);
            assert_eq!(whole.to_vec()?, [3; 64]);
            Ok(())
        })
    });
}

#[test]
fn a_large_upload_does_not_wait_for_earlier_work() {
    each_driver(|device| {
        let data = Vec::from_iter(1..=100_000u32);
        while_busy(
            device,
            || Ok(()),
            |()| {
                assert_eq!(device.upload(&data)?.to_vec()?, data);
                Ok(())
            },
        )
    });
}

#[test]
fn reads_of_views_and_in_the_background_do_not_wait_for_later_work() {
    each_driver(|device| {
        let upload = || device.upload(&[1u32, 2, 3, 4, 5, 6])?.into_shape([2, 3]);
        while_busy(device, upload, |mut x| {
            assert_eq!(x.view().permuted([1, 0])?.to_vec()?, [1, 4, 2, 5, 3, 6]);
            let mut column = [0; 2];
            x.view().index_axis(1, 2)?.read(&mut column)?;
            assert_eq!(column, [3, 6]);
            let (all, part) = (
                x.to_vec_async()?,
                x.view().slice([0..2, 1..3])?.to_vec_async()?,
            );
            x.fill(9)?;
            drop(x);
            assert_eq!(
                (all.wait()?, part.wait()?),
                (vec![1, 2, 3, 4, 5, 6], vec![2, 3, 5, 6])
            );
            Ok(())
        })
    });
}

#[test]
fn a_queue_does_not_wait_for_anothers_work() {
    each_driver(|device| {
        if !queues_overlap(device) {
            return Ok(());
        }
        let other = device.new_queue()?;
        while_busy(
            device,
            || Ok(()),
            |()| {
                let mut y = other.zeros::<u32>(64)?;
                other.launch(64, add(2, &mut y))?;
                other.sync()?;
                other.event()?.wait()?;
                assert_eq!(y.to_vec()?, [2; 64]);
                Ok(())
            },
        )
    });
}

#[test]
fn small_launches_start_with_no_further_call() {
    each_driver(|device| {
        let mut y = device.zeros::<u32>(64)?;
        for round in 0..6 {
            device.launch(64, add(1, &mut y))?;
            let start = Instant::now();
            while hooks::has_unsubmitted_work(device) {
                assert!(start.elapsed() < Duration::from_secs(60));
                thread::sleep(Duration::from_millis(1));
            }
            device.sync()?;
            // By the last round, the thread that submits has gone to sleep.
            thread::sleep(Duration::from_millis(if round == 4 { 300 } else { 0 }));
        }
        assert_eq!(y.to_vec()?, [6; 64]);
        Ok(())
    });
}

#[test]
fn only_launches_that_share_a_written_buffer_have_a_barrier_between_them() {
    type Launch<'a> = &'a dyn Fn(&mut [Buffer<u32>], usize) -> lanefold::Result<()>;
    each_driver(|device| {
        let x = device.upload(&[3; 64])?;
        let mut ys = Vec::from_iter((0..8).map(|_| device.zeros::<u32>(64).unwrap()));
        let mut barriers = |launch: Launch| {
            launch(&mut ys, 0)?;
            ys.iter_mut().try_for_each(|y| y.fill(1))?;
            let before = hooks::barriers(device);
            (0..8).try_for_each(|k| launch(&mut ys, k))?;
            lanefold::Result::<u64>::Ok(hooks::barriers(device) - before)
        };
        assert_eq!(barriers(&|ys, _| device.launch(64, add(1, &mut ys[0])))?, 8);
        assert!(barriers(&|ys, k| device.launch(64, double(&x, &mut ys[k])))? <= 2);
        ys.iter().try_for_each(|y| {
            assert_eq!(y.to_vec()?, [6; 64]);
            Ok(())
        })
    });
}
