//! The product on a CPU: pack both operands into panels, so that an item reads straight through them.

use std::ops::{Add, Mul};

use super::{Accumulator, padded};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

/// An item's block. In `f32` it fills twelve of the sixteen AVX2 registers.
const ROWS: usize = 6;
const COLUMNS: usize = 16;

pub(super) fn multiply<T: DeviceType, A>(
    a: BufferView<'_, T, 2>,
    b: BufferView<'_, T, 2>,
    mut c: BufferViewMut<'_, T, 2>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd + Mul<Output = A> + DeviceMul,
{
    let (a_panels, b_panels) = (packed(a)?, packed(b)?);
    let [m, n] = c.shape();
    // Consecutive items share the wider panel, which stays in the cache.
    let range = NdRange::groups([n.div_ceil(COLUMNS), m.div_ceil(ROWS)], [1, 1]);
    a.device().launch(
        range,
        blocks(&a_panels, &b_panels, a.shape()[1], A::default(), &mut c),
    )
}

fn packed<T: DeviceType, A: Accumulator<T>, const N: usize>(
    operand: BufferView<'_, T, 2>,
) -> Result<Buffer<[A; N]>> {
    let [extent, depth] = operand.shape();
    let mut panels = operand.device().zeros(extent.div_ceil(N) * depth)?;
    operand.device().launch(
        [extent.div_ceil(N), depth],
        pack(&operand, A::default(), &mut panels),
    )?;
    Ok(panels)
}

#[kernel]
fn pack<T: DeviceType, A: Accumulator<T>, const N: usize>(
    operand: &View<T, 2>,
    zero: A,
    panels: &mut [[A; N]],
) {
    let [panel, k] = global_id();
    panels[global_linear_id()] = std::array::from_fn(|i| padded(operand, panel * N + i, k, zero));
}

#[kernel(fast_math)]
fn blocks<T: DeviceType, A>(
    a: &[[A; ROWS]],
    b: &[[A; COLUMNS]],
    depth: usize,
    zero: A,
    c: &mut View<T, 2>,
) where
    A: Accumulator<T> + Add<Output = A> + Mul<Output = A>,
{
    let [across, down] = global_id();
    let mut sums = [[zero; COLUMNS]; ROWS];
    for k in 0..depth {
        let (a, b) = (a[down * depth + k], b[across * depth + k]);
        for i in 0..ROWS {
            for j in 0..COLUMNS {
                sums[i][j] = sums[i][j] + a[i] * b[j];
            }
        }
    }
    // The block goes out through an array with variable indices. Its straight stores are what
    // lets a driver find the vectors above.
    let block = sums;
    let [m, n] = c.shape();
    for i in 0..ROWS.min(m - down * ROWS) {
        for j in 0..COLUMNS.min(n - across * COLUMNS) {
            c[[down * ROWS + i, across * COLUMNS + j]] = A::into_element(block[i][j]);
        }
    }
}
