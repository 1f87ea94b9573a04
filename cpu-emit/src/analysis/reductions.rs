//! Finds the buffers that a kernel only accumulates into, as a histogram does.
//!
//! No item can see what such a buffer holds. So a thread that has it to itself, or has a copy of its
//! own, needs no atomic instruction.

use lanefold_ir::{
    AtomicOp, BinaryOp, Binding, Block, Function, MemoryId, MemoryOrder, Op, Scalar, Space, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The one way in which a buffer is updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Update {
    /// What joins two partial results.
    pub op: BinaryOp,
    pub ty: Scalar,
}

impl Update {
    /// The bits of an element that changes no other.
    pub fn identity(self) -> u64 {
        let ones = self.ty.mask();
        match self.op {
            // The negative zero, and a NaN.
            BinaryOp::Add if self.ty.is_float() => ones ^ ones >> 1,
            _ if self.ty.is_float() => ones,
            BinaryOp::Min => self.ty.range().1 as u64 & ones,
            BinaryOp::Max => self.ty.range().0 as u64 & ones,
            BinaryOp::And => ones,
            _ => 0,
        }
    }
}

/// The buffers whose only accesses are relaxed updates of one kind, with results that are not used.
pub(crate) fn find(function: &Function) -> FxHashMap<MemoryId, Update> {
    if !(function.body).any(&mut |inst| matches!(inst.op, Op::Atomic { .. })) {
        return FxHashMap::default();
    }
    let mut used: FxHashSet<Value> = FxHashSet::default();
    (function.body).visit_blocks(&mut |block| used.extend(block.exit.values()));
    (function.body).visit(&mut |inst| inst.op.for_each_operand(|&it| _ = used.insert(it)));
    let mut updates: FxHashMap<MemoryId, Option<Update>> = FxHashMap::default();
    function.body.visit(&mut |inst| {
        let Some(memory) = inst.op.memory() else {
            return;
        };
        let update = match (&inst.op, &function[memory].space) {
            (
                &Op::Atomic {
                    op,
                    order: MemoryOrder::Relaxed,
                    ..
                },
                Space::Global {
                    binding: Binding::Argument(_),
                    ..
                },
            ) if !inst.results.iter().any(|it| used.contains(it)) => {
                let both = joining(op).zip(function.access_type(inst));
                both.map(|(op, ty)| Update { op, ty })
            }
            _ => None,
        };
        let common = updates.entry(memory).or_insert(update);
        *common = update.filter(|_| *common == update);
    });
    (updates.into_iter())
        .filter_map(|(memory, update)| Some((memory, update?)))
        .collect()
}

fn joining(op: AtomicOp) -> Option<BinaryOp> {
    match op {
        AtomicOp::Sub => Some(BinaryOp::Add),
        _ => op.arithmetic(),
    }
}

/// Whether `block` accesses `memory` outside any branch.
pub(crate) fn always_reaches(block: &Block, memory: MemoryId) -> bool {
    block.insts.iter().any(|inst| match &inst.op {
        Op::Scope { body, .. } | Op::Loop { body, .. } => always_reaches(body, memory),
        op => op.memory() == Some(memory),
    })
}
