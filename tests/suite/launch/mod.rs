//! Ranges, mappings, the launch-time proof, and the passes behind them.

#![allow(
    clippy::needless_range_loop,
    reason = "the checks on indices are what is tested"
)]

mod ids;
mod passes;
mod plans;
mod proof;
mod ranges;
mod wrapping;

use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Outcome, announce, in_child, validated};

fn seeded(seed: usize) -> TestRng {
    let bytes = [seed as u64, !seed as u64, 3, 5]
        .map(u64::to_le_bytes)
        .concat();
    TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)
}

/// Runs a test of what passes do with all of them on, in a process of its own if some are off here.
fn with_every_pass(test: impl FnOnce()) {
    let Ok(off) = std::env::var("LANEFOLD_DISABLE") else {
        return test();
    };
    if !off.is_empty() {
        let thread = std::thread::current();
        let name = thread.name().unwrap_or("a test");
        announce(&format!(
            "{name} tests passes, so it runs with all of them on"
        ));
    }
    in_child("passes", &[("LANEFOLD_DISABLE", "")], || {
        test();
        Ok(())
    });
}

/// As [`with_every_pass`], for a test that uses only a `Target` and its own devices.
fn planned(test: impl FnOnce() -> Outcome) {
    with_every_pass(|| validated(test));
}

/// The text that a plan gives for `topic`.
fn said(plan: &lanefold::Plan, topic: &str) -> String {
    let text = plan.to_string();
    let line = text
        .lines()
        .find_map(|line| line.trim().strip_prefix(topic));
    line.unwrap_or_else(|| panic!("no `{topic}` in {text}"))
        .trim()
        .to_owned()
}
