//! Each workaround of the driver table is needed: without it, its driver fails a test that it
//! passes elsewhere in this suite. When one of these fails, the driver has been mended.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanefold::prelude::*;

use super::{atomics, barriers, limits, methods, subgroups};
use crate::support::*;
use Fault::{Crash, WrongResult};

pub fn has(device: &Device, name: &str) -> bool {
    device
        .info()
        .workarounds
        .iter()
        .any(|workaround| workaround.name == name)
}

/// How a driver's fault shows.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The test ends, and says that a result is wrong.
    WrongResult,
    /// The process dies during the test, of a bad access or instruction or by aborting.
    Crash,
    /// A call returns an error that holds this text.
    Error(&'static str),
}

/// The error for a module that the driver's compiler refuses.
pub const NOT_COMPILED: Fault = Fault::Error("could not compile");

impl Fault {
    /// Whether a child that printed `said` has met this fault.
    fn is_in(self, said: &str) -> bool {
        let verdict = said.lines().find_map(|it| it.strip_prefix("verdict: "));
        match self {
            Self::WrongResult => verdict == Some("Ok(false)"),
            Self::Error(text) => {
                verdict.is_some_and(|it| it.starts_with("Err(") && it.contains(text))
            }
            Self::Crash => {
                let signals = ["(SIGSEGV)", "(SIGBUS)", "(SIGILL)", "(SIGFPE)", "(SIGABRT)"];
                let died = signals.iter().any(|signal| said.contains(signal));
                died && said.contains("the device is open") && verdict.is_none()
            }
        }
    }
}

/// Runs `passes` without the workaround, in a process that may crash, on each device that has it.
/// It must show one of `faults`. Other workarounds that would hide that may follow the name, after
/// commas.
pub fn fails_without(
    name: &str,
    faults: &[Fault],
    passes: impl Fn(&Device) -> anyhow::Result<bool>,
) {
    const WITHOUT: &str = "LANEFOLD_INTERNAL_WITHOUT";
    let is_child = std::env::var(WITHOUT).is_ok();
    // A fault may need the code that the passes make.
    let variables = [(WITHOUT, name), ("LANEFOLD_DISABLE", "")];
    let (name, mut tried) = (name.split(',').next().unwrap(), false);
    for selector in selectors().filter(|selector| is_child || has(&open(selector), name)) {
        let body = || {
            let device = open(selector);
            eprintln!("the device is open");
            let verdict = passes(&device).map_err(|error| format!("{error:#}"));
            eprintln!("\nverdict: {verdict:?}");
            Ok(())
        };
        let child = AssertUnwindSafe(|| in_child(selector, &variables, body));
        let said = match catch_unwind(child) {
            Ok(None) => continue,
            Ok(Some(output)) => String::from_utf8_lossy(&output.stderr).into_owned(),
            Err(panic) => *panic.downcast::<String>().unwrap(),
        };
        tried = true;
        // An untested driver gets its family's rows, whether or not it needs each.
        if said.contains("verdict: Ok(true)") && !open(selector).info().tested {
            announce(&format!(
                "{selector} is untested, and does not need {name} here"
            ));
            continue;
        }
        let shown = faults.iter().any(|fault| fault.is_in(&said));
        assert!(
            shown,
            "{selector} shows none of {faults:?} without {name}: {said}"
        );
    }
    if !tried && !is_child {
        announce(&format!("no device of this run has the workaround {name}"));
    }
}

#[test]
fn one_fault_does_not_pass_for_another() {
    let faults = [WrongResult, Crash, NOT_COMPILED];
    let shows = |said: &str| faults.map(|fault| fault.is_in(said));
    let opened = |rest: &str| shows(&format!("the device is open\n{rest}"));
    assert_eq!(opened("verdict: Ok(false)"), [true, false, false]);
    assert_eq!(opened("(signal: 11 (SIGSEGV))"), [false, true, false]);
    assert_eq!(
        opened("verdict: Err(\"it could not compile\")"),
        [false, false, true]
    );
    assert_eq!(opened("verdict: Err(\"out of memory\")"), [false; 3]);
    assert_eq!(
        opened("verdict: Ok(true)\n(signal: 11 (SIGSEGV))"),
        [false; 3]
    );
    assert_eq!(opened("(signal: 9 (SIGKILL))"), [false; 3]);
    assert_eq!(shows("(signal: 11 (SIGSEGV))"), [false; 3]);
}

#[test]
fn volatile_loads() {
    fails_without("VolatileLoads", &[WrongResult], barriers::reverses);
}

#[test]
fn straight_barriers() {
    fails_without(
        "StraightBarriers",
        &[WrongResult],
        barriers::branches_as_a_group,
    );
}

#[test]
fn fence_subgroups() {
    fails_without("FenceSubgroups", &[WrongResult], subgroups::waits_alone);
}

#[test]
fn fence_shared_atomics() {
    fails_without(
        "FenceSharedAtomics",
        &[WrongResult],
        atomics::orders_without_waiting,
    );
}

#[test]
fn drop_fences() {
    fails_without(
        "DropFences",
        &[WrongResult],
        atomics::orders_without_waiting,
    );
}

#[test]
fn scan_integers() {
    fails_without(
        "ScanIntegers",
        &[WrongResult],
        |device| match methods::check(device, methods::CROWDED) {
            Err(error) if error.is::<lanefold::Error>() => Err(error),
            checked => Ok(checked.is_ok()),
        },
    );
}

#[test]
fn emulate_unvectorised() {
    fails_without(
        "EmulateUnvectorised",
        &[Crash],
        subgroups::works_unvectorised,
    );
}

#[test]
fn small_stack() {
    fails_without("SmallStack", &[Crash], |device| {
        limits::run_large_locals::<8192>(device, NdRange::groups(1, 1024))?;
        Ok(true)
    });
}

#[test]
fn small_locals() {
    fails_without(
        "SmallLocals",
        &[Crash, NOT_COMPILED, Fault::Error("the driver refused it")],
        |device| {
            match limits::run_large_locals::<{ limits::HUGE }>(device, NdRange::new(1024)) {
                // A driver that stops the loop which zeroes the array has taken the array itself.
                Err(error) if error.to_string().contains("loops early") => return Ok(true),
                outcome => outcome?,
            }
            // Intel's runtime takes those. It overflows on arrays that are a little too large for the
            // thread that waits, if that thread runs a group.
            for _ in 0..10 {
                limits::run_stacked_locals::<12_288>(device)?;
                limits::run_stacked_locals::<16_384>(device)?;
                limits::run_stacked_locals::<24_576>(device)?;
                limits::run_stacked_locals::<32_768>(device)?;
                limits::run_stacked_locals::<49_152>(device)?;
                limits::run_stacked_locals::<73_728>(device)?;
            }
            Ok(true)
        },
    );
}

/// It covers the whole table, whichever drivers the run has.
#[test]
fn every_workaround_has_such_a_test() {
    let files = [
        include_str!("workarounds.rs"),
        include_str!("../backends/workarounds.rs"),
    ];
    let lines = files.iter().flat_map(|file| file.lines());
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    let code: String = code.flat_map(str::split_whitespace).collect();
    for workaround in lanefold_plan::drivers::all_workarounds() {
        let call = |end| code.contains(&format!("fails_without(\"{workaround:?}{end}"));
        assert!(call('"') || call(','), "{workaround:?} has no test");
    }
}
