//! The product on a CPU: pack both operands into panels, so that an item reads straight through them.

use super::{Accumulator, Adds, Product, Scaling, extents, index, padded};
use crate::Result;
use crate::prelude::*;

pub(super) fn multiply<T: DeviceType, A: Adds<T, C>, C: DeviceType, const N: usize>(
    product: &mut Product<'_, T, C, N>,
) -> Result<()> {
    // `cpu` puts neighbouring items in a vector, and a driver the neighbouring sums of one item.
    // A block is two vectors of `f32` wide, and leaves a few of the sixteen registers free.
    match product.a.device().info().backend {
        Backend::Cpu => in_blocks::<T, A, C, N, 5, 8, 1>(product),
        _ => in_blocks::<T, A, C, N, 6, 16, 16>(product),
    }
}

/// A group computes a block of `ROWS` and `COLUMNS`, of which each item has `OWN`.
fn in_blocks<
    T: DeviceType,
    A: Adds<T, C>,
    C: DeviceType,
    const N: usize,
    const ROWS: usize,
    const COLUMNS: usize,
    const OWN: usize,
>(
    Product { a, b, c, scaling }: &mut Product<'_, T, C, N>,
) -> Result<()> {
    let (a_panels, b_panels) = (packed(*a)?, packed(*b)?);
    let [batch, m, n] = extents(c.shape());
    // Consecutive items share the wider panel, which stays in the cache.
    let range = NdRange::groups(
        [batch, n.div_ceil(COLUMNS), m.div_ceil(ROWS)],
        [1, 1, COLUMNS / OWN],
    );
    let depth = a.shape()[N - 1];
    let call = blocks::<T, A, C, N, ROWS, COLUMNS, OWN>(
        &a_panels,
        &b_panels,
        depth,
        A::default(),
        *scaling,
        c,
    );
    a.device().launch(range, call)
}

fn packed<T: DeviceType, A: Accumulator<T>, const N: usize, const WIDTH: usize>(
    operand: BufferView<'_, T, N>,
) -> Result<Buffer<[A; WIDTH]>> {
    let [batch, extent, depth] = extents(operand.shape());
    let shape = [batch, extent.div_ceil(WIDTH), depth];
    let mut panels = operand.device().__scratch(shape.iter().product())?;
    (operand.device()).launch(shape, pack(&operand, A::default(), &mut panels))?;
    Ok(panels)
}

#[kernel]
fn pack<T: DeviceType, A: Accumulator<T>, const N: usize, const WIDTH: usize>(
    operand: &View<T, N>,
    zero: A,
    panels: &mut [[A; WIDTH]],
) {
    let [batch, panel, k] = global_id();
    panels[global_linear_id()] =
        std::array::from_fn(|i| padded(operand, [batch, panel * WIDTH + i, k], zero));
}

#[kernel(fast_math)]
fn blocks<
    T: DeviceType,
    A: Adds<T, C>,
    C: DeviceType,
    const N: usize,
    const ROWS: usize,
    const COLUMNS: usize,
    const OWN: usize,
>(
    a: &[[A; ROWS]],
    b: &[[A; COLUMNS]],
    depth: usize,
    zero: A,
    scaling: Scaling<C>,
    c: &mut View<C, N>,
) {
    let ([batch, across, down], [_, b_count, a_count]) = (group_id(), group_range());
    let (a_panel, b_panel) = (batch * a_count + down, batch * b_count + across);
    let first = if OWN < COLUMNS {
        local_linear_id() * OWN
    } else {
        0
    };
    let mut sums = [[zero; OWN]; ROWS];
    for k in 0..depth {
        let (a, b) = (&a[a_panel * depth + k], &b[b_panel * depth + k]);
        for i in 0..ROWS {
            for j in 0..OWN {
                sums[i][j] = sums[i][j] + a[i] * b[first + j];
            }
        }
    }
    // The block goes out through an array with variable indices. Its straight stores are what
    // lets a driver find the vectors above.
    let block = sums;
    let ([_, m, n], left) = (extents(c.shape()), across * COLUMNS + first);
    for i in 0..ROWS.min(m - down * ROWS) {
        for j in 0..OWN.min(n.saturating_sub(left)) {
            scaling.write(block[i][j], &mut c[index(batch, down * ROWS + i, left + j)]);
        }
    }
}
