//! Ordinary kernels, as a user would first write them, beside the same text in CUDA and on rayon.
//!
//! Each area has a file of kernels here, and one of the same name in `peers/cuda/everyday/`. To add
//! a kernel, write it in both, and list the function that measures it in the area's `WORK`.

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod arena;
mod data;
mod problem;

mod formulas;
mod graphics;
mod grids;
mod integers;
mod learning;
mod linear;
mod particles;

use anyhow::{Result, ensure};

use arena::{Arena, Work};
use support::Bench;

const AREAS: [&[Work]; 7] = [
    grids::WORK,
    linear::WORK,
    learning::WORK,
    particles::WORK,
    formulas::WORK,
    graphics::WORK,
    integers::WORK,
];

const CUDA: &str = concat!(
    include_str!("../peers/cuda/everyday/common.cuh"),
    include_str!("../peers/cuda/everyday/grids.cu"),
    include_str!("../peers/cuda/everyday/linear.cu"),
    include_str!("../peers/cuda/everyday/learning.cu"),
    include_str!("../peers/cuda/everyday/particles.cu"),
    include_str!("../peers/cuda/everyday/formulas.cu"),
    include_str!("../peers/cuda/everyday/graphics.cu"),
    include_str!("../peers/cuda/everyday/integers.cu"),
);

fn main() -> Result<()> {
    let bench = Bench::from_arguments()?;
    let is_wanted = |work: &&Work| bench.wants(&format!("everyday {}", work.0));
    let wanted: Vec<&Work> = AREAS.into_iter().flatten().filter(is_wanted).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    bench.each_device(|device| {
        let arena = Arena::new(device, bench.alone, CUDA)?;
        let errors = wanted.iter().filter_map(|work| work.1(&arena).err());
        let failures = errors.inspect(|error| eprintln!("{error:#}")).count();
        ensure!(failures == 0, "{failures} kernels failed");
        arena.print_summary();
        Ok(())
    })
}
