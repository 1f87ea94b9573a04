//! The devices that a run expects. One that is missing fails every test that wants it.

use std::{
    cell::Cell,
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use lanefold::Device;
use lanefold_runtime::hooks;

use super::{Outcome, announce, validate};

const DEFAULT: &str = "opencl:pocl,opencl:intel,vulkan:llvmpipe,cpu,checker";

static SELECTORS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let list = env::var("LANEFOLD_TEST_DEVICES").unwrap_or_else(|_| DEFAULT.into());
    announce(&format!("devices under test: {list}"));
    list.split(',')
        .map(|selector| selector.trim().to_owned())
        .collect()
});

/// A device that tests take in turn, so that one test's `sync` never sees another's failure.
struct Shared {
    selector: &'static str,
    device: Mutex<Option<Device>>,
}

static SHARED: LazyLock<Vec<Shared>> = LazyLock::new(|| {
    selectors()
        .map(|selector| Shared {
            selector,
            device: Mutex::new(None),
        })
        .collect()
});

thread_local! {
    static HOLDS_DEVICE: Cell<bool> = const { Cell::new(false) };
}

/// The selectors of the expected devices.
pub fn selectors() -> impl Iterator<Item = &'static str> {
    SELECTORS.iter().map(String::as_str)
}

/// Those of the devices that compile, which are all but `checker`.
pub fn compilers() -> impl Iterator<Item = &'static str> {
    selectors().filter(|selector| !selector.starts_with("checker"))
}

/// Opens a device of the test's own. Use it, and not `Device::open`, so that validation is on.
/// Each launch runs the variant that was planned for it, so what a test covers does not depend on timing.
pub fn open(selector: &str) -> Device {
    let device = open_as_users_do(selector);
    hooks::run_as_planned(&device);
    device
}

fn open_as_users_do(selector: &str) -> Device {
    validate::start();
    Device::open(selector).unwrap_or_else(|error| {
        panic!(
            "the tests expect the device `{selector}`: {error}\n\
             `cargo xtask test` installs the drivers, and LANEFOLD_TEST_DEVICES picks other devices"
        )
    })
}

/// Runs `test` on every expected device. Each is opened once for the process.
#[track_caller]
pub fn each_device(test: impl FnMut(&Device) -> Outcome) {
    on_shared(SHARED.iter().collect(), test);
}

/// As [`each_device`] without `checker`, for work too large to interpret.
#[track_caller]
pub fn each_driver(test: impl FnMut(&Device) -> Outcome) {
    let drivers: Vec<_> = SHARED
        .iter()
        .filter(|shared| !shared.selector.starts_with("checker"))
        .collect();
    if drivers.is_empty() {
        let thread = std::thread::current();
        announce(&format!(
            "{} needs a driver, and LANEFOLD_TEST_DEVICES has none",
            thread.name().unwrap_or("a test")
        ));
    }
    on_shared(drivers, test);
}

/// Runs `test` on a newly opened copy of every expected device, which it may break or drop.
#[track_caller]
pub fn each_fresh_device(mut test: impl FnMut(Device) -> Outcome) {
    report(
        selectors()
            .filter_map(|selector| attempt(selector, || test(open(selector))))
            .collect(),
    );
}

/// Runs `test` on a new device of each driver, which falls back and autotunes as a user's does.
#[track_caller]
pub fn each_default_driver(mut test: impl FnMut(Device) -> Outcome) {
    let failures =
        compilers().filter_map(|selector| attempt(selector, || test(open_as_users_do(selector))));
    report(failures.collect());
}

#[track_caller]
fn on_shared(mut waiting: Vec<&'static Shared>, mut test: impl FnMut(&Device) -> Outcome) {
    assert!(
        !HOLDS_DEVICE.replace(true),
        "`each_device` does not nest: `open` a second device"
    );
    let mut failures = Vec::new();
    while !waiting.is_empty() {
        let (index, mut slot) = take_one(&waiting);
        let selector = waiting.remove(index).selector;
        let failure = attempt(selector, || {
            let device = slot.get_or_insert_with(|| open(selector));
            test(device)?;
            // A kernel's panic that the test saw through a read is still due at `sync`.
            let _ = device.sync();
            Ok(())
        });
        if failure.is_some() {
            // Whatever state the test left it in, the next one starts clean.
            *slot = None;
        }
        failures.extend(failure);
    }
    HOLDS_DEVICE.set(false);
    report(failures);
}

/// A device that no other test holds, or else the first, once it is free.
fn take_one(waiting: &[&'static Shared]) -> (usize, MutexGuard<'static, Option<Device>>) {
    let free = waiting
        .iter()
        .enumerate()
        .find_map(|(index, shared)| Some((index, shared.device.try_lock().ok()?)));
    free.unwrap_or_else(|| {
        (
            0,
            waiting[0]
                .device
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    })
}

/// Runs `test`, and describes its failure.
fn attempt(selector: &str, test: impl FnOnce() -> Outcome) -> Option<String> {
    // Captured unless the test fails; with `--nocapture` it names the device behind a crash.
    eprintln!("on {selector}");
    let outcome = catch_unwind(AssertUnwindSafe(test));
    let mut faults = validate::take_faults(selector.starts_with("vulkan"));
    match outcome {
        Ok(Ok(())) => {}
        Ok(Err(error)) => faults.push(format!("{error:#}")),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            faults.push(text.unwrap_or("a panic").to_owned());
        }
    }
    (!faults.is_empty()).then(|| format!("failed on {selector}: {}", faults.join("\n")))
}

#[track_caller]
fn report(failures: Vec<String>) {
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
