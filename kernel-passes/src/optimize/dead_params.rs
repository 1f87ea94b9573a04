//! Dead parameter elimination: drops the parameters and memories that no instruction uses, so that
//! a launch does not have to pass them.
//!
//! ```text
//! param $unused: u32       =>  param $n: u32
//! param $n: u32                memory @y: global 1 mut
//! memory @x: global 0          {
//! memory @y: global 1 mut        %n: u32 = param $n
//! {                              store @y %n %n
//!   %n: u32 = param $n           return
//!   store @y %n %n             }
//!   return
//! }
//! ```

use lanefold_ir::{Function, Op, ParamId};

/// Removes the unused parameters and memories, and renumbers the rest. Returns the old id of each
/// parameter that is left.
pub fn remove_dead_params(function: &mut Function) -> Vec<ParamId> {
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
