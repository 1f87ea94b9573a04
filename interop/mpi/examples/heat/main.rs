//! Heat spreads from a ball in a cube whose walls are kept cold, on as many devices as there are ranks.
//!
//! ```sh
//! cargo build --release -p lanefold-mpi --example heat
//! mpiexec -n 4 target/release/examples/heat --cells 128 --check
//! ```

mod kernels;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lanefold::prelude::*;
use lanefold_mpi::{Domain, Grid, mpi};

use kernels::{diffuse, start};

#[derive(Parser)]
struct Options {
    /// The cells along each side
    #[arg(long, default_value_t = 64)]
    cells: usize,
    /// The steps to take
    #[arg(long, default_value_t = 200)]
    steps: usize,
    /// Also solve it on rank 0 alone, and compare every bit
    #[arg(long)]
    check: bool,
}

/// The program for one device.
fn on_one(device: &Device, n: usize, steps: usize) -> Result<Vec<f32>> {
    let zeros = || NdBuffer::<f32, 3>::zeros(device, [n + 2; 3]);
    let (mut u, mut next) = (zeros()?, zeros()?);
    let interior = || [1..n + 1, 1..n + 1, 1..n + 1];
    device.launch(interior(), start(n, [0; 3], &mut u))?;
    for _ in 0..steps {
        device.launch(interior(), diffuse(&u, &mut next))?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u.view().slice(interior())?.to_vec()?)
}

/// The same program for many.
fn on_many(grid: &Grid<3>, n: usize, steps: usize) -> Result<NdBuffer<f32, 3>> {
    let device = grid.device();
    let (mut u, mut next) = (grid.zeros::<f32>()?, grid.zeros::<f32>()?);
    device.launch(grid.interior(), start(n, grid.ids().global([1; 3]), &mut u))?;
    for _ in 0..steps {
        grid.launch(&mut u, |cells, u| {
            device.launch(cells, diffuse(u, &mut next))
        })?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u)
}

fn main() -> Result<()> {
    let Options {
        cells,
        steps,
        check,
    } = Options::parse();
    let universe = mpi::initialize().context("MPI did not start")?;
    let device = lanefold_mpi::best_device(&universe.world())?;
    let grid = Grid::new(&universe.world(), &device, Domain::new([cells; 3]))?;
    println!("rank {} has {:?} on {device}", grid.rank(), grid.part());

    let u = on_many(&grid, cells, steps)?;
    let hottest = reduce!(
        device,
        grid.interior(),
        0.0,
        |a: f32, b: f32| a.max(b),
        |at| u[at]
    );
    let hottest = grid.reduce(hottest, f32::max)?;
    if grid.rank() == 0 {
        println!("after {steps} steps the hottest cell is at {hottest:.3}");
    }
    if check && let Some(whole) = grid.gather(&u, 0)? {
        let alone = on_one(&device, cells, steps)?;
        let differ = (whole.iter().zip(&alone)).filter(|(a, b)| a.to_bits() != b.to_bits());
        let differ = differ.count();
        ensure!(
            differ == 0,
            "{differ} cells differ from those of one device"
        );
        println!("all {} cells are those of one device", whole.len());
    }
    Ok(())
}
