//! Float functions for drivers that lack them or give them loosely.
//!
//! Each is device code, written once for `f32` and `f64`, and handed to the planner as IR. They rely
//! only on what Vulkan promises: `+` and `*` round correctly, but a multiply-add may round twice,
//! division and square root may be a few ULP out, and denormals may flush to zero.

mod algebraic;
mod circular;
mod coefficients;
mod exponential;
mod fused;
mod logarithm;
mod pair;
mod real;
mod rounding;
mod rule;

use std::sync::{Mutex, PoisonError};

use lanefold_ir::{BinaryOp, Builder, Constant, Exit, Function, MathOp, Op, Scalar, Values};
use lanefold_passes::optimize;

use crate::callee;
use crate::lower::routine;
use crate::numeric::halves;
use crate::quote::Fact;
use real::Real;
use rounding::by_adding;
pub use rule::{Arithmetic, Operation};

/// All that a routine's code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    operation: Operation,
    ty: Scalar,
    fuses: bool,
    has_f64: bool,
    slow_reciprocal: bool,
    /// Whether a sum is sure to round to the nearest, as it is in OpenCL.
    rounds_sums: bool,
}

/// The routine to inline in place of `op`, whose result has the type `ty`, if it needs one.
///
/// A routine has no checks and no memory. Its own operations are the driver's, so they must not be
/// replaced in turn.
pub fn replacement(
    op: &Op,
    ty: Scalar,
    arithmetic: Arithmetic,
    fast_math: bool,
) -> Option<&'static Function> {
    static BUILT: Mutex<Vec<(Key, &'static Function)>> = Mutex::new(Vec::new());

    let operation = Operation::of(op, ty)?;
    if !arithmetic.replaces(operation, ty, fast_math) {
        return None;
    }
    let key = Key {
        operation,
        ty,
        fuses: arithmetic.fuses,
        has_f64: arithmetic.has_f64,
        slow_reciprocal: arithmetic.slow_reciprocal && !fast_math,
        rounds_sums: arithmetic.library,
    };
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&(_, function)) = built.iter().find(|entry| entry.0 == key) {
        return Some(function);
    }
    let function: &'static Function = Box::leak(Box::new(build(key)?));
    built.push((key, function));
    Some(function)
}

/// Lowers a routine, and folds its tables into straight code.
fn build(key: Key) -> Option<Function> {
    let (callee, takes_fuses) = match key.ty {
        Scalar::F32 if key.has_f64 && key.operation == Operation::Math(MathOp::MulAdd) => {
            (callee!(fused::mul_add_through_f64), false)
        }
        Scalar::F32 if key.slow_reciprocal && key.operation == Operation::Div => {
            (callee!(algebraic::divide_by_root), false)
        }
        Scalar::F32 => source::<f32>(key)?,
        _ => source::<f64>(key)?,
    };
    let operands = key.operation.operands(key.ty);
    let params: Vec<Scalar> = operands
        .iter()
        .copied()
        .chain(takes_fuses.then_some(Scalar::Bool))
        .collect();
    let general = routine("maths", &params, callee).expect("the routines are valid device code");

    let mut function = Function::new(format!("{:?}", key.operation));
    let mut b = Builder::new(&mut function);
    let inputs = b.fresh(&Vec::from_iter(operands.iter().map(|&ty| ty.into())));
    let fuses = takes_fuses.then(|| b.bool(key.fuses));
    let args: Values = inputs.iter().copied().chain(fuses).collect();
    let results = b.inline(&general, &args);
    function.body = b.finish(Exit::Yield(results));
    function.body.params = inputs;

    optimize::simplify(&mut function);
    if key.slow_reciprocal && key.ty == Scalar::F32 {
        replace_reciprocals(&mut function);
        optimize::simplify(&mut function);
    }
    optimize::remove_dead_params(&mut function);
    Some(function)
}

