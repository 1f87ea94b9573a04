//! Installs CPU drivers and validators, and writes the environment that selects them.
//!
//! Each source gets a folder in `.drivers` with a shell file, `env`, which cargo's runner reads
//! before it starts a test, example or benchmark. The sources are never mixed: two versions of PoCL
//! in one process hide each other's device.

mod conda;
pub mod debian;
mod environment;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::command::root;
pub use environment::SYSTEM_VULKAN;

/// Where the drivers come from.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DriverSource {
    /// conda-forge: PoCL 7.1, Intel's CPU runtime and lavapipe, inside `.drivers`
    Conda,
    /// Debian's packages: PoCL and lavapipe, installed on the system
    Debian,
    /// The same, with Mesa's rusticl in place of PoCL: a device with no `f64` or 64-bit atomics
    Rusticl,
    /// Install nothing, and use the drivers that the system has
    System,
}

impl DriverSource {
    /// The value of `LANEFOLD_DRIVERS` that selects it, and its folder in `.drivers`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Conda => "conda",
            Self::Debian => "debian",
            Self::Rusticl => "rusticl",
            Self::System => "system",
        }
    }
}

/// Gets the drivers from `wanted`, or from the best source there is, and says which that was.
pub fn set_up(wanted: Option<DriverSource>) -> Result<DriverSource> {
    let base = root().join(".drivers");
    let has_conda = conda::is_available(&base.join(DriverSource::Conda.name()));
    let source = wanted.unwrap_or(if has_conda {
        DriverSource::Conda
    } else {
        DriverSource::Debian
    });
    let folder = base.join(source.name());
    let drivers = match source {
        DriverSource::Conda => conda::install(&folder)?,
        DriverSource::Debian => debian::install()?,
        DriverSource::Rusticl => debian::install_rusticl()?,
        DriverSource::System => return Ok(source),
    };
    drivers
        .write(&folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;

    // Trying another source once does not change what plain `cargo test` uses.
    let default = base.join("default");
    if wanted.is_none() || !default.exists() {
        fs::create_dir_all(&default)?;
        fs::copy(folder.join("env"), default.join("env"))?;
    }
    Ok(source)
}

/// The files in `folder` whose names pass `wanted`, in order. A missing folder has none.
pub fn files_in(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| wanted(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files
}
