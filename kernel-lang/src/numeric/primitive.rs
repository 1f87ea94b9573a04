//! The few numeric steps that are single instructions. All else is device code made of these.

use lanefold_ir::{BinaryOp, MathOp, Op, Scalar, UnaryOp, Values};

use super::{Float, Int};
use crate::lower::{Flow, Lowering, Val};
use crate::types::LayoutKind;
use crate::{DeviceType, callee, device};

/// Keeps [`Int`] to the types that have it here.
pub trait Sealed {}

/// The high half of the full product.
#[device]
#[intrinsic(with!(binary, BinaryOp::MulHigh))]
pub fn mul_high<T: Int>(a: T, b: T) -> T {
    match T::BITS {
        128 => T::from_u128(super::wide::high_product(
            a.to_u128(),
            b.to_u128(),
            T::SIGNED,
        )),
        _ => T::from_u128(a.to_u128().wrapping_mul(b.to_u128()) >> T::BITS),
    }
}

/// `value as B`.
#[device]
#[intrinsic(cast::<B>)]
pub fn convert<A: Int, B: Int>(value: A) -> B {
    B::from_u128(value.to_u128())
}

/// The bits of `value`, with zeros above them.
pub fn zero_extended<T: Int>(value: T) -> u128 {
    value.to_u128() & u128::MAX >> (128 - T::BITS)
}

/// Runs one of std's functions on the host: the `f64` one for `f64`, and else the `f32` one.
#[inline]
pub fn on_host<T: Float, const N: usize>(
    operands: [T; N],
    narrow: impl FnOnce([f32; N]) -> f32,
    wide: impl FnOnce([f64; N]) -> f64,
) -> T {
    if size_of::<T>() == 8 {
        T::from_f64(wide(operands.map(T::to_f64)))
    } else {
        T::from_f32(narrow(operands.map(T::to_f32)))
    }
}

/// [`on_host`], for one operand.
#[inline]
pub fn apply<T: Float>(x: T, narrow: fn(f32) -> f32, wide: fn(f64) -> f64) -> T {
    on_host([x], |[x]| narrow(x), |[x]| wide(x))
}

/// [`on_host`], for two operands.
#[inline]
pub fn apply2<T: Float>(x: T, y: T, narrow: fn(f32, f32) -> f32, wide: fn(f64, f64) -> f64) -> T {
    on_host([x, y], |[x, y]| narrow(x, y), |[x, y]| wide(x, y))
}

/// The IR's type for `T`, which `f16` and `bf16` lack.
fn scalar_of<T: DeviceType>() -> Option<Scalar> {
    match T::__TYPE.kind {
        LayoutKind::Scalar(scalar) => Some(scalar),
        _ => None,
    }
}

/// Lowers `as T`.
pub fn cast<T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    cx.convert(T::__TYPE, &args[0])
}

/// Lowers the reading of an `F`'s bits as a `T`.
pub fn transmute<F: DeviceType, T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let (from, mut words) = (cx.flatten(F::__TYPE, &args[0])?, Values::new());
    T::__TYPE.leaves(&mut |ty| words.push(cx.b.bitcast(ty, from[words.len()])));
    Ok(cx.unflatten(T::__TYPE, &words))
}

/// Lowers an operation on one number.
pub fn unary(cx: &mut Lowering<'_>, op: UnaryOp, args: &[Val]) -> Flow<Val> {
    if let Some(wide) = cx.wide(&args[0])? {
        return Ok(cx.wide_unary(op, wide));
    }
    let value = cx.scalar(&args[0])?;
    Ok(Val::Scalar(cx.b.unary(op, value)))
}

/// Lowers an operation on two numbers. A shift's amount is converted to the type of the first.
pub fn binary(cx: &mut Lowering<'_>, op: BinaryOp, args: &[Val]) -> Flow<Val> {
    if let Some(wide) = cx.wide(&args[0])? {
        return cx.wide_binary(op, wide, &args[1]);
    }
    let (a, b) = (cx.scalar(&args[0])?, cx.scalar(&args[1])?);
    let b = cx.cast(cx.b.scalar(a), b);
    Ok(Val::Scalar(cx.binary(op, a, b)))
}

/// Lowers a float function.
pub fn math<T: Float>(cx: &mut Lowering<'_>, op: MathOp, args: &[Val]) -> Flow<Val> {
    widened::<T>(cx, args, &|operands| Op::Math(op, operands))
}

/// Lowers `min` or `max` of floats.
pub fn extreme<T: Float>(cx: &mut Lowering<'_>, op: BinaryOp, args: &[Val]) -> Flow<Val> {
    widened::<T>(cx, args, &|operands| {
        Op::Binary(op, operands[0], operands[1])
    })
}

/// Appends one operation, which works in `f32` if the IR has no `T`.
fn widened<T: Float>(cx: &mut Lowering<'_>, args: &[Val], op: &dyn Fn(Values) -> Op) -> Flow<Val> {
    let native = scalar_of::<T>();
    let mut operands = Values::new();
    for arg in args {
        let operand = match native {
            Some(_) => arg.clone(),
            None => cx.call_fact(callee!(T::to_f32), vec![arg.clone()])?,
        };
        operands.push(cx.scalar(&operand)?);
    }
    let result = Val::Scalar(cx.b.value(native.unwrap_or(Scalar::F32), op(operands)));
    match native {
        Some(_) => Ok(result),
        None => cx.call_fact(callee!(T::from_f32), vec![result]),
    }
}
