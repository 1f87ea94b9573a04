//! The analyses and passes that take a kernel from the front end's IR to what a back end writes.
//!
//! | Module | Job |
//! |---|---|
//! | [`optimize`] | general optimisations, which know nothing of launches or targets |
//! | [`tiles`] | tiles, as plain code or as cooperative matrices |
//! | [`launch`] | the bounds proof, and the passes that fit a kernel to a launch |
//! | [`converge`] | collectives under any control flow |
//! | [`legalize`] | Rust's result for each operation, from what a target defines |
//! | [`workarounds`] | the same for drivers that do not keep to their specification |
//!
//! Nothing here decides which passes run. `lanefold-plan` does, in its `pipeline.rs`.

#![forbid(unsafe_code)]

pub mod converge;
pub mod launch;
pub mod legalize;
pub mod optimize;
pub mod tiles;
pub mod workarounds;
