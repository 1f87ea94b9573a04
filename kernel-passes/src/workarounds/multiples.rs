//! Keeps a driver from computing a multiple of an id by steps, which it can get wrong.
//!
//! Having made a vector of items, it takes the step of `id * 3` from the difference between two
//! lanes. That is zero if its optimiser has moved the lanes' offsets past the product, as it does in
//! `(n - 1 - id) * 3`, and in `id as u32 * 3` beside another use of `id + 2`. It leaves alone a
//! shift, and a factor that it does not know.

use super::opaque::hide;
use super::{follows, marks};
use crate::optimize;
use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, Function, Op};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn hide_id_factors(function: &mut Function) {
    optimize::construct_ssa(function);
    let constants = function.constants();
    // Whatever control flow gives may be a multiple of an id. What is loaded is not.
    let from_id = marks(function, |op, from_id| match op {
        Op::Builtin(Builtin::GroupId(_) | Builtin::GroupSize(_) | Builtin::GroupCount(_)) => false,
        Op::Builtin(_) => true,
        op => follows(op, from_id) || !op.blocks().is_empty(),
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
