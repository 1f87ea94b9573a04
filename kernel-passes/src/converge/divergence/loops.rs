//! Recognises two kinds of loop that need less predication.
//!
//! A *simple* loop has one back edge, at the end of its body, and one exit. A *short* loop has a
//! small constant trip count, which is found by evaluating it, so it ends soon even if every item
//! is masked off. With constants for `%zero`, `%one` and `%four`, this loop is both:
//!
//! ```text
//! loop L0 %zero (%i: u32) {
//!   %done: bool = ge %i %four
//!   if %done { break L0 }
//!   collective work_group barrier
//!   %next: u32 = add %i %one
//!   continue L0 %next
//! }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::ExitTarget;
use lanefold_ir::{Block, Constant, Exit, Function, Inst, Label, Op, Value, eval};

/// A loop that takes longer than this does not count as short.
const MAX_TRIPS: usize = 64;

/// The blocks that end in a loop's only `Continue`, if that ends its body, and in such a loop's only
/// `Break`, if that is an arm of an `If` in its body.
pub(super) fn simple_exits(body: &Block) -> FxHashSet<*const Block> {
    let mut counts: FxHashMap<Option<ExitTarget>, u32> = FxHashMap::default();
    body.visit_blocks(&mut |block| *counts.entry(ExitTarget::of(&block.exit)).or_default() += 1);
    let is_only = |block: &Block, target: ExitTarget| {
        ExitTarget::of(&block.exit) == Some(target) && counts[&Some(target)] == 1
    };
    let mut blocks: FxHashSet<*const Block> = FxHashSet::default();
    body.visit(&mut |inst: &Inst| {
        if let Op::Loop { label, body, .. } = &inst.op
            && is_only(body, ExitTarget::Continue(*label))
        {
            blocks.insert(&**body);
            let tests = body
                .insts
                .iter()
                .filter(|inst| matches!(inst.op, Op::If { .. }));
            let arms = tests.flat_map(|inst| inst.op.blocks());
            let leaves = |arm: &&Block| is_only(arm, ExitTarget::Break(*label));
            blocks.extend(arms.filter(leaves).map(std::ptr::from_ref));
        }
    });
    blocks
}

pub(super) fn short_loops(
    function: &Function,
    body: &Block,
    constants: &[Option<Constant>],
) -> FxHashSet<Label> {
    let mut labels = FxHashSet::default();
    body.visit(&mut |inst| {
        if let Op::Loop { label, init, body } = &inst.op
            && body.any(&mut |inst| matches!(inst.op, Op::Collective(_)))
            && ends_soon(function, constants, *label, init, body)
        {
            labels.insert(*label);
        }
    });
    labels
}

fn ends_soon(
    function: &Function,
    constants: &[Option<Constant>],
    label: Label,
    init: &[Value],
    body: &Block,
) -> bool {
    let continues = |block: &Block| matches!(block.exit, Exit::Continue(to, _) if to == label);
    let mut count = 0;
    body.visit_blocks(&mut |block| count += usize::from(continues(block)));
    if count != 1 || !continues(body) {
        return false;
    }
    let mut known: FxHashMap<Value, Constant> = FxHashMap::default();
    let read = |known: &FxHashMap<Value, Constant>, value: Value| {
        constants[value.index()].or_else(|| known.get(&value).copied())
    };
    let mut passed = init;
    for _ in 0..=MAX_TRIPS {
        let bind = |(&param, &value): (&Value, &Value)| Some((param, read(&known, value)?));
        known = body.params.iter().zip(passed).filter_map(bind).collect();
        if known.is_empty() {
            return false;
        }
        for inst in &body.insts {
            if let Op::If { condition, .. } = inst.op {
                let arm = |holds: Constant| inst.op.blocks()[usize::from(holds.bits == 0)];
                let taken = read(&known, condition).map(arm);
                if matches!(taken, Some(Block { exit: Exit::Break(to, _), .. }) if *to == label) {
                    return true;
                }
            } else if let [result] = inst.results[..] {
                let operand = |value: Value| read(&known, value);
                let value = eval::op(&inst.op, function.scalar(result), operand);
                known.extend(value.map(|constant| (result, constant)));
            }
        }
        passed = body.exit.values();
    }
    false
}
