//! Makes a kernel fail on a driver that silently ends loops after a fixed number of iterations.
//!
//! Such a driver gives a batch of items one budget of iterations for all their loops. Once that is
//! spent, every loop ends after one iteration and the items go on. So each item ends by running one
//! more loop, of two iterations, and records a failure if that is cut short.
//!
//! The code after a cut loop must not run: its results are stale, and checks are left out wherever
//! the loop's exits rule out a failure. So each execution of a loop has a number of its own, the
//! *exit sentinel*, which every `Break` returns. An item that does not get it back goes straight to
//! the end. The driver would fold that test, were it not for the exit that `add_idle_exits` adds,
//! which returns zero. Below, `L0` encloses the kernel's body.
//!
//! ```text
//! loop L1 {                =>  %sentinel: u32 = add %previous %one
//!   if %done { break L1 }      %returned: u32 = loop L1 {
//!   continue L1                  if %done {
//! }                                %h: u32 = xor %sentinel %zero   ; hidden
//!                                  break L1 %h
//!                                }
//!                                continue L1
//!                              }
//!                              %cut: bool = ne %returned %sentinel
//!                              if %cut { break L0 }
//! ```

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::optimization_barrier::{hide, opaque_zero};
use super::returns::take_as_scope;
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
    // A sentinel must be tested before the flags that flattening adds, which may be stale too.
    legalize::flatten_exits(function);
    add_exit_sentinels(function, &loops, label);
    let body = function.take_body();
    let mut b = Builder::new(function);
    b.insts = body.insts;
    let steps = count_to_two(&mut b);
    let cut = b.compare_with(CompareOp::Lt, steps, 2);
    b.when(cut, |b| {
        let item = item(b);
        record_failure(b, site, item, &[]);
    });
    function.body = b.finish(Exit::Return);
}

/// Breaks `end` after each of `loops` that has not been left by an exit. Exits must be flat.
fn add_exit_sentinels(function: &mut Function, loops: &FxHashSet<Label>, end: Label) {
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
        // No two executions share a sentinel, since one that is cut returns what the one before it
        // returned.
        let last = b.get(issued);
        let sentinel = b.binary_with(BinaryOp::Add, last, 1);
        b.set(issued, sentinel);
        body.visit_blocks_mut(&mut |block| {
            if let Exit::Break(to, values) = &mut block.exit
                && *to == label
            {
                let mut tail = Builder::new(b.function);
                values.push(hide(&mut tail, sentinel));
                block.insts.append(&mut tail.insts);
            }
        });
        let returned = b.function.add_value(Scalar::U32);
        inst.results.push(returned);
        b.insts.push(inst);
        let cut = b.compare(CompareOp::Ne, returned, sentinel);
        let zeros: Values = unread.iter().map(|&ty| b.zero(ty)).collect();
        b.exit_if(cut, Exit::Break(end, zeros));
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
