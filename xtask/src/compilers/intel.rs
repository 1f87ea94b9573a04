//! Intel's GPU compiler, through its offline tool `ocloc`.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{
    Verdict,
    module::{MODE_LOCAL_SIZE, MODE_SUBGROUP_SIZE, Module},
};
use crate::{command::find_program, drivers::debian};

/// The most items in a group that every chip takes.
const MAX_GROUP: u32 = 256;
/// `ocloc` has been seen to allocate without end.
const MEMORY_LIMIT: &str = "--as=6000000000";

pub fn install() -> Result<()> {
    find_program("ocloc").map_or_else(
        || debian::install_packages(&["intel-opencl-icd"]),
        |_| Ok(()),
    )
}

pub fn compile(chip: &str, path: &Path, module: &Module) -> Result<Verdict> {
    if let Some(&[width]) = module.mode(MODE_SUBGROUP_SIZE)
        && !(8..=32).contains(&width)
    {
        return Ok(Verdict::LeftOut(format!("subgroups of {width}")));
    }
    let group = module.mode(MODE_LOCAL_SIZE).unwrap_or_default();
    if group.iter().product::<u32>() > MAX_GROUP {
        return Ok(Verdict::LeftOut(format!("groups of more than {MAX_GROUP}")));
    }
    let scratch = TempDir::new()?;
    let output = Command::new("prlimit")
        .current_dir(scratch.path())
        .args([MEMORY_LIMIT, "ocloc"])
        .args(["compile", "-spirv_input", "-device", chip, "-file"])
        .arg(path)
        .output()
        .context("cannot start `ocloc`")?;
    Ok(Verdict::of(&output))
}
