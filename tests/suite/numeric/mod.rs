//! Numbers: std's methods against the host, and the error of each float function.

mod accuracy;
mod cases;
mod duals;
mod exhaustive;
mod floats;
mod halves;
mod inputs;
pub mod integers;
mod oracle;
mod random;
mod special;
mod table;
#[cfg(feature = "glam")]
mod vectors;
mod weakest;
mod wide;
