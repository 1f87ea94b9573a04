//! How scans and filters cut a slice.
//!
//! Each item takes a *run* of consecutive elements, and the runs of one group make a *tile*. That
//! keeps the elements in order at every level, so an operator need not commute.
//!
//! Where a group's items cooperate, a run is short. Where each works alone, a run is a whole tile,
//! and `tree.rs` divides it further.

use super::{cooperates, tree, was_queued};
use crate::Result;
use crate::prelude::*;

/// Small groups spend less of their time at barriers.
const GROUP: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// A multiple of 4.
    pub run: usize,
    group: usize,
}

impl Tiling {
    const SERIAL: Self = Self {
        run: tree::SPAN,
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

/// Whether the items with this run work alone, in groups of one.
#[device]
pub(super) fn works_alone(run: usize) -> bool {
    run == tree::SPAN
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

/// Combines the elements of this item's run, where items cooperate.
#[device]
pub(super) fn fold_run<T: DeviceType>(
    run: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> T {
    tree::fold_leaf(global_linear_id() * run, run, len, element, op)
}

/// Combines the elements of this group's tile. Only the group's first item gets the total.
#[device]
pub(super) fn fold_tile<T: DeviceType>(
    run: usize,
    len: usize,
    element: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    if works_alone(run) {
        return tree::fold(global_linear_id() * run, len, element, op);
    }
    let total = work_group().reduce(fold_run(run, len, element, &op), op);
    (local_linear_id() == 0).then_some(total)
}
