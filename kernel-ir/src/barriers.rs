//! Finds what barriers have to order. On some drivers a barrier that covers buffers, or any barrier
//! of a subgroup, costs far more than the code around it.

use crate::{AtomicOp, Binding, Block, Function, Inst, MatrixOp, MemoryOrder, Native, Op, Space};

/// For each instruction that `is_barrier` picks, in the order of [`Block::visit`], whether accesses
/// on its two sides may conflict. Accesses to shared memory count only if `with_shared`.
pub fn conflicts_across(
    function: &Function,
    with_shared: bool,
    is_barrier: impl Fn(&Inst) -> bool,
) -> Vec<bool> {
    let accesses = AccessTimes::of(function, with_shared);
    let mut conflicts = Vec::new();
    visit(&function.body, &mut 0, false, &mut |inst, step| {
        conflicts.extend(is_barrier(inst).then(|| accesses.conflict_across(step)));
    });
    conflicts
}

/// Whether some native barrier must order accesses to buffers, and not only to shared memory.
pub fn order_buffers(function: &Function) -> bool {
    let waits = |inst: &Inst| {
        matches!(
            inst.op,
            Op::Native(Native::GroupBarrier | Native::SubgroupBarrier, _)
        )
    };
    conflicts_across(function, false, waits).contains(&true)
}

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

struct AccessTimes {
    /// When each memory is accessed, and when it is written.
    memories: Vec<(Steps, Steps)>,
    /// There is a fence or an atomic that orders. A barrier then also passes one item's writes on
    /// to another's release.
    orders: bool,
}

impl AccessTimes {
    /// The accesses to buffers, and perhaps to shared memory.
    fn of(function: &Function, with_shared: bool) -> Self {
        let mut found = Self {
            memories: vec![(Steps::NEVER, Steps::NEVER); function.memories.len()],
            orders: false,
        };
        visit(&function.body, &mut 0, false, &mut |inst, step| {
            let (memory, writes) = match inst.op {
                Op::Load { memory, .. } => (memory, false),
                Op::Store { memory, .. } => (memory, true),
                Op::Atomic {
                    memory, op, order, ..
                } => {
                    found.orders |= order != MemoryOrder::Relaxed;
                    (memory, op != AtomicOp::Load)
                }
                _ => match inst.op.matrix() {
                    Some((MatrixOp::Load(_, memory, _), _)) => (memory, false),
                    Some((MatrixOp::Store(_, memory, _), _)) => (memory, true),
                    _ => return found.orders |= matches!(inst.op, Op::Fence(_)),
                },
            };
            let counts = match function[memory].space {
                Space::Global { binding, .. } => binding != Binding::Failure,
                Space::Shared { .. } => with_shared,
                _ => false,
            };
            let (any, written) = &mut found.memories[memory.index()];
            if counts {
                any.add(step);
            }
            if counts && writes {
                written.add(step);
            }
        });
        found
    }

    /// Whether a memory is accessed on both sides of `step`, and written on one.
    fn conflict_across(&self, step: usize) -> bool {
        let around = |before: Steps, after: Steps| before.first <= step && step <= after.last;
        let conflicts =
            |&(any, written): &(Steps, Steps)| around(any, written) || around(written, any);
        self.orders || self.memories.iter().any(conflicts)
    }
}

/// Calls `f` on each instruction in order, with its step.
fn visit(block: &Block, step: &mut usize, in_loop: bool, f: &mut impl FnMut(&Inst, usize)) {
    for inst in &block.insts {
        *step += usize::from(!in_loop);
        f(inst, *step);
        for inner in inst.op.blocks() {
            visit(
                inner,
                step,
                in_loop || matches!(inst.op, Op::Loop { .. }),
                f,
            );
        }
    }
}
