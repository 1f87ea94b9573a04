//! Limits the nesting depth of branches, for a driver that ignores the conditions of those nested
//! too deeply.
//!
//! The driver moves whatever follows an early exit into the other arm, so each check of a kernel is
//! one more level. A scope around a few early exits ends that nest. Once exits are flattened, it
//! leaves one test in their place. A scope takes eight, of which two are shown:
//!
//! ```text
//! if %a { return }  =>  scope L0 {
//! if %b { return }        scope L1 {
//! store @y %i %v            if %a { break L0 }
//! return                    if %b { break L0 }
//!                         }
//!                         store @y %i %v
//!                         break L0
//!                       }
//! ```

use rustc_hash::FxHashMap;

use super::returns::take_as_scope;
use lanefold_ir::{Block, Builder, Exit, Function, Inst, Label, Op, Value, Values};

/// How many early exits one scope takes.
const RUN: usize = 8;

/// How deeply such a driver may nest the branches and loops of `function`.
pub fn nesting(function: &Function) -> usize {
    measure(&function.body, &mut Vec::new()).0
}

/// The deepest [`nesting`] that such a driver is given. It leaves the driver a few levels of its own.
pub const MAX_NESTING: usize = 76;

/// [`gather_exits`], if the function may come near [`MAX_NESTING`] once its exits are flattened.
pub fn gather_exits_if_deep(function: &mut Function) {
    if nesting(function) > MAX_NESTING / 3 {
        gather_exits(function);
    }
}

/// Gathers early exits in scopes. `flatten_exits` must follow at once, since `simplify` would
/// undo it.
pub fn gather_exits(function: &mut Function) {
    let (label, mut body) = take_as_scope(function);
    let mut b = Builder::new(function);
    body.visit_blocks_mut(&mut |block| while gather(&mut b, block) {});
    b.effect(Op::Scope { label, body });
    function.body = b.finish(Exit::Return);
}

/// Makes one round of scopes in `block`, unless it has few early exits.
fn gather(b: &mut Builder<'_>, block: &mut Block) -> bool {
    let leaves = |inst: &Inst| measure_inst(inst, &mut Vec::new()).1 == 0;
    let exits: Vec<usize> = (0..block.insts.len())
        .filter(|&at| leaves(&block.insts[at]))
        .collect();
    if exits.len() <= RUN {
        return false;
    }
    for run in exits.chunks(RUN).rev().filter(|run| run.len() > 1) {
        let insts: Vec<Inst> = block.insts.drain(run[0]..=run[run.len() - 1]).collect();
        block.insts.insert(run[0], scope(b, insts));
    }
    true
}

/// A scope that holds a copy of `insts`, and defines their results.
fn scope(b: &mut Builder<'_>, insts: Vec<Inst>) -> Inst {
    let results = insts.iter().flat_map(|inst| &inst.results);
    let results: Values = results.copied().collect();
    let mut body = Block::empty(Exit::Yield(results.clone()));
    body.insts = insts;
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    Inst {
        results,
        location: body.insts[0].location,
        op: Op::Scope {
            label: b.function.add_label(),
            body: Box::new(b.copy_block(&body, &mut copies)),
        },
    }
}

/// The depth of `block`, and how many of the `open` labels the furthest of its exits stays inside.
/// That is `usize::MAX` if it only yields.
fn measure(block: &Block, open: &mut Vec<Label>) -> (usize, usize) {
    let mut reach = match &block.exit {
        Exit::Yield(_) => usize::MAX,
        Exit::Return | Exit::Unreachable => 0,
        Exit::Break(label, _) | Exit::Continue(label, _) => open
            .iter()
            .position(|other| other == label)
            .map_or(0, |at| at + 1),
    };
    let (mut depth, mut exits) = (0, 0);
    for inst in &block.insts {
        let (inner, inner_reach) = measure_inst(inst, open);
        depth = depth.max(exits + inner);
        exits += usize::from(inner_reach <= open.len());
        reach = reach.min(inner_reach);
    }
    (depth, reach)
}

fn measure_inst(inst: &Inst, open: &mut Vec<Label>) -> (usize, usize) {
    let outer = open.len();
    if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
        open.push(label);
    }
    let (mut depth, mut reach) = (0, usize::MAX);
    for block in inst.op.blocks() {
        let (inner, inner_reach) = measure(block, open);
        (depth, reach) = (depth.max(inner + 1), reach.min(inner_reach));
    }
    open.truncate(outer);
    (depth, reach)
}
