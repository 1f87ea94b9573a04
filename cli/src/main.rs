//! Lists devices, and inspects and profiles lanefold kernels.

fn main() {}
