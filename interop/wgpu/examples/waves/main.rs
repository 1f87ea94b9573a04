//! Rain on a pond. lanefold steps the waves, and wgpu draws them from the same buffer.
//!
//! ```sh
//! cargo run --release -p lanefold-wgpu --example waves
//! cargo run --release -p lanefold-wgpu --example waves -- --png waves.png
//! ```

mod painter;
mod picture;
mod simulation;
mod window;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Options {
    /// Write one picture, and open no window
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// The steps before that picture
    #[arg(long, default_value = "400", requires = "png")]
    steps: NonZeroUsize,
    /// Close the window after so many frames
    #[arg(long, conflicts_with = "png")]
    frames: Option<u64>,
}

fn main() -> anyhow::Result<()> {
    let Options { png, steps, frames } = Options::parse();
    match png {
        Some(path) => picture::save(&path, steps.get()),
        None => window::show(frames.unwrap_or(u64::MAX)),
    }
}
