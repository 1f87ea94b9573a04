//! The process that runs the cases, and the handle by which `check` drives it.
//!
//! It reads one case's name from each line of its standard input, and ends with that. It answers on
//! a line of its standard output: first with the device's description, and then for each case.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, ExitCode, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use lanefold::{Device, DeviceKind};
use tempfile::NamedTempFile;

use super::{cases, outcome::Outcome};
use crate::devices;

/// Comes before each answer, since a driver may print too.
const MARK: &str = "lanefold answers: ";
/// Stands in place of an outcome's word, before the device's description.
const OPENED: &str = "opened";
/// How many of a crashed worker's last lines the report shows.
const LAST_LINES: usize = 12;

/// The worker's own `main`.
pub fn serve(selector: Option<&str>, out: &mut dyn Write) -> Result<ExitCode> {
    let mut answer = |parts: [&str; 2]| writeln!(out, "{MARK}{}", serde_json::json!(parts));
    let device = match open(selector) {
        Ok(device) => device,
        Err(error) => {
            answer(Outcome::Error(error.to_string()).parts())?;
            return Ok(ExitCode::FAILURE);
        }
    };
    let mut description = Vec::new();
    devices::describe(device.info(), &mut description)?;
    answer([OPENED, &String::from_utf8_lossy(&description)])?;
    for name in io::stdin().lines() {
        let outcome = cases::run(&name?, &device);
        answer((outcome.unwrap_or_else(|error| Outcome::Error(error.to_string()))).parts())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn open(selector: Option<&str>) -> Result<Device> {
    let device = selector.map_or_else(Device::best, Device::open)?;
    ensure!(
        selector.is_some() || device.info().kind != DeviceKind::Checker,
        "there is no driver to check; `cargo lanefold devices` says what to install"
    );
    Ok(device)
}

/// A worker process, which is killed when this is dropped.
pub struct Worker {
    process: Child,
    answers: Receiver<[String; 2]>,
    standard_error: NamedTempFile,
}

impl Worker {
    /// A worker with its device open, and that device's description, or else what became of it.
    pub fn start(
        selector: Option<&str>,
        timeout: Duration,
    ) -> Result<Result<(Self, String), Outcome>> {
        let standard_error = NamedTempFile::new().context("cannot make a temporary file")?;
        let mut process = Command::new(env::current_exe()?)
            .args(["check-worker", "--"])
            .args(selector)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(standard_error.reopen()?)
            .spawn()
            .context("cannot start a process for the cases")?;
        let lines = BufReader::new(process.stdout.take().expect("it is piped")).split(b'\n');
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            let parse = |line: Vec<u8>| {
                serde_json::from_str(String::from_utf8_lossy(&line).split_once(MARK)?.1).ok()
            };
            (lines.map_while(Result::ok).filter_map(parse)).try_for_each(|it| sender.send(it))
        });
        let mut worker = Self {
            process,
            answers,
            standard_error,
        };
        Ok(match worker.answer(Instant::now(), timeout)? {
            Ok([word, description]) if word == OPENED => Ok((worker, description)),
            Ok(parts) => Err(Outcome::from_parts(parts)),
            Err(outcome) => Err(outcome),
        })
    }

    pub fn run(&mut self, case: &str, timeout: Duration) -> Result<Outcome> {
        let start = Instant::now();
        // If the worker is gone, the wait for its answer finds out how it ended.
        let _ = writeln!(self.process.stdin.as_mut().expect("it is piped"), "{case}");
        let answer = self.answer(start, timeout)?;
        Ok(answer.map_or_else(|outcome| outcome, Outcome::from_parts))
    }

    /// The next answer, or else why none came within `timeout` of `start`.
    fn answer(
        &mut self,
        start: Instant,
        timeout: Duration,
    ) -> Result<Result<[String; 2], Outcome>> {
        let answer = match timeout.checked_sub(start.elapsed()) {
            Some(left) => self.answers.recv_timeout(left),
            None => Err(RecvTimeoutError::Timeout),
        };
        Ok(match answer {
            Ok(parts) => Ok(parts),
            Err(RecvTimeoutError::Timeout) => {
                let seconds = timeout.as_secs();
                Err(Outcome::Hung(format!("no result after {seconds} s")))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.process.wait()?;
                let printed = fs::read(&self.standard_error)?;
                let printed = String::from_utf8_lossy(&printed);
                let lines: Vec<&str> = printed.lines().collect();
                let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
                Err(Outcome::Crashed(format!("{status}\n{last}")))
            }
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
