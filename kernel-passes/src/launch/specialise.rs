//! Specialisation: compiles known numbers into a kernel, so that simplification can fold them.
//!
//! The numbers are specialised arguments, unit strides, the group size and the lengths of shared
//! memories. For a stride that is known to be 1:
//!
//! ```text
//! %stride: u64 = param $x.stride.0  =>  %stride: u64 = const 1
//! %at: u64 = mul %i %stride             %at: u64 = mul %i %stride
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::{Constant, Function, Inst, Location, MemoryId, Op, Space, Value};

/// Makes a constant of each operation for which `known` gives bits. Returns whether there was any.
pub fn substitute(function: &mut Function, known: impl Fn(&Op) -> Option<u64>) -> bool {
    let mut body = function.take_body();
    let mut any = false;
    body.visit_mut(&mut |inst| {
        if let Some(bits) = known(&inst.op) {
            inst.op = Op::Const(Constant::new(function.scalar(inst.results[0]), bits));
            any = true;
        }
    });
    function.body = body;
    any
}

/// Each `Allocate` of a simplified function, with its line, and its length if that is constant.
pub fn shared_lengths(function: &Function) -> Vec<(MemoryId, Location, Option<u64>)> {
    let mut constants: FxHashMap<Value, u64> = FxHashMap::default();
    let mut lengths = Vec::new();
    function.body.visit(&mut |inst| match inst.op {
        Op::Const(constant) => constants.extend([(inst.results[0], constant.bits)]),
        Op::Allocate { memory, len } => {
            lengths.push((memory, inst.location, constants.get(&len).copied()));
        }
        _ => {}
    });
    lengths
}

/// Gives shared memories their lengths, and removes each `Allocate`. None is left empty, since no
/// back end has empty arrays.
pub fn set_shared_lengths(function: &mut Function, lengths: &[(MemoryId, u64)]) {
    for (number, memory) in function.memories.iter_mut().enumerate() {
        if let Space::Shared { len, .. } = &mut memory.space {
            let own = lengths.iter().filter(|each| each.0.index() == number);
            let given = own.map(|each| each.1).max();
            *len = given.or(*len).max(Some(1));
        }
    }
    function.body.visit_blocks_mut(&mut |block| {
        let stays = |inst: &Inst| !matches!(inst.op, Op::Allocate { .. });
        block.insts.retain(stays);
    });
}
