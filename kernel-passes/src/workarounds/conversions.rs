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

use smallvec::smallvec;

use super::optimization_barrier::hide;
use lanefold_ir::{Function, Op, Scalar};

/// Keeps a driver from comparing a widened `i32` with a constant at the narrow width, with the wrong
/// bounds.
pub fn hide_sign_extensions(function: &mut Function) {
    function.rewrite(|b, inst| {
        if let Op::Cast(from) = inst.op
            && let (Scalar::I32, wide @ (Scalar::I64 | Scalar::U64)) =
                (b.scalar(from), b.scalar(inst.results[0]))
        {
            let result = b.value(wide, inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Keeps a driver from taking `x as i32 as f32` for `x.trunc()`, which keeps the sign of a zero.
pub fn hide_truncations(function: &mut Function) {
    function.rewrite(|b, inst| {
        if let Op::Cast(from) = inst.op
            && b.scalar(from).is_float()
            && b.scalar(inst.results[0]).is_int()
        {
            let result = b.value(b.scalar(inst.results[0]), inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}
