//! The drivers of Debian and its derivatives, for machines with no conda tool.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};

use super::{
    environment::{Drivers, SYSTEM_OPENCL, SYSTEM_VULKAN},
    files_in,
};
use crate::command::{find_program, run};

/// What goes with either OpenCL driver.
const PACKAGES: [&str; 5] = [
    "ocl-icd-libopencl1",
    "mesa-vulkan-drivers",
    "libvulkan1",
    "vulkan-validationlayers",
    "spirv-tools",
];

pub(super) fn install() -> Result<Drivers> {
    let drivers = with_opencl_driver("pocl-opencl-icd", "pocl.icd", "opencl:pocl")?;
    eprintln!(
        "Using Debian's packages. Left out: Intel's CPU runtime, and PoCL 7.1 (Debian 12's PoCL 3.1 takes \
         OpenCL C only, and has no subgroups). With micromamba, mamba or conda, `--from conda` has both."
    );
    Ok(drivers)
}

pub(super) fn install_rusticl() -> Result<Drivers> {
    Ok(Drivers {
        exports: &["RUSTICL_ENABLE=llvmpipe"],
        ..with_opencl_driver("mesa-opencl-icd", "rusticl.icd", "opencl:rusticl")?
    })
}

fn with_opencl_driver(package: &str, icd: &str, selector: &'static str) -> Result<Drivers> {
    ensure!(
        find_program("apt-get").is_some(),
        "cannot install drivers: this needs Linux with micromamba, mamba, conda or apt-get on the path. \
         To use the drivers that you have, add `--from system`"
    );
    install_packages(&[&PACKAGES[..], &[package]].concat())?;
    Ok(Drivers {
        devices: vec![selector, "vulkan:llvmpipe", "cpu", "checker"],
        opencl: files_in(Path::new(SYSTEM_OPENCL), |name| name == icd),
        vulkan: files_in(Path::new(SYSTEM_VULKAN), |name| name.starts_with("lvp_icd")),
        opencl_loader: None,
        vulkan_prefix: None,
        exports: &[],
    })
}

/// Installs those of `packages` that the system lacks.
pub fn install_packages(packages: &[&str]) -> Result<()> {
    let missing: Vec<&str> = (packages.iter().copied())
        .filter(|package| !is_installed(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let list = missing.join(" ");
    eprintln!("Installing {list}");
    // One repository that cannot be reached fails the update, but seldom the install.
    if let Err(error) = run(apt_get().arg("update")) {
        eprintln!("warning: {error:#}");
    }
    run(apt_get()
        .args(["install", "--yes", "--no-install-recommends"])
        .args(missing))
    .with_context(|| format!("run `apt-get install {list}` as root, then try again"))
}

fn prints(program: &str, arguments: &[&str], expected: &str) -> bool {
    Command::new(program)
        .args(arguments)
        .output()
        .is_ok_and(|output| output.stdout.starts_with(expected.as_bytes()))
}

fn is_installed(package: &str) -> bool {
    prints(
        "dpkg-query",
        &["--show", "--showformat=${db:Status-Status}", package],
        "installed",
    )
}

fn apt_get() -> Command {
    let mut command = Command::new(if prints("id", &["-u"], "0\n") {
        "env"
    } else {
        "sudo"
    });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    // A new machine may still be running its own updates.
    command.args(["-o", "DPkg::Lock::Timeout=120"]);
    command
}
