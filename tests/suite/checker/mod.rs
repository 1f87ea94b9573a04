//! What the `checker` device reports that others do not, and the races that every device refuses.
//! That neither reports anything of a correct kernel is also shown by the rest of the suite.

mod barriers;
mod benchmarks;
mod harmless_sharing;
mod provable_races;
mod races;

use lanefold::{Device, Error, KernelFailure};

/// What the next `sync` reports.
fn hazard(device: &Device) -> KernelFailure {
    match device.sync() {
        Err(Error::Kernel(failure)) => *failure,
        other => panic!("expected a kernel's failure, and got {other:?}"),
    }
}

/// The number of the one line of `source` that ends in the comment `mark`.
fn line_of(source: &str, mark: &str) -> u32 {
    let comment = format!("// {mark}");
    let index = source.lines().position(|line| line.ends_with(&comment));
    index.expect("a line has the mark") as u32 + 1
}
