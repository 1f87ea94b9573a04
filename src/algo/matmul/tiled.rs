//! The product on tensor cores. A group stages slabs of both operands in shared memory, as `cooperative` does, and
//! each of its subgroups multiplies tiles from those.

use std::array::from_fn;

use super::{Adds, Product, Scaling, extents, index, is_k_contiguous, padded};
use crate::Result;
use crate::prelude::*;

/// The side of a group's square of the result.
const SIDE: usize = 128;
/// How far a slab reaches along the sum.
const DEPTH: usize = 32;
/// The side of a tile of the result, and how many a subgroup has down and across.
const TILE: usize = 16;
const DOWN: usize = 4;
const ACROSS: usize = 2;
const SUBGROUPS: usize = SIDE * SIDE / (TILE * DOWN * TILE * ACROSS);
/// The neighbouring elements that an item fetches together, and the most such runs that it has in a slab.
const RUN: usize = 8;
const MOST_RUNS: usize = 8;
/// The narrowest subgroups whose items can fetch a whole slab.
pub(super) const FEWEST_LANES: usize = SIDE * DEPTH / (RUN * MOST_RUNS * SUBGROUPS);

pub(super) fn multiply<T: TileElement, C: DeviceType, const N: usize>(
    product: &mut Product<'_, T, C, N>,
) -> Result<()>
where
    T::Sum: Adds<T, C>,
{
    // Rows are padded by 16 bytes, which avoids bank conflicts and keeps them aligned.
    if const { size_of::<T>() == 1 } {
        in_squares::<T, C, N, { DEPTH + 16 }, { SIDE + 16 }>(product)
    } else {
        in_squares::<T, C, N, { DEPTH + 8 }, { SIDE + 8 }>(product)
    }
}

fn in_squares<
    T: TileElement,
    C: DeviceType,
    const N: usize,
    const A_ROW: usize,
    const B_ROW: usize,
>(
    Product { a, b, c, scaling }: &mut Product<'_, T, C, N>,
) -> Result<()>
where
    T::Sum: Adds<T, C>,
{
    let [batch, m, n] = extents(c.shape());
    let items = SUBGROUPS * a.device().info().subgroup_size;
    let range = NdRange::groups([batch, m.div_ceil(SIDE), n.div_ceil(SIDE)], [1, 1, items]);
    let call = squares::<T, C, N, A_ROW, B_ROW>(
        a,
        is_k_contiguous(*a),
        b,
        is_k_contiguous(*b),
        *scaling,
        c,
    );
    a.device().launch(range, call)
}

/// How many runs of a slab each item fetches.
#[device]
fn runs() -> usize {
    SIDE * DEPTH / RUN / local_linear_range()
}

/// The index `(i, k)` in a slab of an element of one of this item's runs, which is contiguous in the operand's memory.
#[device]
fn slab_index(k_contiguous: bool, run: usize, part: usize) -> (usize, usize) {
    let number = run * local_linear_range() + local_linear_id();
    match k_contiguous {
        true => (number / (DEPTH / RUN), number % (DEPTH / RUN) * RUN + part),
        false => (number % (SIDE / RUN) * RUN + part, number / (SIDE / RUN)),
    }
}

#[device]
fn fetch<T: TileElement, const N: usize>(
    operand: &View<T, N>,
    k_contiguous: bool,
    [batch, start, step]: [usize; 3],
    share: &mut [[T; RUN]; MOST_RUNS],
) {
    for run in 0..runs() {
        for part in 0..RUN {
            let (i, k) = slab_index(k_contiguous, run, part);
            share[run][part] = padded(operand, [batch, start + i, step * DEPTH + k], T::default());
        }
    }
}

#[kernel(fast_math)]
fn squares<T: TileElement, C: DeviceType, const N: usize, const A_ROW: usize, const B_ROW: usize>(
    a: &View<T, N>,
    #[specialize] a_k_contiguous: bool,
    b: &View<T, N>,
    #[specialize] b_k_contiguous: bool,
    scaling: Scaling<C>,
    c: &mut View<C, N>,
) where
    T::Sum: Adds<T, C>,
{
    let [batch, down, across] = group_id();
    let (top, left, own) = (down * SIDE, across * SIDE, subgroup().group_id());
    let in_a_row = SIDE / (TILE * ACROSS);
    let (y, x) = (
        own / in_a_row * (TILE * DOWN),
        own % in_a_row * (TILE * ACROSS),
    );
    let a_slab: &mut [[T; A_ROW]; SIDE] = shared();
    let b_slab: &mut [[T; B_ROW]; DEPTH] = shared();
    let results: &mut [[[T::Sum; TILE]; TILE]; SUBGROUPS] = shared();
    let steps = a.shape()[N - 1].div_ceil(DEPTH);

    let mut sums = [[Tile::<T::Sum, TILE, TILE>::splat(T::Sum::default()); ACROSS]; DOWN];
    let mut a_share = [[T::default(); RUN]; MOST_RUNS];
    let mut b_share = a_share;
    fetch(a, a_k_contiguous, [batch, top, 0], &mut a_share);
    fetch(b, b_k_contiguous, [batch, left, 0], &mut b_share);
    for step in 0..steps {
        barrier();
        for run in 0..runs() {
            for part in 0..RUN {
                let (i, k) = slab_index(a_k_contiguous, run, part);
                a_slab[i][k] = a_share[run][part];
                let (j, k) = slab_index(b_k_contiguous, run, part);
                b_slab[k][j] = b_share[run][part];
            }
        }
        barrier();
        let next = (step + 1).min(steps - 1);
        fetch(a, a_k_contiguous, [batch, top, next], &mut a_share);
        fetch(b, b_k_contiguous, [batch, left, next], &mut b_share);
        let columns: [Tile<T, DEPTH, TILE>; ACROSS] =
            from_fn(|j| Tile::load(b_slab, [0, x + j * TILE]));
        for i in 0..DOWN {
            let rows = Tile::<T, TILE, DEPTH>::load(a_slab, [y + i * TILE, 0]);
            for j in 0..ACROSS {
                sums[i][j] = rows.mul_add(columns[j], sums[i][j]);
            }
        }
    }

    // Each tile goes by way of shared memory, so that plain code can scale it and mind the edges.
    let ([_, m, n], lanes) = (extents(c.shape()), subgroup().max_local_range());
    for i in 0..DOWN {
        for j in 0..ACROSS {
            subgroup().barrier();
            sums[i][j].store(&mut results[own], [0, 0]);
            subgroup().barrier();
            for round in 0..TILE * TILE / lanes {
                let element = round * lanes + subgroup().local_id();
                let (r, s) = (element / TILE, element % TILE);
                let (row, column) = (top + y + i * TILE + r, left + x + j * TILE + s);
                if row < m && column < n {
                    scaling.write(results[own][r][s], &mut c[index(batch, row, column)]);
                }
            }
        }
    }
}
