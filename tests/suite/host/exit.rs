//! A process ends with its own status, and soon, whatever its devices and threads are doing.

use std::sync::mpsc;
use std::time::Duration;
use std::{io, mem, process, thread};

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, churn, fail, store};
use super::process::{cold, drivers};
use crate::support::{Outcome, assert_error, ends_with_status, open, selectors};

/// Whether `process::exit` does.
const EXIT_RUNS_HANDLERS: bool = cfg!(unix);
const UNSEEN: &str = "lanefold: no `sync` or read returned this error: kernel `store`";

/// Each value of `amount` is compiled anew.
#[kernel]
fn add_constant(#[specialize] amount: u32, y: &mut [u32]) {
    y[global_linear_id()] += amount;
}

/// Starts three threads that open a device, launch and compile for ever. It returns when the first
/// compilation is under way, or else when each has read a result.
fn start_busy_threads(selector: &'static str, in_first_build: bool) {
    let (ready, is_ready) = mpsc::channel();
    let in_first_build = in_first_build && !selector.starts_with("checker");
    for _ in 0..3 {
        let ready = ready.clone();
        thread::spawn(move || {
            let device = open(selector);
            if in_first_build {
                let ready = ready.clone();
                hooks::during_next_build(&device, move || _ = ready.send(()));
            }
            for amount in 1.. {
                let mut y = device.zeros::<u32>(64).unwrap();
                device.launch(64, add_constant(amount, &mut y)).unwrap();
                assert_eq!(y.to_vec().unwrap(), [amount; 64]);
                if amount == 1 {
                    let _ = ready.send(());
                }
            }
        });
    }
    let wanted = if in_first_build { 1 } else { 3 };
    is_ready.iter().take(wanted).count();
    thread::sleep(Duration::from_millis(20));
}

#[test]
fn a_process_ends_cleanly_while_three_threads_launch_and_compile() {
    for selector in selectors() {
        // Neither the thread that returns nor the one that exits has used a device.
        for (in_first_build, status) in [(true, 0), (false, 0), (true, 3)] {
            let part = format!("{selector} {in_first_build} {status}");
            let folder = tempfile::tempdir().unwrap();
            let variables = if in_first_build {
                &cold(folder.path())[..]
            } else {
                &[]
            };
            let stderr = ends_with_status(&part, variables, status, || {
                start_busy_threads(selector, in_first_build);
                if status != 0 {
                    process::exit(status);
                }
                Ok(())
            });
            assert!(!stderr.unwrap_or_default().contains("panicked"), "{part}");
        }
    }
}

#[test]
fn a_process_can_exit_while_another_thread_loads_the_drivers() {
    for selector in drivers() {
        for milliseconds in [30, 60, 120] {
            ends_with_status(&format!("{selector} {milliseconds}"), &[], 3, || {
                thread::spawn(|| open(selector));
                thread::sleep(Duration::from_millis(milliseconds));
                process::exit(3)
            });
        }
    }
}

#[test]
fn exit_from_a_second_thread_does_not_wait_for_a_very_long_kernel() {
    extern "C" fn own_handler() {
        eprintln!("the program's handler ran");
    }
    for selector in selectors() {
        let stderr = ends_with_status(selector, &[], 3, || {
            // SAFETY: the handler only prints.
            unsafe { libc::atexit(own_handler) };
            let device = open(selector);
            // A driver may limit the rounds of a loop, so there the work is in many items.
            let (items, rounds) = match device.info().backend {
                Backend::Checker => (1, u32::MAX),
                _ => (1 << 22, 60_000),
            };
            let mut y = device.zeros::<u32>(items)?;
            device.launch(items, churn(1, &mut y))?;
            device.sync()?;
            thread::spawn(|| {
                thread::sleep(Duration::from_millis(100));
                process::exit(3);
            });
            loop {
                device.launch(items, churn(rounds, &mut y))?;
                device.launch(items, churn(rounds, &mut y))?;
            }
        });
        if let Some(stderr) = stderr.filter(|_| EXIT_RUNS_HANDLERS) {
            assert!(stderr.contains("the program's handler ran"), "{stderr}");
        }
    }
}

/// Leaves on a device a failure that nothing has returned, and whose kernel is compiled.
fn fail_unseen(selector: &str) -> anyhow::Result<Buffer<u32>> {
    let device = open(selector);
    let mut y = device.zeros::<u32>(64)?;
    device.launch(1, store(&device.upload(&[0])?, 1, &mut y))?;
    device.sync()?;
    fail(&device, &mut y)?;
    Ok(y)
}

#[test]
fn a_failure_that_nothing_returned_is_printed_as_the_program_ends() {
    for (how, status) in [("drop", 0), ("leak", 0), ("exit", 2)] {
        let stderr = ends_with_status(how, &[], status, || {
            let buffers: anyhow::Result<Vec<_>> = selectors().map(fail_unseen).collect();
            match how {
                "drop" => drop(buffers?),
                "leak" => mem::forget(buffers?),
                _ => {
                    let _held = (buffers?, io::stderr().lock());
                    process::exit(status)
                }
            }
            Ok(())
        });
        if let Some(stderr) = stderr.filter(|_| how != "exit" || EXIT_RUNS_HANDLERS) {
            let expected = selectors().count();
            assert_eq!(stderr.matches(UNSEEN).count(), expected, "{stderr}");
            assert_eq!(stderr.matches("the index is 300").count(), expected);
        }
    }
}

#[test]
fn only_failures_that_the_program_has_not_seen_are_printed() {
    fn leave_two_unseen(selector: &str) -> Outcome {
        let mut synced = fail_unseen(selector)?;
        let device = synced.device().clone();
        assert_error(device.sync(), &["300"]);
        let [mut read, mut cleared, mut filled] = [(); 3].map(|()| device.zeros(64).unwrap());
        fail(&device, &mut read)?;
        fail(&device, &mut cleared)?;
        device.launch(1, store(&device.upload(&[77])?, 1, &mut filled))?;
        // These follow from failures that are seen.
        fail(&device, &mut read)?;
        device.launch(64, add(1, &mut synced))?;
        cleared.clear_failure();
        filled.fill(0)?;
        assert_error(read.to_vec(), &["300"]);
        // However many are seen, the one that is not is kept.
        let mut many = Vec::from_iter((0..40).map(|_| device.zeros(64).unwrap()));
        many.iter_mut().try_for_each(|y| fail(&device, y))?;
        device.launch(1, store(&device.upload(&[77])?, 1, &mut filled))?;
        many.iter()
            .for_each(|y| drop(assert_error(y.to_vec(), &["300"])));
        Ok(())
    }
    let body = || selectors().try_for_each(leave_two_unseen);
    if let Some(stderr) = ends_with_status("each", &[], 0, body) {
        let expected = 2 * selectors().count();
        assert_eq!(stderr.matches(UNSEEN).count(), expected, "{stderr}");
        assert_eq!(stderr.matches("the index is 77").count(), expected);
    }
}
