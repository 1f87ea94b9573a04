//! Group operations, as the user sees them.
//!
//! The items that *take part* in one are the members of the team that reach that instruction in the
//! same iteration of every enclosing loop. Items are named by *position*, a `U64`: the local linear
//! id in a work-group, and the lane of the subgroup in every other team. The language translates a
//! chunk's or a fragment's own ids to positions.

use crate::{BinaryOp, Block, Exit, MatrixOp, Op, TileOp, Value, Values};

/// One group operation.
#[derive(Clone, Debug)]
pub struct Collective {
    /// Who may take part.
    pub team: Team,
    /// What they do.
    pub op: CollectiveOp,
}

/// The members of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    /// The work-group.
    WorkGroup,
    /// The subgroup.
    Subgroup,
    /// The aligned run of this many lanes that holds the caller.
    Chunk(u32),
    /// The lanes in a `U64` mask, which holds the caller's. All of those that take part pass the
    /// same mask.
    Lanes(Value),
}

/// What a group does. Operations on `values` have one result for each.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum CollectiveOp {
    /// Waits for those that take part, and orders their global and shared accesses.
    Barrier,
    /// A `U64` with a bit for each lane that takes part with `true`. Not for a work-group.
    Ballot(Value),
    /// True for the lowest position that takes part.
    Leader,
    Any(Value),
    All(Value),
    /// The values at position `from`, or the caller's own if no item there takes part. Any
    /// position is allowed, and each item may ask for a different one.
    Shuffle {
        values: Values,
        from: Value,
    },
    /// As `Shuffle`, but falls back on the leader's values.
    Broadcast {
        values: Values,
        from: Value,
    },
    /// Combines the values of all that take part, in order of position.
    Reduce(Fold),
    /// Combines those up to and including the caller's.
    InclusiveScan(Fold),
    /// Combines the caller's `init` with those before the caller's.
    ExclusiveScan {
        fold: Fold,
        init: Values,
    },
    /// An operation on a subgroup's tiles, with its operands.
    Tile(TileOp, Values),
    /// What that becomes on a device with cooperative matrices. It does nothing unless all the lanes
    /// that it needs take part.
    Matrix(MatrixOp, Values),
}

/// Values, and an associative way to combine them.
#[derive(Clone, Debug)]
pub struct Fold {
    /// The caller's contribution.
    pub values: Values,
    /// Takes the earlier values and then the later ones, and yields their combination. It may use
    /// values and read variables from outside, and may fail a check. It holds no collective, and
    /// sets no variable that is read outside it.
    pub combine: Block,
}

impl Fold {
    /// The operation on each value, if the operator is just one commutative operation on each.
    pub fn simple_operations(&self) -> Option<Vec<BinaryOp>> {
        use BinaryOp as B;
        let block = &self.combine;
        let Exit::Yield(results) = &block.exit else {
            return None;
        };
        let (earlier, later) = block.params.split_at(results.len());
        let operation = |k: usize| {
            let inst = (block.insts.iter()).find(|inst| inst.results[..] == [results[k]])?;
            match inst.op {
                Op::Binary(
                    op @ (B::Add | B::Mul | B::Min | B::Max | B::And | B::Or | B::Xor),
                    x,
                    y,
                ) => ([x, y] == [earlier[k], later[k]] || [y, x] == [earlier[k], later[k]])
                    .then_some(op),
                _ => None,
            }
        };
        let pure = block.insts.iter().all(|inst| inst.op.is_pure());
        (0..results.len())
            .map(operation)
            .collect::<Option<_>>()
            .filter(|_| pure)
    }
}
