//! Device memory as users see it.
//!
//! Rust's borrows are what keeps a launch's arguments apart: every mutable slice or view comes from
//! a `&mut Buffer`, and covers elements that no other live one does.

mod buffer;
mod copy;
mod download;
mod elements;
mod host_view;
mod nd_buffer;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pinned;
mod region;
mod slice;
mod transfer;
mod view;
mod view_methods;

pub use buffer::Buffer;
pub(crate) use buffer::require_repr;
pub use elements::{AsElements, Elements};
pub use host_view::{HostView, HostViewMut};
pub use nd_buffer::NdBuffer;
pub use pinned::PinnedBytes;
pub(crate) use region::{BufferRegion, BufferStorage};
pub use slice::{AsSlice, AsSliceMut, BufferSlice, BufferSliceMut};
pub use view::{BufferView, BufferViewMut};
pub use view_methods::{AsView, AsViewMut};
