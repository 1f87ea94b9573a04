//! Device memory as users see it.
//!
//! Rust's borrows are what keeps a launch's arguments apart: every mutable slice or view comes from
//! a `&mut Buffer`, and covers elements that no other live one does.

mod buffer;
mod copy;
#[cfg(feature = "ndarray")]
mod ndarray;
mod region;
mod slice;
mod transfer;
mod view;

pub use buffer::Buffer;
pub(crate) use region::BufferRegion;
pub use slice::{AsSlice, AsSliceMut, BufferSlice, BufferSliceMut};
pub use view::{AsView, AsViewMut, BufferView, BufferViewMut};
