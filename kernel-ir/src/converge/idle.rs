//! Drops the barriers of subgroups and their parts that order nothing. Every partition holds one,
//! and on some drivers it costs far more than the operations that follow.

use crate::{
    AtomicOp, Binding, Block, CollectiveOp, Function, Inst, MemoryId, MemoryOrder, Op, Space, Team,
};

/// The first and the last step at which something happens. A whole loop is one step.
#[derive(Clone, Copy)]
struct Steps {
    first: usize,
    last: usize,
}

impl Steps {
    const NEVER: Self = Self {
        first: usize::MAX,
        last: 0,
    };

    fn add(&mut self, step: usize) {
        (self.first, self.last) = (self.first.min(step), step);
    }
}

pub(super) fn drop_idle_barriers(function: &mut Function) {
    // With these, a barrier also passes one item's writes on to another's release.
    let orders = &mut |inst: &Inst| match inst.op {
        Op::Atomic { order, .. } => order != MemoryOrder::Relaxed,
        _ => matches!(inst.op, Op::Fence(_)),
    };
    if function.body.any(orders) {
        return;
    }
    let mut accesses: Vec<(Steps, Steps)> =
        vec![(Steps::NEVER, Steps::NEVER); function.memories.len()];
    let mut body: Block = function.take_body();
    retain(&mut body, &mut 0, false, &mut |inst: &Inst, step: usize| {
        let (memory, writes): (MemoryId, bool) = match inst.op {
            Op::Load { memory, .. } => (memory, false),
            Op::Store { memory, .. } => (memory, true),
            Op::Atomic { memory, op, .. } => (memory, op != AtomicOp::Load),
            _ => return true,
        };
        if let Space::Shared { .. }
        | Space::Global {
            binding: Binding::Argument(_) | Binding::Print,
            ..
        } = function[memory].space
        {
            let (any, written): &mut (Steps, Steps) = &mut accesses[memory.index()];
            any.add(step);
            if writes {
                written.add(step);
            }
        }
        true
    });
    retain(&mut body, &mut 0, false, &mut |inst: &Inst, step: usize| {
        let around = |before: Steps, after: Steps| before.first <= step && step <= after.last;
        let conflicts =
            |&(any, written): &(Steps, Steps)| around(any, written) || around(written, any);
        match &inst.op {
            Op::Collective(collective) if matches!(collective.op, CollectiveOp::Barrier) => {
                collective.team == Team::WorkGroup || accesses.iter().any(conflicts)
            }
            _ => true,
        }
    });
    function.body = body;
}

/// Keeps the instructions that `keep` accepts, which is told the step of each.
fn retain(
    block: &mut Block,
    step: &mut usize,
    in_loop: bool,
    keep: &mut impl FnMut(&Inst, usize) -> bool,
) {
    block.insts.retain_mut(|inst: &mut Inst| {
        *step += usize::from(!in_loop);
        let kept: bool = keep(inst, *step);
        let in_loop: bool = in_loop || matches!(inst.op, Op::Loop { .. });
        for inner in inst.op.blocks_mut() {
            retain(inner, step, in_loop, keep);
        }
        kept
    });
}
