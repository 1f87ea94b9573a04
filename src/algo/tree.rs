//! How one item alone reduces or scans a long run: as a tree, whose leaves are short.
//!
//! One running total would take a rounding error from each element, and in the end grow too large
//! for an element to change it. Each node of the tree starts a total of its own instead. So no
//! element passes through more than about thirty operations, and a core can overlap the leaves.
//!
//! `None` is the total of no elements, since an operator need not have an identity.

use crate::prelude::*;

/// The elements of a leaf.
const LEAF: usize = 16;
/// The children of each node. Three levels of nodes lie above the leaves.
const FAN_OUT: usize = 8;
const LOWER: usize = LEAF * FAN_OUT;
const UPPER: usize = LOWER * FAN_OUT;
/// The values that a CPU's item computes before it combines them, which fit its fastest cache.
pub(super) const BLOCK: usize = UPPER;
/// The elements of a tree. They are enough to hide the cost of starting a group.
pub(super) const SPAN: usize = UPPER * FAN_OUT;
/// The totals that one item keeps side by side.
const STRIPES: usize = SPAN / LEAF;
/// The items that share a tree on `cpu`, where they are the lanes of its vectors.
pub(super) const LANES: usize = 16;

/// Combines the [`SPAN`] elements from `start`, or those of them that are below `len`.
#[device]
pub(super) fn fold<T: DeviceType>(
    start: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    fold_leaves(start, len, &op, |start| {
        fold_leaf(start, LEAF, len, &element, &op)
    })
}

/// The same for each item of a group of [`LANES`], whose items take neighbouring leaves.
#[device]
pub(super) fn fold_in_lanes<T: DeviceType>(
    start: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    let totals: &mut [T; SPAN / LEAF] = shared();
    for round in 0..SPAN.min(len - start).div_ceil(LEAF * LANES) {
        let leaf = round * LANES + local_linear_id();
        if start + leaf * LEAF < len {
            totals[leaf] = fold_leaf(start + leaf * LEAF, LEAF, len, &element, &op);
        }
    }
    barrier();
    fold_leaves(start, len, &op, |first| totals[first % SPAN / LEAF])
}

