//! Runs the user's cargo command with a variable that makes lanefold record into a folder.

use std::{
    env,
    ffi::OsString,
    fs,
    path::PathBuf,
    process::{Command, ExitCode, ExitStatus},
};

use anyhow::{Context, Result};
use clap::Args;
use tempfile::TempDir;

/// What follows `--`.
#[derive(Args)]
pub struct Cargo {
    /// What to give cargo, such as `run --release` or `test my_kernel`
    #[arg(last = true, required = true, value_name = "CARGO ARGUMENTS")]
    arguments: Vec<OsString>,
}

/// What a run left behind. A run that failed may have recorded something first.
pub struct Recording {
    folder: TempDir,
    status: ExitStatus,
}

impl Cargo {
    /// Runs cargo with `variable` naming a new folder.
    pub fn record(&self, variable: &str) -> Result<Recording> {
        let folder = TempDir::with_prefix("lanefold-").context("cannot make a temporary folder")?;
        let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
        let status = Command::new(&cargo)
            .args(&self.arguments)
            .env(variable, folder.path())
            .status()
            .with_context(|| format!("cannot start {}", cargo.display()))?;
        if !status.success() {
            eprintln!("warning: cargo failed ({status})");
        }
        Ok(Recording { folder, status })
    }
}

impl Recording {
    /// The files that end in `extension`, oldest first.
    pub fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.folder.path())? {
            let path = entry?.path();
            if path.extension().is_some_and(|found| found == extension) {
                files.push((path.metadata()?.modified()?, path));
            }
        }
        files.sort();
        Ok(files.into_iter().map(|(_, path)| path).collect())
    }

    /// Cargo's own exit status, to pass on.
    pub fn exit_code(&self) -> ExitCode {
        let code: Option<u8> = self.status.code().and_then(|code| code.try_into().ok());
        code.map_or(ExitCode::FAILURE, ExitCode::from)
    }

    /// Ends a run that recorded nothing. `what` says what did not happen.
    pub fn nothing(&self, what: &str) -> Result<ExitCode> {
        anyhow::ensure!(
            !self.status.success(),
            "{what}. The command after `--` must run a program or test that launches a kernel"
        );
        Ok(self.exit_code())
    }
}
