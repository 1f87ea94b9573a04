//! Runs part of a test in a process of its own, for what depends on start-up, exit or the environment.

use std::{
    env,
    process::{Command, Output},
    thread,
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
    if let Ok(wanted) = env::var(MARK) {
        if wanted == part {
            super::validated(body);
            eprintln!("{finished}");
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
        .output()
        .unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success() && stderr.contains(&finished),
        "the child process for `{part}` failed ({}):\n{stdout}{stderr}",
        output.status
    );
    Some(output)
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
