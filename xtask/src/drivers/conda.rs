//! The drivers of conda-forge, each in a prefix of its own because their LLVMs and SPIR-V tools clash.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{environment::Drivers, files_in};
use crate::command::{find_program, run};

const POCL: &[&str] = &["pocl-cpu=7.1", "ocl-icd"];
const INTEL: &[&str] = &["intel-opencl-rt", "ocl-icd"];
const VULKAN: &[&str] = &[
    "mesa-lavapipe",
    "libvulkan-loader",
    "vulkan-validation-layers",
    "spirv-tools",
];

fn find_tool() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(find_program)
}

/// Whether the drivers are in `folder` already, or can be put there.
pub fn is_available(folder: &Path) -> bool {
    OS == "linux" && (folder.join("env").exists() || find_tool().is_some())
}

pub fn install(folder: &Path) -> Result<Drivers> {
    let pocl = create_prefix(folder, "pocl", POCL)?;
    let vulkan = create_prefix(folder, "vulkan", VULKAN)?;
    let opencl_entries = |prefix: &Path| {
        files_in(&prefix.join("etc/OpenCL/vendors"), |name| {
            name.ends_with(".icd")
        })
    };
    let mut drivers = Drivers {
        devices: vec!["opencl:pocl", "vulkan:llvmpipe", "cpu", "checker"],
        opencl: opencl_entries(&pocl),
        vulkan: files_in(&vulkan.join("share/vulkan/icd.d"), |name| {
            name.ends_with(".json")
        }),
        opencl_loader: Some(pocl.join("lib/libOpenCL.so.1")),
        vulkan_prefix: Some(vulkan),
        exports: &[],
    };
    if ARCH == "x86_64" {
        drivers
            .opencl
            .extend(opencl_entries(&create_prefix(folder, "intel", INTEL)?));
        drivers.devices.insert(1, "opencl:intel");
    } else {
        eprintln!("Left out: Intel's CPU runtime, which is not built for {ARCH}.");
    }
    Ok(drivers)
}

/// Installs `packages` in `folder/name`, unless an earlier run finished doing so.
fn create_prefix(folder: &Path, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = folder.join(name);
    // A prefix holds its own path, so a checkout that has moved needs a new one.
    let stamp = folder.join(format!("{name}.installed"));
    let contents = format!("{}\n{}\n", prefix.display(), packages.join(" "));
    if prefix.exists() && fs::read_to_string(&stamp).is_ok_and(|found| found == contents) {
        return Ok(prefix);
    }
    let tool = find_tool().context("none of micromamba, mamba and conda is on the path")?;
    eprintln!("Installing {} in {}", packages.join(", "), prefix.display());
    if stamp.exists() {
        fs::remove_file(&stamp)?;
    }
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    fs::create_dir_all(folder)?;
    run(Command::new(tool)
        .args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(&prefix)
        .args(packages))?;
    fs::write(stamp, contents)?;
    Ok(prefix)
}
