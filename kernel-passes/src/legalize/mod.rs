//! Legalisation: gives every operation Rust's result, using only what the target defines.
//!
//! The target is described by its [`Capabilities`]. The output is ordinary IR with the same
//! meaning, so later passes may fold it. It differs in that a back end can write one native
//! instruction for each operation:
//!
//! | Operation | What is left |
//! |---|---|
//! | shifts | amounts below the width |
//! | float to integer | operands in range, and results of 32 or 64 bits, unless with `saturating_casts` |
//! | integer to float | operands of 32 or 64 bits, though simplifying may narrow one again |
//! | `Bool` | `Not`, `And`, `Or`, `Xor`, `Eq`, `Ne` and `Select`; no casts |
//! | bit counts | `U32` operands, and `U64` with `counts_64_bits` |
//! | `TrailingZeros` | as the other counts with `trailing_zeros`, and otherwise none |
//! | `ReverseBits` | `U32` with `reverse_bits`, and otherwise none |
//! | `MulHigh` | 32 bits with `mul_high_32`, 64 with `mul_high_64`, and otherwise none |
//! | `Rem` of signed integers | only with `signed_remainder` |
//! | `Round` | only with `round` |
//! | float `Min` and `Max` | only with `min_max_ignore_nan`, or in a kernel with `fast_math` |
//! | float atomics | `Add`, and the loads, stores and swaps of a shared memory that has an `Add` |
//!
//! For example, a shift wraps its amount, where the target's would be undefined:
//!
//! ```text
//! %r: u32 = shl %a %n  =>  %mask: u32 = const 31
//!                          %m: u32 = and %n %mask
//!                          %r: u32 = shl %a %m
//! ```

mod atomics;
mod bits;
mod exits;
mod floats;
mod tables;

pub use exits::flatten_exits;
pub use tables::move_tables_to_buffers;

use smallvec::smallvec;

use lanefold_ir::target::Capabilities;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Function, Inst, MathOp, Op, Scalar, UnaryOp, Value,
};

/// Rewrites what `target` lacks, or leaves undefined for some operands.
pub fn legalize(function: &mut Function, target: impl Into<Capabilities>) {
    atomics::move_floats_as_integers(function);
    let constants = function.constants();
    let target = target.into();
    function.rewrite(|b, inst| {
        let Some(value) = expand(b, &inst, &target, &constants) else {
            b.insts.push(inst);
            return None;
        };
        if b.function[value].name.is_none() {
            b.function[value].name = b.function[inst.results[0]].name.clone();
        }
        Some(smallvec![value])
    });
}

/// Appends what replaces `inst`, or nothing if it can stay.
fn expand(
    b: &mut Builder<'_>,
    inst: &Inst,
    target: &Capabilities,
    constants: &[Option<Constant>],
) -> Option<Value> {
    let ty = b.scalar(*inst.results.first()?);
    let is_missing = !target.has_instruction(b.function, inst);
    Some(match inst.op {
        Op::Unary(UnaryOp::Neg | UnaryOp::Not | UnaryOp::FromHalf | UnaryOp::ToHalf, _) => {
            return None;
        }
        Op::Unary(UnaryOp::ReverseBits, a) => bits::reverse(b, a, target),
        Op::Unary(op, a) => bits::count(b, op, a, target),
        Op::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), a, amount) => {
            let mask = u64::from(ty.bits() - 1);
            let amount = match constants[amount.index()] {
                Some(constant) if constant.bits <= mask => return None,
                Some(constant) => b.constant(ty, constant.bits & mask),
                None => b.binary_with(BinaryOp::And, amount, mask),
            };
            b.binary(op, a, amount)
        }
        Op::Binary(BinaryOp::MulHigh, x, y) if is_missing => bits::mul_high(b, x, y),
        Op::Binary(BinaryOp::Rem, x, y) if is_missing => {
            let quotient = b.binary(BinaryOp::Div, x, y);
            let whole = b.binary(BinaryOp::Mul, quotient, y);
            b.binary(BinaryOp::Sub, x, whole)
        }
        Op::Binary(BinaryOp::Min, x, y) if ty == Scalar::Bool => b.binary(BinaryOp::And, x, y),
        Op::Binary(BinaryOp::Max, x, y) if ty == Scalar::Bool => b.binary(BinaryOp::Or, x, y),
        Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), x, y)
            if ty.is_float() && !target.min_max_ignore_nan && !b.function.attributes.fast_math =>
        {
            floats::extreme(b, op, x, y, constants)
        }
        Op::Compare(op, x, y) if b.scalar(x) == Scalar::Bool => order_bools(b, op, x, y)?,
        Op::Cast(a) => cast(b, ty, a, target)?,
        Op::Math(MathOp::Round, ref operands) if is_missing => floats::round(b, operands[0]),
        _ => return None,
    })
}

fn order_bools(b: &mut Builder<'_>, op: CompareOp, x: Value, y: Value) -> Option<Value> {
    let (low, high, join) = match op {
        CompareOp::Eq | CompareOp::Ne => return None,
        CompareOp::Lt => (x, y, BinaryOp::And),
        CompareOp::Le => (x, y, BinaryOp::Or),
        CompareOp::Gt => (y, x, BinaryOp::And),
        CompareOp::Ge => (y, x, BinaryOp::Or),
    };
    let not_low = b.unary(UnaryOp::Not, low);
    Some(b.binary(join, not_low, high))
}

fn cast(b: &mut Builder<'_>, to: Scalar, a: Value, target: &Capabilities) -> Option<Value> {
    let from = b.scalar(a);
    if from == Scalar::Bool {
        let one = if to.is_float() {
            Constant::float(to, 1.0).bits
        } else {
            1
        };
        let (one, zero) = (b.constant(to, one), b.constant(to, 0));
        Some(b.select(a, one, zero))
    } else if from.is_float() && to.is_int() && !target.saturating_casts {
        Some(floats::to_int(b, to, a))
    } else if to.is_float() && from.bits() < 32 {
        let wide = b.cast(Scalar::I32, a);
        Some(b.cast(to, wide))
    } else {
        None
    }
}

#[cfg(test)]
pub(crate) mod tests;
