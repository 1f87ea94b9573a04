//! Hides the constant factors of ids, from a driver whose strength reduction of them can be wrong.
//!
//! Having vectorised across items, it replaces `id * 3` with a running sum, and takes the stride
//! from the difference between two lanes. That is zero if its optimiser has moved the lanes'
//! offsets past the product, as it does in `(n - 1 - id) * 3`, and in `id as u32 * 3` beside
//! another use of `id + 2`. It leaves alone a shift, and a factor that it does not know.
//!
//! ```text
//! %r: u32 = mul %id %three  =>  %h: u32 = xor %three %zero   ; hidden
//!                               %r: u32 = mul %id %h
//! ```

use super::optimization_barrier::hide;
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{BinaryOp, Builtin, Function, Op};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn hide_id_factors(function: &mut Function) {
    optimize::construct_ssa(function);
    let constants = function.constants();
    // Whatever control flow gives may be a multiple of an id. What is loaded is not.
    let from_id = taint(function, |op, from_id| match op {
        Op::Builtin(Builtin::GroupId(_) | Builtin::GroupSize(_) | Builtin::GroupCount(_)) => false,
        Op::Builtin(_) => true,
        op => has_tainted_operand(op, from_id) || !op.blocks().is_empty(),
    });
    function.rewrite(|b, mut inst| {
        if let Op::Binary(BinaryOp::Mul, x, y) = &mut inst.op
            && b.scalar(*x).is_int()
            && from_id[inst.results[0].index()]
        {
            for factor in [x, y] {
                if constants[factor.index()].is_some_and(|it| it.bits.count_ones() > 1) {
                    *factor = hide(b, *factor);
                }
            }
        }
        b.insts.push(inst);
        None
    });
}
