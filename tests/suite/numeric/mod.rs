//! Numbers: std's methods against the host, and the error of each float function.

mod accuracy;
mod cases;
mod exhaustive;
mod floats;
mod halves;
mod inputs;
pub mod integers;
mod oracle;
mod table;
#[cfg(feature = "glam")]
mod vectors;
mod weakest;
mod wide;
