//! Keeps loads inside their private arrays, for a driver that makes them for no item.
//!
//! When the driver runs items in the lanes of a vector, it takes a private array to be safe to read
//! at any uniform index, even in a branch that no lane takes. That index may be far out of bounds,
//! so it is clamped, by a bound that is hidden or the driver would drop the clamp.
//!
//! The driver does skip other loads and divisions there, and what is computed from them is
//! undefined, clamped or not. Such an index is made to look divergent, and the load then obeys the mask.
//!
//! ```text
//! %v: u32 = load @a %k  =>  %last: u64 = xor %eleven %zero   ; hidden
//!                           %j: u64 = min %k %last
//!                           %v: u32 = load @a %j
//! ```

use super::optimization_barrier::{add_dependence, hide, opaque_zero};
use super::taint::{has_tainted_operand, taint};
use lanefold_ir::{BinaryOp, Builder, Builtin, Function, Op, Scalar, Space, Value};

/// Rewrites each load from a private array whose index is not a constant.
pub fn confine_private_loads(function: &mut Function) {
    let constants = function.constants();
    let may_be_undefined = taint(function, |op, tainted| match op {
        Op::Load { memory, .. } => !matches!(function[*memory].space, Space::Private { .. }),
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if constants[by.index()].is_none() => true,
        Op::Loop { init, .. } => init.iter().any(|value| tainted[value.index()]),
        _ => !op.is_pure() || has_tainted_operand(op, tainted),
    });
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } = &mut inst.op
            && let Space::Private { len, .. } = b.function[*memory].space
            && constants[index.index()].is_none()
        {
            *index = if may_be_undefined[index.index()] {
                let zero = divergent_zero(b);
                add_dependence(b, *index, zero)
            } else {
                let last = b.constant(b.scalar(*index), len.saturating_sub(1));
                let last = hide(b, last);
                b.binary(BinaryOp::Min, *index, last)
            };
        }
        b.insts.push(inst);
        None
    });
}

/// A zero that depends on the id along whichever axis the driver vectorises.
fn divergent_zero(b: &mut Builder<'_>) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| b.value(Scalar::U32, Op::Builtin(Builtin::LocalId(axis))));
    let (xy, zero) = (b.binary(BinaryOp::Or, x, y), opaque_zero(b));
    let any = b.binary(BinaryOp::Or, xy, z);
    b.binary(BinaryOp::And, any, zero)
}
