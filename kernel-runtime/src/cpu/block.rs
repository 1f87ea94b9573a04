//! The `cpu` device's memory, which comes from the program's allocator.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::backend::BLOCK_ALIGNMENT;

/// A pointer that a command takes to other threads.
#[derive(Clone, Copy)]
pub(super) struct Address(pub *mut u8);

// SAFETY: it is only a number until a command runs, and whoever submits that answers for the memory.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// One allocation.
pub(super) struct Block {
    start: Address,
    layout: Layout,
}

impl Block {
    pub fn new(bytes: u64) -> Option<Self> {
        let layout =
            Layout::from_size_align(bytes.max(1) as usize, BLOCK_ALIGNMENT as usize).ok()?;
        // SAFETY: the size is not 0.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        let start = Address(start.as_ptr());
        Some(Self { start, layout })
    }

    pub fn at(&self, offset: u64) -> Address {
        Address(self.start.0.wrapping_add(offset as usize))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.0, self.layout) };
    }
}
