//! Incompressible flow around a body, in 2-d or 3-d and in `f32` or `f64`.
//!
//! The method is that of WaterLily.jl. Lengths are in cells. Pressure sits in the
//! middle of a cell, and each component of velocity on the low face that it crosses.

mod flow;
mod grid;
mod multigrid;

pub use flow::{Case, Flow};
pub use grid::Grid;
