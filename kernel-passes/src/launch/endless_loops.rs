//! Keeps a driver from deleting a loop that may never end.
//!
//! Rust defines such a loop: nothing after it runs. The bounds proof and value numbering rely on
//! that, so the access after `if k >= 4 { loop {} }` has no check. A driver may instead assume that
//! a loop with no side effect ends, and delete it. So each loop that is not proved to end gets a
//! side effect: a check that never fails, on a recurrence that starts at the opaque zero. The check
//! changes with each iteration, so it cannot be moved out of the loop.
//!
//! ```text
//! loop L0 {          =>  loop L0 %zero (%z: u32) {
//!   continue L0            %ok: bool = ne %z %two
//! }                        check site0 %ok
//!                          %next: u32 = add %z %z
//!                          continue L0 %next
//!                        }
//! ```

use crate::workarounds::zero_param;
use lanefold_ir::message::Site;
use lanefold_ir::{
    BinaryOp, Block, Builder, Collective, CollectiveOp, CompareOp, Exit, Function, Inst, Label, Op,
    Scalar, Team, Values,
};

const MESSAGE: &str = "the driver has miscompiled this loop";

/// Adds the check to each loop that has one of `labels`.
pub fn keep_endless_loops(function: &mut Function, labels: &[Label]) {
    if labels.is_empty() {
        return;
    }
    function.rewrite(|b, mut inst| {
        if let Op::Loop { label, init, body } = &mut inst.op
            && labels.contains(label)
            && !always_synchronises(*label, body)
        {
            let zero = zero_param(b.function);
            init.push(b.param(zero));
            add_check(b, *label, body);
        }
        b.insts.push(inst);
        None
    });
}

/// Whether every iteration has an atomic access or a barrier, which no driver may delete.
fn always_synchronises(label: Label, body: &Block) -> bool {
    let continues = |inst: &Inst| {
        let mut found = false;
        for block in inst.op.blocks() {
            block.visit_blocks(&mut |block| {
                found |= matches!(block.exit, Exit::Continue(to, _) if to == label);
            });
        }
        found
    };
    let is_barrier = |it: &Collective| {
        matches!(it.op, CollectiveOp::Barrier) && matches!(it.team, Team::WorkGroup)
    };
    let mut always_run = body.insts.iter().take_while(|inst| !continues(inst));
    always_run.any(|inst| match &inst.op {
        Op::Atomic { .. } => true,
        Op::Collective(collective) => is_barrier(collective),
        _ => false,
    })
}

fn add_check(b: &mut Builder<'_>, label: Label, body: &mut Block) {
    let zero = b.function.add_value(Scalar::U32);
    body.params.push(zero);
    let site = b.function.add_site(Site::text(b.location, MESSAGE));
    let mut next = zero;
    let start = b.block(Values::new(), |b| {
        // A test for 0 would tell the driver the value, and so that of every later iteration.
        let holds = b.compare_with(CompareOp::Ne, zero, 2);
        let args = Values::new();
        b.effect(Op::Check { holds, site, args });
        next = b.binary(BinaryOp::Add, zero, zero);
        Exit::Unreachable
    });
    body.insts.splice(..0, start.insts);
    body.visit_blocks_mut(&mut |block| match &mut block.exit {
        Exit::Continue(to, values) if *to == label => values.push(next),
        _ => {}
    });
}
