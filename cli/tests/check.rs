//! `check`, run as a user runs it. A driver is made to fail by leaving a workaround out.

use std::{env, process::Command};

use lanefold::prelude::*;
use tempfile::TempDir;

const WITHOUT: &str = "LANEFOLD_INTERNAL_WITHOUT";

/// The exit code, and all that was printed.
fn check(arguments: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_cargo-lanefold"))
        .args(["lanefold", "check"])
        .args(arguments)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[track_caller]
fn assert_run((code, text): &(i32, String), expected: i32, parts: &[&str]) {
    assert_eq!(*code, expected, "{text}");
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The selector of a tested driver that has one of `workarounds`.
fn device_with(workarounds: &[&str]) -> String {
    let has = |info: &DeviceInfo| {
        info.tested && (info.workarounds.iter()).any(|it| workarounds.contains(&&*it.name))
    };
    let found = Device::list().into_iter().find(has);
    found
        .expect("no such driver: run `cargo xtask test`")
        .selector
}

#[test]
fn every_device_passes_and_is_described() {
    for info in Device::list() {
        let run = check(&[&info.selector], &[]);
        let heading = format!("{}  {}", info.selector, info.name);
        let parts = [
            concat!("lanefold ", env!("CARGO_PKG_VERSION")),
            env::consts::OS,
            &heading,
            &info.driver_version,
            "ok       32-bit integers",
            " passed, 0 failed, ",
        ];
        assert_run(&run, 0, &parts);
        let reproducers = match info.kind {
            DeviceKind::Checker => "skipped  reproducers of HideZeros\n",
            _ => "ok       reproducers of HideZeros\n",
        };
        assert_run(&run, 0, &[reproducers]);
    }
}

#[test]
fn a_wrong_result_is_shown_beside_the_right_one() {
    let workarounds = ["HideZeros", "HideZerosInQuotients"];
    let arguments = [
        &device_with(&workarounds),
        "--case",
        "inquotients",
        "--case",
        "shared memory",
    ];
    let parts = [
        "WRONG    reproducers of HideZerosInQuotients",
        "x = 0.0",
        "`0.0 / x`",
        "expected  NaN",
        "got       0.0",
        "1 passed, 1 failed, 0 skipped\n",
    ];
    assert_run(
        &check(&arguments, &[(WITHOUT, &workarounds.join(","))]),
        1,
        &parts,
    );
}

#[test]
fn the_cases_go_on_after_a_crash() {
    let arguments = [
        &device_with(&["SmallStack"]),
        "--case",
        "large",
        "--case",
        "shared memory",
    ];
    let parts = [
        "CRASHED  large local arrays",
        "signal: ",
        "ok       shared memory",
        "1 passed, 1 failed",
    ];
    assert_run(&check(&arguments, &[(WITHOUT, "SmallStack")]), 1, &parts);
}

#[test]
fn the_cases_go_on_after_one_runs_out_of_time() {
    let run = check(&["checker", "--timeout", "0", "--case", "subgroup"], &[]);
    let parts = [
        "HUNG     subgroup collectives",
        "HUNG     subgroup barriers",
        "no result after 0 s",
        "0 passed, 2 failed",
    ];
    assert_run(&run, 1, &parts);
}

#[test]
fn what_cannot_be_checked_is_an_error_that_says_why() {
    assert_run(
        &check(&["metal"], &[]),
        1,
        &["no device matches `metal`", "checker"],
    );
    let run = check(&["--case", "nonsense"], &[]);
    assert_run(
        &run,
        1,
        &["no case's name holds `nonsense`", "shared memory"],
    );
    let interpreter = [("LANEFOLD_DEVICE", "checker")];
    assert_run(&check(&[], &interpreter), 1, &["no driver to check"]);
}

#[test]
fn with_no_driver_it_checks_cpu() {
    let empty = TempDir::new().unwrap();
    let path = empty.path().to_str().unwrap();
    let hidden = [
        ("OCL_ICD_VENDORS", path),
        ("VK_DRIVER_FILES", path),
        ("LANEFOLD_DEVICE", ""),
    ];
    assert_run(&check(&[], &hidden), 0, &["Cranelift", " 0 failed"]);
}
