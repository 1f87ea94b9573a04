//! Adds a never-taken exit to each loop, for a driver that loses the values that are live out of
//! one.
//!
//! The driver runs a loop for several items at once until the last has left, and each load gives
//! zero to those that have. A value that reaches the code after the loop on every path is then read
//! from that last iteration. With one more exit no value does, so the driver has to save each as
//! its item leaves.
//!
//! ```text
//! %r: u32 = loop L0 {         =>  %never: bool = eq %zero %one
//!   %v: u32 = load @x %i          %r: u32 = loop L0 {
//!   if %done { break L0 %v }        if %never { break L0 %unused }
//!   continue L0                     %v: u32 = load @x %i
//! }                                 if %done { break L0 %v }
//!                                   continue L0
//!                                 }
//! ```

use super::optimization_barrier::opaque_zero;
use lanefold_ir::{CompareOp, Exit, Function, Op, Values};

/// Starts every loop with an exit that is never taken.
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
