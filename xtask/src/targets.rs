//! Checks that the workspace, with its tests, compiles for the systems that CI cannot run.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{
    command::{cargo, root, run},
    drivers::DriverSource,
};

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn check() -> Result<()> {
    run(Command::new("rustup")
        .current_dir(root())
        .args(["target", "add"])
        .args(TARGETS))
    .context("the targets' standard libraries come from rustup")?;
    run(cargo(DriverSource::System)
        .args([
            "check",
            "--workspace",
            // It is built against the host's MPI.
            "--exclude=lanefold-mpi",
            "--all-features",
            "--all-targets",
            "--locked",
        ])
        .args(TARGETS.iter().flat_map(|target| ["--target", target])))
}
