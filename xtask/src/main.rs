//! The project's own commands: `cargo xtask run`, `test`, `bench`, `outside`, `idioms`,
//! `compilers`, `targets`, `drivers` and `mpi`.
#![deny(unsafe_code)]

mod bench;
mod command;
mod compilers;
mod drivers;
mod idioms;
mod mpi;
mod outside;
mod targets;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use command::{cargo, run};
use drivers::DriverSource;

/// Gets the drivers, and runs the tour, the tests and the benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Xtask {
    /// Where the drivers come from [default: conda if micromamba, mamba or conda is on the path]
    #[arg(long, global = true)]
    from: Option<DriverSource>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Get the drivers, and run a short tour on each device found
    Run,
    /// Get the drivers and MPICH, and run all tests
    Test {
        /// Passed to `cargo test` in place of `--workspace --all-features`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Get the drivers, run the benchmarks, and print one table of ratios
    Bench(bench::BenchOptions),
    /// Get the drivers, and run the first example and the flow solver in a crate outside the checkout
    Outside,
    /// Get the drivers, and compare thousands of generated kernels with the host
    Idioms(idioms::IdiomOptions),
    /// Compile the suite's modules with RADV and with Intel's GPU compiler, which need no GPU
    Compilers(compilers::CompilerOptions),
    /// One step of `compilers`
    #[command(hide = true)]
    CompileWithRadv { module: PathBuf },
    /// Run `cargo check` for Windows and macOS
    Targets,
    /// Only get the drivers
    Drivers,
    /// Only get MPICH and libclang, which lanefold-mpi needs to build
    Mpi,
}

fn main() -> Result<()> {
    let Xtask { from, task } = Xtask::parse();
    let source = || drivers::set_up(from);
    match task {
        Task::Run => run(cargo(source()?).args(["run", "--release", "--example", "tour"])),
        Task::Test { arguments } => {
            let excludes_mpi = arguments
                .windows(2)
                .any(|it| it == ["--exclude", "lanefold-mpi"]);
            if !excludes_mpi && from != Some(DriverSource::System) {
                mpi::install()?;
            }
            match arguments.is_empty() {
                true => test::run_all(source()?),
                false => run(cargo(source()?).arg("test").args(arguments)),
            }
        }
        Task::Bench(options) => bench::run_all(source()?, &options),
        Task::Outside => outside::check(source()?),
        Task::Idioms(options) => idioms::run_all(source()?, &options),
        Task::Compilers(options) => compilers::check(from, &options),
        Task::CompileWithRadv { module } => compilers::radv::compile_here(&module),
        Task::Targets => targets::check(),
        Task::Drivers => source().map(drop),
        Task::Mpi => mpi::install(),
    }
}
