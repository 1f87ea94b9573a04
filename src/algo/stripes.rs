//! Long sums of numbers on `cpu`. Their addition commutes, so each lane of a vector takes every
//! sixteenth element, and no element moves between lanes.

use std::any::TypeId;

use super::tree;
use crate::Result;
use crate::prelude::*;

const LANES: usize = 16;
/// The elements that one item adds, as a tree.
const STRIPE: usize = tree::BLOCK;
const TILE: usize = LANES * STRIPE;

/// Whether to add `len` values of type `T` in this way.
pub(super) fn suit<T: 'static>(device: &Device, len: usize) -> bool {
    macro_rules! ids {
        ($($ty:ty)*) => { [$(TypeId::of::<$ty>()),*] };
    }
    device.info().backend == Backend::Cpu
        && len >= 4 * TILE
        && ids!(f32 f64 u8 u16 u32 u64 usize i8 i16 i32 i64 isize).contains(&TypeId::of::<T>())
}

pub(super) fn sum<T: DeviceType + Default>(
    len: usize,
    element: impl DeviceFn<(usize,), T>,
    add: impl DeviceFn<(T, T), T>,
    mut out: BufferSliceMut<'_, T>,
) -> Result<()> {
    let (device, tiles, rest) = (&out.device().clone(), len / TILE, len % TILE);
    let (count, mut totals) = (tiles * LANES, device.__scratch(tiles * LANES)?);
    device.launch(
        NdRange::groups(tiles, LANES),
        by_stripe(element, add, &mut totals),
    )?;
    reduce_into!(device, count + rest, &mut out, T::default(), add, |i| {
        if i < count {
            totals[i]
        } else {
            (element)(tiles * TILE + i - count)
        }
    })
}

#[kernel]
fn by_stripe<T: DeviceType>(
    element: impl Fn(usize) -> T,
    add: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let first = group_linear_id() * TILE + local_linear_id();
    if let Some(total) = tree::fold(0, STRIPE, |k| element(first + k * LANES), add) {
        totals[global_linear_id()] = total;
    }
}
