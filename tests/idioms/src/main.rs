//! Compares the generated kernels with the host, on each device that the arguments or else
//! `LANEFOLD_TEST_DEVICES` name. `build.rs` chooses the seeds.
//!
//! The kernels run in a child process. After a crash or a hang, another child takes the next one.

mod compare;
#[allow(dead_code)]
#[path = "../../suite/differential/random.rs"]
mod random;
mod write;

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lanefold::Device;

use kernels::CASES;

#[allow(clippy::all, unused, unused_comparisons)]
mod kernels {
    use crate::compare::{Case, compare};

    macro_rules! case {
        ($seed:literal, $module:ident) => {
            Case {
                seed: $seed,
                compare: |device| {
                    compare(device, $seed, $module::body, |device, range, it| {
                        device.launch(range, $module::run(it.n, it.k, &it.x, &it.at, &mut it.out))
                    })
                },
            }
        };
    }

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// How long one kernel may take before it counts as a hang.
const PATIENCE: Duration = Duration::from_secs(300);

/// Starts each line on which a child gives an outcome, since drivers print too.
const OUTCOME: &str = "outcome: ";

fn main() -> Result<()> {
    let mut selectors: Vec<String> = env::args().skip(1).collect();
    if let [flag, selector, first] = &selectors[..]
        && flag == "--child"
    {
        return child(selector, first.parse()?);
    }
    if selectors.is_empty() {
        let list = env::var("LANEFOLD_TEST_DEVICES").context("name the devices to test")?;
        selectors = list.split(',').map(str::to_owned).collect();
    }
    let mut faults = 0;
    for selector in &selectors {
        let mut outcomes = Vec::new();
        while outcomes.len() < CASES.len() {
            supervise(selector, &mut outcomes)?;
        }
        faults += report(selector, &outcomes);
    }
    ensure!(faults == 0, "{faults} kernels differ from the host");
    Ok(())
}

fn child(selector: &str, first: usize) -> Result<()> {
    let device = Device::open(selector)?;
    println!("{OUTCOME}opened");
    for case in &CASES[first..] {
        match (case.compare)(&device) {
            Ok(agreement) => println!("{OUTCOME}{agreement:?}"),
            Err(fault) => println!("{OUTCOME}{:?}", format!("{fault:#}")),
        }
    }
    Ok(())
}

/// Runs a child from the first case that has no outcome, and adds its outcomes until it stops.
fn supervise(selector: &str, outcomes: &mut Vec<String>) -> Result<()> {
    let mut child = Command::new(env::current_exe()?)
        .args(["--child", selector, &outcomes.len().to_string()])
        .stdout(Stdio::piped())
        .spawn()?;
    let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let ours = |line: String| Some(line.split_once(OUTCOME)?.1.to_owned());
        (lines.map_while(Result::ok).filter_map(ours)).try_for_each(|line| sender.send(line))
    });
    let opened = receiver.recv().is_ok();
    let hangs = loop {
        match receiver.recv_timeout(PATIENCE) {
            Ok(outcome) => outcomes.push(outcome),
            Err(stop) => break stop == RecvTimeoutError::Timeout,
        }
    };
    if hangs {
        child.kill()?;
    }
    let status = child.wait()?;
    ensure!(opened, "cannot open `{selector}`");
    if outcomes.len() < CASES.len() {
        outcomes.push(match hangs {
            true => format!("no result in {PATIENCE:?}"),
            false => format!("the process ended with {status}"),
        });
    }
    Ok(())
}

/// Prints each fault with its kernel, and then a summary. Returns the number of faults.
fn report(selector: &str, outcomes: &[String]) -> usize {
    let [mut results, mut panics, mut left_out, mut faults] = [0; 4];
    for (case, outcome) in CASES.iter().zip(outcomes) {
        match outcome.as_str() {
            "Results" => results += 1,
            "Panic" => panics += 1,
            "LeftOut" => left_out += 1,
            fault => {
                faults += 1;
                let source = write::module(case.seed);
                println!("FAULT on {selector}, seed {}: {fault}\n{source}", case.seed);
            }
        }
    }
    println!(
        "{selector}: {results} kernels give the host's results and {panics} its panic, \
         {left_out} are left out for want of f64, and {faults} differ"
    );
    faults
}
