//! A forked child gets errors from what belongs to its parent, and never hangs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanefold::prelude::*;

use super::kernels::add;
use super::process::works;
use crate::support::{Outcome, assert_error, in_child, open, selectors};

/// Runs `body` in a forked child, which must then be able to exit in the usual way.
fn in_fork(body: impl FnOnce() -> Outcome) {
    const PASSED: i32 = 7;
    let mut status = 0;
    // SAFETY: the test has a process of its own, and the child ends before it leaves this block.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0);
        if child == 0 {
            libc::alarm(120);
            let passed = catch_unwind(AssertUnwindSafe(|| body().unwrap())).is_ok();
            std::process::exit(if passed { PASSED } else { 1 });
        }
        assert_eq!(libc::waitpid(child, &raw mut status, 0), child);
    }
    let passed = libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == PASSED;
    assert!(passed, "the fork's wait status is {status:#x}");
}

#[test]
fn a_forked_child_gets_errors_and_its_parent_goes_on() {
    in_child("each", &[("LANEFOLD_DEVICE", "")], || {
        let (mut buffers, mut downloads) = (Vec::new(), Vec::new());
        for device in selectors().map(open) {
            let y = buffers.push_mut(device.zeros::<u32>(64)?);
            device.launch(64, add(1, y))?;
            device.sync()?;
            device.launch(64, add(1, y))?;
            downloads.push(y.to_vec_async()?);
        }
        in_fork(|| {
            for download in downloads.drain(..) {
                assert_error(download.wait(), &["is a fork"]);
            }
            for mut y in buffers.drain(..) {
                let device = y.device().clone();
                let (mut front, back) = y.split_at_mut(32)?;
                let copied = front.copy_from(&back);
                for result in [
                    copied,
                    device.launch(64, add(1, &mut y)),
                    device.plan(64, &add(1, &mut y)).map(drop),
                    device.sync(),
                    device.time(|| Ok(())).map(drop),
                    device.zeros::<u8>(1).map(drop),
                    device.new_queue().map(drop),
                    device.event().map(drop),
                    y.to_vec_async().map(drop),
                    y.fill(1),
                    y.write(&[0; 64]),
                    y.to_vec().map(drop),
                ] {
                    assert_error(result, &["is a fork", &device.to_string()]);
                }
                y.clear_failure();
                if matches!(device.info().backend, Backend::OpenCl | Backend::Vulkan) {
                    assert_error(Device::open(&device.info().selector), &["is a fork"]);
                    assert_error(Device::best(), &["is a fork"]);
                    assert_eq!(Device::list().len(), 2);
                }
            }
            works(&open("cpu"))?;
            works(&open("checker"))
        });
        for (y, download) in buffers.iter_mut().zip(downloads) {
            assert_eq!(download.wait()?, [2; 64]);
            y.device().clone().launch(64, add(1, y))?;
            assert_eq!(y.to_vec()?, [3; 64]);
        }
        Ok(())
    });
}

#[test]
fn a_child_that_is_forked_before_any_driver_is_loaded_can_use_them_all() {
    in_child("each", &[], || {
        works(&open("checker"))?;
        in_fork(|| {
            for device in selectors().map(open) {
                assert_eq!(device.upload(&[5])?.to_vec()?, [5]);
            }
            Ok(())
        });
        Ok(())
    });
}

#[test]
fn a_child_can_use_the_checker_though_another_thread_was_allocating() {
    in_child("checker", &[], || {
        let device = open("checker");
        std::thread::spawn(move || while device.zeros::<u8>(17 << 20).is_ok() {});
        for _ in 0..100 {
            in_fork(|| {
                assert_eq!(open("checker").upload(&[5])?.to_vec()?, [5]);
                Ok(())
            });
        }
        Ok(())
    });
}
