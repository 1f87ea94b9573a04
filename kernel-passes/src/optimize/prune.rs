//! Drops the parameters and memories that nothing uses, so that a launch does not pass them.

use lanefold_ir::{Function, Op, ParamId};

/// Renumbers what is left, and gives the old id of each parameter that is left.
pub fn prune(function: &mut Function) -> Vec<ParamId> {
    let mut params = vec![false; function.params.len()];
    let mut memories = vec![false; function.memories.len()];
    function.body.visit(&mut |inst| {
        if let Op::Param(param) = inst.op {
            params[param.index()] = true;
        } else if let Some(memory) = inst.op.memory() {
            memories[memory.index()] = true;
        }
    });
    let param_ids = compact(&mut function.params, &params);
    let memory_ids = compact(&mut function.memories, &memories);
    function.body.visit_mut(&mut |inst| {
        if let Op::Param(param) = &mut inst.op {
            param.0 = param_ids[param.index()];
        } else if let Some(memory) = inst.op.memory_mut() {
            memory.0 = memory_ids[memory.index()];
        }
    });
    let kept = |param: &ParamId| params[param.index()];
    (0..params.len() as u32).map(ParamId).filter(kept).collect()
}

/// Keeps the used entries, and gives the new position of each.
fn compact<T>(table: &mut Vec<T>, used: &[bool]) -> Vec<u32> {
    let mut positions = Vec::with_capacity(used.len());
    for (entry, &used) in std::mem::take(table).into_iter().zip(used) {
        positions.push(table.len() as u32);
        table.extend(used.then_some(entry));
    }
    positions
}
