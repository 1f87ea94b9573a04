//! Memory, and atomic access to it.
//!
//! There are no pointers. An access names a memory and an index, counted in units of the type
//! accessed, which is never `Bool`. Fields of a buffer's struct are naturally aligned, so each has
//! such an index. Other memories hold one type, and lowering gives each field a memory of its own.

use std::sync::Arc;

use crate::{BinaryOp, Scalar};

/// A region of memory. Distinct memories do not overlap, unless both are read-only.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The name in the Rust source.
    pub name: String,
    /// Where it lives.
    pub space: Space,
}

/// Where a memory lives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Space {
    /// Bytes from the host, which may be accessed as any type.
    Global { binding: Binding, writable: bool },
    /// An array for each work-group. `len` is `None` while an [`Allocate`](crate::Op::Allocate)
    /// gives it. It starts zeroed if `zeroed`, which a pass turns into stores before a back end
    /// sees it.
    Shared {
        element: Scalar,
        len: Option<u64>,
        zeroed: bool,
    },
    /// An array for each item, which must be written before it is read.
    Private { element: Scalar, len: u64 },
    /// A table, given as the bits of each element.
    Constant { element: Scalar, data: Arc<[u64]> },
}

impl Space {
    /// The one type that it holds, unless it is global.
    pub fn element(&self) -> Option<Scalar> {
        match *self {
            Self::Global { .. } => None,
            Self::Shared { element, .. }
            | Self::Private { element, .. }
            | Self::Constant { element, .. } => Some(element),
        }
    }

    /// Whether it stays the same throughout a launch.
    pub fn is_read_only(&self) -> bool {
        match *self {
            Self::Global { writable, .. } => !writable,
            Self::Shared { .. } | Self::Private { .. } => false,
            Self::Constant { .. } => true,
        }
    }
}

/// What the host passes for a global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// The call's buffer with this number.
    Argument(usize),
    /// The launch's failure record.
    Failure,
    /// The device's print buffer.
    Print,
    /// The function's [table](crate::Function::tables) with this number.
    Table(usize),
}

/// What a buffer with [`Binding::Table`] holds. It is read only as its own type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The type of its entries.
    pub element: Scalar,
    /// The bits of each entry.
    pub data: Arc<[u64]>,
}

impl Table {
    /// The contents of its buffer.
    pub fn bytes(&self) -> Vec<u8> {
        let size = self.element.bytes() as usize;
        let entry = |bits: &u64| bits.to_le_bytes().into_iter().take(size);
        self.data.iter().flat_map(entry).collect()
    }
}

/// An atomic access. All but `Store` give the value that was there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AtomicOp {
    /// Takes no operand.
    Load,
    Store,
    Swap,
    /// Takes the expected and the new value, and compares bits.
    CompareExchange,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl AtomicOp {
    /// The operator that it applies to the old value and its operand, if it computes the new value.
    pub fn arithmetic(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::Load | Self::Store | Self::Swap | Self::CompareExchange => return None,
        })
    }
}

/// How an atomic access or a fence orders other accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
}

impl MemoryOrder {
    /// Whether later accesses stay after it.
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel)
    }

    /// Whether earlier accesses stay before it.
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel)
    }
}
