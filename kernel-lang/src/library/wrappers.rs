//! `Wrapping` and `Reverse`, which change what the operators on a value mean.

use std::cmp::{Ordering, Reverse};
use std::num::Wrapping;
use std::ops;

use lanefold_ir::{BinaryOp, UnaryOp};

use crate::lower::{Flow, Lowering, RecordKind, Val};
use crate::numeric::{Int, divisor};
use crate::ops::*;
use crate::quote::{Callee, Fact};
use crate::types::{Decoder, Field, LayoutKind, Shaped, TypeLayout, TypeShape, shapes};
use crate::{DeviceType, callee, device};

macro_rules! wrappers {
    ($($wrapper:ident $shape:ident)*) => {$(
        impl<T> Shaped for $wrapper<T> {
            const SHAPE: &'static TypeShape = shapes::$shape;
        }

        // SAFETY: std declares it `repr(transparent)`.
        unsafe impl<T: DeviceType> DeviceType for $wrapper<T> {
            const __TYPE: &'static TypeLayout =
                &TypeLayout::of::<Self>(LayoutKind::Struct(Self::SHAPE, &[Field::of::<T>(0)]));

            fn __leaves(&self, out: &mut impl FnMut(u64)) {
                self.0.__leaves(out);
            }

            fn __decode(bytes: &[u8]) -> Self {
                Self(Decoder::of::<Self>(bytes).field())
            }
        }

        impl<T: DevicePartialEq> DevicePartialEq for $wrapper<T> {
            const DEVICE_EQ: Fact = Fact::Parts(&[T::DEVICE_EQ]);
        }
    )*};
}

wrappers!(Wrapping WRAPPING Reverse REVERSE);

#[device(foreign)]
impl<T: PartialOrd> PartialOrd for Reverse<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        PartialOrd::partial_cmp(&other.0, &self.0)
    }
}

#[device(foreign)]
impl<T: Ord> Ord for Reverse<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        Ord::cmp(&other.0, &self.0)
    }
}

impl<T: Int> DevicePartialOrd for Wrapping<T> {
    const DEVICE_PARTIAL_CMP: Fact = Fact::Builtin;
}

impl<T: Int> DeviceOrd for Wrapping<T> {
    const DEVICE_CMP: Fact = Fact::Builtin;
}

/// What std's operators take on the right of a `Wrapping`.
pub trait Wrapped {}

impl<T: Int> Wrapped for T {}
impl<T: Int> Wrapped for Wrapping<T> {}
impl<T: Int> Wrapped for &Wrapping<T> {}

fn number(cx: &mut Lowering<'_>, operand: &Val) -> Flow<Val> {
    let place = cx.target(operand)?;
    match cx.read(&place)? {
        Val::Record(RecordKind::Struct(shape), fields) if shape == shapes::WRAPPING => {
            Ok(fields[0].clone())
        }
        number => Ok(number),
    }
}

#[allow(
    clippy::extra_unused_type_parameters,
    reason = "it is named as the others are"
)]
fn unary<T>(cx: &mut Lowering<'_>, op: UnaryOp, args: &[Val]) -> Flow<Val> {
    let operand = number(cx, &args[0])?;
    let result = cx.unary_operator(op, Fact::Builtin, operand)?;
    Ok(Val::record(shapes::WRAPPING, [result]))
}

/// A kernel's own operators wrap already, but for a division by -1.
fn binary<T: Int>(cx: &mut Lowering<'_>, op: BinaryOp, args: &[Val]) -> Flow<Val> {
    let (left, mut right) = (number(cx, &args[0])?, number(cx, &args[1])?);
    if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
        right = cx.call_fact(callee!(divisor::<T>), vec![left.clone(), right])?;
    }
    let result = cx.binary_operator(op, Fact::Builtin, left, right)?;
    Ok(Val::record(shapes::WRAPPING, [result]))
}

fn assign<T: Int>(cx: &mut Lowering<'_>, op: BinaryOp, args: &[Val]) -> Flow<Val> {
    let (place, result) = (cx.target(&args[0])?, binary::<T>(cx, op, args)?);
    cx.write(&place, &result).map(|()| Val::unit())
}

macro_rules! operators {
    ($($std:ident $(<$right:ident>)? $mirror:ident $constant:ident $lower:ident($op:expr);)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Int $(, $right: Wrapped)?> $mirror $(<$right>)? for Wrapping<T>
        where
            Self: ops::$std $(<$right>)?,
        {
            const $constant: Fact = Fact::Callee(|| {
                Callee::intrinsic(|cx, args| $lower::<T>(cx, $op, args))
            });
        }
    )*};
}

operators! {
    Neg DeviceNeg DEVICE_NEG unary(UnaryOp::Neg);
    Not DeviceNot DEVICE_NOT unary(UnaryOp::Not);
    Add<R> DeviceAdd DEVICE_ADD binary(BinaryOp::Add);
    AddAssign<R> DeviceAddAssign DEVICE_ADD_ASSIGN assign(BinaryOp::Add);
    Sub<R> DeviceSub DEVICE_SUB binary(BinaryOp::Sub);
    SubAssign<R> DeviceSubAssign DEVICE_SUB_ASSIGN assign(BinaryOp::Sub);
    Mul<R> DeviceMul DEVICE_MUL binary(BinaryOp::Mul);
    MulAssign<R> DeviceMulAssign DEVICE_MUL_ASSIGN assign(BinaryOp::Mul);
    Div<R> DeviceDiv DEVICE_DIV binary(BinaryOp::Div);
    DivAssign<R> DeviceDivAssign DEVICE_DIV_ASSIGN assign(BinaryOp::Div);
    Rem<R> DeviceRem DEVICE_REM binary(BinaryOp::Rem);
    RemAssign<R> DeviceRemAssign DEVICE_REM_ASSIGN assign(BinaryOp::Rem);
    BitAnd<R> DeviceBitAnd DEVICE_BITAND binary(BinaryOp::And);
    BitAndAssign<R> DeviceBitAndAssign DEVICE_BITAND_ASSIGN assign(BinaryOp::And);
    BitOr<R> DeviceBitOr DEVICE_BITOR binary(BinaryOp::Or);
    BitOrAssign<R> DeviceBitOrAssign DEVICE_BITOR_ASSIGN assign(BinaryOp::Or);
    BitXor<R> DeviceBitXor DEVICE_BITXOR binary(BinaryOp::Xor);
    BitXorAssign<R> DeviceBitXorAssign DEVICE_BITXOR_ASSIGN assign(BinaryOp::Xor);
    Shl<R> DeviceShl DEVICE_SHL binary(BinaryOp::Shl);
    ShlAssign<R> DeviceShlAssign DEVICE_SHL_ASSIGN assign(BinaryOp::Shl);
    Shr<R> DeviceShr DEVICE_SHR binary(BinaryOp::Shr);
    ShrAssign<R> DeviceShrAssign DEVICE_SHR_ASSIGN assign(BinaryOp::Shr);
}
