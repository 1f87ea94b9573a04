//! What an exchange of halos costs, and how much of that a launch hides.
//!
//! Run it on two ranks. Each has a cube, and sends two of its faces to the other.
//!
//! ```sh
//! mpiexec -n 2 <the file that `cargo bench -p lanefold-mpi --no-run` names> --cells 512
//! ```

use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lanefold::prelude::*;
use lanefold_mpi::{Domain, Grid, mpi, mpi::traits::Communicator};

const ROUNDS: usize = 5;
const STEPS: usize = 40;

#[derive(Parser)]
struct Options {
    /// The cells along each side of a rank's cube
    #[arg(long, default_value_t = 64)]
    cells: usize,
    /// Put rank 1 on `cpu` and have it only exchange, so that rank 0 has a device to itself
    #[arg(long)]
    alone: bool,
    /// Cargo adds it.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A 7-point stencil, and then so many steps of a chemical reaction in each cell.
#[kernel]
fn step(reactions: u32, u: &View<f32, 3>, next: &mut View<f32, 3>) {
    let [i, j, k] = global_id();
    let around = u[[i - 1, j, k]]
        + u[[i + 1, j, k]]
        + u[[i, j - 1, k]]
        + u[[i, j + 1, k]]
        + u[[i, j, k - 1]]
        + u[[i, j, k + 1]];
    let mut value = 0.25 * u[[i, j, k]] + 0.125 * around;
    for _ in 0..reactions {
        value += 0.001 * value * (1.0 - value);
    }
    next[[i, j, k]] = value;
}

#[derive(Clone, Copy)]
enum Way {
    LaunchAlone,
    ExchangeAlone,
    InTurn,
    Hidden,
}

struct Problem<'a> {
    grid: &'a Grid<3>,
    u: NdBuffer<f32, 3>,
    next: NdBuffer<f32, 3>,
    reactions: u32,
    computes: bool,
}

impl Problem<'_> {
    /// The seconds for one step, from the same start each time, and the sum of the last field's bits.
    fn time(&mut self, way: Way) -> Result<(f64, u64)> {
        let Self {
            grid,
            u,
            next,
            reactions,
            computes,
        } = self;
        let (device, ids) = (grid.device(), grid.ids());
        for field in [&mut *u, &mut *next] {
            launch!(device, grid.interior(), |at| {
                let [i, j, k] = ids.global(at);
                field[at] = ((7 * i + 3 * j + k) % 101) as f32 / 128.0;
            })?;
        }
        let launch =
            |cells: [Range<usize>; 3], u: &NdBuffer<f32, 3>, next: &mut NdBuffer<f32, 3>| {
                match computes {
                    true => device.launch(cells, step(*reactions, u, next)),
                    false => Ok(()),
                }
            };
        let mut start = Instant::now();
        for done in 0..2 * STEPS {
            // The first half raises the device's clock.
            if done == STEPS {
                grid.sync()?;
                start = Instant::now();
            }
            match way {
                Way::LaunchAlone => launch(grid.interior(), u, next)?,
                Way::ExchangeAlone => grid.exchange(u)?,
                Way::InTurn => {
                    grid.exchange(u)?;
                    launch(grid.interior(), u, next)?;
                }
                Way::Hidden => grid.launch(u, |cells, u| launch(cells, u, next))?,
            }
            std::mem::swap(u, next);
        }
        grid.sync()?;
        let seconds = start.elapsed().as_secs_f64() / STEPS as f64;
        let sum = reduce!(device, grid.interior(), 0, |a, b| a + b, |at| u64::from(
            u[at].to_bits()
        ));
        Ok((seconds, grid.reduce(sum, |a, b| a + b)?))
    }
}

fn main() -> Result<()> {
    let Options {
        cells: n, alone, ..
    } = Options::parse();
    let universe = mpi::initialize().context("MPI did not start")?;
    let computes = !alone || universe.world().rank() == 0;
    let best = lanefold_mpi::best_device(&universe.world())?;
    let device = if computes {
        best
    } else {
        Device::open("cpu:4")?
    };
    let domain = Domain::new([2 * n, n, n]).ranks([2, 1, 1]);
    let grid = Grid::new(
        &universe.world(),
        &device,
        domain.periodic([true, false, false]),
    )?;
    let mut problem = Problem {
        grid: &grid,
        u: grid.zeros()?,
        next: grid.zeros()?,
        reactions: 0,
        computes,
    };
    if grid.rank() == 0 {
        println!("{n}^3 cells for each rank, on {device}. Medians, in microseconds a step.\n");
        println!(
            "| Reactions | Launch | Exchange | In turn | `Grid::launch` | Hidden |\n|---|---|---|---|---|---|"
        );
    }
    for reactions in [0, 32, 128, 512] {
        problem.reactions = reactions;
        let mut samples = [const { Vec::new() }; 4];
        for _ in 0..ROUNDS {
            let ways = [
                Way::LaunchAlone,
                Way::ExchangeAlone,
                Way::InTurn,
                Way::Hidden,
            ];
            let results: Vec<_> = ways
                .into_iter()
                .map(|way| problem.time(way))
                .collect::<Result<_>>()?;
            ensure!(
                results[2].1 == results[3].1,
                "hiding the exchange changed the field"
            );
            (samples.iter_mut().zip(results)).for_each(|(all, result)| all.push(result.0 * 1e6));
        }
        let [launch, exchange, in_turn, both] = samples.map(|mut all| {
            all.sort_by(f64::total_cmp);
            all[ROUNDS / 2]
        });
        let hidden = 100.0 * (1.0 - (both - launch) / exchange);
        if grid.rank() == 0 {
            println!(
                "| {reactions} | {launch:.0} | {exchange:.0} | {in_turn:.0} | {both:.0} | {hidden:.0}% |"
            );
        }
    }
    Ok(())
}
