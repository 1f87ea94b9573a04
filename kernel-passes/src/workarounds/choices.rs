//! Keeps a driver from seeing the constants that a kernel chooses between, or chooses by.

use rustc_hash::FxHashMap;

use super::opaque::hide;
use super::{follows, marks};
use crate::optimize;
use lanefold_ir::{BinaryOp, Constant, Function, Op, Value};

/// Keeps a driver from taking a choice between 1 or -1 and -0 for the conversion of a flag, which
/// gives +0. It folds arithmetic into a choice of any two constants, so none but +0 is left in sight.
pub fn hide_float_choices(function: &mut Function) {
    if function.attributes.fast_math {
        return;
    }
    optimize::construct_ssa(function);
    // What may be one of a few constants.
    let chosen = marks(function, |op, chosen| {
        let all = |values: &[Value]| values.iter().all(|it| chosen[it.index()]);
        match op {
            Op::Const(_) | Op::If { .. } | Op::Loop { .. } | Op::Scope { .. } => true,
            Op::Select(_, yes, no) => all(&[*yes, *no]),
            op => follows(op, chosen) && all(&op.operands()),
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
    hide_chosen(function, |constant| {
        constant.ty.is_float() && constant.bits != 0
    });
}

/// Keeps a driver from taking `max(max(x, 1), 1)` for its inner half, when both are choices between
/// compared values and only the outer one drops a NaN. It does so only if it knows the bound.
pub fn hide_float_bounds(function: &mut Function) {
    if function.attributes.fast_math {
        return;
    }
    optimize::construct_ssa(function);
    let constants = function.constants();
    let from_choice = marks(function, |op, from_choice| match op {
        Op::Select(..) | Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) => true,
        Op::Load { memory, .. } => !function[*memory].space.is_read_only(),
        op => follows(op, from_choice) || !op.blocks().is_empty(),
    });
    function.rewrite(|b, mut inst| {
        if let Op::Compare(_, x, y) | Op::Binary(BinaryOp::Min | BinaryOp::Max, x, y) = &mut inst.op
            && b.scalar(*x).is_float()
            && (from_choice[x.index()] || from_choice[y.index()])
        {
            for operand in [x, y] {
                if constants[operand.index()].is_some() {
                    *operand = hide(b, *operand);
                }
            }
        }
        b.insts.push(inst);
        None
    });
}

/// Hides each constant that `is_risky` where it is selected. A driver makes selections of its own
/// from branches, so the values of exits count too.
pub(super) fn hide_chosen(function: &mut Function, is_risky: impl Fn(Constant) -> bool) {
    let mut twins: FxHashMap<Value, Value> = FxHashMap::default();
    function.rewrite(|b, inst| {
        let risky = match inst.op {
            Op::Const(constant) if is_risky(constant) => Some(inst.results[0]),
            _ => None,
        };
        b.insts.push(inst);
        twins.extend(risky.map(|value| (value, hide(b, value))));
        None
    });
    let swap = |value: &mut Value| *value = *twins.get(value).unwrap_or(value);
    function.body.visit_blocks_mut(&mut |block| {
        block.exit.values_mut().iter_mut().for_each(swap);
        for inst in &mut block.insts {
            if let Op::Select(_, yes, no) = &mut inst.op {
                [yes, no].into_iter().for_each(swap);
            }
        }
    });
}
