//! `devices`, `inspect` and `profile`, run as a user runs them.
//!
//! `CARGO` names this test binary, so that "cargo" runs [`program`] and its real kernels without a
//! second build.

use std::{
    env, fs,
    process::{Command, Output},
};

use lanefold::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

#[kernel]
fn double(values: &mut [f32]) {
    let i = global_linear_id();
    values[i] *= 2.0;
}

#[kernel]
fn pick(indices: &[u32], table: &[f32], out: &mut [f32]) {
    let i = global_linear_id();
    out[i] = table[indices[i] as usize];
}

/// The user's program. With `THEN_FAIL` set, it fails after its launches.
#[test]
fn program() -> lanefold::Result<()> {
    let device = Device::open("vulkan")?;
    let mut table = device.upload(&[1.0f32; 64])?;
    for _ in 0..3 {
        device.launch(64, double(&mut table))?;
    }
    let mut out = device.zeros::<f32>(64)?;
    device.launch(64, pick(&device.upload(&[5u32; 64])?, &table, &mut out))?;
    launch!(device, 64, |i| out[i] += 1.0)?;
    assert_eq!(out.to_vec()?, [9.0; 64]);
    assert!(env::var_os("THEN_FAIL").is_none());
    Ok(())
}

/// A run of the tool, in a folder of its own.
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    folder: TempDir,
}

fn tool(arguments: &str, variables: &[(&str, &str)]) -> Run {
    let folder = TempDir::new().unwrap();
    // A user's sources are where the tool is run.
    let source = folder.path().join(file!());
    fs::create_dir_all(source.parent().unwrap()).unwrap();
    fs::write(source, include_str!("commands.rs")).unwrap();
    let Output {
        status,
        stdout,
        stderr,
    } = Command::new(env!("CARGO_BIN_EXE_cargo-lanefold"))
        .arg("lanefold")
        .args(arguments.split(' '))
        .current_dir(&folder)
        .env("CARGO", env::current_exe().unwrap())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run {
        code: status.code(),
        stdout,
        stderr,
        folder,
    }
}