/// The same for an operator that commutes, so that each item can take every [`LANES`]th element, and no
/// element moves between lanes.
#[device]
pub(super) fn fold_lanes_apart<T: DeviceType>(
    start: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> T {
    let totals: &mut [T; LANES] = shared();
    let (own, count) = (local_linear_id(), SPAN.min(len - start));
    let element = |k: usize| element(start + k * LANES + own);
    if let Some(total) = fold(0, (count + (LANES - 1 - own)) / LANES, element, &op) {
        totals[own] = total;
    }
    barrier();
    fold_leaf(0, LANES, count, |lane| totals[lane % LANES], &op)
}

/// Combines the [`SPAN`] elements from `start` by an operator that commutes, in loops along a row of
/// `totals`, which a driver can vectorise.
#[device]
pub(super) fn fold_in_stripes<T: DeviceType>(
    start: usize,
    totals: &mut [T; STRIPES],
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    let four = |first: usize| fold_leaf(0, 4, 4, |row| element(first + row * STRIPES), &op);
    for at in 0..STRIPES {
        totals[at] = four(start + at);
    }
    for rows in 1..SPAN / (4 * STRIPES) {
        for at in 0..STRIPES {
            totals[at] = op(totals[at], four(start + rows * 4 * STRIPES + at));
        }
    }
    for at in 0..LOWER {
        totals[at] = fold_leaf(0, 4, 4, |row| totals[at + row * LOWER], &op);
    }
    node(0, LEAF, LOWER, &op, |start, _| {
        Some(fold_leaf(start, LEAF, LOWER, |k| totals[k], &op))
    })
}

/// Combines the totals that `leaf` gives for the start of each leaf.
#[device]
fn fold_leaves<T: DeviceType>(
    start: usize,
    len: usize,
    op: impl Fn(T, T) -> T,
    leaf: impl Fn(usize) -> T,
) -> Option<T> {
    node(start, UPPER, len, &op, |start, _| {
        node(start, LOWER, len, &op, |start, _| {
            node(start, LEAF, len, &op, |start, _| Some(leaf(start)))
        })
    })
}

/// Sets the [`SPAN`] elements of `out` from `start` to `before`, combined with the elements of `x`
/// from `start` through their own. With no `x`, those of `out` are scanned in place.
#[device]
pub(super) fn scan<T: DeviceType>(
    start: usize,
    before: Option<T>,
    x: Option<&[T]>,
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) {
    let len = out.len();
    node(start, UPPER, len, &op, |start, earlier| {
        let before = join(before, earlier, &op);
        node(start, LOWER, len, &op, |start, earlier| {
            let before = join(before, earlier, &op);
            node(start, LEAF, len, &op, |start, earlier| {
                Some(scan_leaf(start, join(before, earlier, &op), x, &op, out))
            })
        })
    });
}

/// Combines the first `count` of `values`, which is not 0. A full block is halved four times, by
/// combining each pair of neighbours, which a CPU can do in vectors. `spare` is half as long.
#[device]
pub(super) fn fold_block<T: DeviceType>(
    values: &mut [T; BLOCK],
    spare: &mut [T; BLOCK / 2],
    mut count: usize,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    if count == BLOCK {
        count = BLOCK / 16;
        halve(values, BLOCK / 2, &op, spare);
        halve(spare, BLOCK / 4, &op, values);
        halve(values, BLOCK / 8, &op, spare);
        halve(spare, count, &op, values);
    }
    let count = count.min(BLOCK);
    node(0, LOWER, count, &op, |start, _| {
        node(start, LEAF, count, &op, |start, _| {
            Some(fold_leaf(start, LEAF, count, |k| values[k % BLOCK], &op))
        })
    })
}

#[device]
fn halve<T: DeviceType>(from: &[T], pairs: usize, op: impl Fn(T, T) -> T, to: &mut [T]) {
    for k in 0..pairs {
        to[k] = op(from[2 * k], from[2 * k + 1]);
    }
}

/// Combines the children of a node, which have `size` elements each. `child` gives the total of
/// one, from its start, which is below `len`, and the total of the node's earlier children.
#[device]
pub(super) fn node<T: DeviceType>(
    start: usize,
    size: usize,
    len: usize,
    op: impl Fn(T, T) -> T,
    mut child: impl FnMut(usize, Option<T>) -> Option<T>,
) -> Option<T> {
    let mut total = None;
    for k in 0..FAN_OUT {
        let start = start + k * size;
        if start >= len {
            break;
        }
        total = join(total, child(start, total), &op);
    }
    total
}

#[device]
fn join<T: DeviceType>(earlier: Option<T>, later: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
    match (earlier, later) {
        (Some(earlier), Some(later)) => Some(op(earlier, later)),
        _ => earlier.or(later),
    }
}

/// Combines the `size` elements from `start`, or those of them that are below `len`, as `start` is.
/// `size` is a multiple of 4.
#[device]
pub(super) fn fold_leaf<T: DeviceType>(
    start: usize,
    size: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> T {
    if start + size <= len {
        // Each four elements are combined apart from the total. That shortens the dependency chain,
        // so that a core can overlap the operations.
        let four = |i: usize| {
            op(
                op(element(i), element(i + 1)),
                op(element(i + 2), element(i + 3)),
            )
        };
        let mut total = four(start);
        for k in 1..size / 4 {
            total = op(total, four(start + 4 * k));
        }
        total
    } else {
        let mut total = element(start);
        for i in start + 1..len {
            total = op(total, element(i));
        }
        total
    }
}

/// Element `i` of a scan's input, which is `x` or else its output.
#[device]
pub(super) fn input<T: DeviceType>(x: Option<&[T]>, out: &[T], i: usize) -> T {
    match x {
        Some(x) => x[i],
        None => out[i],
    }
}

/// Scans the leaf at `start`, and gives its total.
#[device]
fn scan_leaf<T: DeviceType>(
    start: usize,
    before: Option<T>,
    x: Option<&[T]>,
    op: impl Fn(T, T) -> T,
    out: &mut [T],
) -> T {
    let len = out.len();
    let mut total = input(x, out, start);
    match before {
        // Nearly every leaf takes this loop, which has a constant trip count and no branch.
        Some(before) if start + LEAF <= len => {
            out[start] = op(before, total);
            for k in 1..LEAF {
                total = op(total, input(x, out, start + k));
                out[start + k] = op(before, total);
            }
        }
        _ => {
            for i in start..len.min(start + LEAF) {
                if i > start {
                    total = op(total, input(x, out, i));
                }
                out[i] = before.map_or(total, |before| op(before, total));
            }
        }
    }
    total
}
