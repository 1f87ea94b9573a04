//! Each workaround of the back ends is needed by every driver that has it.

use lanefold::Device;

use super::{arrays, counts, floats, integers, loops, nesting, skipped_loads, vectorised, wide};
use crate::groups::workarounds::Fault::{self, Crash, WrongResult};
use crate::groups::workarounds::{NOT_COMPILED, fails_without};

/// The workarounds whose faults show only with Intel's AVX-512.
pub const NEEDS_AVX512: [&str; 2] = ["HideTruncations", "HideExtremes"];

/// Whether these of the identities in `floats.rs` hold.
fn identities_hold(cases: &[usize]) -> impl Fn(&Device) -> anyhow::Result<bool> {
    move |device| {
        let is_ours = |fault: &String| {
            cases
                .iter()
                .any(|n| fault.contains(&format!("case {n} of")))
        };
        Ok(!floats::faults(device)?.iter().any(is_ours))
    }
}

pub fn has_intels_avx512() -> bool {
    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    cpu.contains("GenuineIntel") && cpu.contains("avx512vl")
}

fn with_avx512_fails_without(
    name: &str,
    faults: &[Fault],
    passes: impl Fn(&Device) -> anyhow::Result<bool>,
) {
    assert!(NEEDS_AVX512.contains(&name));
    if has_intels_avx512() {
        return fails_without(name, faults, passes);
    }
    crate::support::announce(&format!("the fault of {name} needs Intel's AVX-512"));
}

#[test]
fn guard_loops() {
    fails_without(
        "GuardLoops",
        &[WrongResult],
        loops::long_loops_are_right_or_fail,
    );
}

#[test]
fn idle_exits() {
    fails_without("IdleExits", &[WrongResult], loops::loads_leave_loops);
}

#[test]
fn hide_sign_extensions() {
    fails_without(
        "HideSignExtensions",
        &[WrongResult],
        integers::widened_integers_compare,
    );
}

#[test]
fn hide_zeros() {
    fails_without(
        "HideZeros",
        &[WrongResult],
        identities_hold(&[0, 1, 2, 3, 4]),
    );
}

#[test]
fn hide_zeros_in_quotients() {
    fails_without(
        "HideZerosInQuotients",
        &[WrongResult],
        identities_hold(&[10, 11]),
    );
}

#[test]
fn hide_negations() {
    fails_without("HideNegations", &[WrongResult], integers::negations_wrap);
}

#[test]
fn widen_integers() {
    fails_without(
        "WidenIntegers,HideNegations",
        &[WrongResult, Crash],
        |device| Ok(integers::wrap(device)? && crate::groups::subgroups::narrow_folds_hold(device)?),
    );
}

#[test]
fn hide_idioms() {
    fails_without("HideIdioms", &[WrongResult, NOT_COMPILED], |device| {
        Ok(wide::saturations_hold(device)? && wide::overflows_are_seen(device)?)
    });
}

#[test]
fn hide_idioms_of_sums() {
    fails_without("HideIdioms", &[WrongResult], |device| {
        Ok(wide::doubles_keep_their_sign(device)? && wide::carries_are_one_or_none(device)?)
    });
}

#[test]
fn hide_idioms_of_conversions() {
    fails_without("HideIdioms", &[WrongResult], floats::wide_conversions_wrap);
}

#[test]
fn hide_comparisons() {
    fails_without(
        "HideComparisons",
        &[WrongResult],
        identities_hold(&[24, 25, 26, 27, 28, 29]),
    );
}

#[test]
fn hide_bounds() {
    fails_without("HideBounds", &[WrongResult], identities_hold(&[33, 34]));
}

#[test]
fn hide_arguments() {
    fails_without("HideArguments", &[WrongResult], identities_hold(&[35, 42]));
}

#[test]
fn emulate_mul_add() {
    fails_without("EmulateMulAdd", &[WrongResult], identities_hold(&[17, 18]));
}

#[test]
fn hide_signs() {
    fails_without("HideSigns", &[WrongResult], identities_hold(&[36]));
}

#[test]
fn hide_truncations() {
    with_avx512_fails_without(
        "HideTruncations",
        &[WrongResult],
        identities_hold(&[37, 38]),
    );
}

#[test]
fn hide_extremes() {
    with_avx512_fails_without(
        "HideExtremes",
        &[WrongResult, Crash],
        integers::complements_hold,
    );
}

#[test]
fn hide_choices() {
    fails_without(
        "HideChoices",
        &[WrongResult],
        identities_hold(&[30, 31, 32, 39, 40, 41]),
    );
}

/// The check that keeps an endless loop is an exit outside any branch, which hides the fault.
#[test]
fn vary_carried() {
    fails_without("VaryCarried,KeepEndlessLoops", &[WrongResult], |device| {
        Ok(counts::counts_are_apart(device)?.iter().all(|&apart| apart))
    });
}

#[test]
fn hide_id_factors() {
    fails_without("HideIdFactors", &[WrongResult], |device| {
        Ok(vectorised::multiples_of_ids_differ(device)?.contains(&true))
    });
}

#[test]
fn expand_divisions() {
    fails_without("ExpandDivisions", &[WrongResult], |device| {
        Ok(wide::remainders_differ(device)? && wide::quotients_differ(device)?)
    });
}

#[test]
fn mask_indices() {
    fails_without(
        "MaskIndices",
        &[WrongResult],
        wide::short_indices_pick_their_element,
    );
}

#[test]
fn hide_fills() {
    fails_without("HideFills", &[WrongResult], arrays::fills_are_kept);
}

#[test]
fn vary_private_loads() {
    fails_without(
        "VaryPrivateAccesses",
        &[Crash],
        skipped_loads::are_not_made_of_private_arrays,
    );
}

#[test]
fn vary_loads() {
    fails_without("VaryLoads", &[Crash], skipped_loads::are_not_made);
}

#[test]
fn unpair_loops() {
    fails_without("UnpairLoops", &[WrongResult], |device| {
        Ok(loops::choices_are_kept(device)? == [true; 3])
    });
}

#[test]
fn scalar_loops_for_calls() {
    fails_without(
        "ScalarLoops",
        &[Crash],
        vectorised::calls_take_parts_of_pairs,
    );
}

#[test]
fn scalar_loops_for_floats() {
    fails_without(
        "ScalarLoops",
        &[WrongResult],
        vectorised::floats_are_folded_in_order,
    );
}

#[test]
fn shallow_branches() {
    fails_without("ShallowBranches", &[WrongResult], nesting::many_checks_hold);
}

#[test]
fn vary_private_stores() {
    fails_without(
        "VaryPrivateAccesses",
        &[WrongResult],
        arrays::uniform_stores_are_masked,
    );
}

#[test]
fn hide_remainders() {
    fails_without("HideRemainders", &[Fault::Error("timed out")], |device| {
        let (device, (sender, receiver)) = (device.clone(), std::sync::mpsc::channel());
        std::thread::spawn(move || sender.send(arrays::rings_turn(&device)));
        receiver.recv_timeout(std::time::Duration::from_secs(20))?
    });
}
