//! Writes the shell file that points the loaders at one set of drivers.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::files_in;

pub const SYSTEM_OPENCL: &str = "/etc/OpenCL/vendors";
pub const SYSTEM_VULKAN: &str = "/usr/share/vulkan/icd.d";

/// A set of installed drivers.
pub struct Drivers {
    /// The selectors of the devices that the tests expect.
    pub devices: Vec<&'static str>,
    /// The drivers' `.icd` files.
    pub opencl: Vec<PathBuf>,
    /// The drivers' JSON manifests.
    pub vulkan: Vec<PathBuf>,
    /// The OpenCL loader, if it is not the system's.
    pub opencl_loader: Option<PathBuf>,
    /// The prefix with the Vulkan loader, the validation layer and `spirv-val`, if not the system's.
    pub vulkan_prefix: Option<PathBuf>,
    /// Other variables that the drivers need, as `NAME=value`.
    pub exports: &'static [&'static str],
}

impl Drivers {
    /// Writes `folder/env`, and the folder of `.icd` files that it names.
    pub fn write(mut self, folder: &Path) -> Result<()> {
        ensure!(
            !self.opencl.is_empty(),
            "the packages brought no OpenCL driver"
        );
        ensure!(
            !self.vulkan.is_empty(),
            "the packages brought no Vulkan driver"
        );
        self.add_system_gpus();
        let vendors = folder.join("vendors");
        fs::create_dir_all(&vendors)?;
        let wanted: Vec<PathBuf> = (0..self.opencl.len())
            .map(|index| vendors.join(format!("{index}.icd")))
            .collect();
        for (entry, copy) in self.opencl.iter().zip(&wanted) {
            fs::copy(entry, copy).with_context(|| format!("cannot copy {}", entry.display()))?;
        }
        for stale in files_in(&vendors, |_| true) {
            if !wanted.contains(&stale) {
                fs::remove_file(stale)?;
            }
        }
        Ok(fs::write(folder.join("env"), self.script(&vendors))?)
    }

    /// Keeps the machine's GPUs in view, but not its own copies of the CPU drivers.
    fn add_system_gpus(&mut self) {
        if !["/dev/dri", "/dev/nvidiactl"]
            .iter()
            .any(|node| Path::new(node).exists())
        {
            return;
        }
        let mut others = files_in(Path::new(SYSTEM_OPENCL), |name| {
            name.ends_with(".icd")
                && !["pocl", "intel64", "cpu"]
                    .iter()
                    .any(|cpu| name.contains(cpu))
        });
        others.retain(|entry| !self.opencl.contains(entry));
        self.opencl.extend(others);
        for folder in [SYSTEM_VULKAN, "/etc/vulkan/icd.d"] {
            self.vulkan.extend(files_in(Path::new(folder), |name| {
                name.ends_with(".json") && !name.starts_with("lvp_icd")
            }));
        }
    }

    fn script(&self, vendors: &Path) -> String {
        let manifests: Vec<String> = self.vulkan.iter().map(|path| quoted(path)).collect();
        let mut exports = vec![
            format!(
                "LANEFOLD_TEST_DEVICES=\"${{LANEFOLD_TEST_DEVICES:-{}}}\"",
                self.devices.join(",")
            ),
            // Tests compile thousands of variants that nobody wants kept.
            "LANEFOLD_CACHE=\"${LANEFOLD_CACHE:-off}\"".to_owned(),
            format!("OCL_ICD_VENDORS={}", quoted(vendors)),
            format!("VK_DRIVER_FILES={}", manifests.join(":")),
        ];
        exports.extend(self.exports.iter().map(|&export| export.to_owned()));
        if let Some(loader) = &self.opencl_loader {
            exports.push(format!("OPENCL_DYLIB_PATH={}", quoted(loader)));
        }
        if let Some(prefix) = &self.vulkan_prefix {
            exports.extend([
                format!(
                    "VK_LAYER_PATH={}",
                    quoted(&prefix.join("share/vulkan/explicit_layer.d"))
                ),
                // First, or a system layer loads an older libxcb, which lavapipe cannot link to.
                format!(
                    "LD_LIBRARY_PATH={}\"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"",
                    quoted(&prefix.join("lib"))
                ),
                format!("PATH={}:\"$PATH\"", quoted(&prefix.join("bin"))),
            ]);
        }
        let lines: String = exports
            .iter()
            .map(|export| format!("export {export}\n"))
            .collect();
        format!("# Written by `cargo xtask`. Source it to run a program without cargo.\n{lines}")
    }
}

/// `path` as one word of the shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn the_shell_reads_awkward_paths_back_and_keeps_the_users_devices() {
        let drivers = Drivers {
            devices: vec!["opencl:pocl", "checker"],
            opencl: vec![],
            vulkan: vec!["/a b/it's $HOME.json".into(), "/c.json".into()],
            opencl_loader: None,
            vulkan_prefix: Some("/a b".into()),
            exports: &[],
        };
        let script = drivers.script(Path::new("/v"))
            + r#"printf '%s|%s|%s' "$VK_DRIVER_FILES" "$LD_LIBRARY_PATH" "$LANEFOLD_TEST_DEVICES""#;
        let read = |variables: &[(&str, &str)]| {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", &script])
                .env_clear()
                .envs(variables.iter().copied());
            String::from_utf8(shell.output().unwrap().stdout).unwrap()
        };
        assert_eq!(
            read(&[]),
            "/a b/it's $HOME.json:/c.json|/a b/lib|opencl:pocl,checker"
        );
        assert_eq!(
            read(&[
                ("LD_LIBRARY_PATH", "/x"),
                ("LANEFOLD_TEST_DEVICES", "vulkan")
            ]),
            "/a b/it's $HOME.json:/c.json|/a b/lib:/x|vulkan"
        );
    }
}
