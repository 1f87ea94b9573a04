//! Reductions and scans along one axis of a view.
//!
//! Each item takes a *chunk* of consecutive elements of one line. The totals of the chunks are a
//! shorter view, which is reduced or scanned in the same way.

use std::cmp::Reverse;

use super::reduction::{GROUP, GROUP_TILE, fold_in_group, suits_group};
use super::{expect_shape, tree, was_queued};
use crate::Result;
use crate::prelude::*;

/// The elements of a chunk.
const CHUNK: usize = 64;
/// The shortest line that keeps a group busy.
const GROUP_LINE: usize = 256;

/// Sets each element of `out` to `identity` and then the elements of its line of `x` along `axis`,
/// combined by `op` in that order. `out` has the shape of `x`, but an extent of 1 on `axis`.
pub fn reduce_axis<T: DeviceType, const N: usize>(
    x: &impl AsView<T, N>,
    axis: usize,
    out: &mut impl AsViewMut<T, N>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    let (x, mut out) = (x.as_view(), out.as_view_mut());
    let len = x.extent(axis)?;
    expect_shape(&replaced(x.shape(), axis, 1), &out.shape())?;
    if len == 0 {
        return out.fill(identity);
    }
    let (order, axis) = memory_order(x, axis);
    reduce_lines(x.permuted(order)?, axis, out.permuted(order)?, identity, op)
}

/// Sets each element of `out` to the elements of `x` along `axis` up to and including its own,
/// combined by `op`. The two have one shape.
pub fn scan_axis<T: DeviceType, const N: usize>(
    x: &impl AsView<T, N>,
    axis: usize,
    out: &mut impl AsViewMut<T, N>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    let (x, out) = (x.as_view(), out.as_view_mut());
    x.extent(axis)?;
    expect_shape(&x.shape(), &out.shape())?;
    let (order, axis) = memory_order(x, axis);
    scan_lines(x.permuted(order)?, axis, out.permuted(order)?, op)
}

/// `all`, with `number` for `axis`.
#[device]
fn replaced<const N: usize>(all: [usize; N], axis: usize, number: usize) -> [usize; N] {
    std::array::from_fn(|other| if other == axis { number } else { all[other] })
}

/// The axes of `x` from the slowest in memory to the fastest, and the place of `axis` among them.
pub(super) fn memory_order<T: DeviceType, const N: usize>(
    x: BufferView<'_, T, N>,
    axis: usize,
) -> ([usize; N], usize) {
    let mut order: [usize; N] = std::array::from_fn(|axis| axis);
    order.sort_by_key(|&axis| (x.shape()[axis] > 1, Reverse(x.strides()[axis])));
    (order, order.iter().take_while(|&&it| it != axis).count())
}

pub(super) fn scratch<T: DeviceType, const N: usize>(
    device: &Device,
    shape: [usize; N],
) -> Result<NdBuffer<T, N>> {
    device.__scratch(shape.iter().product())?.into_shape(shape)
}

fn reduce_lines<T: DeviceType, const N: usize>(
    x: BufferView<'_, T, N>,
    axis: usize,
    mut out: BufferViewMut<'_, T, N>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    let (device, len) = (x.device(), x.shape()[axis]);
    if x.is_empty() {
        return Ok(());
    }
    let mut totals = None;
    let mut queue = |by_group: bool| {
        let parts = len.div_ceil(if by_group { GROUP_TILE } else { CHUNK });
        let shape = replaced(x.shape(), axis, parts);
        totals = (parts > 1).then(|| scratch(device, shape)).transpose()?;
        let mut totals = (totals.as_mut()).map_or(out.as_view_mut(), NdBuffer::view_mut);
        let identity = (parts == 1).then_some(identity);
        match by_group {
            true => {
                let groups = NdRange::groups(shape, replaced([1; N], axis, GROUP));
                device.launch(groups, total_tiles(&x, identity, op, &mut totals))
            }
            false => device.launch(shape, total_chunks(&x, axis, identity, op, &mut totals)),
        }
    };
    let by_group = axis == N - 1 && len >= GROUP_LINE && suits_group::<T>(device);
    if !(by_group && was_queued(queue(true))?) {
        queue(false)?;
    }
    match totals {
        Some(totals) => reduce_lines(totals.view(), axis, out, identity, op),
        None => Ok(()),
    }
}

fn scan_lines<T: DeviceType, const N: usize>(
    x: BufferView<'_, T, N>,
    axis: usize,
    mut out: BufferViewMut<'_, T, N>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    if x.is_empty() {
        return Ok(());
    }
    let (device, chunks) = (x.device(), x.shape()[axis].div_ceil(CHUNK));
    // The last chunk's total is before no other.
    let before = replaced(x.shape(), axis, chunks - 1);
    let (mut totals, mut carries) = (scratch(device, before)?, scratch(device, before)?);
    device.launch(before, total_chunks(&x, axis, None, op, &mut totals))?;
    scan_lines(totals.view(), axis, carries.view_mut(), op)?;
    let range = replaced(x.shape(), axis, chunks);
    device.launch(range, scan_chunks(&x, axis, &carries, op, &mut out))
}

/// The total of each group's tile of the last axis, after `identity`.
#[kernel]
fn total_tiles<T: DeviceType, const N: usize>(
    x: &View<T, N>,
    identity: Option<T>,
    op: impl Fn(T, T) -> T,
    totals: &mut View<T, N>,
) {
    let at = group_id::<N>();
    let element = |i: usize| x[replaced(at, N - 1, i)];
    if let Some(total) = fold_in_group(at[N - 1] * GROUP_TILE, x.shape()[N - 1], element, op) {
        totals[at] = identity.map_or(total, |identity| op(identity, total));
    }
}

/// The total of each item's chunk, after `identity`.
#[kernel]
fn total_chunks<T: DeviceType, const N: usize>(
    x: &View<T, N>,
    #[specialize] axis: usize,
    identity: Option<T>,
    op: impl Fn(T, T) -> T,
    totals: &mut View<T, N>,
) {
    let at = global_id::<N>();
    let element = |i: usize| x[replaced(at, axis, i)];
    let total = tree::fold_leaf(at[axis] * CHUNK, CHUNK, x.shape()[axis], element, op);
    totals[at] = identity.map_or(total, |identity| op(identity, total));
}

/// Scans each item's chunk. `carries` holds the total of each line through each chunk but its last.
#[kernel]
fn scan_chunks<T: DeviceType, const N: usize>(
    x: &View<T, N>,
    #[specialize] axis: usize,
    carries: &View<T, N>,
    op: impl Fn(T, T) -> T,
    out: &mut View<T, N>,
) {
    let at = global_id::<N>();
    let along = |i: usize| replaced(at, axis, i);
    let (chunk, start) = (at[axis], at[axis] * CHUNK);
    let before = (chunk > 0).then(|| carries[along(chunk - 1)]);
    let mut total = x[along(start)];
    for i in start..x.shape()[axis].min(start + CHUNK) {
        if i > start {
            total = op(total, x[along(i)]);
        }
        out[along(i)] = before.map_or(total, |before| op(before, total));
    }
}
