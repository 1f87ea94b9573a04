//! Finds the loops that count between constants, by running their counters.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Constant, Exit, Function, Inst, Label, Op, Value, eval};

/// A loop that takes longer than this does not count as short.
const MAX_TRIPS: usize = 64;

pub(super) fn short_loops(
    function: &Function,
    body: &Block,
    constants: &[Option<Constant>],
) -> FxHashSet<Label> {
    let mut labels: FxHashSet<Label> = FxHashSet::default();
    body.visit(&mut |inst: &Inst| {
        if let Op::Loop { label, init, body } = &inst.op
            && body.any(&mut |inst: &Inst| matches!(inst.op, Op::Collective(_)))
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
    let mut count: usize = 0;
    body.visit_blocks(&mut |block: &Block| count += usize::from(continues(block)));
    if count != 1 || !continues(body) {
        return false;
    }
    let mut known: FxHashMap<Value, Constant> = FxHashMap::default();
    let read = |known: &FxHashMap<Value, Constant>, value: Value| {
        constants[value.index()].or_else(|| known.get(&value).copied())
    };
    let mut passed: &[Value] = init;
    for _ in 0..=MAX_TRIPS {
        let bind = |(&param, &value): (&Value, &Value)| Some((param, read(&known, value)?));
        known = body.params.iter().zip(passed).filter_map(bind).collect();
        if known.is_empty() {
            return false;
        }
        for inst in &body.insts {
            if let Op::If { condition, .. } = inst.op {
                let arm = |holds: Constant| inst.op.blocks()[usize::from(holds.bits == 0)];
                let taken: Option<&Block> = read(&known, condition).map(arm);
                if matches!(taken, Some(Block { exit: Exit::Break(to, _), .. }) if *to == label) {
                    return true;
                }
            } else if let [result] = inst.results[..] {
                let operand = |value: Value| read(&known, value);
                let value: Option<Constant> = eval::op(&inst.op, function.ty(result), operand);
                known.extend(value.map(|constant: Constant| (result, constant)));
            }
        }
        passed = body.exit.values();
    }
    false
}
