//! Numbers: std's methods against the host, and the error of each float function.

mod accuracy;
mod cases;
#[cfg(feature = "num-complex")]
mod complex;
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
#[cfg(feature = "num-traits")]
mod traits;
#[cfg(feature = "glam")]
mod vectors;
mod weakest;
mod wide;
