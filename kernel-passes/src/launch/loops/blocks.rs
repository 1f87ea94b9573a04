//! Runs short rows a vector at a time.
//!
//! A compiler's own vector loop takes 32 items or more in a turn, costs some setting up for each
//! row, and leaves the rest to single steps. For rows of up to a few hundred items that is most of
//! the time. A loop of one vector's length becomes straight vector code, with none of those costs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Tile, each};
use crate::launch::expand::side_by_side;
use crate::launch::ids::Ids;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, MemoryId, Op, Space, Value, Values,
};

/// The items in a block, and in one of a kernel that stores elements of under 32 bits.
const WIDTH: (u8, u8) = (8, 16);

/// The most blocks in a row. A longer one repays the compiler's own loop.
const MAX_BLOCKS: u64 = 64;

/// The most instructions in a block that is written out.
const MAX_UNROLLED: usize = 800;

/// How a row is cut into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocks {
    /// The items in a block, a power of two.
    width: u8,
    /// Whether the row ends on a whole block, which overlaps the one before. That runs some items
    /// twice, so the kernel must read nothing that it can write, and be sure to vectorise.
    overlaps: bool,
    /// Whether a block is written out, an instruction of all its items at a time. A compiler does not
    /// vectorise so short a loop if it has to show that a load and a store do not clash.
    unrolled: bool,
}

impl Blocks {
    /// The blocks for a kernel that only computes, branches and accesses buffers.
    pub fn of(function: &Function) -> Option<Self> {
        let mut blocks = Self {
            width: WIDTH.0,
            overlaps: true,
            unrolled: false,
        };
        let [mut touched, mut stored]: [FxHashSet<MemoryId>; 2] = Default::default();
        let mut constants = FxHashSet::default();
        let (mut branches, mut suits) = (false, true);
        function.body.visit(&mut |inst| {
            if let Some(memory) = inst.op.memory()
                && !function[memory].space.is_read_only()
            {
                suits &= matches!(function[memory].space, Space::Global { .. });
                // Stores that interleave in memory are left to the compiler, which shuffles them better.
                let stores = matches!(inst.op, Op::Store { .. });
                suits &= !stores || stored.insert(memory);
                blocks.overlaps &= stores;
                blocks.unrolled |= !touched.insert(memory);
            }
            match inst.op {
                Op::Store { ref values, .. } if function.scalar(values[0]).bits() < 32 => {
                    blocks.width = WIDTH.1;
                }
                Op::Load { volatile, .. } => suits &= !volatile,
                Op::Store { .. } => {}
                Op::If { .. } | Op::Scope { .. } => branches = true,
                Op::Const(_) => constants.extend([inst.results[0]]),
                Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                    blocks.overlaps &=
                        function.scalar(divisor).is_float() || constants.contains(&divisor);
                }
                ref op => suits &= op.is_pure(),
            }
        });
        blocks.overlaps &= !branches;
        let unrolls = !branches
            && function.body.exit == Exit::Return
            && function.body.size() * usize::from(blocks.width) <= MAX_UNROLLED;
        (suits && (unrolls || !blocks.unrolled)).then_some(blocks)
    }

    /// Runs the items of `tile`, in blocks if its rows suit them. The test is outside all loops, so
    /// one module serves every length at no cost to a row.
    pub(super) fn run(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, tile: Tile<'_>, body: &Block) {
        let ([first, end], width) = (tile.spans[0], self.width.into());
        let len = b.binary(BinaryOp::Sub, end, first);
        let short = b.compare_with(CompareOp::Lt, len, width);
        let long = b.compare_with(CompareOp::Gt, len, width * MAX_BLOCKS);
        let unsuited = b.binary(BinaryOp::Or, short, long);
        let plainly = |b: &mut Builder<'_>| {
            tile.run_plainly(b, ids, body);
            Exit::Return
        };
        b.if_else(unsuited, plainly, |_| Exit::Yield(Values::new()));
        // Where the last block starts, or else the items that fill none.
        let last = match self.overlaps {
            true => b.binary_with(BinaryOp::Sub, end, width),
            false => {
                let tail = b.binary_with(BinaryOp::And, len, width - 1);
                b.binary(BinaryOp::Sub, end, tail)
            }
        };
        let several = b.compare(CompareOp::Lt, first, last);
        tile.each_row(b, &mut |b, row| {
            b.when(several, |b| {
                each(b, [first, last], width, |b, at| {
                    self.block(b, ids, row, at, body);
                });
            });
            match self.overlaps {
                true => self.block(b, ids, row, last, body),
                false => row.run_rest(b, ids, last, body),
            }
        });
    }

    /// Runs the block of `row` that starts at `first`.
    fn block(
        self,
        b: &mut Builder<'_>,
        ids: &mut Ids<'_>,
        row: Tile<'_>,
        first: Value,
        body: &Block,
    ) {
        if !self.unrolled {
            return row.run_fixed(b, ids, first, self.width.into(), body);
        }
        let copy = |number: u8| {
            let position = b.binary_with(BinaryOp::Add, first, number.into());
            let place = row.at(b, position);
            let copy = b.copy_block(body, &mut FxHashMap::default());
            ids.bind(b, &place, copy)
        };
        let copies: Vec<Block> = (0..self.width).map(copy).collect();
        b.insts.extend(side_by_side(copies).flatten());
    }
}
