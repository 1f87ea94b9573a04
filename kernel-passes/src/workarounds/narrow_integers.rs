//! Promotes all 8- and 16-bit arithmetic to 32 bits, for drivers that fail to wrap narrow results.
//!
//! Each narrow value becomes a `U32` or an `I32` that holds the same number, and narrow types stay
//! only in memory and in parameters. The masks and shifts that wrap a result are hidden from the
//! driver's optimiser, which would otherwise narrow the operations again. A value that only sums, differences
//! and products use needs neither, since its high bits do not reach their low ones.
//!
//! ```text
//! %r: u8 = add %a %b  =>  %sum: u32 = add %a %b
//!                         %mask: u32 = add %zero %ff   ; hidden
//!                         %r: u32 = and %sum %mask
//! ```

use smallvec::smallvec;

use super::optimization_barrier::opaque_zero;
use crate::optimize;
use lanefold_ir::{BinaryOp, Builder, Function, Inst, Op, Scalar, UnaryOp, Value};

fn is_narrow(ty: Scalar) -> bool {
    ty.is_int() && ty.bits() < 32
}

fn wide(ty: Scalar) -> Scalar {
    match ty {
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        _ => ty,
    }
}

/// Rewrites a legalised kernel. The result is still legalised.
pub fn widen_narrow_integers(function: &mut Function) {
    optimize::construct_ssa(function);
    let types: Vec<Scalar> = function
        .values
        .iter()
        .map(|info| info.ty.scalar())
        .collect();
    if !types.iter().copied().any(is_narrow) {
        return;
    }
    let is_exact = needs_high_bits(function);
    for info in &mut function.values {
        info.ty = wide(info.ty.scalar()).into();
    }
    function.rewrite(|b, mut inst| {
        let old = |value: Value| types[value.index()];
        let Some(ty) = inst
            .results
            .first()
            .copied()
            .map(old)
            .filter(|&ty| is_narrow(ty))
        else {
            match &mut inst.op {
                Op::Store { values, .. } => {
                    for value in values {
                        *value = b.cast(old(*value), *value);
                    }
                }
                Op::Cast(a) => return Some(smallvec![b.cast(old(inst.results[0]), *a)]),
                _ => {}
            }
            b.insts.push(inst);
            return None;
        };
        let unwrapped = match inst.op {
            Op::Const(constant) => {
                return Some(smallvec![b.constant(wide(ty), constant.to_int() as u64)]);
            }
            Op::Param(_) | Op::Load { .. } => {
                let narrow = b.push(&vec![ty.into(); inst.results.len()], inst.op);
                let widen = |(value, result): (Value, &Value)| match is_exact[result.index()] {
                    true => extend(b, value),
                    false => b.cast(wide(ty), value),
                };
                return Some(narrow.into_iter().zip(&inst.results).map(widen).collect());
            }
            Op::Cast(a) | Op::Bitcast(a) => b.cast(wide(ty), a),
            Op::Unary(UnaryOp::Neg | UnaryOp::Not, _)
            | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, ..) => {
                b.value(wide(ty), inst.op)
            }
            // No other operation leaves the narrow type's range.
            _ => {
                b.insts.push(inst);
                return None;
            }
        };
        Some(smallvec![match is_exact[inst.results[0].index()] {
            true => wrap(b, unwrapped, ty),
            false => unwrapped,
        }])
    });
}

/// Whether each value has a use other than in a sum, a difference or a product.
fn needs_high_bits(function: &Function) -> Vec<bool> {
    let mut needs = vec![false; function.values.len()];
    function.body.visit_blocks(&mut |block| {
        let wraps = |inst: &&Inst| {
            matches!(
                inst.op,
                Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)
            )
        };
        let others = block.insts.iter().filter(|inst| !wraps(inst));
        let operands = others.flat_map(|inst| inst.op.operands());
        for value in operands.chain(block.exit.values().iter().copied()) {
            needs[value.index()] = true;
        }
    });
    needs
}

/// `bits` as a `ty` that no optimiser knows.
fn opaque(b: &mut Builder<'_>, ty: Scalar, bits: u64) -> Value {
    let zero = opaque_zero(b);
    let value = b.binary_with(BinaryOp::Add, zero, bits);
    b.cast(ty, value)
}

fn extend(b: &mut Builder<'_>, narrow: Value) -> Value {
    let ty = wide(b.scalar(narrow));
    let (value, zero) = (b.cast(ty, narrow), opaque(b, ty, 0));
    b.binary(BinaryOp::Sub, value, zero)
}

/// Brings `value` into the range of `narrow`.
fn wrap(b: &mut Builder<'_>, value: Value, narrow: Scalar) -> Value {
    if narrow.is_unsigned() {
        let mask = opaque(b, Scalar::U32, narrow.mask());
        return b.binary(BinaryOp::And, value, mask);
    }
    let spare = opaque(b, Scalar::I32, (32 - narrow.bits()).into());
    let high = b.binary(BinaryOp::Shl, value, spare);
    b.binary(BinaryOp::Shr, high, spare)
}
