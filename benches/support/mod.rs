//! What all benchmarks share: their arguments, timing in turn, the table, and ways to run peers.
//!
//! A benchmark is a bare binary that needs neither cargo nor the source tree. It prints its rows on
//! standard output and all else on standard error, and `cargo xtask bench` joins the rows of every
//! `[[bench]]` into one table.

// Each benchmark uses its own part of this.
#![allow(dead_code, unused_imports)]

mod bench;
pub mod cuda;
mod data;
mod measure;
pub mod opencl;
pub mod process;
pub mod shapes;
mod table;
pub mod vulkan;

pub use bench::{Bench, is_gpu, pocl};
pub use data::{FACTOR, LONG_PERIOD, SHORT_PERIOD, check, input, inputs, random_indices};
pub use measure::{Contender, alone, best_placed, fastest, in_turn, on_device, on_host};
pub use table::{Goal, Row, print_alone, print_summary};
