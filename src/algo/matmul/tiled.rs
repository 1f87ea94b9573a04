//! The product on tensor cores. A group stages slabs of both operands in shared memory, as `cooperative` does, and
//! each of its subgroups multiplies tiles from those.

use std::array::from_fn;
use std::ops::{Add, Mul};

use super::{Accumulator, Adds, Product, Scaling, extents, index, is_k_contiguous};
use crate::Result;
use crate::prelude::*;

/// The side of a group's square of the result.
const SIDE: usize = 128;
/// The side of a tile of the result, and how many a subgroup has down and across.
const TILE: usize = 16;
const TILES: usize = 4;
const SUBGROUPS: usize = (SIDE / (TILE * TILES)).pow(2);
/// A slab reaches so many tiles of an operand along the sum, each of 32 bytes. With half as many, an H100 takes a
/// sixth longer. With more, or with two slabs in turn, Vulkan's 48 KiB of shared memory do not suffice.
const SLICES: usize = 4;
const RUN_BYTES: usize = 16;
/// In narrower subgroups, an item's sums would not fit its registers.
pub(super) const FEWEST_LANES: usize = 32;
const MOST_LINES: usize = SIDE * SLICES * 32 / (RUN_BYTES * SUBGROUPS * FEWEST_LANES);

pub(super) fn multiply<T: TileElement, C: DeviceType, const N: usize>(
    product: &mut Product<'_, T, C, N>,
) -> Result<()>
where
    T::Sum: Adds<T, C>,
{
    // Rows are padded by 16 bytes, which avoids bank conflicts and keeps them aligned.
    if const { size_of::<T>() == 1 } {
        in_squares::<T, C, N, 32, { 32 * SLICES + 16 }, { SIDE + 16 }>(product)
    } else {
        in_squares::<T, C, N, 16, { 16 * SLICES + 8 }, { SIDE + 8 }>(product)
    }
}

fn in_squares<
    T: TileElement,
    C: DeviceType,
    const N: usize,
    const TERMS: usize,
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
    let call = squares::<T, C, N, TERMS, A_ROW, B_ROW>(
        a,
        Share::new(*a, TERMS * SLICES, items, true),
        b,
        Share::new(*b, TERMS * SLICES, items, false),
        *scaling,
        scaling.beta.is_some(),
        c,
    );
    a.device().launch(range, call)
}

/// What one item fetches of an operand's slab: a run of 16 bytes from each of some neighbouring *lines*, which are
/// rows or columns, whichever are contiguous.
#[derive(Clone, Copy, DeviceType)]
struct Share {
    /// Whether a line lies along the sum.
    k_contiguous: bool,
    /// How many consecutive items take neighbouring runs, before others take the next lines.
    together: usize,
    /// How many items it takes to cover all lines.
    across: usize,
    lines: usize,
    run: usize,
    /// Whether each run lies wholly inside the operand, or wholly outside.
    is_whole: bool,
}

type Fetched<T> = [[T; RUN_BYTES]; MOST_LINES];

impl Share {
    /// For a slab in shared memory whose rows lie along the sum, or else across it.
    fn new<T: DeviceType, const N: usize>(
        operand: BufferView<'_, T, N>,
        depth: usize,
        items: usize,
        has_rows_along_k: bool,
    ) -> Self {
        let (k_contiguous, run) = (is_k_contiguous(operand), RUN_BYTES / size_of::<T>());
        let (count, len) = if k_contiguous {
            (SIDE, depth)
        } else {
            (depth, SIDE)
        };
        let lines = count * len / (items * run);
        Self {
            k_contiguous,
            // If the slab is the operand's transpose, the items of one line all store to the same banks.
            together: if k_contiguous == has_rows_along_k {
                len / run
            } else {
                2
            },
            across: count / lines,
            lines,
            run,
            is_whole: operand.shape()[N - 2 + usize::from(k_contiguous)].is_multiple_of(run),
        }
    }
}

#[device]
impl Share {
    /// Turns an index `[i, k]` into a line and a place along it, or back.
    fn oriented(self, [one, other]: [usize; 2]) -> [usize; 2] {
        if self.k_contiguous {
            [one, other]
        } else {
            [other, one]
        }
    }

    /// The line and the place in a slab where this item's share starts.
    fn start(self) -> [usize; 2] {
        let (team, member) = (
            local_linear_id() / self.together,
            local_linear_id() % self.together,
        );
        [
            team % self.across * self.lines,
            (team / self.across * self.together + member) * self.run,
        ]
    }

    /// Takes from the slab at `[i, k]`. Past the operand's edge it reads the last elements again, so that no
    /// load is in a branch. Those count as zeros past the end of the sum, and elsewhere reach no result.
    fn fetch<T: TileElement, const N: usize>(
        self,
        operand: &View<T, N>,
        [batch, i, k]: [usize; 3],
    ) -> Fetched<T> {
        let [_, extent, depth] = extents(operand.shape());
        let ([lines, len], origin, start) = (
            self.oriented([extent, depth]),
            self.oriented([i, k]),
            self.start(),
        );
        let (first_line, first) = (origin[0] + start[0], origin[1] + start[1]);
        let mut fetched = [[T::default(); RUN_BYTES]; MOST_LINES];
        for line in 0..self.lines {
            for part in 0..self.run {
                let place = match self.is_whole {
                    true => first.min(len - self.run) + part,
                    false => (first + part).min(len - 1),
                };
                let [i, k] = self.oriented([(first_line + line).min(lines - 1), place]);
                let element = operand[index(batch, i, k)];
                if self.oriented([first_line + line, first + part])[1] < depth {
                    fetched[line][part] = element;
                }
            }
        }
        fetched
    }

