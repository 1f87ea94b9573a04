//! The product on a GPU: a group stages slabs of both operands in shared memory, and fetches the
//! next slab while it multiplies the last (double buffering).
//!
//! A *slab* is the part of an operand that a group needs for `DEPTH` terms of the sum over `k`.

use std::array::from_fn;

use super::{Accumulator, Adds, Product, Scaling, extents, index, is_k_contiguous, padded};
use crate::Result;
use crate::prelude::*;

/// The side of a group's square of the result.
const SIDE: usize = 128;
/// How far a slab reaches along the sum.
const DEPTH: usize = 8;
/// An item's block, which is squares of 4 by 4, spread evenly over the group's square.
const ROWS: usize = 8;
const COLUMNS: usize = 8;
const GROUP: usize = SIDE * SIDE / (ROWS * COLUMNS);
/// What each item fetches of a slab.
const SHARE: usize = SIDE * DEPTH / GROUP;

/// Four columns of padding avoid bank conflicts, and keep rows aligned for wide loads.
type Slab<T> = [[T; SIDE + 4]; DEPTH];

pub(super) const fn shared_bytes<T>() -> usize {
    4 * size_of::<Slab<T>>()
}

pub(super) fn multiply<T: DeviceType, A: Adds<T, C>, C: DeviceType, const N: usize>(
    Product { a, b, c, scaling }: &mut Product<'_, T, C, N>,
) -> Result<()> {
    let [batch, m, n] = extents(c.shape());
    let range = NdRange::groups([batch, m.div_ceil(SIDE), n.div_ceil(SIDE)], [1, 1, GROUP]);
    let call = squares(
        a,
        is_k_contiguous(*a),
        b,
        is_k_contiguous(*b),
        A::default(),
        *scaling,
        c,
    );
    a.device().launch(range, call)
}

/// The index `(i, k)` in a slab of one element of this item's share. A share is contiguous in the
/// operand's memory: along `k` if `k_contiguous`, and otherwise along `i`.
#[device]
fn slab_index(k_contiguous: bool, part: usize) -> (usize, usize) {
    let item = local_linear_id();
    if k_contiguous {
        (
            item / (DEPTH / SHARE),
            item % (DEPTH / SHARE) * SHARE + part,
        )
    } else {
        (item % (SIDE / SHARE) * SHARE + part, item / (SIDE / SHARE))
    }
}

#[device]
fn fetch<T: DeviceType, A: Accumulator<T>, const N: usize>(
    operand: &View<T, N>,
    k_contiguous: bool,
    [batch, start, step]: [usize; 3],
    zero: A,
) -> [A; SHARE] {
    from_fn(|part| {
        let (i, k) = slab_index(k_contiguous, part);
        padded(operand, [batch, start + i, step * DEPTH + k], zero)
    })
}

#[device]
fn stage<T: DeviceType>(slab: &mut Slab<T>, k_contiguous: bool, share: [T; SHARE]) {
    for part in 0..SHARE {
        let (i, k) = slab_index(k_contiguous, part);
        slab[k][i] = share[part];
    }
}

/// Where row or column `i` of a block is in its square.
#[device]
fn spread(block: usize, i: usize, extent: usize) -> usize {
    block * 4 + i % 4 + i / 4 * (4 * SIDE / extent)
}

#[kernel(fast_math)]
fn squares<T: DeviceType, A: Adds<T, C>, C: DeviceType, const N: usize>(
    a: &View<T, N>,
    #[specialize] a_k_contiguous: bool,
    b: &View<T, N>,
    #[specialize] b_k_contiguous: bool,
    zero: A,
    scaling: Scaling<C>,
    c: &mut View<C, N>,
) {
    let [batch, down, across] = group_id();
    let (top, left) = (down * SIDE, across * SIDE);
    // 32 neighbouring items cover 4 by 8 blocks, and so read few distinct elements.
    let item = local_linear_id();
    let (y, x) = (item / 64 * 4 + item % 32 / 8, item / 32 % 2 * 8 + item % 8);
    let a_slabs: &mut [Slab<A>; 2] = shared();
    let b_slabs: &mut [Slab<A>; 2] = shared();
    let steps = a.shape()[N - 1].div_ceil(DEPTH);

    let mut sums = [[zero; COLUMNS]; ROWS];
    let shares = |step: usize| {
        (
            fetch(a, a_k_contiguous, [batch, top, step], zero),
            fetch(b, b_k_contiguous, [batch, left, step], zero),
        )
    };
    let (a_share, b_share) = shares(0);
    stage(&mut a_slabs[0], a_k_contiguous, a_share);
    stage(&mut b_slabs[0], b_k_contiguous, b_share);
    for step in 0..steps {
        barrier();
        // Staging these at the start of the next iteration would take an NVIDIA GPU a tenth longer.
        let (a_share, b_share) = shares((step + 1).min(steps - 1));
        for k in 0..DEPTH {
            let b: [A; COLUMNS] = from_fn(|j| b_slabs[step % 2][k][spread(x, j, COLUMNS)]);
            for i in 0..ROWS {
                let a = a_slabs[step % 2][k][spread(y, i, ROWS)];
                for j in 0..COLUMNS {
                    sums[i][j] = sums[i][j] + a * b[j];
                }
            }
        }
        stage(&mut a_slabs[1 - step % 2], a_k_contiguous, a_share);
        stage(&mut b_slabs[1 - step % 2], b_k_contiguous, b_share);
    }
    let [_, m, n] = extents(c.shape());
    for i in 0..ROWS {
        for j in 0..COLUMNS {
            let (row, column) = (top + spread(y, i, ROWS), left + spread(x, j, COLUMNS));
            if row < m && column < n {
                scaling.write(sums[i][j], &mut c[index(batch, row, column)]);
            }
        }
    }
}
