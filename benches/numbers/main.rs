//! The FFT, matrix products, tiles and GPT-2, against the libraries and shaders that a user might take instead.

#[path = "../support/mod.rs"]
mod support;

mod fft;
mod gpt2;
mod products;
mod tiles;

use anyhow::Result;
use lanefold::prelude::*;

use support::{Bench, is_gpu, process::Process};

/// A device, and its peer if it is a GPU.
struct Arena<'a> {
    bench: &'a Bench,
    device: &'a Device,
    cuda: Option<Process>,
}

fn main() -> Result<()> {
    let bench = Bench::from_arguments()?;
    bench.each_device(|device| {
        let source = include_str!("../peers/cuda/numbers.cu");
        let cuda = match device.info().name.contains("NVIDIA") {
            true => Process::cuda("numbers.cu", source, &["-lcublas", "-lcufft"])?,
            false => None,
        };
        if is_gpu(device) && cuda.is_none() {
            eprintln!("Left out: the FFT and products on {device}, whose peers need CUDA.");
            return Ok(());
        }
        let mut arena = Arena {
            bench: &bench,
            device,
            cuda,
        };
        fft::measure(&mut arena)?;
        products::measure(&mut arena)?;
        tiles::measure(&mut arena)?;
        gpt2::measure(&mut arena)
    })
}
