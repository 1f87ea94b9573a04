//! `inspect`: shows the files that `LANEFOLD_DUMP` makes a program write for each variant.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use crate::observe::{Cargo, Recording};

#[derive(Args)]
pub struct Options {
    /// Show only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The code to show [default: what the driver was given]
    #[arg(long)]
    emit: Option<Emit>,
    /// Also keep each variant's files, `.spv` among them, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    cargo: Cargo,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// lanefold's IR, after all passes
    Ir,
    /// SPIR-V, with the Rust lines between the instructions
    Spirv,
    /// OpenCL C, for drivers that take no SPIR-V
    C,
}

/// The extension of a variant's plan, which every variant has.
const PLAN: &str = "plan";
const EXTENSIONS: [&str; 5] = [PLAN, "ir", "spv", "spvasm", "cl"];

pub fn run(options: &Options, out: &mut dyn Write) -> Result<ExitCode> {
    // Found out before a long run, not after it.
    if let Some(folder) = &options.out {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let recording: Recording = options.cargo.record("LANEFOLD_DUMP")?;
    let mut plans: Vec<PathBuf> = recording.files(PLAN)?;
    if plans.is_empty() {
        return recording.nothing("no kernel was compiled for a driver (`checker` compiles none)");
    }
    if let Some(wanted) = &options.kernel {
        let names: BTreeSet<String> = plans.iter().map(|plan: &PathBuf| kernel_of(plan)).collect();
        if !names.contains(wanted) {
            bail!(
                "no kernel is called `{wanted}`. These were compiled: {}",
                Vec::from_iter(names).join(", ")
            );
        }
        plans.retain(|plan: &PathBuf| kernel_of(plan) == *wanted);
    }
    if let Some(folder) = &options.out {
        plans
            .iter()
            .try_for_each(|plan: &PathBuf| keep(plan, folder))?;
    }
    for plan in &plans {
        writeln!(
            out,
            "==== {} ====",
            plan.file_stem().unwrap_or_default().display()
        )?;
        writeln!(out, "{}\n", fs::read_to_string(plan)?.trim_end())?;
        writeln!(out, "{}\n", code(plan, options.emit)?.trim_end())?;
    }
    Ok(recording.exit_code())
}

/// The kernel's name, which the first line of a plan gives.
fn kernel_of(plan: &Path) -> String {
    let text: String = fs::read_to_string(plan).unwrap_or_default();
    text.lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("kernel: ")
        .to_owned()
}

fn code(plan: &Path, emit: Option<Emit>) -> Result<String> {
    let (extensions, otherwise): (&[&str], &str) = match emit {
        None => (&["spvasm", "cl"], "(No code was recorded.)"),
        Some(Emit::Ir) => (&["ir"], "(No IR was recorded.)"),
        Some(Emit::Spirv) => (
            &["spvasm"],
            "(This driver takes no SPIR-V: try `--emit c`.)",
        ),
        Some(Emit::C) => (
            &["cl"],
            "(This driver was given SPIR-V, not OpenCL C: try `--emit spirv`.)",
        ),
    };
    let mut files = extensions
        .iter()
        .map(|extension: &&str| plan.with_extension(extension));
    Ok(files
        .find(|file: &PathBuf| file.exists())
        .map_or(Ok(otherwise.to_owned()), fs::read_to_string)?)
}

fn keep(plan: &Path, folder: &Path) -> Result<()> {
    for file in EXTENSIONS.map(|extension: &str| plan.with_extension(extension)) {
        if let Some(name) = file
            .file_name()
            .filter(|_: &&std::ffi::OsStr| file.exists())
        {
            fs::copy(&file, folder.join(name))
                .with_context(|| format!("cannot write to {}", folder.display()))?;
        }
    }
    Ok(())
}
