//! The clean-up that runs after every other pass.

mod algebra;
mod arrays;
mod dead;
mod facts;
mod forward;
mod scopes;

use lanefold_ir::Function;

/// Later rounds only find what earlier ones uncovered, which dies out quickly.
const ROUNDS: usize = 6;

/// From this many instructions on, a round that removes less than one in [`WORTHWHILE`] is the last.
const LARGE: usize = 4096;
const WORTHWHILE: usize = 64;

/// Promotes variables, folds constants and branches, shares equal expressions, drops dead code, and
/// keeps arrays with constant indices in registers.
///
/// Afterwards constants, parameters and ids are defined once each, at the top. A constant operand of
/// a commutative integer operation is on the right, and `Gt` and `Ge` have become `Lt` and `Le`. An
/// `If` that leaves by one arm has nothing in the other. One with short, pure arms is a `Select`.
/// No float operation is reordered, and none is removed but by evaluating it.
pub fn simplify(function: &mut Function) {
    super::promote(function);
    let mut size = function.body.size();
    for round in 0..ROUNDS {
        scopes::remove(function);
        forward::fold(function, size);
        let split = arrays::split(function);
        dead::remove(function);
        let before = std::mem::replace(&mut size, function.body.size());
        let settled = match size {
            ..LARGE => round > 0 && size >= before,
            _ => size + size / WORTHWHILE >= before,
        };
        if settled && !split {
            break;
        }
    }
}
