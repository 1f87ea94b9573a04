//! Plans the launches of lanefold kernels.
//!
//! Planning is a pure function of the kernel, the range, the arguments and a [`Profile`] of the
//! device, so it runs and is tested with no driver. A [`Planner`] caches it.

#![forbid(unsafe_code)]

mod accesses;
mod compile;
mod context;
mod cover;
mod dispatches;
pub mod drivers;
mod error;
mod explain;
mod facts;
mod groups;
mod merge;
mod pass_manager;
mod passes;
mod pipeline;
mod plan;
mod planner;
mod profile;
mod range;
mod shape;
mod stages;
#[cfg(test)]
mod tests;
mod tiling;
mod tune;
mod variant;

pub use compile::watch_modules;
pub use error::PlanError;
pub use passes::{Pass, Passes};
pub use plan::Plan;
pub use planner::{BufferFacts, Planner};
pub use profile::{Identity, Limits, Processor, Profile, Subgroups};
pub use range::{Extents, Mapping, NdRange};
pub use shape::{Dims, Shape};
pub use variant::{Code, Dispatch, Variant};
