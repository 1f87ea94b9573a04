//! Plain, safe kernels against the best that is written by hand, and the costs around a launch.
//!
//! To add rows, write a module with a `measure` like these, and list it in [`AREAS`].

#[path = "../support/mod.rs"]
mod support;

mod cliffs;
mod first_launch;
mod gather;
mod overlap;
mod queued;
mod random;
mod round_trip;
mod stencil;
mod stream;
mod transfer;

use anyhow::Result;
use lanefold::Device;

use support::{Bench, is_gpu, opencl::OpenCl, process::Process};

/// A device, and the peers that can run beside it.
struct Arena<'a> {
    bench: &'a Bench,
    device: &'a Device,
    opencl: Option<OpenCl>,
    /// Only beside an NVIDIA GPU.
    cuda: Option<Process>,
}

const AREAS: [fn(&mut Arena) -> Result<()>; 10] = [
    stream::measure,
    stencil::measure,
    gather::measure,
    random::measure,
    queued::measure,
    round_trip::measure,
    cliffs::measure,
    transfer::measure,
    overlap::measure,
    first_launch::measure,
];

fn main() -> Result<()> {
    if let Ok(selector) = std::env::var(support::process::CHILD) {
        return first_launch::child(&selector);
    }
    let bench = Bench::from_arguments()?;
    bench.each_device(|device| {
        let cuda = if device.info().name.contains("NVIDIA") {
            Process::cuda(
                "plain.cu",
                include_str!("../peers/cuda/plain.cu"),
                &["-lcublas", "-lcurand"],
            )?
        } else {
            if is_gpu(device) {
                eprintln!("Left out: the rows against CUDA, which need an NVIDIA GPU.");
            }
            None
        };
        let mut arena = Arena {
            bench: &bench,
            device,
            opencl: OpenCl::beside(device)?,
            cuda,
        };
        AREAS.iter().try_for_each(|measure| measure(&mut arena))
    })
}
