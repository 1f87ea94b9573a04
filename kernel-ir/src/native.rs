//! The ids and group instructions that drivers offer. Passes put these in place of the abstract ids
//! and the collectives.

use crate::{BinaryOp, MatrixOp};

/// An id of the dispatch. Axes 0, 1 and 2 are x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Builtin {
    /// `GroupId * GroupSize + LocalId`, which the planner keeps below 2^32 on Vulkan.
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GroupSize(u8),
    GroupCount(u8),
    /// Which of the driver's subgroups holds this item.
    SubgroupId,
    /// This item's place in the driver's subgroup.
    Lane,
}

/// A driver's group instruction. All but `GroupBarrier` work on the driver's subgroup, among the
/// lanes that the driver has converged. Shuffled and combined values are 32- or 64-bit numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Native {
    /// Every item of the work-group must reach it. It orders global and shared memory.
    GroupBarrier,
    /// The same for a subgroup.
    SubgroupBarrier,
    /// From a `Bool` to a `U64` mask.
    Ballot,
    Any,
    /// Takes a value and a `U32` lane.
    Shuffle,
    /// Takes a value and a `U32` mask.
    ShuffleXor,
    /// Combines a value by `Add`, `Mul`, `Min`, `Max`, `And`, `Or` or `Xor`. Every lane must reach
    /// it, which lets OpenCL use the uniform instruction.
    Combine {
        op: BinaryOp,
        span: LaneSpan,
    },
    Matrix(MatrixOp),
}

/// Which lanes [`Native::Combine`] covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneSpan {
    /// All.
    Reduce,
    /// The aligned run of this many that holds the caller.
    Cluster(u32),
    /// Those up to and including the caller.
    Inclusive,
    /// Those before the caller.
    Exclusive,
}
