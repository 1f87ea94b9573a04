//! A process whose address space is limited, as by `ulimit -v`, gets errors and goes on.

use std::{fs, thread};

use lanefold::Error;
use lanefold::prelude::*;

use super::process::{drivers, works};
use crate::support::{assert_error, in_child, open, selectors};

/// Lets the process map so many more MiB. What it has mapped depends on the driver and the cores.
fn allow_only(mib: u64) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|it| *it != "VmSize:");
    let kib: u64 = words.nth(1).unwrap().parse().unwrap();
    // SAFETY: the structure holds only numbers, and both calls get a pointer to it.
    unsafe {
        let mut limit: libc::rlimit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &raw mut limit), 0);
        limit.rlim_cur = limit.rlim_max.min((kib << 10) + (mib << 20));
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &raw const limit), 0);
    }
}

/// Allocates until that fails. A GPU's memory may not count, so there it stops at 2 GiB.
fn exhaust(device: &Device, mib: usize) -> Vec<Buffer<u8>> {
    let mut buffers = Vec::new();
    while buffers.len() * mib < 2048 {
        match device.zeros(mib << 20) {
            Ok(buffer) => buffers.push(buffer),
            Err(Error::OutOfMemory { .. }) => return buffers,
            Err(error) => panic!("{error}"),
        }
    }
    assert_eq!(device.info().kind, DeviceKind::Gpu);
    buffers
}

#[test]
fn buffers_past_the_limit_are_errors_and_the_device_still_works() {
    for selector in selectors() {
        in_child(selector, &[], || {
            let device = open(selector);
            let kept = device.upload(&[5u32])?;
            // A driver has started its threads by now, and each has mapped a heap.
            if device.info().backend == Backend::Cpu {
                rayon::broadcast(|_| Box::new(0));
            }
            allow_only(1400);
            let large = exhaust(&device, 256);
            assert!(!large.is_empty());
            let smaller = thread::scope(|scope| {
                [(); 3]
                    .map(|()| scope.spawn(|| exhaust(&device, 24)))
                    .map(|thread| thread.join().unwrap())
            });
            assert_eq!(kept.to_vec()?, [5]);
            assert_eq!(large[0].slice(..2)?.to_vec()?, [0, 0]);
            drop(smaller);
            drop(large);
            works(&device)?;
            device.zeros::<u8>(256 << 20)?;

            if device.info().backend != Backend::Checker {
                allow_only(100);
                assert_error(Device::open(selector), &["out of memory on the host"]);
            }
            Ok(())
        });
    }
}

#[test]
fn drivers_are_not_loaded_where_they_would_run_out_of_memory() {
    let child = in_child("each", &[("LANEFOLD_DEVICE", "")], || {
        allow_only(700);
        for selector in drivers() {
            assert_error(Device::open(selector), &["out of memory on the host"]);
        }
        assert_eq!(Device::best()?.info().backend, Backend::Cpu);
        allow_only(100);
        assert_eq!(Device::best()?.info().backend, Backend::Checker);
        Ok(())
    });
    if let Some(output) = child {
        let notice = String::from_utf8_lossy(&output.stderr);
        assert!(
            notice.contains("`checker`: out of memory on the host"),
            "{notice}"
        );
    }
}

#[test]
fn cpu_works_where_rayon_cannot_start_its_threads() {
    // Not one stack of 2 GiB fits. Many small ones would use up the room, and std aborts if a
    // thread that has just started finds none for its signal stack.
    in_child("cpu", &[("RUST_MIN_STACK", "2147483648")], || {
        let device = open("cpu");
        allow_only(1400);
        let mut y = device.zeros::<u32>(1 << 20)?;
        assert!(std::panic::catch_unwind(rayon::current_num_threads).is_err());
        launch!(device, y.len(), |i| y[i] += i as u32)?;
        assert_eq!(y.to_vec()?, Vec::from_iter(0..1 << 20));
        Ok(())
    });
}

#[test]
fn the_checker_refuses_a_launch_whose_races_it_has_no_room_to_look_for() {
    in_child("checker", &[], || {
        let device = open("checker");
        let mut y = device.zeros::<u8>(256 << 20)?;
        allow_only(1400);
        assert_error(launch!(device, 4, |i| y[i] += 1), &["memory", "`y`"]);
        assert_eq!(y.slice(..4)?.to_vec()?, [0; 4]);
        works(&device)
    });
}
