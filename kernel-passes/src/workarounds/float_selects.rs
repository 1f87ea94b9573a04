//! Hides the float constants that a kernel selects between, from a driver that loses the sign of
//! -0.
//!
//! It turns a select between 1 or -1 and -0 into the conversion of the condition to a float, which
//! gives +0. It also folds arithmetic and conversions into a select of any two constants, which can
//! produce that pattern. So every selected float constant but +0 is hidden, and so is an integer
//! that may be a selected constant where it is converted to a float.
//!
//! ```text
//! %r: f32 = select %c %one %minus_zero  =>  %r: f32 = select %c %one.h %minus_zero.h
//! ```

use super::optimization_barrier::{hide, hide_selected_constants};
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{Function, Op, Value};

/// Hides selected float constants, unless the kernel has `fast_math`.
pub fn hide_float_choices(function: &mut Function) {
    if function.attributes.fast_math {
        return;
    }
    optimize::construct_ssa(function);
    // The values that may be one of a few constants.
    let chosen = taint(function, |op, chosen| {
        let all = |values: &[Value]| values.iter().all(|it| chosen[it.index()]);
        match op {
            Op::Const(_) | Op::If { .. } | Op::Loop { .. } | Op::Scope { .. } => true,
            Op::Select(_, yes, no) => all(&[*yes, *no]),
            op => has_tainted_operand(op, chosen) && all(&op.operands()),
        }
    });
    function.rewrite(|b, mut inst| {
        if let Op::Cast(from) | Op::Bitcast(from) = &mut inst.op
            && chosen[from.index()]
            && b.scalar(*from).is_int()
            && b.scalar(inst.results[0]).is_float()
        {
            *from = hide(b, *from);
        }
        b.insts.push(inst);
        None
    });
    hide_selected_constants(function, |constant| {
        constant.ty.is_float() && constant.bits != 0
    });
}
