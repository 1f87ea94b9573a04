//! Compute kernels in ordinary, stable Rust.
