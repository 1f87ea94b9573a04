//! Estimates how many instructions code becomes, for the passes that copy it.

use lanefold_ir::{BinaryOp, Block, MathOp, Op};

/// The cost of a float function.
const FUNCTION: usize = 20;
/// The cost of a division or a square root.
const DIVISION: usize = 10;

/// The cost of `block`, with each loop's body counted once.
pub(crate) fn cost(block: &Block) -> usize {
    use MathOp as M;
    let mut cost = 0;
    block.visit(&mut |inst| {
        cost += match inst.op {
            Op::Const(_) | Op::Param(_) => 0,
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Op::Math(M::Sqrt, _) => DIVISION,
            Op::Math(M::Abs | M::Floor | M::Ceil | M::Trunc | M::RoundTiesEven | M::MulAdd, _) => 1,
            Op::Math(..) => FUNCTION,
            _ => 1,
        }
    });
    cost
}
