//! One thread's long call does not stall another's launches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, churn, double};
use crate::support::{each_driver, open};

#[test]
fn launches_and_reads_go_on_while_another_thread_compiles() {
    each_driver(|device| {
        let device = open(&device.info().selector);
        let (x, mut y) = (device.upload(&[3; 64])?, device.zeros::<u32>(64)?);
        let mut z = device.zeros::<u32>(64)?;
        device.launch(64, add(1, &mut y))?;
        let ((begin, begun), (end, ended)) = (mpsc::channel(), mpsc::channel());
        hooks::during_next_build(&device, move || {
            begin.send(()).unwrap();
            let went_on = ended.recv_timeout(Duration::from_secs(120));
            went_on.expect("the other thread was stalled")
        });
        thread::scope(|scope| {
            scope.spawn(|| device.launch(64, double(&x, &mut z)).unwrap());
            begun.recv()?;
            device.launch(64, add(1, &mut y))?;
            assert_eq!(y.to_vec()?, [2; 64]);
            anyhow::Ok(end.send(())?)
        })?;
        assert_eq!(z.to_vec()?, [6; 64]);
        Ok(())
    });
}

#[test]
fn launches_go_on_while_another_thread_waits() {
    type Wait = fn(&Buffer<u32>) -> lanefold::Result<()>;
    let waits: [Wait; 2] = [|busy| busy.device().sync(), |busy| busy.to_vec().map(drop)];
    each_driver(|device| {
        let (mut busy, mut y) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
        device.launch(64, add(1, &mut y))?;
        device.launch(64, churn(1, &mut busy))?;
        device.sync()?;
        for wait in waits {
            // Whatever the device's speed and the machine's load, more work is a longer wait.
            let overlapped = (0..11).any(|doublings| {
                for _ in 0..4 << doublings {
                    device.launch(64, churn(50_000, &mut busy)).unwrap();
                }
                let (waiting, done) = (AtomicBool::new(false), AtomicBool::new(false));
                thread::scope(|scope| {
                    scope.spawn(|| {
                        waiting.store(true, Ordering::SeqCst);
                        wait(&busy).unwrap();
                        done.store(true, Ordering::SeqCst);
                    });
                    while !waiting.load(Ordering::SeqCst) {
                        thread::yield_now();
                    }
                    thread::sleep(Duration::from_millis(20));
                    let start = Instant::now();
                    device.launch(64, add(1, &mut y)).unwrap();
                    // A launch that had been stalled would return just as the wait did.
                    thread::sleep(start.elapsed() + Duration::from_millis(20));
                    !done.load(Ordering::SeqCst)
                })
            });
            assert!(overlapped);
        }
        Ok(())
    });
}
