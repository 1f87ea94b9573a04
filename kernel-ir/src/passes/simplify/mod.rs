//! The clean-up that runs after every other pass.

mod algebra;
mod arrays;
mod dead;
mod facts;
mod forward;
mod scopes;

use crate::Function;

/// Later rounds only find what earlier ones uncovered, which dies out quickly.
const ROUNDS: usize = 6;

/// Promotes variables, folds constants and branches, shares equal expressions, drops dead code, and
/// keeps arrays with constant indices in registers.
///
/// Afterwards constants, parameters and ids are defined once each, at the top. A constant operand of
/// a commutative integer operation is on the right, and `Gt` and `Ge` have become `Lt` and `Le`. An
/// `If` that leaves by one arm has nothing in the other. One with short, pure arms is a `Select`.
/// No float operation is reordered, and none is removed but by evaluating it.
pub fn simplify(function: &mut Function) {
    super::promote(function);
    let mut size: usize = usize::MAX;
    for _ in 0..ROUNDS {
        scopes::remove(function);
        forward::fold(function);
        let split: bool = arrays::split(function);
        dead::remove(function);
        let before: usize = std::mem::replace(&mut size, function.body.size());
        if size >= before && !split {
            break;
        }
    }
}
