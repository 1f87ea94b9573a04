//! An interpreter, which is the `checker` device and a second opinion on every pass.
//!
//! Work-groups run one after another. All the items of one step through each instruction together,
//! so those that reach a collective in the same iteration are simply the ones running when it comes
//! up. The order of accesses that this gives proves nothing, so races are found from what
//! barriers, atomics and fences promise.

#![forbid(unsafe_code)]

mod access;
mod arithmetic;
mod barriers;
mod collectives;
mod geometry;
mod interpreter;
mod launch;
mod natives;
mod order;
mod outcome;
mod races;
mod registers;
#[cfg(test)]
mod tests;

pub use launch::{BufferBytes, LaunchInputs, LaunchShape};
pub use outcome::{AccessKind, Hazard, InterpretError, ItemMessage, Outcome, RacingAccess, Spot};

use interpreter::Interpreter;
use lanefold_ir::Function;

/// The bits of whatever the IR leaves undefined, chosen to stand out in a result.
const POISON: u64 = 0xA5A5_A5A5_A5A5_A5A5;

/// Runs a kernel, before or after any pass.
///
/// # Errors
/// If the launch does not fit the kernel, or the IR breaks one of its own rules.
pub fn run(kernel: &Function, launch: LaunchInputs<'_>) -> Result<Outcome, InterpretError> {
    Interpreter::new(kernel, launch)?.run()
}

/// Runs a routine on the bits of its arguments, and gives the bits of its results, or `None` if it
/// fails a check.
///
/// # Errors
/// If the arguments do not fit the routine, or the IR breaks one of its own rules.
pub fn call(routine: &Function, args: &[u64]) -> Result<Option<Vec<u64>>, InterpretError> {
    let launch = LaunchInputs::new(LaunchShape::range(&[1], &[1]), &[], Vec::new());
    Interpreter::new(routine, launch)?.call(args)
}
