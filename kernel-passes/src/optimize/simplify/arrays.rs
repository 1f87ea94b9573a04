//! Makes a variable of each element of a private array that only has constant indices.

use rustc_hash::FxHashMap;

use lanefold_ir::{Function, Memory, MemoryId, Op, Space, Value, Var};

/// Says whether there was any such array.
pub(super) fn split(function: &mut Function) -> bool {
    let private = |memory: &Memory| matches!(memory.space, Space::Private { .. });
    let mut splits: Vec<bool> = function.memories.iter().map(private).collect();
    if !splits.contains(&true) {
        return false;
    }
    let mut constants: FxHashMap<Value, u64> = FxHashMap::default();
    function.body.visit(&mut |inst| match inst.op {
        Op::Const(constant) => drop(constants.insert(inst.results[0], constant.bits)),
        Op::Load { memory, index, .. } | Op::Store { memory, index, .. } => {
            splits[memory.index()] &= constants.contains_key(&index);
        }
        Op::Atomic { memory, .. } => splits[memory.index()] = false,
        _ => {}
    });
    let mut vars: FxHashMap<(MemoryId, u64), Var> = FxHashMap::default();
    let mut body = function.take_body();
    body.visit_mut(&mut |inst| {
        let (Op::Load { memory, index, .. } | Op::Store { memory, index, .. }) = inst.op else {
            return;
        };
        let element = function[memory].space.element();
        if let Some(ty) = element.filter(|_| splits[memory.index()]) {
            let key = (memory, constants[&index]);
            let var = *vars.entry(key).or_insert_with(|| function.add_var(ty));
            inst.op = match &inst.op {
                Op::Store { values, .. } => Op::Set(var, values[0]),
                _ => Op::Get(var),
            };
        }
    });
    function.body = body;
    crate::optimize::promote(function);
    !vars.is_empty()
}
