//! The product on a CPU: pack both operands into panels, so that an item reads straight through them.

use std::ops::{Add, Mul};

use super::{Accumulator, padded};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

pub(super) fn multiply<T: DeviceType, A>(
    a: BufferView<'_, T, 2>,
    b: BufferView<'_, T, 2>,
    c: BufferViewMut<'_, T, 2>,
) -> Result<()>
where
    A: Accumulator<T> + Add<Output = A> + DeviceAdd + Mul<Output = A> + DeviceMul,
{
    // `cpu` puts neighbouring items in a vector, and a driver the neighbouring sums of one item.
    // A block is two vectors of `f32` wide, and leaves a few of the sixteen registers free.
    match a.device().info().backend {
        Backend::Cpu => in_blocks::<T, A, 5, 8, 1>(a, b, c),
        _ => in_blocks::<T, A, 6, 16, 16>(a, b, c),
    }
}

/// A group computes a block of `ROWS` and `COLUMNS`, of which each item has `OWN`.
fn in_blocks<T: DeviceType, A, const ROWS: usize, const COLUMNS: usize, const OWN: usize>(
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
    let range = NdRange::groups([n.div_ceil(COLUMNS), m.div_ceil(ROWS)], [1, COLUMNS / OWN]);
    a.device().launch(
        range,
        blocks::<T, A, ROWS, COLUMNS, OWN>(
            &a_panels,
            &b_panels,
            a.shape()[1],
            A::default(),
            &mut c,
        ),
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
fn blocks<T: DeviceType, A, const ROWS: usize, const COLUMNS: usize, const OWN: usize>(
    a: &[[A; ROWS]],
    b: &[[A; COLUMNS]],
    depth: usize,
    zero: A,
    c: &mut View<T, 2>,
) where
    A: Accumulator<T> + Add<Output = A> + Mul<Output = A>,
{
    let [across, down] = group_id();
    let first = if OWN < COLUMNS {
        local_linear_id() * OWN
    } else {
        0
    };
    let mut sums = [[zero; OWN]; ROWS];
    for k in 0..depth {
        let (a, b) = (&a[down * depth + k], &b[across * depth + k]);
        for i in 0..ROWS {
            for j in 0..OWN {
                sums[i][j] = sums[i][j] + a[i] * b[first + j];
            }
        }
    }
    // The block goes out through an array with variable indices. Its straight stores are what
    // lets a driver find the vectors above.
    let block = sums;
    let ([m, n], left) = (c.shape(), across * COLUMNS + first);
    for i in 0..ROWS.min(m - down * ROWS) {
        for j in 0..OWN.min(n.saturating_sub(left)) {
            c[[down * ROWS + i, left + j]] = A::into_element(block[i][j]);
        }
    }
}
