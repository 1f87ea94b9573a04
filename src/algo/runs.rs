//! How reductions, scans and filters cut a slice.
//!
//! Each item takes a *run* of consecutive elements, and the runs of one group make a *tile*. That
//! keeps the elements in order at every level, so an operator need not commute.

use super::{cooperates, was_queued};
use crate::Result;
use crate::prelude::*;

/// Small groups spend less of their time at barriers.
const GROUP: usize = 128;
/// The run of an item that works alone. It is long enough to hide the cost of starting a group.
const SERIAL_RUN: usize = 8192;

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// A multiple of 4.
    pub run: usize,
    group: usize,
}

impl Tiling {
    const SERIAL: Self = Self {
        run: SERIAL_RUN,
        group: 1,
    };

    /// For groups that combine values of type `T`. Where they cooperate, each item takes `run`
    /// elements and keeps `kept` values in shared memory.
    pub fn new<T>(device: &Device, run: usize, kept: usize) -> Self {
        // The collectives may keep three more values for each item in shared memory.
        if cooperates(device, GROUP * ((kept + 3) * size_of::<T>() + 8)) {
            Self { run, group: GROUP }
        } else {
            Self::SERIAL
        }
    }

    /// Calls `queue` with this tiling, and again with groups of one item if the device refuses it.
    pub fn or_serial(self, mut queue: impl FnMut(Self) -> Result<()>) -> Result<()> {
        if self.group > 1 && was_queued(queue(self))? {
            return Ok(());
        }
        queue(Self::SERIAL)
    }

    pub fn tiles(self, len: usize) -> usize {
        len.div_ceil(self.run * self.group)
    }

    /// One item for each run of `len` elements.
    pub fn range(self, len: usize) -> NdRange {
        NdRange::new(len.div_ceil(self.run)).group(self.group)
    }
}

/// Calls `visit` with each index of this item's run, and whether it is the first.
#[device]
pub(super) fn for_each_index(run: usize, len: usize, mut visit: impl FnMut(usize, bool)) {
    let start = global_linear_id() * run;
    // A whole run has a constant trip count.
    if start + run <= len {
        visit(start, true);
        for k in 1..run {
            visit(start + k, false);
        }
    } else {
        for i in start..len {
            visit(i, i == start);
        }
    }
}

/// Combines the elements of this item's run.
#[device]
pub(super) fn fold_run<T: DeviceType>(
    run: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> T {
    let start = global_linear_id() * run;
    if start + run <= len {
        // Each four elements are combined apart from the total. That shortens the dependency chain,
        // so that a core can overlap the operations.
        let four = |i: usize| {
            op(
                op(element(i), element(i + 1)),
                op(element(i + 2), element(i + 3)),
            )
        };
        let mut total = four(start);
        for k in 1..run / 4 {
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

/// `carry`, combined with the runs before this item's in its tile. `own` is this run's total.
#[device]
pub(super) fn exclusive_prefix<T: DeviceType>(own: T, carry: T, op: impl Fn(T, T) -> T) -> T {
    if local_linear_range() == 1 {
        carry
    } else {
        work_group().exclusive_scan(own, carry, op)
    }
}

/// Stores the combination of this group's tile in `totals`.
#[device]
pub(super) fn fold_tile<T: DeviceType>(
    run: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let own = fold_run(run, len, element, &op);
    let total = work_group().reduce(own, op);
    if local_linear_id() == 0 {
        totals[group_linear_id()] = total;
    }
}

/// The total of each tile of `x`, mapped.
#[kernel]
pub(super) fn map_tiles<T: DeviceType, U: DeviceType>(
    #[specialize] run: usize,
    x: &[T],
    map: impl Fn(T) -> U,
    op: impl Fn(U, U) -> U,
    totals: &mut [U],
) {
    fold_tile(run, x.len(), |i| map(x[i]), op, totals);
}
