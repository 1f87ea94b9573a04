//! A step of `examples/fluid` against the same method in CUDA on a GPU, and on rayon on a CPU.

#[path = "../support/mod.rs"]
mod support;

// The example uses the rest of these two.
#[allow(dead_code)]
#[path = "../../examples/fluid/cases.rs"]
mod cases;
#[allow(dead_code)]
#[path = "../../examples/fluid/solver/mod.rs"]
mod solver;

mod host;

use std::time::Instant;

use anyhow::{Result, ensure};
use lanefold::prelude::*;
use tempfile::TempDir;

use solver::Flow;
use support::process::{CHILD, Process, time_child};
use support::{Bench, Goal, Row, is_gpu, on_host, pocl, print_alone};

/// The steps before any is timed. The first ones compile, and take more cycles.
const FIRST_STEPS: u32 = 20;
const ROUNDS: usize = 11;

/// Whom a flow is measured against.
enum Peer<'a, const N: usize> {
    Cuda(&'a mut Process, [usize; 2]),
    Rayon(Box<host::Flow<N>>),
}

impl<const N: usize> Peer<'_, N> {
    fn seconds(&mut self, steps: u32) -> Result<f64> {
        match self {
            Self::Cuda(cuda, problem) => cuda.time("step", problem, steps),
            Self::Rayon(flow) => on_host(|| flow.step())(steps),
        }
    }

    fn energy_and_cycles(&mut self) -> Result<[f64; 2]> {
        Ok(match self {
            Self::Cuda(cuda, problem) => [
                cuda.time("energy", problem, 0)?,
                cuda.time("cycles", problem, 0)?,
            ],
            Self::Rayon(flow) => [flow.energy(), flow.cycles as f64],
        })
    }
}

fn main() -> Result<()> {
    if let Ok(selector) = std::env::var(CHILD) {
        return print_first_step(&Device::open(&selector)?);
    }
    let bench = Bench::from_arguments()?;
    bench.each_device(|device| {
        compare_first_steps(&bench, device)?;
        let mut cuda = match device.info().name.contains("NVIDIA") {
            true => Process::cuda("fluid.cu", include_str!("../peers/cuda/fluid.cu"), &[])?,
            false => None,
        };
        if is_gpu(device) && cuda.is_none() {
            eprintln!("Left out: the flow solver on {device}, whose peer needs CUDA.");
            return Ok(());
        }
        let work = "flow step, circle 512 x 256";
        if bench.wants(work) {
            compare(
                device,
                work,
                cases::wake::<f32, 2>(device, 256)?,
                cuda.as_mut(),
            )?;
        }
        let cells = if is_gpu(device) { 256 } else { 64 };
        let work = format!("flow step, vortex {cells}^3");
        if bench.wants(&work) {
            compare(
                device,
                &work,
                cases::vortex::<f32, 3>(device, cells)?,
                cuda.as_mut(),
            )?;
        }
        Ok(())
    })
}

/// The seconds from nothing to the end of the circle's first step.
fn print_first_step(device: &Device) -> Result<()> {
    let start = Instant::now();
    let mut flow = cases::wake::<f32, 2>(device, 256)?;
    flow.step()?;
    device.sync()?;
    println!("{}", start.elapsed().as_secs_f64());
    ensure!(flow.energy()?.to_f64() > 0.0, "the flow has no energy");
    Ok(())
}

/// That of `cpu` against PoCL's, each in a new process with no cache.
fn compare_first_steps(bench: &Bench, device: &Device) -> Result<()> {
    let work = "flow's first step, no cache";
    let is_wanted = device.info().backend == Backend::Cpu && bench.wants(work);
    let Some(pocl) = is_wanted.then(pocl).flatten() else {
        return Ok(());
    };
    let time = |device: &Device| time_child(device, TempDir::new()?.path());
    Row {
        work,
        against: "the same on PoCL",
        seconds: [time(device)?, time(&pocl)?],
        goal: Goal::TimeAtMost(0.1),
    }
    .print(device);
    Ok(())
}

/// Both sides take the same steps, in turn. The row is the round with the median ratio.
fn compare<const N: usize>(
    device: &Device,
    work: &str,
    mut flow: Flow<f32, N>,
    cuda: Option<&mut Process>,
) -> Result<()> {
    let problem = [N, flow.cells()[0]];
    let (against, most, steps, mut peer) = match cuda {
        Some(cuda) => {
            cuda.time("start", &problem, 0)?;
            (
                "plain CUDA",
                1.0,
                if N == 2 { 100 } else { 10 },
                Peer::Cuda(cuda, problem),
            )
        }
        None => (
            "rayon",
            0.7,
            5,
            Peer::<N>::Rayon(Box::new(host::Flow::new(problem[1]))),
        ),
    };
    let mut ours = |steps: u32| {
        let start = Instant::now();
        (0..steps).try_for_each(|_| flow.step())?;
        device.sync()?;
        anyhow::Ok(start.elapsed().as_secs_f64() / f64::from(steps))
    };
    print_alone(device, &work.replace("flow", "first"), ours(1)?);
    ours(FIRST_STEPS - 1)?;
    peer.seconds(FIRST_STEPS)?;
    let rounds = (0..ROUNDS).map(|_| Ok([ours(steps)?, peer.seconds(steps)?]));
    let mut rounds: Vec<[f64; 2]> = rounds.collect::<Result<_>>()?;
    rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));

    let ([energy, cycles], expected) = (
        [flow.energy()?.to_f64(), flow.cycles as f64],
        peer.energy_and_cycles()?,
    );
    ensure!(
        (energy / expected[0] - 1.0).abs() < 1e-4 && (cycles / expected[1] - 1.0).abs() < 0.02,
        "{work}: the energy and the cycles are {energy} and {cycles}, and the peer's {expected:?}"
    );
    let (seconds, goal) = (rounds[ROUNDS / 2], Goal::TimeAtMost(most));
    Row {
        work,
        against,
        seconds,
        goal,
    }
    .print(device);
    Ok(())
}
