//! Loops that may never end. A driver would delete them, and run the code that follows.

use std::time::Duration;

use lanefold::prelude::*;

use crate::support::*;

#[kernel]
fn spin_if_outside(at: &[u32], y: &mut [u32]) {
    let k = at[global_linear_id()] as usize;
    if k >= 4 {
        #[allow(clippy::empty_loop)]
        loop {}
    }
    y[k] = 1;
}

#[kernel]
fn collatz(at: &[u32], y: &mut [u32]) {
    let mut n = at[global_linear_id()];
    while n != 1 {
        n = if n.is_multiple_of(2) {
            n / 2
        } else {
            3 * n + 1
        };
    }
    y[1] = 42;
}

/// An even number that steps by two never becomes odd.
#[kernel]
fn step_past(at: &[u32], y: &mut [u32]) {
    let mut n = at[global_linear_id()];
    while n != 1001 {
        n += 2;
    }
    y[1] = 42;
}

/// A driver that compiles barriers away is left with a loop that does nothing.
#[kernel]
fn wait_at_barriers(at: &[u32], y: &mut [u32]) {
    let mut n = at[0];
    while n != 1001 {
        barrier();
        n += 2;
    }
    y[1] = 42;
}

#[kernel]
fn poll(at: &[u32], y: &[Atomic<u32>]) {
    let wanted = at[0];
    while y[0].load(Relaxed) != wanted {}
    y[1].store(42, Relaxed);
}

type Launch = fn(&Device, &Buffer<u32>, &mut Buffer<u32>) -> lanefold::Result<()>;

/// Each kernel, with an input on which it ends and one on which it does not.
const KERNELS: [(Launch, u32, u32); 5] = [
    (
        |device, at, y| device.launch(1, spin_if_outside(at, &mut y.slice_mut(..4)?)),
        1,
        40,
    ),
    (|device, at, y| device.launch(1, collatz(at, y)), 27, 0),
    (|device, at, y| device.launch(1, step_past(at, y)), 1, 0),
    (
        |device, at, y| device.launch(1, wait_at_barriers(at, y)),
        1,
        0,
    ),
    (|device, at, y| device.launch(1, poll(at, y)), 0, 1),
];

/// The child has compiled its kernel by the time it launches the endless one. A driver that deletes
/// the loop would then be done at once.
#[test]
fn the_code_after_an_endless_loop_never_runs() {
    for selector in selectors() {
        for (number, (launch, ends, spins)) in KERNELS.into_iter().enumerate() {
            in_child(&format!("{selector} {number}"), &[], || {
                let device = open(selector);
                let mut y = device.zeros::<u32>(64)?;
                launch(&device, &device.upload(&[ends])?, &mut y)?;
                assert_ne!(y.to_vec()?[1], 0);
                let at = device.upload(&[spins])?;
                let (sender, receiver) = std::sync::mpsc::channel();
                std::thread::spawn(move || {
                    sender.send(launch(&device, &at, &mut y).and_then(|()| y.to_vec()))
                });
                let outcome = receiver.recv_timeout(Duration::from_millis(200));
                assert!(!matches!(outcome, Ok(Ok(_))), "{outcome:?}");
                // Nothing can stop the kernel, so the process must not wait for it.
                eprintln!("child finished: {selector} {number}");
                // SAFETY: it only ends the process.
                unsafe { _exit(0) }
            });
        }
    }
}

unsafe extern "C" {
    fn _exit(status: i32) -> !;
}

#[kernel]
fn counted(steps: u32, stride: usize, x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    let mut state = 1u32;
    for step in 0..steps {
        state = state.rotate_left(5) ^ step;
    }
    for step in (0..=steps).rev() {
        state = state.rotate_left(3) ^ step;
    }
    for k in (i..x.len()).step_by(32) {
        state += x[k];
    }
    let mut k = i;
    while k < x.len() {
        state ^= x[k];
        k += stride;
    }
    y[i] = state + x.iter().rev().zip(x).map(|(a, b)| a * b).sum::<u32>();
}

#[test]
fn a_loop_that_is_proved_to_end_costs_nothing() {
    with_every_pass(|| {
        each_device(|device| {
            let (x, mut y) = (device.upload(&[1; 100])?, device.zeros::<u32>(8)?);
            let mut guards = |stride| -> anyhow::Result<usize> {
                let plan = device.plan(8, &counted(9, stride, &x, &mut y))?;
                let sites = &plan.dispatches()[0].variant.function.sites;
                let is_guard = |text: &String| text.contains("miscompiled this loop");
                Ok(sites
                    .iter()
                    .map(|site| site.render(&[0; 8]))
                    .filter(is_guard)
                    .count())
            };
            assert_eq!((guards(8)?, guards(0)?), (0, 1));
            Ok(())
        })
    });
}
