//! Opens a [`wgpu`] device and a lanefold device as one, so that they share buffers with no copy.
//!
//! Launches and wgpu's submissions use a shared buffer in the order of the calls, with no events or
//! barriers to place. It needs Vulkan.
//!
//! ```
//! use lanefold::prelude::*;
//! use lanefold_wgpu::{Gpu, wgpu};
//!
//! fn main() -> lanefold_wgpu::Result<()> {
//!     let gpu = Gpu::best()?;
//!     let mut x = gpu.compute().zeros::<u32>(3)?;
//!     let shared: wgpu::Buffer = gpu.share(&x, wgpu::BufferUsages::COPY_DST)?;
//!     gpu.queue().write_buffer(&shared, 4, &7u32.to_le_bytes());
//!     gpu.queue().submit([]);
//!     launch!(gpu.compute(), 3, |i| x[i] += 1)?;
//!     assert_eq!(x.to_vec()?, [1, 8, 1]);
//!     Ok(())
//! }
//! ```

mod error;
mod gpu;
mod instance;
mod link;

pub use error::{Error, Result};
pub use gpu::Gpu;
pub use instance::Instance;
pub use wgpu;

/// The code in the manual runs as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/wgpu.md")]
mod manual {}
