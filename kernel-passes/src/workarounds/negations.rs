//! Hides integer negations, from a driver that assumes that they never overflow.
//!
//! It folds `-x < 0` to `x > 0`, which is wrong for `MIN`. So in each common spelling of a negation
//! (`-x`, `0 - x`, `!x`, and a product with minus a power of two) the constant is hidden.
//!
//! ```text
//! %r: i32 = neg %x  =>  %z: i32 = cast %zero   ; hidden
//!                       %r: i32 = sub %z %x
//! ```

use smallvec::smallvec;

use super::optimization_barrier::opaque_zero;
use lanefold_ir::{BinaryOp, Function, Op, Scalar, UnaryOp, Value};

/// Computes the constant of each integer negation from the opaque zero.
pub fn hide_negations(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, inst| {
        let bits = |value: Value| constants[value.index()].map(|constant| constant.bits);
        let ty = inst
            .results
            .first()
            .map_or(Scalar::Bool, |&value| b.scalar(value));
        let negates = |factor: &u64| (factor.wrapping_neg() & ty.mask()).is_power_of_two();
        let parts = match inst.op {
            _ if !ty.is_int() => None,
            Op::Unary(UnaryOp::Neg, x) => Some((BinaryOp::Sub, 0, x)),
            Op::Unary(UnaryOp::Not, x) => Some((BinaryOp::Xor, u64::MAX, x)),
            Op::Binary(BinaryOp::Sub, zero, x) if bits(zero) == Some(0) => {
                Some((BinaryOp::Sub, 0, x))
            }
            Op::Binary(BinaryOp::Mul, x, y) => [(x, y), (y, x)]
                .into_iter()
                .find_map(|(factor, x)| Some((BinaryOp::Mul, bits(factor).filter(negates)?, x))),
            _ => None,
        };
        let Some((op, fixed, x)) = parts else {
            b.insts.push(inst);
            return None;
        };
        let zero = opaque_zero(b);
        let zero = b.cast(Scalar::U64, zero);
        let hidden = b.binary_with(BinaryOp::Add, zero, fixed);
        let hidden = b.cast(ty, hidden);
        Some(smallvec![b.binary(op, hidden, x)])
    });
}
