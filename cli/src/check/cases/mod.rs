//! The conformance set: ordinary kernels, compared with the host, and then each workaround's
//! reproducers. All run with the device's workarounds on, so a failure is one that users can meet.
//!
//! Faults that crash or hang have no reproducer in the library. Their cases belong here.

mod arithmetic;
mod control;
mod groups;

use lanefold::{Device, DeviceFeatures, Result};
use lanefold_runtime::hooks::{self, Verdict};

use super::outcome::Outcome;

type Case = (&'static str, fn(&Device) -> Result<Outcome>);

const KERNELS: &[Case] = &[
    ("32-bit integers", arithmetic::words),
    ("64-bit integers", arithmetic::wide_words),
    ("8- and 16-bit integers", arithmetic::narrow_words),
    ("complements beside min and max", arithmetic::complements),
    ("f32 arithmetic", arithmetic::singles),
    ("f64 arithmetic", arithmetic::doubles),
    ("a ragged range", control::ragged_range),
    ("a reversed loop", control::reversed_loop),
    ("a search that leaves early", control::early_exit),
    ("a local array filled in part", control::partly_filled_array),
    ("an index that no item reaches", control::unreached_index),
    ("large local arrays", control::large_local_arrays),
    ("an index out of bounds", control::out_of_bounds),
    ("125 bounds checks", control::many_checks),
    ("shared memory", groups::shared_memory),
    ("a barrier in a branch", groups::barrier_in_a_branch),
    ("atomics", groups::atomics),
    ("subgroup collectives", groups::collectives),
    ("subgroup barriers", groups::subgroup_barriers),
    ("sum and scan", groups::algorithms),
];

const REPRODUCERS: &str = "reproducers of ";

pub fn names() -> Vec<String> {
    let reproducers = hooks::reproducible_workarounds().into_iter();
    (KERNELS.iter().map(|case| case.0.to_owned()))
        .chain(reproducers.map(|name| format!("{REPRODUCERS}{name}")))
        .collect()
}

/// Runs the case with one of the [`names`].
pub fn run(name: &str, device: &Device) -> Result<Outcome> {
    match KERNELS.iter().find(|case| case.0 == name) {
        Some((_, case)) => case(device),
        None => reproduce(device, name.trim_start_matches(REPRODUCERS)),
    }
}

fn reproduce(device: &Device, workaround: &str) -> Result<Outcome> {
    let verdicts = hooks::reproduce(device, workaround)?;
    if verdicts.is_empty() {
        let reason = "they need a driver, or a type that the device lacks";
        return Ok(Outcome::Skipped(reason.to_owned()));
    }
    let failure = |(fault, verdict)| match verdict {
        Verdict::Right => None,
        Verdict::Wrong { at, expected, got } => {
            Some(Outcome::wrong(&format!("{at}: {fault}"), &expected, &got))
        }
        Verdict::NotCompiled(why) | Verdict::NotRun(why) => {
            Some(Outcome::Error(format!("in trying whether {fault}: {why}")))
        }
    };
    Ok((verdicts.into_iter().find_map(failure)).unwrap_or(Outcome::Passed))
}

/// Runs `case` if the device has the feature that `has` reads.
fn with_feature(
    device: &Device,
    (name, has): (&str, fn(&DeviceFeatures) -> bool),
    case: fn(&Device) -> Result<Outcome>,
) -> Result<Outcome> {
    match has(&device.info().features) {
        true => case(device),
        false => Ok(Outcome::Skipped(format!("the device has no {name}"))),
    }
}

fn element(index: usize) -> String {
    format!("element {index}")
}
