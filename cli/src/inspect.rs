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

use crate::observe::Cargo;

#[derive(Args)]
pub struct InspectOptions {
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
    /// OpenCL C
    C,
    /// The machine code of the `cpu` device
    Asm,
}

impl Emit {
    fn extension(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            Self::Spirv => "spvasm",
            Self::C => "cl",
            Self::Asm => "s",
        }
    }
}

/// The extension of a variant's plan, which every variant has.
const PLAN: &str = "plan";
const EXTENSIONS: [&str; 6] = [PLAN, "ir", "spv", "spvasm", "cl", "s"];

pub fn run(options: &InspectOptions, out: &mut dyn Write) -> Result<ExitCode> {
    // Found out before a long run, not after it.
    if let Some(folder) = &options.out {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let recording = options.cargo.record("LANEFOLD_DUMP")?;
    let mut plans = recording.files(PLAN)?;
    if plans.is_empty() {
        return recording.nothing("no kernel was compiled (`checker` compiles none)");
    }
    if let Some(wanted) = &options.kernel {
        let names: BTreeSet<String> = plans.iter().map(|plan| kernel_of(plan)).collect();
        if !names.contains(wanted) {
            bail!(
                "no kernel is called `{wanted}`. These were compiled: {}",
                Vec::from_iter(names).join(", ")
            );
        }
        plans.retain(|plan| kernel_of(plan) == *wanted);
    }
    if let Some(folder) = &options.out {
        plans.iter().try_for_each(|plan| keep(plan, folder))?;
    }
    for plan in &plans {
        writeln!(
            out,
            "==== {} ====",
            plan.file_stem().unwrap_or_default().display()
        )?;
        let text = fs::read_to_string(plan)?;
        writeln!(out, "{}\n", text.trim_end())?;
        let given = match text.lines().find_map(|line| line.strip_prefix("code: ")) {
            Some("OpenCL C") => Emit::C,
            Some("machine code") => Emit::Asm,
            _ => Emit::Spirv,
        };
        let code = plan.with_extension(options.emit.unwrap_or(given).extension());
        let code = fs::read_to_string(code).unwrap_or_else(|_| "(Not recorded.)".to_owned());
        writeln!(out, "{}\n", code.trim_end())?;
    }
    Ok(recording.exit_code())
}

/// The kernel's name, which the first line of a plan gives.
fn kernel_of(plan: &Path) -> String {
    let text = fs::read_to_string(plan).unwrap_or_default();
    text.lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("kernel: ")
        .to_owned()
}

fn keep(plan: &Path, folder: &Path) -> Result<()> {
    for file in EXTENSIONS.map(|extension| plan.with_extension(extension)) {
        if let Some(name) = file.file_name().filter(|_| file.exists()) {
            fs::copy(&file, folder.join(name))
                .with_context(|| format!("cannot write to {}", folder.display()))?;
        }
    }
    Ok(())
}
