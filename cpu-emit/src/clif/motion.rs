//! Dead code elimination, value numbering and loop-invariant code motion, of pure instructions only.
//!
//! Translation splats a uniform value and computes an address wherever it needs one, and relies on these.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value, ValueDef,
};
use cranelift_codegen::loop_analysis::LoopAnalysis;
use cranelift_codegen::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Barriers, graphs, insts};

/// The places where one expression is computed, and its value at each.
type Definitions = SmallVec<[(Block, Value); 1]>;

fn is_pure(function: &Function, inst: Inst) -> bool {
    let opcode = function.dfg.insts[inst].opcode();
    !(opcode.can_load()
        || opcode.can_store()
        || opcode.can_trap()
        || opcode.is_terminator()
        || opcode.other_side_effects())
}

/// Removes the pure instructions that neither an effect nor `root` needs.
pub(crate) fn remove_dead_code(function: &mut Function, root: Value) {
    let all = insts(function);
    let mut work: Vec<Inst> = (all.iter().copied())
        .filter(|&inst| !is_pure(function, inst))
        .chain(function.dfg.value_def(root).inst())
        .collect();
    let mut live: EntitySet<Inst> = EntitySet::new();
    while let Some(inst) = work.pop() {
        if live.insert(inst) {
            let operands = function.dfg.inst_values(inst);
            work.extend(operands.filter_map(|value| function.dfg.value_def(value).inst()));
        }
    }
    for inst in all.into_iter().filter(|&inst| !live.contains(inst)) {
        function.layout.remove_inst(inst);
    }
}

/// The block that defines `value`.
pub(super) fn home(function: &Function, value: Value) -> Block {
    match function.dfg.value_def(value) {
        ValueDef::Param(block, _) => block,
        def => (function.layout.inst_block(def.unwrap_inst())).expect("what is used is placed"),
    }
}

/// Moves each pure instruction out of the loops that do not change it, and removes it if an equal
/// one comes first on every path. Nothing but a constant leaves a cold block.
///
/// Barriers will add paths to their latch, so what follows that shares nothing with the kernel.
pub(crate) fn hoist_and_share(function: &mut Function, barriers: Option<&Barriers>) {
    let (flow, dominators) = graphs(function);
    let mut loops = LoopAnalysis::new();
    loops.compute(function, &flow, &dominators);
    let mut replaced: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
    let mut seen: FxHashMap<(InstructionData, Type), Definitions> = FxHashMap::default();
    for &block in dominators.cfg_rpo() {
        let mut next = function.layout.first_inst(block);
        while let Some(inst) = next {
            next = function.layout.next_inst(inst);
            (function.dfg).map_inst_values(inst, |value| replaced[value].expand().unwrap_or(value));
            if !is_pure(function, inst) {
                continue;
            }
            let operands = function.dfg.inst_args(inst);
            let mut place = block;
            while let Some(inner) = loops.innermost_loop(place)
                && (operands.is_empty() || !function.layout.is_cold(block))
                && !(operands.iter()).any(|&it| loops.is_in_loop(home(function, it), inner))
                && let Some(before) = dominators.idom(loops.loop_header(inner))
            {
                place = before;
            }
            let result = function.dfg.first_result(inst);
            let key = (function.dfg.insts[inst], function.dfg.value_type(result));
            let equals = seen.entry(key).or_default();
            let comes_first = |home: Block| {
                let is_past = |start: Block, block: Block| dominators.block_dominates(start, block);
                let is_bypassed = |it: &Barriers| {
                    is_past(it.latch, place)
                        && is_past(it.dispatch, home)
                        && !is_past(it.latch, home)
                };
                is_past(home, place) && !barriers.is_some_and(is_bypassed)
            };
            let earlier = equals.iter().rev().find(|it| comes_first(it.0));
            if let Some(&(_, value)) = earlier {
                replaced[result] = value.into();
                function.layout.remove_inst(inst);
                continue;
            }
            equals.push((place, result));
            if place != block {
                let exit = function
                    .layout
                    .last_inst(place)
                    .expect("a block has an exit");
                function.layout.remove_inst(inst);
                function.layout.insert_inst(inst, exit);
            }
        }
    }
}

/// Gives each use of a short integer constant a copy of its own, so that none takes a register for long.
pub(crate) fn rematerialize_constants(function: &mut Function) {
    let mut values: Vec<Value> = Vec::new();
    for inst in insts(function) {
        values.clear();
        values.extend(function.dfg.inst_values(inst));
        for value in &mut values {
            let ty = function.dfg.value_type(*value);
            if let Some(def) = function.dfg.value_def(*value).inst()
                && let InstructionData::UnaryImm {
                    opcode: Opcode::Iconst,
                    imm,
                } = function.dfg.insts[def]
                && (ty.bits() <= 32 || i32::try_from(imm.bits()).is_ok())
            {
                *value = FuncCursor::new(function)
                    .at_inst(inst)
                    .ins()
                    .iconst(ty, imm);
            }
        }
        (function.dfg).overwrite_inst_values(inst, values.iter().copied());
    }
}
