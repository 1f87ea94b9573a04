//! Scalar replacement of arrays: keeps a private array in registers if all its indices are
//! constants.
//!
//! Each element that is accessed becomes a variable, and SSA construction then turns those into
//! values. An array with a computed index, or with an atomic access, stays in memory.
//!
//! ```text
//! store @array %zero %a       =>  store @y %i %b
//! store @array %one %b
//! %x: f32 = load @array %one
//! store @y %i %x
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::{Function, Memory, MemoryId, Op, Space, Value, Var};

/// Replaces each array that qualifies, and returns whether there was any.
pub(super) fn run(function: &mut Function) -> bool {
    let private = |memory: &Memory| matches!(memory.space, Space::Private { .. });
    let mut replaceable: Vec<bool> = function.memories.iter().map(private).collect();
    if !replaceable.contains(&true) {
        return false;
    }
    let mut constants: FxHashMap<Value, u64> = FxHashMap::default();
    function.body.visit(&mut |inst| match inst.op {
        Op::Const(constant) => drop(constants.insert(inst.results[0], constant.bits)),
        Op::Load { memory, index, .. } | Op::Store { memory, index, .. } => {
            replaceable[memory.index()] &= constants.contains_key(&index);
        }
        Op::Atomic { memory, .. } => replaceable[memory.index()] = false,
        _ => {}
    });
    let mut vars: FxHashMap<(MemoryId, u64), Var> = FxHashMap::default();
    let mut body = function.take_body();
    body.visit_mut(&mut |inst| {
        let (Op::Load { memory, index, .. } | Op::Store { memory, index, .. }) = inst.op else {
            return;
        };
        let element = function[memory].space.element();
        if let Some(ty) = element.filter(|_| replaceable[memory.index()]) {
            let key = (memory, constants[&index]);
            let var = *vars.entry(key).or_insert_with(|| function.add_var(ty));
            inst.op = match &inst.op {
                Op::Store { values, .. } => Op::Set(var, values[0]),
                _ => Op::Get(var),
            };
        }
    });
    function.body = body;
    crate::optimize::construct_ssa(function);
    !vars.is_empty()
}
