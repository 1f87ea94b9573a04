//! A forward taint analysis, with which workarounds find the values that derive from some source.
//!
//! It is one pass in program order, so taint does not flow along a loop's back edge. With loads as
//! the source:
//!
//! ```text
//! %a: u32 = load @x %i   ; tainted
//! %b: u32 = add %a %n    ; tainted, by its operand
//! %c: u32 = add %i %n    ; not tainted
//! ```

use lanefold_ir::{Function, Op};

/// Whether each value is tainted. `rule` decides, given the value's operation and the results for
/// earlier values. A loop's parameters are tainted if its results are.
pub(super) fn taint(function: &Function, rule: impl Fn(&Op, &[bool]) -> bool) -> Vec<bool> {
    let mut tainted = vec![false; function.values.len()];
    function.body.visit(&mut |inst| {
        let is_tainted = rule(&inst.op, &tainted);
        let blocks = inst.op.blocks().into_iter();
        let params = blocks.flat_map(|block| &block.params);
        for value in inst.results.iter().chain(params) {
            tainted[value.index()] = is_tainted;
        }
    });
    tainted
}

/// Whether `op` is pure, and has a tainted operand.
pub(super) fn has_tainted_operand(op: &Op, tainted: &[bool]) -> bool {
    op.is_pure() && op.operands().iter().any(|it| tainted[it.index()])
}
