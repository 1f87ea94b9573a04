//! A solver for incompressible flow, checked against two flows whose behaviour is known.
//!
//! `cargo run --release --example fluid -- --help`
//!
//! `solver/` has the method, `cases.rs` the flows, and `output.rs` the files that it writes.

mod cases;
mod output;
mod solver;

use std::{array, f64::consts::TAU, fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use indicatif::ProgressBar;
use lanefold::prelude::*;

use solver::Flow;

/// WaterLily.jl 1.8's mean kinetic energy of the 3-d vortex on 64 cells a side, at each time.
const ENERGIES: [(f64, f64); 6] = [
    (1.0, 0.124487),
    (2.0, 0.123789),
    (4.0, 0.120368),
    (6.0, 0.106060),
    (8.0, 0.086715),
    (10.0, 0.064859),
];
/// How often a circle sheds a pair of vortices at Reynolds number 100 (Williamson, 1989).
const STROUHAL_NUMBER: f64 = 0.164;

#[derive(Clone, Copy, ValueEnum)]
enum Scene {
    /// Vortex shedding behind a circle
    Circle,
    /// The wake of a sphere
    Sphere,
    /// The Taylor-Green vortex in 2-d, which keeps its shape as it fades
    Vortex2d,
    /// The Taylor-Green vortex in 3-d, which breaks down into turbulence
    Vortex3d,
}

/// Simulates a flow, and writes its last state as a picture and as a VTK file.
#[derive(Parser)]
struct Options {
    #[arg(default_value = "circle")]
    scene: Scene,
    /// The cells across the box, a multiple of 8 [default: 256 in 2-d, 64 in 3-d]
    #[arg(long)]
    cells: Option<usize>,
    /// When to stop, in the scene's own unit of time [default: 60 for a body, 10 for a vortex]
    #[arg(long)]
    until: Option<f64>,
    /// Compute in f64
    #[arg(long)]
    f64: bool,
    /// The files to write, without their extensions
    #[arg(long, default_value = "fluid")]
    out: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // A long run must not end with nowhere to write.
    if let Some(folder) = options.out.parent() {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let device = Device::best()?;
    match options.f64 {
        true => simulate::<f64>(&device, &options),
        false => simulate::<f32>(&device, &options),
    }
}

fn simulate<T: Float>(device: &Device, options: &Options) -> Result<()> {
    let is_flat = matches!(options.scene, Scene::Circle | Scene::Vortex2d);
    let cells = options.cells.unwrap_or(if is_flat { 256 } else { 64 });
    ensure!(
        cells > 0 && cells.is_multiple_of(8),
        "--cells must be a positive multiple of 8, not {cells}"
    );
    ensure!(
        options.until.is_none_or(|end| end > 0.0 && end.is_finite()),
        "--until must be a positive number"
    );
    match options.scene {
        Scene::Circle => wake::<T, 2>(device, cells, options),
        Scene::Sphere => wake::<T, 3>(device, cells, options),
        Scene::Vortex2d => vortex::<T, 2>(device, cells, options),
        Scene::Vortex3d => vortex::<T, 3>(device, cells, options),
    }
}

/// Steps `flow` until `end`, counted in `unit`s, and writes the files. Gives what `probe` saw at each time.
fn run<T: Float, const N: usize>(
    mut flow: Flow<T, N>,
    (end, unit): (f64, f64),
    options: &Options,
    probe: impl Fn(&Flow<T, N>) -> Result<f64>,
) -> Result<Vec<(f64, f64)>> {
    let mut history = vec![(0.0, probe(&flow)?)];
    let (bar, start) = (ProgressBar::new(100), Instant::now());
    while flow.time < end * unit {
        flow.step()?;
        history.push((flow.time / unit, probe(&flow)?));
        bar.set_position((100.0 * flow.time / (end * unit)) as u64);
    }
    bar.finish_and_clear();
    let (steps, cells, cycles) = (history.len() - 1, flow.cells(), flow.cycles);
    println!(
        "{cells:?} cells: {steps} steps and {cycles} cycles in {:.1?}",
        start.elapsed()
    );
    let [picture, vtk] =
        ["png", "vtk"].map(|extension| options.out.with_added_extension(extension));
    output::picture(&flow, &picture)?;
    output::vtk(&flow, &vtk)?;
    println!("wrote {} and {}", picture.display(), vtk.display());
    Ok(history)
}

fn compare(name: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    println!("{name}: {found:.6}, expected {expected:.6}");
    let error = (found / expected - 1.0).abs();
    ensure!(error < tolerance, "that is off by {:.1}%", 100.0 * error);
    Ok(())
}

fn vortex<T: Float, const N: usize>(
    device: &Device,
    cells: usize,
    options: &Options,
) -> Result<()> {
    let (flow, end) = (
        cases::vortex::<T, N>(device, cells)?,
        options.until.unwrap_or(10.0),
    );
    let energy = |flow: &Flow<T, N>| flow.energy().map(T::to_f64);
    let history = run(flow, (end, cells as f64 / TAU), options, energy)?;
    for (time, published) in ENERGIES.into_iter().filter(|&(time, _)| time <= end) {
        let after = history.partition_point(|&(then, _)| then < time);
        let [(t0, e0), (t1, e1)] = [history[after - 1], history[after]];
        let (name, energy) = (
            format!("energy at time {time}"),
            e0 + (e1 - e0) * (time - t0) / (t1 - t0),
        );
        match (N, cells) {
            (2, 32..) => compare(&name, energy, 0.25 * (-4.0 * time / 1600.0).exp(), 0.01)?,
            (3, 64) => compare(&name, energy, published, 0.01)?,
            _ => println!("{name}: {energy:.6}"),
        }
    }
    Ok(())
}

fn wake<T: Float, const N: usize>(device: &Device, cells: usize, options: &Options) -> Result<()> {
    let (flow, end) = (
        cases::wake::<T, N>(device, cells)?,
        options.until.unwrap_or(60.0),
    );
    let behind = array::from_fn(|axis| {
        if axis == N - 1 {
            cells * 2 / 3
        } else {
            cells / 2
        }
    });
    let sideways = |flow: &Flow<T, N>| Ok(flow.velocity(N - 2, behind, [1; N])?[0].to_f64());
    let history = run(flow, (end, cases::diameter(cells)), options, sideways)?;
    // The sideways velocity turns positive once for each pair of vortices. The wake takes a while to settle.
    let turns = history
        .windows(2)
        .filter(|pair| pair[0].1 < 0.0 && pair[1].1 >= 0.0);
    let times: Vec<f64> = turns
        .map(|pair| pair[1].0)
        .filter(|&time| time > 20.0)
        .collect();
    // A sphere's wake is steady at this Reynolds number, and a coarse circle is no circle.
    if N == 2 && cells >= 96 && end >= 40.0 {
        ensure!(times.len() > 1, "the circle sheds no vortices");
        let frequency = (times.len() - 1) as f64 / (times[times.len() - 1] - times[0]);
        compare("Strouhal number", frequency, STROUHAL_NUMBER, 0.1)?;
    }
    Ok(())
}
