//! Finds what barriers have to order. Every partition holds one, and on some drivers a barrier that
//! covers buffers, or any barrier of a subgroup, costs far more than the code around it.

use crate::hardware::Native;
use crate::{AtomicOp, Binding, Block, CollectiveOp, Function, Inst, MemoryOrder, Op, Space, Team};

/// Drops the barriers of subgroups and their parts that order nothing.
pub(super) fn drop_idle_barriers(function: &mut Function) {
    let accesses = Accesses::of(function, true);
    let mut needed = Vec::new();
    visit(&function.body, &mut 0, false, &mut |inst, step| {
        needed.extend(is_lane_barrier(inst).then(|| accesses.conflict_across(step)));
    });
    retain(&mut function.body, &mut needed.into_iter());
}

/// Whether some native barrier must order accesses to buffers, and not only to shared memory.
pub fn barriers_order_buffers(function: &Function) -> bool {
    let accesses = Accesses::of(function, false);
    let mut any = false;
    visit(&function.body, &mut 0, false, &mut |inst, step| {
        let waits = matches!(
            inst.op,
            Op::Native(Native::GroupBarrier | Native::SubgroupBarrier, _)
        );
        any |= waits && accesses.conflict_across(step);
    });
    any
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

struct Accesses {
    /// When each memory is accessed, and when it is written.
    memories: Vec<(Steps, Steps)>,
    /// There is a fence or an atomic that orders. A barrier then also passes one item's writes on
    /// to another's release.
    orders: bool,
}

impl Accesses {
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
                _ => return found.orders |= matches!(inst.op, Op::Fence(_)),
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

fn is_lane_barrier(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Collective(collective)
        if matches!(collective.op, CollectiveOp::Barrier) && collective.team != Team::WorkGroup)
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

/// Keeps the lanes' barriers for which `needed` says so, in the order of [`visit`].
fn retain(block: &mut Block, needed: &mut impl Iterator<Item = bool>) {
    block.insts.retain_mut(|inst| {
        for inner in inst.op.blocks_mut() {
            retain(inner, needed);
        }
        !is_lane_barrier(inst) || needed.next() != Some(false)
    });
}
