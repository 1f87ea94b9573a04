//! Hides the results of conversions, from drivers that fold them wrongly into their uses.
//!
//! One driver narrows the comparison of a sign-extended `i32` with a constant, and gets the bounds
//! wrong. Another folds a conversion to an integer and back into a truncation, which keeps the sign
//! of a zero.
//!
//! ```text
//! %n: i32 = cast %x  =>  %n: i32 = cast %x
//! %y: f32 = cast %n      %z: i32 = cast %zero
//!                        %m: i32 = xor %n %z   ; hidden
//!                        %y: f32 = cast %m
//! ```

use super::optimization_barrier::hide_results;
use lanefold_ir::{Function, Op, Scalar};

/// Keeps a driver from comparing a widened `i32` with a constant at the narrow width, with the wrong
/// bounds.
pub fn hide_sign_extensions(function: &mut Function) {
    hide_results(function, |b, inst| {
        matches!(inst.op, Op::Cast(from) if b.scalar(from) == Scalar::I32)
            && matches!(b.scalar(inst.results[0]), Scalar::I64 | Scalar::U64)
    });
}

/// Keeps a driver from taking `x as i32 as f32` for `x.trunc()`, which keeps the sign of a zero.
pub fn hide_truncations(function: &mut Function) {
    hide_results(function, |b, inst| {
        matches!(inst.op, Op::Cast(from) if b.scalar(from).is_float())
            && b.scalar(inst.results[0]).is_int()
    });
}
