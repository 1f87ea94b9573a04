//! What the planner is told about each buffer of a call.

/// What planning needs to know of a buffer that a call binds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferFacts {
    /// The bytes from its first element to the end of its last.
    pub bytes: u64,
    /// The address of its first element, or the byte offset from an address aligned to 16 or more.
    pub address: u64,
}

impl BufferFacts {
    /// Whether an offset into it may need more than 32 bits.
    pub(crate) fn is_large(self) -> bool {
        self.bytes > lanefold_ir::target::SHORT_BUFFER_BYTES
    }
}
