//! `check`: runs the conformance set on a device, and prints a report that can be sent as it is.
//!
//! This process never loads a driver. A worker process opens the device and runs the cases, and is
//! replaced when it crashes or hangs.

mod cases;
mod outcome;
mod worker;

use std::{env::consts, io::Write, process::ExitCode, time::Duration};

use anyhow::{Result, bail, ensure};
use clap::Args;

use outcome::Outcome;
use worker::Worker;
pub use worker::serve;

/// The least time that opening the device is given, which on an untested driver compiles kernels.
const OPENING: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct CheckOptions {
    /// The device's selector, such as `vulkan` or `opencl:1` [default: what `Device::best()` picks]
    device: Option<String>,
    /// Run only the cases whose names hold this text; may be repeated
    #[arg(long = "case", value_name = "TEXT")]
    cases: Vec<String>,
    /// Take a case for hung after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u32,
}

pub fn run(options: &CheckOptions, out: &mut dyn Write) -> Result<ExitCode> {
    let names = choose(&options.cases)?;
    let timeout = Duration::from_secs(options.timeout.into());
    let open = || Worker::start(options.device.as_deref(), timeout.max(OPENING));
    let version = env!("CARGO_PKG_VERSION");
    writeln!(
        out,
        "lanefold {version} on {} {}\n",
        consts::ARCH,
        consts::OS
    )?;
    let mut worker = match open()? {
        Ok((worker, description)) => {
            write!(out, "{description}")?;
            Some(worker)
        }
        Err(Outcome::Error(message)) => bail!(message),
        Err(outcome) => {
            outcome.print("opening the device", out)?;
            writeln!(
                out,
                "\nAdd the output of `cargo lanefold devices` to a report of this."
            )?;
            return Ok(ExitCode::FAILURE);
        }
    };
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for name in &names {
        let mut current = match worker.take() {
            Some(worker) => worker,
            None => match open()? {
                Ok((worker, _)) => worker,
                Err(outcome) => {
                    outcome.print("opening the device again", out)?;
                    break;
                }
            },
        };
        let outcome = current.run(name, timeout)?;
        outcome.print(name, out)?;
        match outcome {
            Outcome::Passed => passed += 1,
            Outcome::Skipped(_) => skipped += 1,
            _ => failed += 1,
        }
        // After a failure the device may be lost, or the process's memory overwritten.
        worker = matches!(outcome, Outcome::Passed | Outcome::Skipped(_)).then_some(current);
    }
    write!(out, "\n{passed} passed, {failed} failed, {skipped} skipped")?;
    match names.len() - passed - failed - skipped {
        0 => writeln!(out)?,
        left => writeln!(out, ", {left} not run")?,
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// The names of the cases that hold any of `parts`, or of all if there is none.
fn choose(parts: &[String]) -> Result<Vec<String>> {
    let mut names = cases::names();
    let holds = |name: &str, part: &str| name.to_lowercase().contains(&part.to_lowercase());
    for part in parts {
        ensure!(
            names.iter().any(|name| holds(name, part)),
            "no case's name holds `{part}`; the cases are:\n  {}",
            names.join("\n  ")
        );
    }
    names.retain(|name| parts.is_empty() || parts.iter().any(|part| holds(name, part)));
    Ok(names)
}
