//! Strip-mining: runs a short row one vector at a time.
//!
//! A driver's own vectorised loop takes 32 items or more in an iteration, has a set-up cost for
//! each row, and leaves the remainder to a scalar loop. For rows of up to a few hundred items, that
//! overhead is most of the time. So the row is cut into *strips* of one vector's length. The loop
//! over a strip has a constant trip count, and the driver turns it into straight-line vector code
//! with none of those costs. With the loops' exit tests left out:
//!
//! ```text
//! loop L0 %first (%i: u64) {  =>  loop L0 %first (%strip: u64) {
//!   store @y %i %x                  loop L1 %zero (%k: u64) {     ; 8 iterations
//!   %next: u64 = add %i %one          %i: u64 = add %strip %k
//!   continue L0 %next                 store @y %i %x
//! }                                   %k1: u64 = add %k %one
//!                                     continue L1 %k1
//!                                   }
//!                                   %next: u64 = add %strip %eight
//!                                   continue L0 %next
//!                                 }
//! ```
//!
//! The items that fill no strip run in a remainder loop. If running an item twice is harmless, they
//! run in one more strip, which overlaps the one before.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Tile, each};
use crate::launch::StripMining;
use crate::launch::ids::IdBuilder;
use crate::launch::replicate::jam;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, MemoryId, Op, Space, Value, Values,
};

/// The number of items in a strip: normally, and for a kernel that stores elements of under 32
/// bits.
const WIDTH: (u8, u8) = (8, 16);

/// The most strips in a row. A longer row repays the driver's own vectorised loop.
const MAX_STRIPS: u64 = 64;

/// The most instructions in an unrolled strip.
const MAX_UNROLLED: usize = 800;

impl StripMining {
    /// How to strip-mine `function`. It is `None` unless the kernel only computes, branches and
    /// accesses buffers.
    pub fn of(function: &Function) -> Option<Self> {
        let mut strips = Self {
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
                // Stores that interleave in memory are left to the compiler, which shuffles them
                // better.
                let stores = matches!(inst.op, Op::Store { .. });
                suits &= !stores || stored.insert(memory);
                strips.overlaps &= stores;
                strips.unrolled |= !touched.insert(memory);
            }
            match inst.op {
                Op::Store { ref values, .. } if function.scalar(values[0]).bits() < 32 => {
                    strips.width = WIDTH.1;
                }
                Op::Load { volatile, .. } => suits &= !volatile,
                Op::Store { .. } => {}
                Op::If { .. } | Op::Scope { .. } => branches = true,
                Op::Const(_) => constants.extend([inst.results[0]]),
                Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                    strips.overlaps &=
                        function.scalar(divisor).is_float() || constants.contains(&divisor);
                }
                ref op => suits &= op.is_pure(),
            }
        });
        strips.overlaps &= !branches;
        let unrolls = !branches
            && function.body.exit == Exit::Return
            && function.body.size() * usize::from(strips.width) <= MAX_UNROLLED;
        (suits && (unrolls || !strips.unrolled)).then_some(strips)
    }

    /// Runs the items of `tile`, in strips if the length of its rows suits them. That test is
    /// outside all loops, so one module serves every length at no cost to a row.
    pub(super) fn run(
        self,
        b: &mut Builder<'_>,
        ids: &mut IdBuilder<'_>,
        tile: Tile<'_>,
        body: &Block,
    ) {
        let ([first, end], width) = (tile.spans[0], self.width.into());
        let len = b.binary(BinaryOp::Sub, end, first);
        let short = b.compare_with(CompareOp::Lt, len, width);
        let long = b.compare_with(CompareOp::Gt, len, width * MAX_STRIPS);
        let unsuited = b.binary(BinaryOp::Or, short, long);
        let plainly = |b: &mut Builder<'_>| {
            tile.run_plainly(b, ids, body);
            Exit::Return
        };
        b.if_else(unsuited, plainly, |_| Exit::Yield(Values::new()));
        // Where the overlapping last strip starts, or else the remainder loop.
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
                    self.strip(b, ids, row, at, body);
                });
            });
            match self.overlaps {
                true => self.strip(b, ids, row, last, body),
                false => row.run_rest(b, ids, last, body),
            }
        });
    }

    /// Runs the strip of `row` that starts at `first`.
    fn strip(
        self,
        b: &mut Builder<'_>,
        ids: &mut IdBuilder<'_>,
        row: Tile<'_>,
        first: Value,
        body: &Block,
    ) {
        if !self.unrolled {
            return row.run_fixed(b, ids, first, self.width.into(), body);
        }
        let copy = |number: u8| {
            let position = b.binary_with(BinaryOp::Add, first, number.into());
            let coords = row.at(b, position);
            let copy = b.copy_block(body, &mut FxHashMap::default());
            ids.bind(b, &coords, copy)
        };
        let copies: Vec<Block> = (0..self.width).map(copy).collect();
        b.insts.extend(jam(copies).flatten());
    }
}
