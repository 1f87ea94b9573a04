//! Plans the launches of lanefold kernels.

pub mod drivers;
pub mod groups;
