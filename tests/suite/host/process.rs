//! What depends on a process's start, environment and exit. Each part runs in a child.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use lanefold::__private::{Call, Source};
use lanefold::prelude::*;
use lanefold_ir::{Builder, Exit, Function, Location};

use super::kernels::{add, churn};
use crate::support::{Outcome, announce, assert_error, compilers, in_child, open, selectors};

/// The expected devices that load a driver.
pub fn drivers() -> impl Iterator<Item = &'static str> {
    compilers().filter(|selector| !selector.starts_with("cpu"))
}

pub fn works(device: &Device) -> Outcome {
    let mut y = device.upload(&[1u32; 64])?;
    device.launch(64, add(2, &mut y))?;
    assert_eq!(y.to_vec()?, [3; 64]);
    Ok(())
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// The files of `folder` whose names end in `suffix`.
fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths.filter(|path| text(path).ends_with(suffix)).collect()
}

/// Turns off every cache, so that drivers compile.
pub fn cold(folder: &Path) -> [(&str, &str); 3] {
    [
        ("LANEFOLD_CACHE", "off"),
        ("XDG_CACHE_HOME", text(folder)),
        ("POCL_CACHE_DIR", text(folder)),
    ]
}

#[test]
fn back_ends_open_in_either_order() {
    for first in ["vulkan", "opencl"] {
        let folder = tempfile::tempdir().unwrap();
        in_child(first, &cold(folder.path()), || {
            let mut order: Vec<_> = drivers().collect();
            order.sort_by_key(|selector| !selector.starts_with(first));
            order
                .into_iter()
                .try_for_each(|selector| works(&open(selector)))
        });
    }
}

#[test]
fn a_process_can_exit_with_launches_queued_or_a_device_in_a_static() {
    static KEPT: OnceLock<(Device, Buffer<u32>)> = OnceLock::new();
    for selector in drivers() {
        for how in ["exit", "static"] {
            let (part, folder) = (format!("{selector} {how}"), tempfile::tempdir().unwrap());
            in_child(&part, &cold(folder.path()), || {
                let device = open(selector);
                let mut y = device.zeros::<u32>(4096)?;
                (0..20).try_for_each(|_| device.launch(4096, churn(500, &mut y)))?;
                if how == "exit" {
                    eprintln!("child finished: {part}");
                    std::process::exit(0);
                }
                KEPT.set((device, y)).unwrap();
                Ok(())
            });
        }
    }
}

#[test]
fn best_obeys_the_environment_and_takes_a_gpu_or_else_cpu() {
    in_child("named", &[("LANEFOLD_DEVICE", "checker:16")], || {
        assert_eq!(Device::best()?.info().selector, "checker:16");
        Ok(())
    });
    in_child("wrong", &[("LANEFOLD_DEVICE", "abacus")], || {
        assert_error(Device::best(), &["`abacus`", "checker"]);
        Ok(())
    });
    in_child("unset", &[("LANEFOLD_DEVICE", "")], || {
        let (best, all) = (Device::best()?.info().clone(), Device::list());
        let any = |kind| all.iter().any(|info| info.kind == kind);
        match any(DeviceKind::Gpu) {
            true => assert_eq!(best.kind, DeviceKind::Gpu),
            false => assert_eq!(best.selector, "cpu"),
        }
        Ok(())
    });
}

#[test]
fn with_no_driver_best_is_cpu_and_says_nothing() {
    let empty = tempfile::tempdir().unwrap();
    let nothing = empty.path().join("none.json");
    let variables = [
        ("LANEFOLD_DEVICE", ""),
        ("OCL_ICD_VENDORS", text(empty.path())),
        ("OCL_ICD_FILENAMES", ""),
        ("VK_DRIVER_FILES", text(&nothing)),
    ];
    let output = in_child("bare", &variables, || {
        assert_eq!(Device::best()?.info().backend, Backend::Cpu);
        assert_error(Device::open("vulkan"), &["opencl: no ", "vulkan: no "]);
        works(&Device::best()?)
    });
    if let Some(output) = output {
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!said.contains("lanefold:"), "{said}");
    }
}

#[test]
fn a_loader_that_cannot_be_opened_is_named() {
    in_child(
        "named",
        &[("LANEFOLD_VULKAN_LOADER", "libno-such-loader.so")],
        || {
            assert_error(
                Device::open("vulkan"),
                &["vulkan: no loader", "libno-such-loader.so"],
            );
            Ok(())
        },
    );
}