    /// Calls `put` with each element and its index `[i, k]` in the slab.
    fn stage<T: TileElement>(self, fetched: &Fetched<T>, mut put: impl FnMut([usize; 2], T)) {
        let start = self.start();
        for line in 0..self.lines {
            for part in 0..self.run {
                put(
                    self.oriented([start[0] + line, start[1] + part]),
                    fetched[line][part],
                );
            }
        }
    }
}

#[kernel(fast_math)]
fn squares<
    T: TileElement,
    C: DeviceType,
    const N: usize,
    const TERMS: usize,
    const A_ROW: usize,
    const B_ROW: usize,
>(
    a: &View<T, N>,
    #[specialize] a_share: Share,
    b: &View<T, N>,
    #[specialize] b_share: Share,
    scaling: Scaling<C>,
    #[specialize] has_beta: bool,
    c: &mut View<C, N>,
) where
    T::Sum: Adds<T, C>,
{
    let [batch, down, across] = group_id();
    let (top, left, own) = (down * SIDE, across * SIDE, subgroup().group_id());
    let (block, depth) = (TILE * TILES, TERMS * SLICES);
    let (y, x) = (own / (SIDE / block) * block, own % (SIDE / block) * block);
    let a_slab: &mut [[T; A_ROW]; SIDE] = shared();
    let b_slab = shared_slice::<[T; B_ROW]>(depth);
    let steps = a.shape()[N - 1].div_ceil(depth);

    let mut sums = [[Tile::<T::Sum, TILE, TILE>::splat(T::Sum::default()); TILES]; TILES];
    a_share.stage(&a_share.fetch(a, [batch, top, 0]), |[i, k], it| {
        a_slab[i][k] = it
    });
    b_share.stage(&b_share.fetch(b, [batch, left, 0]), |[j, k], it| {
        b_slab[k][j] = it
    });
    for step in 0..steps {
        barrier();
        // What is fetched stays within one iteration, so that it is never taken apart into elements.
        let next = (step + 1).min(steps - 1) * depth;
        let (a_next, b_next) = (
            a_share.fetch(a, [batch, top, next]),
            b_share.fetch(b, [batch, left, next]),
        );
        for slice in 0..SLICES {
            let k = slice * TERMS;
            let rows: [Tile<T, TILE, TERMS>; TILES] =
                from_fn(|i| Tile::load(a_slab, [y + i * TILE, k]));
            let columns: [Tile<T, TERMS, TILE>; TILES] =
                from_fn(|j| Tile::load(b_slab, [k, x + j * TILE]));
            for i in 0..TILES {
                for j in 0..TILES {
                    sums[i][j] = rows[i].mul_add(columns[j], sums[i][j]);
                }
            }
        }
        barrier();
        a_share.stage(&a_next, |[i, k], it| a_slab[i][k] = it);
        b_share.stage(&b_next, |[j, k], it| b_slab[k][j] = it);
    }
    // With no branch between them, a lane's neighbouring elements are written at once.
    let beta = has_beta.then(|| scaling.beta.unwrap());
    write_block(
        sums,
        Scaling { beta, ..scaling },
        [batch, top + y, left + x],
        c,
    );
}

/// Each tile goes by way of shared memory, so that plain code can scale it and mind the edges. A lane takes
/// neighbouring elements of one row.
#[device]
fn write_block<S, C: DeviceType, const N: usize>(
    sums: [[Tile<S, TILE, TILE>; TILES]; TILES],
    scaling: Scaling<C>,
    [batch, top, left]: [usize; 3],
    c: &mut View<C, N>,
) where
    S: TileElement + Accumulator<C> + Add<Output = S> + Mul<Output = S>,
{
    let results: &mut [[[S; TILE]; TILE]; SUBGROUPS] = shared();
    let (results, each) = (
        &mut results[subgroup().group_id()],
        TILE * TILE / subgroup().max_local_range(),
    );
    let (r, first) = (
        subgroup().local_id() / (TILE / each),
        subgroup().local_id() % (TILE / each) * each,
    );
    // All are taken before any is written, or every barrier of the kernel would have to order buffers.
    let mut own = [[[S::default(); TILE * TILE / FEWEST_LANES]; TILES]; TILES];
    for i in 0..TILES {
        for j in 0..TILES {
            subgroup().barrier();
            sums[i][j].store(results, [0, 0]);
            subgroup().barrier();
            for part in 0..each {
                own[i][j][part] = results[r][first + part];
            }
        }
    }
    let [_, m, n] = extents(c.shape());
    for i in 0..TILES {
        for j in 0..TILES {
            for part in 0..each {
                let (row, column) = (top + i * TILE + r, left + j * TILE + first + part);
                if row < m && column < n {
                    scaling.write(own[i][j][part], &mut c[index(batch, row, column)]);
                }
            }
        }
    }
}
