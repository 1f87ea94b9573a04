//! What a kernel is compiled for: a [`Dialect`] with its [`Capabilities`], and a device's
//! [`Features`]. The planner, the back ends and the runtime share these, and the calling convention.

mod abi;
mod capabilities;
mod features;

pub use abi::{
    ArgumentPacking, EmitOptions, MAX_DISPLACEMENT, SHORT_BUFFER_BYTES, Synchronization,
    entry_name, pushed_words,
};
pub use capabilities::{Api, Capabilities, Dialect};
pub use features::{Feature, Features};
