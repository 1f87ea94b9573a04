//! lanefold's own routines on the worst driver that Vulkan allows, which no real one is.
//!
//! The interpreter runs their IR, rewritten to round a multiply-add twice, to spoil division and
//! square root, and to flush denormals.

use lanefold::prelude::*;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Function, MathOp, Op, Scalar, Value, Values,
};
use lanefold_lang::maths::{Arithmetic, Operation, replacement};

use super::inputs::{edges, operands};
use super::oracle::{FUNCTIONS, Worst, expected};
use crate::support::scaled;

fn routine(operation: Operation, ty: Scalar, arithmetic: Arithmetic) -> Option<&'static Function> {
    let op = match operation {
        Operation::Div => Op::Binary(BinaryOp::Div, Value(0), Value(1)),
        Operation::Rem => Op::Binary(BinaryOp::Rem, Value(0), Value(1)),
        Operation::Math(math) => Op::Math(math, Values::new()),
        Operation::FromHalf | Operation::ToHalf => unreachable!("no function converts"),
    };
    replacement(&op, ty, arithmetic, false)
}

fn float(b: &mut Builder<'_>, ty: Scalar, value: f64) -> Value {
    b.value(ty, Op::Const(Constant::float(ty, value)))
}

fn flushed(b: &mut Builder<'_>, x: Value) -> Value {
    let ty = b.scalar(x);
    let least = if ty == Scalar::F32 {
        f32::MIN_POSITIVE.into()
    } else {
        f64::MIN_POSITIVE
    };
    let (least, zero) = (float(b, ty, least), float(b, ty, 0.0));
    let size = b.value(ty, Op::Math(MathOp::Abs, Values::from_slice(&[x])));
    let tiny = b.compare(CompareOp::Lt, size, least);
    let signed_zero = b.binary(BinaryOp::Mul, x, zero);
    b.select(tiny, signed_zero, x)
}

/// `x` moved up or down by one to two ULP, as its last bit says.
fn spoiled(b: &mut Builder<'_>, x: Value) -> Value {
    let ty = b.scalar(x);
    let step = if ty == Scalar::F32 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let (up, down) = (float(b, ty, 1.0 + step), float(b, ty, 1.0 - step));
    let bits = b.bitcast(ty.unsigned(), x);
    let last = b.binary_with(BinaryOp::And, bits, 1);
    let even = b.compare_with(CompareOp::Eq, last, 0);
    let factor = b.select(even, up, down);
    b.binary(BinaryOp::Mul, x, factor)
}

fn weakened(routine: &Function, fuses: bool, flushes: bool) -> Function {
    let mut function = routine.clone();
    let finish = |b: &mut Builder<'_>, x| if flushes { flushed(b, x) } else { x };
    function.rewrite(|b, inst| {
        let ty = inst
            .results
            .first()
            .map_or(Scalar::Bool, |&result| b.scalar(result));
        let result = match inst.op {
            Op::Math(MathOp::MulAdd, operands) if !fuses => {
                let product = b.binary(BinaryOp::Mul, operands[0], operands[1]);
                let product = finish(b, product);
                b.binary(BinaryOp::Add, product, operands[2])
            }
            op @ (Op::Binary(BinaryOp::Div, ..)
            | Op::Math(MathOp::Sqrt | MathOp::InverseSqrt, _))
                if ty.is_float() =>
            {
                let exact = b.value(ty, op);
                spoiled(b, exact)
            }
            op @ (Op::Binary(..) | Op::Math(..)) if ty.is_float() => b.value(ty, op),
            op => {
                b.define(inst.results, op);
                return None;
            }
        };
        Some(Values::from_slice(&[finish(b, result)]))
    });
    function
}

fn check<T: Float>(ty: Scalar) {
    let rows = operands::<T>(scaled(60));
    let exact: Vec<_> = rows.iter().map(|&row| expected(row)).collect();
    let edges = edges::<T>().len();
    let mut faults = Vec::new();
    let drivers = [
        (false, false, false),
        (false, true, false),
        (true, true, false),
        (true, true, true),
    ];
    for (fuses, flushes, slow_reciprocal) in drivers {
        let arithmetic = Arithmetic {
            fuses,
            slow_reciprocal,
            has_f64: ty == Scalar::F64,
            ..Arithmetic::default()
        };
        for (i, entry) in FUNCTIONS.iter().enumerate() {
            let Some(routine) = routine(entry.operation, ty, arithmetic) else {
                assert_eq!(entry.bound, 0.0, "{} is left to the driver", entry.name);
                continue;
            };
            let (function, mut worst) = (weakened(routine, fuses, flushes), Worst::default());
            let arity = entry.operation.arity();
            // To a function of one operand, the pairs of edges only repeat.
            let skip = if arity == 1 { edges * (edges - 1) } else { 0 };
            for (&row, exact) in rows.iter().zip(&exact).skip(skip) {
                let args = row.map(|x| x.to_bits().to_u64());
                let bits = lanefold_interpret::call(&function, &args[..arity])
                    .unwrap()
                    .unwrap()[0];
                worst.note(
                    entry,
                    row,
                    T::from_bits(Int::from_u64(bits)),
                    exact[i],
                    flushes,
                );
            }
            faults.extend(worst.fault(entry).map(|fault| (fuses, flushes, fault)));
        }
    }
    assert!(faults.is_empty(), "(fuses, flushes, fault): {faults:#?}");
}

#[test]
fn f32_routines_need_only_what_vulkan_promises() {
    check::<f32>(Scalar::F32);
}

#[test]
fn f64_routines_need_only_what_vulkan_promises() {
    check::<f64>(Scalar::F64);
}

#[test]
fn routines_have_no_checks_no_memory_and_no_stray_f64() {
    for entry in FUNCTIONS {
        for ty in [Scalar::F32, Scalar::F64] {
            let Some(function) = routine(entry.operation, ty, Arithmetic::default()) else {
                continue;
            };
            let text = function.to_string();
            assert!(
                function.memories.is_empty() && !text.contains("check"),
                "{text}"
            );
            assert!(ty == Scalar::F64 || !text.contains("f64"), "{text}");
            assert_eq!(
                text.contains("loop"),
                entry.operation == Operation::Rem,
                "{text}"
            );
        }
    }
}
