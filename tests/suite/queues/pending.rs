//! `to_vec_async` and `event`.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::host::kernels::{add, churn, fail};
use crate::support::{
    assert_error, each_device, each_driver, each_fresh_device, ends_with_status, in_child, open,
    selectors,
};

/// The least that an executor can be. It also counts the polls.
fn block_on<T>(future: impl Future<Output = T>) -> (T, usize) {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (wake, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Signal(wake)));
    let (mut future, mut polls) = (pin!(future), 0);
    loop {
        polls += 1;
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return (value, polls),
            Poll::Pending => woken.recv().unwrap(),
        }
    }
}

fn keep_busy(device: &Device, y: &mut Buffer<u32>) -> lanefold::Result<()> {
    (0..50).try_for_each(|_| device.launch(64, churn(50_000, y)))
}

#[test]
fn a_download_has_the_contents_at_its_point_of_the_queue() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        let mut steps = Vec::new();
        for _ in 0..5 {
            device.launch(64, add(1, &mut y))?;
            steps.push(y.to_vec_async()?);
        }
        y.fill(100)?;
        drop(y);
        for (step, pending) in (1..6).zip(steps).rev() {
            assert_eq!(pending.wait()?, [step; 64]);
        }
        Ok(())
    });
}

#[test]
fn slices_views_and_checked_elements_download() {
    each_device(|device| {
        let x = device.upload(&Vec::from_iter(0..6u8))?;
        let flags = device.upload(&[(true, 'a'), (false, 'b')])?;
        assert_eq!(x.slice(1..4)?.to_vec_async()?.wait()?, [1, 2, 3]);
        assert_eq!(x.slice(..0)?.to_vec_async()?.wait()?, []);
        let columns = x.view([2, 3])?.permuted([1, 0])?.to_vec_async()?;
        assert_eq!(columns.wait()?, [0, 3, 1, 4, 2, 5]);
        assert_eq!(flags.to_vec_async()?.wait()?, [(true, 'a'), (false, 'b')]);
        let large = Vec::from_iter((0..3_000_001u32).map(|k| k.wrapping_mul(2_654_435_761)));
        assert!(device.upload(&large)?.to_vec_async()?.wait()? == large);
        Ok(())
    });
}

#[test]
fn a_bare_executor_is_woken_once() {
    each_driver(|device| {
        let mut y = device.upload(&[1; 64])?;
        keep_busy(device, &mut y)?;
        let (download, event) = (y.to_vec_async()?, device.event()?);
        let (values, polls) = block_on(download);
        assert!(polls <= 2, "{polls} polls");
        assert_eq!(values?, y.to_vec()?);
        assert!(event.is_done());
        let (outcome, polls) = block_on(event);
        assert!(polls <= 2, "{polls} polls");
        Ok(outcome?)
    });
}

#[test]
fn tokio_runs_other_tasks_meanwhile() {
    each_driver(|device| {
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let step = |queue: Device, seed: u32| async move {
            let mut y = queue.upload(&[seed; 64])?;
            keep_busy(&queue, &mut y)?;
            y.fill(seed)?;
            queue.event()?.await?;
            y.to_vec_async()?.await
        };
        runtime.block_on(async {
            let tasks = [1, 2].map(|seed| tokio::spawn(step(device.new_queue().unwrap(), seed)));
            for (seed, task) in (1..).zip(tasks) {
                assert_eq!(task.await??, [seed; 64]);
            }
            Ok(())
        })
    });
}

#[test]
fn an_event_gives_the_failures_before_it_and_takes_none() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(4)?;
        let (before, whole) = (device.event()?, y.to_vec_async()?);
        fail(device, &mut y)?;
        let (after, failed, late) = (device.event()?, y.to_vec_async()?, device.event()?);
        y.fill(1)?;
        assert_error(after.wait(), &["store", "300"]);
        assert_error(device.sync(), &["store", "300"]);
        assert!(before.is_done() && late.is_done());
        before.wait()?;
        assert_error(late.wait(), &["store", "300"]);
        assert_eq!(whole.wait()?, [0; 4]);
        assert_error(failed.wait(), &["store", "300"]);
        Ok(device.event()?.wait()?)
    });
}

#[test]
fn a_dropped_pending_loses_nothing_else() {
    each_device(|device| {
        let (mut x, mut y) = (device.zeros::<u32>(4)?, device.zeros::<u32>(64)?);
        fail(device, &mut x)?;
        device.launch(64, add(4, &mut y))?;
        drop((x.to_vec_async()?, y.to_vec_async()?, device.event()?));
        assert_eq!(y.to_vec_async()?.wait()?, [4; 64]);
        assert_error(x.to_vec(), &["store", "300"]);
        assert_error(device.sync(), &["store", "300"]);
        Ok(())
    });
}

#[test]
fn a_failure_that_only_a_dropped_pending_met_is_printed() {
    let output = in_child("dropped", &[], || {
        let device = open("checker");
        let mut y = device.zeros::<u32>(4)?;
        fail(&device, &mut y)?;
        let (download, event) = (y.to_vec_async()?, device.event()?);
        while !(download.is_done() && event.is_done()) {
            thread::yield_now();
        }
        Ok(())
    });
    if let Some(output) = output {
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.matches("no `sync` or read returned").count(), 1);
    }
}

#[test]
fn a_pending_outlives_its_device_and_tells_of_a_loss() {
    each_fresh_device(|device| {
        let (pending, selector) = (
            device.upload(&[7u32; 9])?.to_vec_async()?,
            &device.info().selector.clone(),
        );
        drop(device);
        assert_eq!(pending.wait()?, [7; 9]);

        let device = open(selector);
        let x = device.upload(&[1u32])?;
        hooks::lose_device(&device);
        assert_error(x.to_vec_async(), &["was lost"]);
        assert_error(device.event(), &["was lost"]);
        assert_error(device.new_queue(), &["was lost"]);
        Ok(())
    });
}

#[test]
fn a_process_can_exit_during_a_download() {
    for selector in selectors() {
        ends_with_status(selector, &[], 3, || {
            let device = open(selector);
            let mut y = device.upload(&vec![1; 1 << 22])?;
            device.launch(64, churn(500, &mut y))?;
            let _downloads = [y.to_vec_async()?, y.to_vec_async()?, y.to_vec_async()?];
            std::process::exit(3)
        });
    }
}
