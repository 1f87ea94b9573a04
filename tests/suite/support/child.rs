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
