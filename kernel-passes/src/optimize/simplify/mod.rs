//! The clean-up that runs between the other passes, so that they can emit naive code.
//!
//! It constructs SSA form, and then repeats four steps until the function stops shrinking:
//!
//! | Step | Job |
//! |---|---|
//! | `scopes` | turns a `break` out of a scope into plain branches |
//! | `value_numbering` | folds constants and branches, and eliminates common subexpressions |
//! | `scalar_replacement` | turns private arrays with constant indices into values |
//! | `dead_code` | removes what no effect depends on |
//!
//! Each step has an example in its own file.

mod algebra;
mod dead_code;
mod scalar_replacement;
mod scopes;
mod value_numbering;
mod value_table;

pub(super) use value_table::PureOp;

use lanefold_ir::Function;

/// The most rounds to run. A round only finds what the one before uncovered, so few are needed.
const ROUNDS: usize = 6;

/// From this many instructions on, a round that removes less than one in [`WORTHWHILE`] is the
/// last.
const LARGE: usize = 4096;
const WORTHWHILE: usize = 64;

/// Constructs SSA form, folds constants and branches, eliminates common subexpressions and dead
/// code, and keeps arrays with constant indices in registers.
///
/// Afterwards constants, parameters and ids are defined once each, at the top. A constant operand
/// of a commutative integer operation is on the right, and `Gt` and `Ge` have become `Lt` and `Le`.
/// An `If` that leaves by one arm has nothing in the other. One with short, pure arms is a
/// `Select`. No float operation is reordered, and none gives another result.
pub fn simplify(function: &mut Function) {
    super::construct_ssa(function);
    let mut size = function.body.size();
    for round in 0..ROUNDS {
        scopes::remove(function);
        value_numbering::run(function, size);
        let replaced = scalar_replacement::run(function);
        dead_code::remove(function);
        let before = std::mem::replace(&mut size, function.body.size());
        let converged = match size {
            ..LARGE => round > 0 && size >= before,
            _ => size + size / WORTHWHILE >= before,
        };
        if converged && !replaced {
            break;
        }
    }
}
