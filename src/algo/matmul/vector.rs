//! The product with one row or column, whose speed is that of reading the matrix once.
//!
//! A group takes some rows, and divides the sum along them into *parts*. An item adds up one part of a few rows.

use std::array::from_fn;

use super::{
    Adds, Product, Scaling, cooperates, extents, index, is_k_contiguous, padded, transposed,
};
use crate::Result;
use crate::prelude::*;

pub(super) fn multiply<T: DeviceType, A: Adds<T, C>, C: DeviceType, const N: usize>(
    Product { a, b, c, scaling }: &mut Product<'_, T, C, N>,
) -> Result<()> {
    // A product with one row is computed as its transpose.
    let is_transposed = b.shape()[N - 2] != 1;
    let product = match is_transposed {
        true => Product {
            a: *b,
            b: *a,
            c: c.as_view_mut().permuted(transposed())?,
            scaling: *scaling,
        },
        false => Product {
            a: *a,
            b: *b,
            c: c.as_view_mut(),
            scaling: *scaling,
        },
    };
    // Neighbouring items read neighbouring elements: on a GPU a few each, and on a CPU one, as the lanes of a vector.
    match (
        cooperates(product.a.device(), 0),
        is_k_contiguous(product.a),
    ) {
        (true, true) => {
            // If the parts divide the sum evenly, no load has a condition.
            let runs = product.a.shape()[N - 1] / 8;
            let parts = 1 << runs.trailing_zeros().clamp(5, 7);
            in_blocks::<T, A, C, N, 1, 8>(product, [256 / parts, parts], is_transposed)
        }
        (true, false) => {
            let has_room =
                size_of::<A>() <= 4 && product.a.device().info().limits.group_items >= 512;
            in_blocks::<T, A, C, N, 8, 2>(
                product,
                [if has_room { 8 } else { 2 }, 64],
                is_transposed,
            )
        }
        (false, true) => in_blocks::<T, A, C, N, 4, 1>(product, [1, 16], is_transposed),
        (false, false) => in_blocks::<T, A, C, N, 1, 8>(product, [256, 1], is_transposed),
    }
}

/// An item reads `ROWS` rows and `RUN` terms at a time, and a group has so many items across the rows and along them.
fn in_blocks<
    T: DeviceType,
    A: Adds<T, C>,
    C: DeviceType,
    const N: usize,
    const ROWS: usize,
    const RUN: usize,
>(
    Product {
        a,
        b,
        mut c,
        scaling,
    }: Product<'_, T, C, N>,
    [across, parts]: [usize; 2],
    is_transposed: bool,
) -> Result<()> {
    let k_contiguous = is_k_contiguous(a);
    let [batch, rows, _] = extents(a.shape());
    let size = if k_contiguous {
        [1, across, parts]
    } else {
        [1, parts, across]
    };
    let range = NdRange::groups([batch, 1, rows.div_ceil(across * ROWS)], size);
    let call = row_sums::<T, A, C, N, ROWS, RUN>(
        &a,
        k_contiguous,
        &b,
        is_transposed,
        A::default(),
        scaling,
        &mut c,
    );
    a.device().launch(range, call)
}

#[kernel(fast_math)]
fn row_sums<
    T: DeviceType,
    A: Adds<T, C>,
    C: DeviceType,
    const N: usize,
    const ROWS: usize,
    const RUN: usize,
>(
    a: &View<T, N>,
    #[specialize] k_contiguous: bool,
    x: &View<T, N>,
    #[specialize] is_transposed: bool,
    zero: A,
    scaling: Scaling<C>,
    y: &mut View<C, N>,
) {
    let ([batch, _, group], [_, rows, depth]) = (group_id(), extents(a.shape()));
    let ordered = |[_, slow, fast]: [usize; 3]| {
        if k_contiguous {
            (slow, fast)
        } else {
            (fast, slow)
        }
    };
    let ((own, part), (across, parts)) = (ordered(local_id()), ordered(local_range()));
    let top = (group * across + own) * ROWS;
    let partial_sums = shared_slice::<A>(parts * across * ROWS);

    let mut sums = [zero; ROWS];
    let mut add_terms = |step: usize| {
        let first = (step * parts + part) * RUN;
        let terms: [A; RUN] = from_fn(|k| padded(x, [batch, 0, first + k], zero));
        for row in 0..ROWS {
            for k in 0..RUN {
                // The elements' product need not commute.
                let (element, term) = (padded(a, [batch, top + row, first + k], zero), terms[k]);
                sums[row] = sums[row]
                    + if is_transposed {
                        term * element
                    } else {
                        element * term
                    };
            }
        }
    };
    // Apart from the last step, the launch can prove that no term is past the end.
    let steps = depth / (parts * RUN);
    if top < rows {
        (0..steps).for_each(&mut add_terms);
        if depth % (parts * RUN) != 0 {
            add_terms(steps);
        }
    }

    for row in 0..ROWS {
        partial_sums[(part * across + own) * ROWS + row] = sums[row];
    }
    barrier();
    let row = local_linear_id();
    if row < across * ROWS && group * across * ROWS + row < rows {
        let sum = (0..parts).fold(zero, |sum, part| {
            sum + partial_sums[part * across * ROWS + row]
        });
        scaling.write(sum, &mut y[index(batch, group * across * ROWS + row, 0)]);
    }
}
