//! For a driver that runs loops wrongly: it cuts them short, or loses what leaves them.
//!
//! A driver that cuts loops short gives a run of items one budget of iterations for all their loops.
//! Once that is spent, every loop ends after one iteration and the items go on. So each item ends by
//! running one more short loop, and looks at how far that got.
//!
//! The code after a cut loop must not run: its results are stale, and checks are left out wherever
//! the loop's exits rule out a failure. So each run of a loop has a ticket, which its exits hand
//! back, and an item without it goes straight to the end. The driver would fold that test, but for
//! the idle exit, which hands back none.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::opaque::{hide, opaque_zero};
use super::take_as_scope;
use crate::launch::record_failure;
use crate::legalize;
use lanefold_ir::message::Site;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Label, Op, Scalar, Value, Values,
};

const MESSAGE: &str = "the driver ended this kernel's loops early, because an item ran more \
    iterations than it allows: update the driver, use another device, or give each item less work";

/// Makes a kernel fail if the driver has cut any of its loops short. `item` computes the global
/// linear id. This must follow every pass that adds a loop, and it leaves exits to flatten.
pub fn guard_loops(function: &mut Function, item: impl FnOnce(&mut Builder<'_>) -> Value) {
    let mut loops = FxHashSet::default();
    function.body.visit(&mut |inst| {
        if let Op::Loop { label, .. } = inst.op {
            loops.insert(label);
        }
    });
    if loops.is_empty() {
        return;
    }
    let location = function.location;
    let site = function.add_site(Site::text(location, MESSAGE));
    let (label, body) = take_as_scope(function);
    let mut b = Builder::new(function);
    b.effect(Op::Scope { label, body });
    function.body = b.finish(Exit::Return);
    // A ticket must be tested before the flags that flattening adds, which may be stale too.
    legalize::flatten_exits(function);
    issue_tickets(function, &loops, label);
    let body = function.take_body();
    let mut b = Builder::new(function);
    b.insts = body.insts;
    let steps = count_to_two(&mut b);
    let cut = b.compare_with(CompareOp::Lt, steps, 2);
    b.when(cut, |b| {
        let item = item(b);
        record_failure(b, site, item, &[]).expect("the message has no arguments");
    });
    function.body = b.finish(Exit::Return);
}

/// Breaks `end` after each of `loops` that has not been left by an exit. Exits must be flat.
fn issue_tickets(function: &mut Function, loops: &FxHashSet<Label>, end: Label) {
    let issued = function.add_var(Scalar::U32);
    // Flattening may have given `end` results, which nothing reads.
    let mut unread = Vec::new();
    function.body.visit(&mut |inst| {
        if matches!(inst.op, Op::Loop { label, .. } if label == end) {
            unread.extend(inst.results.iter().map(|&value| function.ty(value)));
        }
    });
    function.rewrite(|b, mut inst| {
        let (label, body): (Label, &mut Block) = match &mut inst.op {
            Op::Loop { label, body, .. } if loops.contains(label) => (*label, body),
            _ => {
                b.insts.push(inst);
                return None;
            }
        };
        // No two runs share a ticket, since a cut one gives what the run before it gave.
        let last = b.get(issued);
        let ticket = b.binary_with(BinaryOp::Add, last, 1);
        b.set(issued, ticket);
        body.visit_blocks_mut(&mut |block| {
            if let Exit::Break(to, values) = &mut block.exit
                && *to == label
            {
                let mut tail = Builder::new(b.function);
                values.push(hide(&mut tail, ticket));
                block.insts.append(&mut tail.insts);
            }
        });
        let returned = b.function.add_value(Scalar::U32);
        inst.results.push(returned);
        b.insts.push(inst);
        let cut = b.compare(CompareOp::Ne, returned, ticket);
        let zeros: Values = unread.iter().map(|&ty| b.zero(ty)).collect();
        b.exit_if(cut, Exit::Break(end, zeros));
        None
    });
}

/// Starts every loop with an exit that is never taken.
///
/// A driver may run a loop for several items at once until the last has left, with each load giving
/// zero to those that have. A value that reaches the code after the loop on every path is then read
/// from that last iteration. With this exit none does, so the driver has to keep each as it leaves.
pub fn add_idle_exits(function: &mut Function) {
    // Each loop tests another number, or a driver would know the outcome of an inner loop's test
    // from that of the outer.
    let mut loops: u64 = 0;
    function.rewrite(|b, mut inst| {
        if let Op::Loop { label, body, .. } = &mut inst.op {
            loops += 1;
            let zero = opaque_zero(b);
            let never = b.compare_with(CompareOp::Eq, zero, loops);
            let zeros: Values = (b.types(&inst.results).into_iter())
                .map(|ty| b.zero(ty))
                .collect();
            let start = b.block(Values::new(), |b| {
                b.exit_if(never, Exit::Break(*label, zeros));
                Exit::Unreachable
            });
            body.insts.splice(..0, start.insts);
        }
        b.insts.push(inst);
        None
    });
}

/// A loop that gives 2, with a bound that no optimiser knows, so that it stays a loop.
fn count_to_two(b: &mut Builder<'_>) -> Value {
    let zero = opaque_zero(b);
    let bound = b.binary_with(BinaryOp::Add, zero, 2);
    let step = |b: &mut Builder<'_>, label: Label, count: &[Value]| {
        let done = b.compare(CompareOp::Ge, count[0], bound);
        b.exit_if(done, Exit::Break(label, count.into()));
        Exit::Continue(label, smallvec![b.binary_with(BinaryOp::Add, count[0], 1)])
    };
    b.repeat(&[zero], &[Scalar::U32.into()], step)[0]
}
