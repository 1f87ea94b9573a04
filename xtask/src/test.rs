//! Runs all tests of the workspace, in two processes.
//!
//! The tests of one process take each device in turn, and a driver compiles one kernel at a time.
//! PoCL also forks the process for each kernel, which takes longer the more that process has compiled.

use std::{process::Command, thread};

use anyhow::Result;

use crate::command::{cargo, run};
use crate::drivers::DriverSource;

/// One process runs the tests whose names contain one of these, and the other runs the rest.
const FILTERS: [&str; 3] = ["algo::", "differential::", "numeric::"];

/// Fails if a test in either process does. Both run to their end.
pub fn run_all(source: DriverSource) -> Result<()> {
    let test = || -> Command {
        let mut command = cargo(source);
        command.args(["test", "--workspace", "--all-features"]);
        command
    };
    run(test().arg("--no-run"))?;
    let skips = FILTERS.iter().flat_map(|filter| ["--skip", filter]);
    thread::scope(|scope| {
        let matching = scope.spawn(|| run(test().arg("--").args(FILTERS)));
        let rest = run(test().arg("--").args(skips));
        matching.join().expect("`run` does not panic").and(rest)
    })
}
