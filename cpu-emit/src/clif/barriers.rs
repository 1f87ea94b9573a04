//! Splits the loop over a group's gangs at each barrier.
//!
//! A *round* runs every gang from one barrier to the next. All gangs reach the same barrier, so one
//! number says where the next round resumes. A value whose definition no longer dominates its use
//! is live across a barrier, and goes through the gang's frame.
//!
//! ```text
//! start:  %a = ...        dispatch:  br_table %round [start, resume]
//!         jump resume     start:     %a = ...
//! resume: use %a      =>             store %a, frame
//!         jump latch(0)              jump latch(1)
//!                         resume:    use (load frame)
//!                                    jump latch(0)
//! ```

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    Block, BlockArg, BlockCall, Function, InstBuilder, JumpTableData, MemFlagsData, Value,
    ValueDef, types,
};
use rustc_hash::FxHashMap;

use super::motion::home;
use super::{graphs, insts};

/// The loop over gangs, and the barriers in it.
pub(crate) struct Barriers {
    /// The first block of a gang, which jumps to the start of the kernel.
    pub dispatch: Block,
    /// Where this round starts: 0 at the start, and `k` after barrier `k - 1`.
    pub round: Value,
    /// Ends a gang's turn. It takes the next round, or 0 at the end of the kernel.
    pub latch: Block,
    /// The address of the gang's frame.
    pub frame: Value,
    /// Each barrier, as a block that jumps to what follows it.
    pub places: Vec<Block>,
}

/// Keeps values in the frame from the offset `free` on, and returns the offset after them.
pub(crate) fn split_at_barriers(function: &mut Function, barriers: &Barriers, free: u64) -> u64 {
    let mut starts = vec![cut(function, barriers.dispatch)];
    for (number, &place) in (1..).zip(&barriers.places) {
        starts.push(cut(function, place));
        let mut cursor = FuncCursor::new(function).at_bottom(place);
        let next = cursor.ins().iconst(types::I32, number);
        cursor.ins().jump(barriers.latch, &[BlockArg::Value(next)]);
    }
    let last = starts.pop().expect("the kernel has a start");
    let table = function.create_jump_table(JumpTableData::new(last, &starts));
    let mut cursor = FuncCursor::new(function).at_bottom(barriers.dispatch);
    cursor.ins().br_table(barriers.round, table);
    save_live_values(function, barriers.frame, free)
}

/// Removes the jump that ends `block`, and gives its destination.
fn cut(function: &mut Function, block: Block) -> BlockCall {
    let jump = function.layout.last_inst(block).expect("it ends in a jump");
    function.layout.remove_inst(jump);
    let dfg = &function.dfg;
    dfg.insts[jump].branch_destination(&dfg.jump_tables, &dfg.exception_tables)[0]
}

fn save_live_values(function: &mut Function, frame: Value, mut free: u64) -> u64 {
    let (dominators, flags) = (graphs(function).1, MemFlagsData::trusted());
    let mut offsets: FxHashMap<Value, i32> = FxHashMap::default();
    let mut loaded: FxHashMap<(Block, Value), Value> = FxHashMap::default();
    for inst in insts(function) {
        let block = function.layout.inst_block(inst).expect("it is placed");
        let mut values: Vec<Value> = function.dfg.inst_values(inst).collect();
        for value in &mut values {
            if dominators.block_dominates(home(function, *value), block) {
                continue;
            }
            let ty = function.dfg.value_type(*value);
            let offset = *offsets.entry(*value).or_insert_with(|| {
                let offset = free.next_multiple_of(ty.bytes().into());
                free = offset + u64::from(ty.bytes());
                let def = function.dfg.value_def(*value);
                let cursor = FuncCursor::new(function);
                let mut cursor = match def {
                    ValueDef::Param(block, _) => cursor.at_first_insertion_point(block),
                    def => cursor.after_inst(def.unwrap_inst()),
                };
                cursor.ins().store(flags, *value, frame, offset as i32);
                offset as i32
            });
            *value = *loaded.entry((block, *value)).or_insert_with(|| {
                (FuncCursor::new(function).at_inst(inst).ins()).load(ty, flags, frame, offset)
            });
        }
        (function.dfg).overwrite_inst_values(inst, values.into_iter());
    }
    free
}
