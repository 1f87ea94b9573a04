//! Plans the launches of lanefold kernels.
//!
//! Planning is a pure function of the kernel, the range, the arguments and a [`Profile`] of the
//! device, so it runs and is tested with no driver. A [`Planner`] caches it.

#![forbid(unsafe_code)]

pub mod drivers;
mod error;
pub mod groups;
mod plan;
mod planner;
mod profile;
mod range;
mod shape;
mod variant;

pub use error::PlanError;
pub use plan::Plan;
pub use planner::{BufferFacts, Planner};
pub use profile::{Identity, Limits, Processor, Profile, Subgroups};
pub use range::{Extents, MAX_RANK, Mapping, NdRange};
pub use shape::{Dims, Shape};
pub use variant::{Code, Dispatch, Variant};
