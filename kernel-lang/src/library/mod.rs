//! The parts of std that a kernel can call, but for the methods of numbers.

pub mod functions {}

pub mod siblings {}
