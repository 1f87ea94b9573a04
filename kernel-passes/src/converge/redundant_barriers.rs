//! Removes the barriers of subgroups and their partitions that order nothing. Every partition starts
//! with one, and few kernels need it.
//!
//! ```text
//! %v: u32 = load @x %i                 %v: u32 = load @x %i
//! collective subgroup barrier     =>   store @y %i %v
//! store @y %i %v
//! ```

use lanefold_ir::{Block, CollectiveOp, Function, Inst, Op, Team, barriers};

pub(super) fn remove_redundant_barriers(function: &mut Function) {
    let needed = barriers::conflicts_across(function, true, is_lane_barrier);
    retain(&mut function.body, &mut needed.into_iter());
}

fn is_lane_barrier(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Collective(collective)
        if matches!(collective.op, CollectiveOp::Barrier) && collective.team != Team::WorkGroup)
}

/// Keeps the lanes' barriers for which `needed` says so, in the order of [`Block::visit`].
fn retain(block: &mut Block, needed: &mut impl Iterator<Item = bool>) {
    block.insts.retain_mut(|inst| {
        for inner in inst.op.blocks_mut() {
            retain(inner, needed);
        }
        !is_lane_barrier(inst) || needed.next() != Some(false)
    });
}
