//! A value of any type as 16-bit parts. One such part and a flag fit an atomic that every device has, so a group
//! can pass the value to another with no fence.

use lanefold_ir::{BinaryOp, Scalar, Values};

use super::only_in_kernels;
use crate::lower::{Flow, Lowering, Val};
use crate::{DeviceType, device};

/// How many parts [`map_halves`] finds in a `T`, unless that holds a `bool`, which it does not take.
pub fn half_count<T: DeviceType>() -> Option<usize> {
    let mut count = Some(0);
    T::__TYPE.leaves(&mut |leaf| {
        let sum = count.filter(|_| leaf != Scalar::Bool);
        count = sum.map(|sum| sum + leaf.bits().div_ceil(16) as usize);
    });
    count
}

/// `value`, with each part replaced by the low 16 bits of what `map` gives for its number and its bits.
#[device]
#[intrinsic(lower_map_halves::<T>)]
pub fn map_halves<T: DeviceType>(_value: T, _map: impl Fn(usize, u32) -> u32) -> T {
    only_in_kernels("map_halves")
}

fn lower_map_halves<T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let (mut leaves, mut number) = (Values::new(), 0);
    for leaf in cx.flatten(T::__TYPE, &args[0])? {
        let ty = cx.b.scalar(leaf);
        let (bits, mut mapped) = (
            cx.b.bitcast(ty.unsigned(), leaf),
            cx.b.constant(ty.unsigned(), 0),
        );
        for shift in (0..ty.bits().into()).step_by(16) {
            let half = cx.b.binary_with(BinaryOp::Shr, bits, shift);
            let half = cx.b.cast(Scalar::U32, half);
            let half = cx.b.binary_with(BinaryOp::And, half, 0xffff);
            let operands = vec![Val::Scalar(cx.usize(number)), Val::Scalar(half)];
            let half = cx.call(&args[1], operands)?;
            let half = cx.scalar(&half)?;
            let half = cx.b.binary_with(BinaryOp::And, half, 0xffff);
            let half = cx.b.cast(ty.unsigned(), half);
            let half = cx.b.binary_with(BinaryOp::Shl, half, shift);
            mapped = cx.b.binary(BinaryOp::Or, mapped, half);
            number += 1;
        }
        leaves.push(cx.b.bitcast(ty, mapped));
    }
    Ok(cx.unflatten(T::__TYPE, &leaves))
}