#[test]
fn a_broken_driver_entry_does_not_hide_a_good_one() {
    let folder = tempfile::tempdir().unwrap();
    let installed = env::var("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into());
    if Path::new(&installed).is_dir() {
        for icd in files(Path::new(&installed), ".icd") {
            fs::copy(&icd, folder.path().join(icd.file_name().unwrap())).unwrap();
        }
    }
    fs::write(
        folder.path().join("0-missing.icd"),
        "libno-such-driver.so\n",
    )
    .unwrap();
    fs::write(folder.path().join("1-no-driver.icd"), "libm.so.6\n").unwrap();
    fs::write(folder.path().join("2-empty.icd"), "").unwrap();
    let manifest = folder.path().join("missing.json");
    let library = r#"{"library_path": "libno-such-driver.so", "api_version": "1.3.0"}"#;
    fs::write(
        &manifest,
        format!(r#"{{"file_format_version": "1.0.0", "ICD": {library}}}"#),
    )
    .unwrap();
    let manifests = match env::var("VK_DRIVER_FILES") {
        Ok(good) => ("VK_DRIVER_FILES", format!("{}:{good}", text(&manifest))),
        Err(_) => ("VK_ADD_DRIVER_FILES", text(&manifest).to_owned()),
    };
    // The loader that comes with CUDA puts no `/` between the folder and a file's name.
    let vendors = format!("{}/", text(folder.path()));
    let variables = [("OCL_ICD_VENDORS", &*vendors), (manifests.0, &manifests.1)];
    in_child("broken", &variables, || {
        for selector in selectors() {
            assert_eq!(open(selector).upload(&[5])?.to_vec()?, [5]);
        }
        Ok(())
    });
}

/// One for each driver's kernel, and one for the reproducers of each untested driver.
fn cache_entries() -> usize {
    (drivers().map(|selector| 1 + usize::from(!open(selector).info().tested))).sum()
}

#[test]
fn the_disk_cache_serves_a_later_process_and_damage_costs_only_time() {
    let folder = tempfile::tempdir().unwrap();
    let run = |part: &str| {
        let body = || drivers().try_for_each(|selector| works(&open(selector)));
        in_child(part, &[("LANEFOLD_CACHE", text(folder.path()))], body).is_some()
    };
    if !run("each") {
        return;
    }
    let entries = files(folder.path(), ".lanefold");
    assert_eq!(entries.len(), cache_entries());
    // A hit sets the time of its file. A second link sees that only if the file was not replaced.
    let link = |path: &Path| path.with_extension("link");
    for path in &entries {
        fs::hard_link(path, link(path)).unwrap();
    }
    let is_kept = |path: &PathBuf| {
        let time = |path: &Path| fs::metadata(path).unwrap().modified().unwrap();
        time(path) == time(&link(path)) && fs::read(path).unwrap() == fs::read(link(path)).unwrap()
    };
    run("each");
    assert!(entries.iter().all(is_kept), "a hit writes no new file");

    for path in &entries {
        let mut bytes = fs::read(path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
    }
    run("each");
    assert!(!entries.iter().any(is_kept), "damage is replaced");
}

#[cfg(unix)]
#[test]
fn the_disk_cache_is_its_owners_alone_whatever_the_umask() {
    use std::os::unix::fs::MetadataExt;
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("caches/lanefold");
    let output = in_child("each", &[("LANEFOLD_CACHE", text(&folder))], || {
        // SAFETY: it only sets a number.
        unsafe { libc::umask(0o002) };
        drivers().try_for_each(|selector| works(&open(selector)))
    });
    if output.is_some() && drivers().count() == 0 {
        announce("the disk cache needs a driver, and LANEFOLD_TEST_DEVICES has none");
    } else if output.is_some() {
        let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!([mode(folder.parent().unwrap()), mode(&folder)], [0o700; 2]);
        let modes = Vec::from_iter(files(&folder, ".lanefold").iter().map(|it| mode(it)));
        assert_eq!(modes, vec![0o600; cache_entries()]);
    }
}

#[test]
fn a_source_path_with_tabs_and_line_breaks_stays_in_its_field_of_the_profile() {
    let folder = tempfile::tempdir().unwrap();
    let output = in_child("each", &[("LANEFOLD_PROFILE", text(folder.path()))], || {
        // Not every system can check out a file with such a name, so the kernel is built by hand.
        let build = || {
            let mut function = Function::new("launch");
            function.location = Location {
                file: "a\tb\r\nc.rs",
                line: 7,
            };
            function.body = Builder::new(&mut function).finish(Exit::Return);
            Ok(function)
        };
        // SAFETY: it accesses no memory.
        let call = Call::new(unsafe { Source::from_ir("launch!", build) });
        selectors().try_for_each(|selector| Ok(open(selector).launch(1, &call)?))
    });
    if output.is_some() {
        let profile = fs::read_to_string(&files(folder.path(), ".tsv")[0]).unwrap();
        let rows = selectors().count() + compilers().count();
        assert_eq!(profile.lines().count(), rows, "{profile}");
        for line in profile.lines() {
            let fields = Vec::from_iter(line.split('\t'));
            assert_eq!((fields.len(), fields[1]), (5, r"launch! at a\tb\r\nc.rs:7"));
        }
    }
}

#[test]
fn dumps_and_profiles_are_written_even_with_no_sync() {
    let folder = tempfile::tempdir().unwrap();
    let variables = ["LANEFOLD_DUMP", "LANEFOLD_PROFILE"].map(|name| (name, text(folder.path())));
    let output = in_child("traced", &variables, || {
        for device in compilers().map(open) {
            let mut y = device.zeros::<u32>(64)?;
            (0..3).try_for_each(|_| device.launch(64, add(1, &mut y)))?;
            std::mem::forget(y);
        }
        Ok(())
    });
    if output.is_none() {
        return;
    }
    let count = |suffix| files(folder.path(), suffix).len();
    let (devices, loaded) = (compilers().count(), drivers().count());
    if devices == 0 {
        announce("dumps need a driver, and LANEFOLD_TEST_DEVICES has none");
    }
    assert_eq!(
        [".plan", ".ir", ".spv", ".spvasm", ".cl", ".s"].map(count),
        [devices, devices, loaded, loaded, loaded, devices - loaded]
    );
    for source in files(folder.path(), ".cl") {
        assert!(fs::read_to_string(source).unwrap().contains("add_kernel("));
    }
    for plan in files(folder.path(), ".plan") {
        assert!(fs::read_to_string(plan).unwrap().contains("Direct"));
    }
    let profiles = files(folder.path(), ".tsv")
        .into_iter()
        .map(fs::read_to_string);
    let profile: String = profiles.map(Result::unwrap).collect();
    let lines = |start| {
        profile
            .lines()
            .filter(|line| line.starts_with(start))
            .count()
    };
    assert_eq!(
        [lines("compile\tadd\t"), lines("launch\tadd\t")],
        [devices, 3 * devices]
    );
}