#[track_caller]
fn succeed(arguments: &str, variables: &[(&str, &str)]) -> Run {
    let run = tool(arguments, variables);
    assert_eq!(run.code, Some(0), "{}{}", run.stdout, run.stderr);
    run
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn devices_lists_what_the_library_finds() {
    let json: Value = serde_json::from_str(&succeed("devices --json", &[]).stdout).unwrap();
    let text = succeed("devices", &[]).stdout;
    let devices = Device::list();
    assert!(devices.len() > 1, "no driver: run `cargo xtask test`");
    assert_eq!(json["devices"].as_array().unwrap().len(), devices.len());
    for (index, info) in devices.iter().enumerate() {
        let listed = &json["devices"][index];
        assert_eq!(listed["selector"], info.selector);
        assert_eq!(listed["limits"]["group_items"], info.limits.group_items);
        assert_eq!(listed["tested"], info.tested);
        let entry = text.split("\n\n").nth(index).unwrap();
        let advice = format!("no; `cargo lanefold check {}`", info.selector);
        let tested = if info.tested { "yes" } else { &advice };
        assert_has(entry, &[&format!("  tested      {tested}")]);
        assert_eq!(listed["features"]["f64"], info.features.f64);
        assert_has(&text, &[&format!("{}  {}", info.selector, info.name)]);
        for (index, workaround) in info.workarounds.iter().enumerate() {
            assert_eq!(listed["workarounds"][index]["reason"], workaround.reason);
            assert_has(&text, &[&workaround.reason]);
        }
    }
}

#[test]
fn devices_says_which_driver_to_install() {
    let empty = TempDir::new().unwrap();
    let path = empty.path().to_str().unwrap();
    let hidden = [("OCL_ICD_VENDORS", path), ("VK_DRIVER_FILES", path)];
    let text = succeed("devices", &hidden).stdout;
    assert_has(
        &text,
        &[
            "checker",
            "opencl: no driver",
            "pocl-opencl-icd",
            "vulkan: no driver",
            "mesa-vulkan-drivers",
        ],
    );
    let json: Value = serde_json::from_str(&succeed("devices --json", &hidden).stdout).unwrap();
    assert_eq!(json["missing"][0]["backend"], "opencl");
    assert_has(
        json["missing"][0]["advice"].as_str().unwrap(),
        &["pocl-cpu"],
    );
}

#[test]
fn devices_says_which_loader_to_install() {
    // Empty files, found before the real loaders.
    let libraries = TempDir::new().unwrap();
    for name in ["libOpenCL.so.1", "libvulkan.so.1"] {
        fs::write(libraries.path().join(name), "").unwrap();
    }
    let path = libraries.path().to_str().unwrap();
    let run = succeed(
        "devices",
        &[("LD_LIBRARY_PATH", path), ("OPENCL_DYLIB_PATH", path)],
    );
    assert_has(
        &run.stdout,
        &[
            "opencl: no loader",
            "ocl-icd-libopencl1",
            "vulkan: no loader",
            "libvulkan1",
        ],
    );
}

#[test]
fn inspect_shows_plans_checks_and_spirv_with_rust_lines() {
    let text = succeed("inspect -- --exact program", &[]).stdout;
    assert_has(
        &text,
        &[
            "kernel: double",
            "kernel: pick",
            "Direct",
            "proved",
            "OpFMul",
            "values[i] *= 2.0;",
        ],
    );
}

#[test]
fn inspect_picks_a_kernel_and_a_form_and_keeps_the_files() {
    let run = succeed(
        "inspect --kernel pick --emit ir --out kept/here -- --exact program",
        &[],
    );
    assert_has(&run.stdout, &["kernel: pick", "load"]);
    assert!(
        !run.stdout.contains("kernel: double") && !run.stdout.contains("OpLoad"),
        "{}",
        run.stdout
    );
    let files: Vec<_> = fs::read_dir(run.folder.path().join("kept/here"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(files.iter().all(|file| {
        file.file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .starts_with("pick-")
    }));
    let module = files
        .iter()
        .find(|file| file.extension().unwrap() == "spv")
        .unwrap();
    assert_eq!(fs::read(module).unwrap()[..4], 0x0723_0203u32.to_le_bytes());
}

#[test]
fn inspect_shows_opencl_c_for_a_driver_that_takes_spirv() {
    assert_has(
        &succeed("inspect --emit c -- --exact program", &[]).stdout,
        &["code: SPIR-V", "kernel void double_kernel(", "* 2.0f"],
    );
}

#[test]
fn profile_counts_launches_and_writes_a_trace() {
    let run = succeed("profile -- --exact program", &[]);
    let row = |kernel: &str| -> Vec<&str> {
        run.stdout
            .lines()
            .find(|line| line.starts_with(kernel))
            .unwrap()
            .split_whitespace()
            .collect()
    };
    assert_eq!(
        [row("double")[1], row("double")[4], row("pick")[1]],
        ["3", "1", "1"]
    );
    let trace: Value =
        serde_json::from_slice(&fs::read(run.folder.path().join("lanefold-trace.json")).unwrap())
            .unwrap();
    let launches: Vec<_> = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["cat"] == "launch")
        .collect();
    assert_eq!(
        Vec::from_iter(launches[..4].iter().map(|event| &event["name"])),
        ["double", "double", "double", "pick"]
    );
    assert_has(&run.stdout, &["launch! at cli/tests/commands.rs:"]);
    assert!(
        launches
            .iter()
            .all(|event| event["dur"].as_f64().unwrap() > 0.0)
    );
}

#[test]
fn a_failing_program_is_still_shown_and_its_status_passed_on() {
    for command in ["inspect", "profile"] {
        let run = tool(
            &format!("{command} -- --exact program"),
            &[("THEN_FAIL", "1")],
        );
        assert_eq!(run.code, Some(101));
        assert_has(&run.stdout, &["double", "pick"]);
    }
}

#[test]
fn mistakes_get_an_error_that_says_what_to_do() {
    for (arguments, message) in [
        ("inspect", "CARGO ARGUMENTS"),
        ("inspect --emit ptx -- run", "ir, spirv, c"),
        (
            "inspect --kernel triple -- --exact program",
            "These were compiled: double, launch!, pick",
        ),
        ("inspect -- --exact nothing", "no kernel was compiled"),
        ("profile --trace cli -- --exact program", "it is a folder"),
        ("profile -- --exact nothing", "no kernel was launched"),
        (
            "profile --trace absent/trace.json -- --exact program",
            "cannot write the trace to absent/trace.json",
        ),
    ] {
        let run = tool(arguments, &[]);
        assert_ne!(run.code, Some(0), "{arguments}");
        assert_has(&run.stderr, &[message]);
    }
}
