//! Ranges, mappings, the launch-time proof, and the passes behind them.

#![allow(
    clippy::needless_range_loop,
    reason = "the checks on indices are what is tested"
)]

mod background;
mod endless;
mod ids;
mod optimised;
mod passes;
mod plans;
mod proof;
mod ranges;
mod sizes;
mod wrapping;

use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Outcome, validated, with_every_pass};

fn seeded(seed: usize) -> TestRng {
    let bytes = [seed as u64, !seed as u64, 3, 5]
        .map(u64::to_le_bytes)
        .concat();
    TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)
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
