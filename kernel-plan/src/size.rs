//! Refuses a kernel that a driver would take minutes to compile, before any driver sees it.
//!
//! Drivers' compile times grow about as the square of these counts once they pass a few hundred.

use lanefold_ir::{Function, Op};
use rustc_hash::FxHashSet;

use crate::PlanError;

/// The most checks that may be left after the proof.
const MAX_CHECKS: usize = 2048;
/// The most numbers that a kernel may read from its arguments, lengths and strides included.
const MAX_SCALARS: usize = 2048;

pub(crate) fn check(function: &Function) -> Result<(), PlanError> {
    let (mut checks, mut scalars) = (0, FxHashSet::default());
    function.body.visit(&mut |inst| match inst.op {
        Op::Check { .. } => checks += 1,
        Op::Param(param) => _ = scalars.insert(param),
        _ => {}
    });
    match (checks, scalars.len()) {
        (count, _) if count > MAX_CHECKS => Err(PlanError::Checks {
            count,
            limit: MAX_CHECKS,
        }),
        (_, count) if count > MAX_SCALARS => Err(PlanError::Scalars {
            count,
            limit: MAX_SCALARS,
        }),
        _ => Ok(()),
    }
}
