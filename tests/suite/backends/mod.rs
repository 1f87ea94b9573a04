//! Shapes of code that some driver's compiler has got wrong, and the back ends' own edges.

mod arrays;
mod counts;
#[cfg(feature = "cpu")]
mod cpu;
mod floats;
mod integers;
mod loops;
mod nesting;
mod reproducers;
mod skipped_loads;
mod vectorised;
mod wide;
mod workarounds;
