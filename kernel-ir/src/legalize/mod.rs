//! Gives every operation Rust's result, using only what a dialect defines.
//!
//! The output is ordinary IR with the same meaning, so later passes may fold it. It differs in
//! that a back end can write one native instruction for each operation:
//!
//! | Operation | What is left |
//! |---|---|
//! | shifts | amounts below the width |
//! | float to integer | operands in range, and results of 32 or 64 bits |
//! | integer to float | operands of 32 or 64 bits |
//! | `Bool` | `Not`, `And`, `Or`, `Xor`, `Eq`, `Ne` and `Select` |
//! | bit counts | `U32` operands, and `U64` on OpenCL; no `TrailingZeros` in OpenCL C |
//! | `ReverseBits` | `U32` on Vulkan |
//! | `MulHigh` | 64 bits on OpenCL |
//! | signed `Rem`, `Round`, float `Min` and `Max` | on OpenCL; `Min` and `Max` also with `fast_math` |
//! | float atomics | `Add`, and the moves of a shared memory that has an `Add` |
//!
//! The other passes here are for drivers that do not keep to their dialect.

mod atomics;
mod bits;
mod carried;
mod choices;
mod division;
mod extremes;
mod floats;
mod idioms;
mod indices;
mod loops;
mod multiples;
mod narrow;
mod nesting;
mod opaque;
mod pairs;
mod scalar_loops;

pub use carried::vary_carried_values;
pub use choices::{hide_float_bounds, hide_float_choices};
pub use division::expand_wide_divisions;
pub use extremes::hide_extremes;
pub use idioms::hide_idioms;
pub use indices::mask_local_indices;
pub use loops::{add_idle_exits, guard_loops};
pub use multiples::hide_id_factors;
pub use narrow::widen_narrow_integers;
pub use nesting::{gather_exits, nesting};
pub use opaque::{
    Hidden, hide_float_comparisons, hide_float_operands, hide_library_arguments, hide_negations,
    hide_sign_extensions, hide_signs, hide_truncations, zero_param,
};
pub use pairs::unpair_loops;
pub use scalar_loops::{is_free_of_calls, keep_loops_scalar};

use smallvec::smallvec;

use crate::hardware::Dialect;
use crate::{
    BinaryOp, Block, Builder, CompareOp, Constant, Exit, Function, Inst, Label, MathOp, Op, Scalar,
    UnaryOp, Value, Values,
};

/// Rewrites what `dialect` lacks, or leaves undefined for some operands.
pub fn legalize(function: &mut Function, dialect: Dialect) {
    atomics::move_floats_as_integers(function);
    let constants = constants(function);
    function.rewrite(|b, inst| {
        let Some(value) = expand(b, &inst, dialect, &constants) else {
            b.insts.push(inst);
            return None;
        };
        if b.function[value].name.is_none() {
            b.function[value].name = b.function[inst.results[0]].name.clone();
        }
        Some(smallvec![value])
    });
}

/// The constant that each value is, if it is one.
fn constants(function: &Function) -> Vec<Option<Constant>> {
    let mut constants = vec![None; function.values.len()];
    function.body.visit(&mut |inst| {
        if let Op::Const(constant) = inst.op {
            constants[inst.results[0].index()] = Some(constant);
        }
    });
    constants
}

/// Marks each value that `rule` picks, given its operation and the marks of earlier values. A loop's
/// parameters go with its results.
fn marks(function: &Function, rule: impl Fn(&Op, &[bool]) -> bool) -> Vec<bool> {
    let mut marks = vec![false; function.values.len()];
    function.body.visit(&mut |inst| {
        let mark = rule(&inst.op, &marks);
        let blocks = inst.op.blocks().into_iter();
        let params = blocks.flat_map(|block| &block.params);
        for value in inst.results.iter().chain(params) {
            marks[value.index()] = mark;
        }
    });
    marks
}

/// Whether `op` is pure, and has a marked operand.
fn follows(op: &Op, marks: &[bool]) -> bool {
    op.is_pure() && op.operands().iter().any(|it| marks[it.index()])
}

/// Moves the body out, as that of a scope which each `Return` leaves instead.
fn take_as_scope(function: &mut Function) -> (Label, Box<Block>) {
    let label = function.add_label();
    let mut body = Box::new(function.take_body());
    body.visit_blocks_mut(&mut |block| {
        if matches!(block.exit, Exit::Return | Exit::Unreachable) {
            block.exit = Exit::Break(label, Values::new());
        }
    });
    (label, body)
}

/// Appends what replaces `inst`, or nothing if it can stay.
fn expand(
    b: &mut Builder<'_>,
    inst: &Inst,
    dialect: Dialect,
    constants: &[Option<Constant>],
) -> Option<Value> {
    let ty = b.ty(*inst.results.first()?);
    let vulkan = dialect == Dialect::Vulkan;
    let exact = !b.function.attributes.fast_math;
    Some(match inst.op {
        Op::Unary(UnaryOp::Neg | UnaryOp::Not, _) => return None,
        Op::Unary(UnaryOp::ReverseBits, a) => bits::reverse(b, a, dialect),
        Op::Unary(op, a) => bits::count(b, op, a, dialect),
        Op::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), a, amount) => {
            let mask = u64::from(ty.bits() - 1);
            let amount = match constants[amount.index()] {
                Some(constant) if constant.bits <= mask => return None,
                Some(constant) => b.constant(ty, constant.bits & mask),
                None => b.binary_with(BinaryOp::And, amount, mask),
            };
            b.binary(op, a, amount)
        }
        Op::Binary(BinaryOp::MulHigh, x, y) if vulkan || ty.bits() < 64 => bits::mul_high(b, x, y),
        Op::Binary(BinaryOp::Rem, x, y) if vulkan && ty.is_signed() => {
            let quotient = b.binary(BinaryOp::Div, x, y);
            let whole = b.binary(BinaryOp::Mul, quotient, y);
            b.binary(BinaryOp::Sub, x, whole)
        }
        Op::Binary(BinaryOp::Min, x, y) if ty == Scalar::Bool => b.binary(BinaryOp::And, x, y),
        Op::Binary(BinaryOp::Max, x, y) if ty == Scalar::Bool => b.binary(BinaryOp::Or, x, y),
        Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), x, y)
            if vulkan && exact && ty.is_float() =>
        {
            floats::extreme(b, op, x, y, constants)
        }
        Op::Compare(op, x, y) if b.ty(x) == Scalar::Bool => order_bools(b, op, x, y)?,
        Op::Cast(a) => cast(b, ty, a)?,
        Op::Math(MathOp::Round, ref operands) if vulkan => floats::round(b, operands[0]),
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

fn cast(b: &mut Builder<'_>, to: Scalar, a: Value) -> Option<Value> {
    let from = b.ty(a);
    if from == Scalar::Bool {
        let one = if to.is_float() {
            Constant::float(to, 1.0).bits
        } else {
            1
        };
        let (one, zero) = (b.constant(to, one), b.constant(to, 0));
        Some(b.select(a, one, zero))
    } else if from.is_float() && to.is_int() {
        Some(floats::to_int(b, to, a))
    } else if to.is_float() && from.bits() < 32 {
        let wide = b.cast(Scalar::I32, a);
        Some(b.cast(to, wide))
    } else {
        None
    }
}

#[cfg(test)]
mod tests;
