//! Gets the drivers, and runs the tour, the tests and the benchmarks.

fn main() {}
