//! `cargo lanefold`: lists and checks devices, and shows what a program's kernels compile to and cost.
#![forbid(unsafe_code)]

mod check;
mod devices;
mod inspect;
mod observe;
mod profile;

use std::{
    env,
    ffi::OsString,
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

/// Lists and checks devices, and inspects and profiles lanefold kernels.
#[derive(Parser)]
#[command(name = "cargo-lanefold", bin_name = "cargo lanefold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List each device, with its limits and its driver's workarounds
    Devices(devices::DevicesOptions),
    /// Run a conformance set on a device, and print a report that is fit for a bug report
    #[command(after_help = "Example: cargo lanefold check vulkan")]
    Check(check::CheckOptions),
    /// The process in which `check` runs its cases
    #[command(hide = true)]
    CheckWorker { device: Option<String> },
    /// Run cargo, and show the plan and code of each kernel variant that is compiled
    #[command(after_help = "Example: cargo lanefold inspect --kernel saxpy -- run --release")]
    Inspect(inspect::InspectOptions),
    /// Run cargo, and show each kernel's launches, device time and compile time
    #[command(after_help = "Example: cargo lanefold profile -- run --release")]
    Profile(profile::ProfileOptions),
}

fn main() -> ExitCode {
    let mut words: Vec<OsString> = env::args_os().collect();
    // Cargo passes the subcommand's own name first.
    if words.get(1).is_some_and(|word| word == "lanefold") {
        words.remove(1);
    }
    let out: &mut dyn Write = &mut io::stdout().lock();
    let outcome = match Cli::parse_from(words).command {
        Command::Devices(options) => devices::run(&options, out),
        Command::Check(options) => check::run(&options, out),
        Command::CheckWorker { device } => check::serve(device.as_deref(), out),
        Command::Inspect(options) => inspect::run(&options, out),
        Command::Profile(options) => profile::run(&options, out),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error
            .downcast_ref()
            .is_some_and(|cause: &io::Error| cause.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
