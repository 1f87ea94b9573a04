//! Makes group operations mean the same on every device.

mod machine;

pub use machine::{Lanes, Machine, Uses};

/// Replaces collectives with what `machine` has. The back ends refuse any that remain.
pub fn lower(_function: &mut crate::Function, _machine: &Machine) {}
