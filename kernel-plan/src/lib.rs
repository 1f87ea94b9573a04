//! Plans the launches of lanefold kernels.
//!
//! Planning is a pure function of the kernel, the range, the arguments and a [`Profile`] of the
//! device, so it runs and is tested with no driver. A [`Planner`] caches it. The steps are these:
//!
//! | Step | Files |
//! |---|---|
//! | Check the range against the kernel | `shape.rs` |
//! | Choose the subgroup width | `groups.rs` |
//! | Specialise the kernel and prove its checks | `kernel_cache.rs` |
//! | Merge dimensions, and choose the mapping and group size | `merge.rs`, `tiling.rs`, `tune.rs` |
//! | Cover the range with dispatches | `cover.rs`, `dispatches.rs` |
//! | Compile a [`Variant`] for each | `pipeline.rs`, `compile.rs` |
//! | Refuse a launch that is sure to race | `races.rs` |
//!
//! `planner/fallback.rs` finds an earlier variant that can run a launch, and `autotune.rs` lists the
//! choices that the runtime tries.

#![forbid(unsafe_code)]

mod accesses;
mod autotune;
mod buffer;
mod compile;
mod context;
mod cover;
mod dispatches;
pub mod drivers;
mod error;
mod evidence;
mod explain;
mod groups;
mod kernel_cache;
mod merge;
mod pass_manager;
mod passes;
mod pipeline;
mod plan;
mod planner;
mod profile;
mod properties;
mod races;
mod range;
mod ranged;
mod rows;
mod shape;
mod size;
#[cfg(test)]
mod tests;
mod tiles;
mod tiling;
mod tune;
mod variant;

pub use autotune::Settings;
pub use buffer::BufferFacts;
pub use compile::watch_modules;
pub use error::PlanError;
pub use groups::default_width;
pub use lanefold_passes::tiles::NativeProduct;
pub use passes::{Pass, Passes};
pub use plan::Plan;
pub use planner::{MAX_VARIANTS, Planner};
pub use profile::{Identity, Limits, Processor, Profile, Subgroups};
pub use races::RaceCheck;
pub use range::{Extents, Mapping, NdRange};
pub use shape::{Dims, Shape};
pub use tiles::{native_products, with_plain_tiles};
pub use variant::{Dispatch, ModuleCode, Variant};
