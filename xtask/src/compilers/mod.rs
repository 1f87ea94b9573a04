//! Compiles the suite's SPIR-V modules with AMD's and Intel's GPU compilers, which need no GPU.

mod intel;
mod module;
#[allow(unsafe_code)]
pub mod radv;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Output,
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tempfile::TempDir;

use crate::{
    command::{cargo, run},
    drivers::{self, DriverSource},
};
use module::Module;

#[derive(Args)]
pub struct CompilerOptions {
    /// Take the `.spv` files that LANEFOLD_TEST_MODULES or LANEFOLD_DUMP left here, and run no test
    #[arg(long, value_name = "FOLDER")]
    modules: Option<PathBuf>,
    /// Use one of the two compilers
    #[arg(long)]
    only: Option<Compiler>,
    /// RADV's JSON manifest [default: that of Debian's package]
    #[arg(long, value_name = "FILE")]
    radv: Option<PathBuf>,
    /// The AMD chip, as RADV_FORCE_FAMILY names it
    #[arg(long, default_value = "gfx1100")]
    amd_chip: String,
    /// The Intel chip, as `ocloc -device` names it
    #[arg(long, default_value = "skl")]
    intel_chip: String,
    /// Run only the tests whose names hold one of these
    #[arg(conflicts_with = "modules")]
    filters: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Compiler {
    /// Mesa's RADV, for the Vulkan modules
    Radv,
    /// Intel's `ocloc`, for the OpenCL modules
    Intel,
}

/// What became of one module.
enum Verdict {
    Compiled,
    /// It was planned for a device with something that the chip lacks, which this names.
    LeftOut(String),
    Failed(String),
}

impl Verdict {
    fn of(output: &Output) -> Self {
        if output.status.success() {
            return Self::Compiled;
        }
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        Self::Failed(format!("{}\n{stdout}{stderr}", output.status))
    }
}

pub fn check(from: Option<DriverSource>, options: &CompilerOptions) -> Result<()> {
    let scratch = TempDir::new()?;
    let folder = options.modules.as_deref().unwrap_or(scratch.path());
    if options.modules.is_none() {
        run(cargo(drivers::set_up(from)?)
            .args([
                "test",
                "--workspace",
                "--all-features",
                "--test",
                "suite",
                "--",
            ])
            .args(&options.filters)
            .env("LANEFOLD_TEST_MODULES", folder))?;
    }
    let (mut opencl, mut vulkan) = (Vec::new(), Vec::new());
    for path in drivers::files_in(folder, |name| name.ends_with(".spv")) {
        let module = Module::read(&path)?;
        let list = if module.is_for_opencl() {
            &mut opencl
        } else {
            &mut vulkan
        };
        list.push((path, module));
    }
    ensure!(
        opencl.len() + vulkan.len() > 0,
        "there is no `.spv` file in {}",
        folder.display()
    );
    let mut failed = 0;
    if options.only != Some(Compiler::Intel) {
        let manifest = options.radv.clone().map_or_else(radv::install, Ok)?;
        let name = format!("RADV for {}", options.amd_chip);
        failed += compile_all(&name, &vulkan, |path, _| {
            radv::compile(&manifest, &options.amd_chip, path)
        })?;
    }
    if options.only != Some(Compiler::Radv) {
        intel::install()?;
        let name = format!("ocloc for {}", options.intel_chip);
        failed += compile_all(&name, &opencl, |path, module| {
            intel::compile(&options.intel_chip, path, module)
        })?;
    }
    if failed > 0 && options.modules.is_none() {
        eprintln!("The modules are kept in {}", scratch.keep().display());
    }
    ensure!(failed == 0, "{failed} modules did not compile");
    Ok(())
}

/// Compiles on every core, prints each failure and a summary, and returns how many failed.
fn compile_all(
    name: &str,
    modules: &[(PathBuf, Module)],
    compile: impl Fn(&Path, &Module) -> Result<Verdict> + Sync,
) -> Result<usize> {
    let (start, waiting) = (Instant::now(), Mutex::new(modules.iter()));
    let work = || -> Result<Vec<Verdict>> {
        let each = |(path, module): &(PathBuf, Module)| {
            let verdict = compile(&fs::canonicalize(path)?, module)?;
            if let Verdict::Failed(log) = &verdict {
                eprintln!("{name} fails on {}: {}\n", path.display(), log.trim());
            }
            Ok(verdict)
        };
        std::iter::from_fn(|| waiting.lock().ok()?.next())
            .map(each)
            .collect()
    };
    let cores = thread::available_parallelism()?.get();
    let verdicts: Result<Vec<Vec<Verdict>>> = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        let joined = workers.into_iter().map(|worker| worker.join().ok());
        joined
            .map(|verdicts| verdicts.context("a thread panicked")?)
            .collect()
    });
    let (mut compiled, mut failed, mut left_out) = (0, 0, BTreeMap::<String, usize>::new());
    for verdict in verdicts?.into_iter().flatten() {
        match verdict {
            Verdict::Compiled => compiled += 1,
            Verdict::Failed(_) => failed += 1,
            Verdict::LeftOut(lack) => *left_out.entry(lack).or_default() += 1,
        }
    }
    println!(
        "{name}: {compiled} of {} modules compiled and {failed} failed, in {:.0?}",
        modules.len(),
        start.elapsed()
    );
    for (lack, count) in left_out {
        println!("  {count} left out, since the chip has no {lack}");
    }
    Ok(failed)
}
