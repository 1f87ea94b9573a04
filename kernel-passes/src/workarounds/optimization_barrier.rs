//! An optimisation barrier: an identity function that no driver's optimiser can see through.
//!
//! It is built on the *opaque zero*, a parameter that every launch sets to 0. To *hide* a value is
//! to combine its bits with that zero, after which the driver knows neither its range nor how it
//! was computed. It has nothing to do with the barriers that synchronise items. A float `%x` is
//! hidden by:
//!
//! ```text
//! %zero: u32 = param $zero
//! %bits: u32 = bitcast %x
//! %same: u32 = xor %bits %zero
//! %x.h: f32 = bitcast %same
//! ```

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Function, Inst, Op, Param, ParamId, Role, Scalar, Value,
};

/// The parameter that every launch sets to 0, which is added if the function has none.
///
/// Nothing made from built-ins would do: a driver knows their ranges, and learns more from a test
/// such as `id == 0`.
pub fn zero_param(function: &mut Function) -> ParamId {
    let is_zero = |param: &Param| param.role == Role::Zero;
    match function.params.iter().rposition(is_zero) {
        Some(at) => ParamId(at as u32),
        None => function.add_param("zero", Scalar::U32, Role::Zero),
    }
}

/// The opaque zero, as a `U32`.
pub(super) fn opaque_zero(b: &mut Builder<'_>) -> Value {
    let zero = zero_param(b.function);
    b.param(zero)
}

/// Passes `value` through the optimisation barrier.
pub(super) fn hide(b: &mut Builder<'_>, value: Value) -> Value {
    let zero = opaque_zero(b);
    add_dependence(b, value, zero)
}

/// A copy of `value` that has a data dependence on `zero`, which must be a `U32` of 0.
pub(super) fn add_dependence(b: &mut Builder<'_>, value: Value, zero: Value) -> Value {
    let ty = b.scalar(value);
    if ty == Scalar::Bool {
        let never = b.compare_with(CompareOp::Ne, zero, 0);
        return b.binary(BinaryOp::Xor, value, never);
    }
    let mut zero = b.cast(ty.unsigned(), zero);
    // A float's sign and exponent are in its high half, which a widened zero would leave in sight.
    if ty == Scalar::F64 {
        let high = b.binary_with(BinaryOp::Shl, zero, 32);
        zero = b.binary(BinaryOp::Or, zero, high);
    }
    let bits = b.bitcast(ty.unsigned(), value);
    let bits = b.binary(BinaryOp::Xor, bits, zero);
    b.bitcast(ty, bits)
}

/// Hides the result of each instruction that `is_risky`, which must have one result.
pub(super) fn hide_results(
    function: &mut Function,
    is_risky: impl Fn(&Builder<'_>, &Inst) -> bool,
) {
    function.rewrite(|b, inst| {
        if is_risky(b, &inst) {
            let result = b.value(b.scalar(inst.results[0]), inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Hides each constant that `is_risky` where it is selected. A driver makes selections of its own
/// from branches, so the values of exits count too.
pub(super) fn hide_selected_constants(
    function: &mut Function,
    is_risky: impl Fn(Constant) -> bool,
) {
    let mut hidden: FxHashMap<Value, Value> = FxHashMap::default();
    function.rewrite(|b, inst| {
        let risky = match inst.op {
            Op::Const(constant) if is_risky(constant) => Some(inst.results[0]),
            _ => None,
        };
        b.insts.push(inst);
        hidden.extend(risky.map(|value| (value, hide(b, value))));
        None
    });
    let swap = |value: &mut Value| *value = *hidden.get(value).unwrap_or(value);
    function.body.visit_blocks_mut(&mut |block| {
        block.exit.values_mut().iter_mut().for_each(swap);
        for inst in &mut block.insts {
            if let Op::Select(_, yes, no) = &mut inst.op {
                [yes, no].into_iter().for_each(swap);
            }
        }
    });
}
