//! Runs a test on every device, with the validators watching.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `LANEFOLD_TEST_DEVICES` | the devices expected: selectors for `Device::open`, between commas |
//! | `LANEFOLD_TEST_WITHOUT` | validators that the machine lacks: `spirv-val`, `layer`, or both |
//! | `LANEFOLD_TEST_SCALE` | multiplies the number of cases of generated tests |
//! | `LANEFOLD_TEST_MODULES` | a folder in which to keep each SPIR-V module |
//!
//! Nothing here needs cargo or the source tree, so the suite's binary runs alone.

// Each area of the suite uses its own part of this.
#![allow(dead_code, unused_imports)]

mod child;
mod devices;
mod features;
mod layouts;
mod validate;

pub use child::{ends_with_status, in_child, with_every_pass};
pub use devices::{
    compilers, each_default_driver, each_device, each_driver, each_fresh_device, open, selectors,
};
pub(crate) use features::with_widest_float;
pub use features::{has_atomic64, has_f64, offers, orders_groups};
pub(crate) use layouts::for_ranks;
pub use layouts::{Layout, layouts};
pub use validate::{spirv_val, validated};

/// What a test's closure returns. `?` works on any error.
pub type Outcome = anyhow::Result<()>;

/// How to make the factors of a matrix product, and its sums, from small integers.
pub type Conversions<T, C> = (fn(i32) -> T, fn(i32) -> C);

/// `count` times `LANEFOLD_TEST_SCALE`, for tests that generate their cases.
pub fn scaled(count: usize) -> usize {
    std::env::var("LANEFOLD_TEST_SCALE").map_or(count, |text| {
        let scale: f64 = text.parse().expect("LANEFOLD_TEST_SCALE is a number");
        (count as f64 * scale).ceil().max(1.0) as usize
    })
}

/// The text of the error in `result`, which must hold each of `parts`.
#[track_caller]
pub fn assert_error<T>(result: lanefold::Result<T>, parts: &[&str]) -> String {
    let Err(error) = result else {
        panic!("expected an error with {parts:?}, but the call succeeded");
    };
    let text = error.to_string();
    for part in parts {
        assert!(
            text.contains(part),
            "expected {part:?} in the error: {text}"
        );
    }
    text
}

/// Prints `text` even while the test's output is captured.
pub fn announce(text: &str) {
    use std::io::Write;
    // One write, so that it is not mixed with another test's line.
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}
