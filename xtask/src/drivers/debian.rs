//! The drivers of Debian and its derivatives, for machines with no conda tool.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};

use super::{
    environment::{Drivers, SYSTEM_OPENCL, SYSTEM_VULKAN},
    files_in,
};
use crate::command::{find_program, run};

const PACKAGES: [&str; 6] = [
    "pocl-opencl-icd",
    "ocl-icd-libopencl1",
    "mesa-vulkan-drivers",
    "libvulkan1",
    "vulkan-validationlayers",
    "spirv-tools",
];

pub fn install() -> Result<Drivers> {
    ensure!(
        find_program("apt-get").is_some(),
        "cannot install drivers: this needs Linux with micromamba, mamba, conda or apt-get on the path. \
         To use the drivers that you have, add `--from system`"
    );
    eprintln!(
        "Using Debian's packages. Left out: Intel's CPU runtime, and PoCL 7.1 (Debian 12's PoCL 3.1 takes \
         OpenCL C only, and has no subgroups). With micromamba, mamba or conda, `--from conda` has both."
    );
    let missing: Vec<&str> = PACKAGES
        .into_iter()
        .filter(|package| !is_installed(package))
        .collect();
    if !missing.is_empty() {
        let list = missing.join(" ");
        eprintln!("Installing {list}");
        // One repository that cannot be reached fails the update, but seldom the install.
        if let Err(error) = run(apt_get().arg("update")) {
            eprintln!("warning: {error:#}");
        }
        run(apt_get()
            .args(["install", "--yes", "--no-install-recommends"])
            .args(missing))
        .with_context(|| format!("run `apt-get install {list}` as root, then try again"))?;
    }
    Ok(Drivers {
        devices: vec!["opencl:pocl", "vulkan:llvmpipe", "checker"],
        opencl: files_in(Path::new(SYSTEM_OPENCL), |name| name == "pocl.icd"),
        vulkan: files_in(Path::new(SYSTEM_VULKAN), |name| name.starts_with("lvp_icd")),
        opencl_loader: None,
        vulkan_prefix: None,
    })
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
