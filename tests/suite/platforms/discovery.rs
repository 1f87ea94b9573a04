//! Drivers that a loader does not list by itself.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{env, fs};

use lanefold::prelude::*;

use crate::support::*;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
}

fn works(device: &Device) -> Outcome {
    let mut y = device.upload(&[1u32; 64])?;
    launch!(device, 64, |i| y[i] += 2)?;
    assert_eq!(y.to_vec()?, [3; 64]);
    Ok(())
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_portability_driver_is_found() {
    let selector = selectors().find(|it| it.starts_with("vulkan"));
    let (Some(selector), Ok(manifests)) = (selector, env::var("VK_DRIVER_FILES")) else {
        return announce("a mock portability driver needs a Vulkan device and VK_DRIVER_FILES");
    };
    let folder = tempfile::tempdir().unwrap();
    let mock = |(number, path): (usize, PathBuf)| {
        let beside = format!("\"{}/.", text(path.parent().unwrap()));
        let manifest = (fs::read_to_string(&path).unwrap().replace("\".", &beside))
            .replace(
                "\"library_path\"",
                "\"is_portability_driver\": true, \"library_path\"",
            )
            .replace("\"1.0.0\"", "\"1.0.1\"");
        assert!(manifest.contains("is_portability_driver"));
        let copy = folder.path().join(format!("{number}.json"));
        fs::write(&copy, manifest).unwrap();
        copy
    };
    let mocks = env::join_paths(env::split_paths(&manifests).enumerate().map(mock)).unwrap();
    let variables = [("VK_DRIVER_FILES", mocks.to_str().unwrap())];
    in_child("portability", &variables, || works(&open(selector)));
}

/// Each driver that the run's ICD files name by its path takes the name of NVIDIA's in turn.
#[test]
fn an_opencl_driver_with_no_icd_file_works_or_the_error_says_what_to_do() {
    const NAME: &str = "libnvidia-opencl.so.1";
    const DRIVER: &str = "LANEFOLD_TEST_DRIVER";
    let body = || {
        let path = CString::new(env::var(DRIVER)?)?;
        // SAFETY: it is a driver. Once it is open, the link leads to it wherever its own libraries are.
        assert!(!unsafe { dlopen(path.as_ptr(), 1) }.is_null());
        match Device::open("opencl") {
            Ok(device) => works(&device).inspect(|()| eprintln!("it works as {device}")),
            refused => {
                assert_error(
                    refused,
                    &["no ICD file", &format!("echo {NAME} > /etc/OpenCL")],
                );
                Ok(())
            }
        }
    };
    if env::var_os(DRIVER).is_some() {
        return drop(in_child("unregistered", &[], body));
    }
    let entries = env::var_os("OCL_ICD_VENDORS").and_then(|folder| fs::read_dir(folder).ok());
    let named = |entry: fs::DirEntry| fs::read_to_string(entry.path()).unwrap().trim().to_owned();
    let mut drivers: Vec<String> = entries.into_iter().flatten().flatten().map(named).collect();
    drivers.retain(|driver| Path::new(driver).is_absolute());
    if drivers.is_empty() {
        announce("a mock driver with no ICD file needs OCL_ICD_VENDORS to name one by its path");
    }
    for driver in drivers {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(&driver, folder.path().join(NAME)).unwrap();
        let others = env::var("LD_LIBRARY_PATH").unwrap_or_default();
        let libraries = format!("{}:{others}", text(folder.path()));
        let variables = [
            (DRIVER, driver.as_str()),
            ("LD_LIBRARY_PATH", libraries.trim_end_matches(':')),
            ("OCL_ICD_VENDORS", ""),
            // This replaces the system's folder of ICD files.
            ("OPENCL_VENDOR_PATH", text(folder.path())),
        ];
        let output = in_child("unregistered", &variables, body).unwrap();
        eprintln!("{driver}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
