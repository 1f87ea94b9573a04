//! Replaces synchronisation that a driver takes for a barrier of the whole work-group, with fences
//! unless it mistakes those too.
//!
//! ```text
//! native subgroup_barrier                      fence acq_rel
//! %old: u32 = atomic add acq_rel @s %i %v  =>  fence release
//!                                              %old: u32 = atomic add relaxed @s %i %v
//!                                              fence acquire
//! ```

use lanefold_ir::target::Synchronization;
use lanefold_ir::{Function, MemoryOrder, Native, Op, Space};

/// Makes each barrier of a subgroup a fence. That is right only where lanes run in lockstep.
pub fn fence_subgroups(function: &mut Function) {
    function.body.visit_mut(&mut |inst| {
        if let Op::Native(Native::SubgroupBarrier, _) = inst.op {
            inst.op = Op::Fence(MemoryOrder::AcqRel);
        }
    });
}

/// Makes each atomic access to shared memory relaxed, and leaves its ordering to fences.
pub fn fence_shared_atomics(function: &mut Function) {
    function.rewrite(|b, mut inst| {
        let order = match &mut inst.op {
            Op::Atomic { memory, order, .. }
                if matches!(b.function[*memory].space, Space::Shared { .. }) =>
            {
                std::mem::replace(order, MemoryOrder::Relaxed)
            }
            _ => MemoryOrder::Relaxed,
        };
        if order.releases() {
            b.effect(Op::Fence(MemoryOrder::Release));
        }
        b.insts.push(inst);
        if order.acquires() {
            b.effect(Op::Fence(MemoryOrder::Acquire));
        }
        None
    });
}

/// Removes fences and relaxes atomic accesses. Where one thread runs a whole group, only the
/// compiler can reorder the group's accesses, so it is enough that its loads become volatile.
///
/// A kernel that orders memory across groups is left as it is.
pub fn drop_fences(function: &mut Function) {
    if Synchronization::of(function).orders_groups {
        return;
    }
    let mut ordered = false;
    function.rewrite(|b, mut inst| {
        match &mut inst.op {
            Op::Fence(_) => {
                ordered = true;
                return None;
            }
            Op::Atomic { order, .. } => {
                ordered |= std::mem::replace(order, MemoryOrder::Relaxed) != MemoryOrder::Relaxed;
            }
            _ => {}
        }
        b.insts.push(inst);
        None
    });
    let memories = &function.memories;
    function.body.visit_mut(&mut |inst| {
        if let Op::Load {
            memory, volatile, ..
        } = &mut inst.op
        {
            let space = &memories[memory.index()].space;
            *volatile |=
                ordered && !space.is_read_only() && !matches!(space, Space::Private { .. });
        }
    });
}
