//! Runs part of a test in a process of its own, for what depends on start-up, exit or the environment.

use std::{
    env,
    process::{self, Command, Output},
    thread,
    time::Duration,
};

const MARK: &str = "LANEFOLD_TEST_CHILD";

/// Runs the calling test again in a new process with `variables` set, and there runs `body`.
///
/// The parent gets the child's output, once it has checked that the child succeeded. The child gets
/// `None`, and runs only the `body` whose `part` the parent named, so one test may start several.
#[track_caller]
pub fn in_child(
    part: &str,
    variables: &[(&str, &str)],
    body: impl FnOnce() -> super::Outcome,
) -> Option<Output> {
    let finished = format!("child finished: {part}");
    let output = run(part, variables, || {
        super::validated(body);
        eprintln!("{finished}");
    })?;
    let has_finished = String::from_utf8_lossy(&output.stderr).contains(&finished);
    expect(output.status.success() && has_finished, part, &output);
    Some(output)
}

/// As [`in_child`], for a test of how a process ends. The child must end with `status`, whether
/// `body` returns or exits, and is aborted if it hangs. The parent gets its standard error.
#[track_caller]
pub fn ends_with_status(
    part: &str,
    variables: &[(&str, &str)],
    status: i32,
    body: impl FnOnce() -> super::Outcome,
) -> Option<String> {
    let started = format!("child started: {part}");
    let output = run(part, variables, || {
        eprintln!("{started}");
        thread::spawn(|| {
            thread::sleep(Duration::from_secs(120));
            process::abort();
        });
        super::validated(body);
    })?;
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let is_right = output.status.code() == Some(status) && stderr.contains(&started);
    expect(is_right, part, &output);
    Some(stderr)
}

/// In the parent, runs the child. In the child, runs `body` if it is the part that is wanted.
fn run(part: &str, variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    if let Ok(wanted) = env::var(MARK) {
        if wanted == part {
            body();
        }
        return None;
    }
    let test = thread::current()
        .name()
        .expect("called on the test's own thread")
        .to_owned();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .env(MARK, part)
        .envs(variables.iter().copied())
        .output();
    Some(output.unwrap())
}

#[track_caller]
fn expect(has_passed: bool, part: &str, output: &Output) {
    assert!(
        has_passed,
        "the child process for `{part}` failed ({}):\n{}{}",
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
}

/// Runs a test of what passes do with all of them on, in a process of its own if some are off here.
pub fn with_every_pass(test: impl FnOnce()) {
    let Ok(off) = env::var("LANEFOLD_DISABLE") else {
        return test();
    };
    if !off.is_empty() {
        let thread = thread::current();
        let name = thread.name().unwrap_or("a test");
        super::announce(&format!(
            "{name} tests passes, so it runs with all of them on"
        ));
    }
    in_child("passes", &[("LANEFOLD_DISABLE", "")], || {
        test();
        Ok(())
    });
}
