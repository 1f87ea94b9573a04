//! Passes over Cranelift's IR.

mod barriers;
mod motion;

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Function, Inst};

pub(crate) use barriers::{Barriers, split_at_barriers};
pub(crate) use motion::{hoist_and_share, rematerialize_constants, remove_dead_code};

fn graphs(function: &Function) -> (ControlFlowGraph, DominatorTree) {
    let flow = ControlFlowGraph::with_function(function);
    let dominators = DominatorTree::with_function(function, &flow);
    (flow, dominators)
}

/// Every instruction, in the order of the layout.
fn insts(function: &Function) -> Vec<Inst> {
    let layout = &function.layout;
    (layout.blocks().flat_map(|block| layout.block_insts(block))).collect()
}