/// Computes each `1 / x` of a routine from the driver's inverse square root.
fn replace_reciprocals(function: &mut Function) {
    let by_root = routine("maths", &[Scalar::F32], callee!(real::reciprocal_by_root));
    let by_root = by_root.expect("the routines are valid device code");
    let (constants, one) = (function.constants(), Constant::float(Scalar::F32, 1.0));
    function.rewrite(|b, inst| {
        if let Op::Binary(BinaryOp::Div, top, x) = inst.op
            && constants[top.index()] == Some(one)
        {
            return Some(b.inline(&by_root, &[x]));
        }
        b.insts.push(inst);
        None
    });
}

/// The device function for a key, and whether its last parameter is `fuses`.
fn source<T: Real>(key: Key) -> Option<(Fact, bool)> {
    let math = match key.operation {
        Operation::FromHalf => return Some((callee!(halves::widen_in_software), false)),
        Operation::ToHalf => return Some((callee!(halves::narrow_in_software), false)),
        Operation::Div => return Some((callee!(algebraic::divide::<T>), true)),
        Operation::Rem => return Some((callee!(algebraic::remainder::<T>), false)),
        Operation::Math(math) => math,
    };
    Some(match math {
        MathOp::Abs | MathOp::InverseSqrt => return None,
        MathOp::Floor if key.rounds_sums => (callee!(by_adding::floor::<T>), false),
        MathOp::Ceil if key.rounds_sums => (callee!(by_adding::ceil::<T>), false),
        MathOp::Trunc if key.rounds_sums => (callee!(by_adding::trunc::<T>), false),
        MathOp::Round if key.rounds_sums => (callee!(by_adding::round::<T>), false),
        MathOp::RoundTiesEven if key.rounds_sums => {
            (callee!(by_adding::round_ties_even::<T>), false)
        }
        MathOp::Floor => (callee!(rounding::floor::<T>), false),
        MathOp::Ceil => (callee!(rounding::ceil::<T>), false),
        MathOp::Trunc => (callee!(rounding::trunc::<T>), false),
        MathOp::RoundTiesEven => (callee!(rounding::round_ties_even::<T>), false),
        MathOp::MulAdd => (callee!(fused::mul_add::<T>), false),
        MathOp::Round => (callee!(rounding::round::<T>), false),
        MathOp::Sqrt => (callee!(algebraic::sqrt::<T>), true),
        MathOp::Cbrt => (callee!(algebraic::cbrt::<T>), true),
        MathOp::Hypot => (callee!(algebraic::hypot::<T>), false),
        MathOp::Exp => (callee!(exponential::exp::<T>), false),
        MathOp::Exp2 => (callee!(exponential::exp2::<T>), false),
        MathOp::ExpM1 => (callee!(exponential::exp_m1::<T>), false),
        MathOp::Powf => (callee!(exponential::powf::<T>), true),
        MathOp::Sinh => (callee!(exponential::sinh::<T>), false),
        MathOp::Cosh => (callee!(exponential::cosh::<T>), false),
        MathOp::Tanh => (callee!(exponential::tanh::<T>), false),
        MathOp::Ln => (callee!(logarithm::ln::<T>), false),
        MathOp::Log2 => (callee!(logarithm::log2::<T>), false),
        MathOp::Log10 => (callee!(logarithm::log10::<T>), true),
        MathOp::Ln1p => (callee!(logarithm::ln_1p::<T>), false),
        MathOp::Asinh => (callee!(logarithm::asinh::<T>), false),
        MathOp::Acosh => (callee!(logarithm::acosh::<T>), false),
        MathOp::Atanh => (callee!(logarithm::atanh::<T>), false),
        MathOp::Sin => (callee!(circular::sin::<T>), false),
        MathOp::Cos => (callee!(circular::cos::<T>), false),
        MathOp::Tan => (callee!(circular::tan::<T>), false),
        MathOp::Asin => (callee!(circular::asin::<T>), false),
        MathOp::Acos => (callee!(circular::acos::<T>), false),
        MathOp::Atan => (callee!(circular::atan::<T>), false),
        MathOp::Atan2 => (callee!(circular::atan2::<T>), false),
    })
}
