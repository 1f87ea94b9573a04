//! Runs many of the kernels that `tests/idioms` generates, a batch to a build.

use anyhow::{Result, ensure};
use clap::Args;

use crate::command::{cargo, run};
use crate::drivers::DriverSource;

/// How many kernels one build takes. rustc's memory grows with it.
const BATCH: u64 = 500;

#[derive(Args)]
pub struct IdiomOptions {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many kernels to run
    #[arg(long, default_value_t = 5000)]
    count: u64,
    /// The devices to run them on [default: those that the tests expect]
    selectors: Vec<String>,
}

pub fn run_all(source: DriverSource, options: &IdiomOptions) -> Result<()> {
    let end = options.first + options.count;
    let mut failed = Vec::new();
    for first in (options.first..end).step_by(BATCH as usize) {
        let seeds = format!("{first}..{}", end.min(first + BATCH));
        eprintln!("Seeds {seeds}");
        let outcome = run(cargo(source)
            .args(["run", "--quiet", "--profile", "idioms"])
            .args(["--package", "lanefold-idioms", "--"])
            .args(&options.selectors)
            .env("LANEFOLD_TEST_IDIOMS", &seeds));
        failed.extend(outcome.is_err().then_some(seeds));
    }
    ensure!(failed.is_empty(), "these seeds have faults: {failed:?}");
    Ok(())
}
