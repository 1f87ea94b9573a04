//! What `reduce!` runs: the total of each tile of consecutive items, then of each tile of those,
//! until one tile is left.
//!
//! A tile's kernel runs the closure *as* each of the tile's items, so the closure sees the ids of the
//! reduction's own range. The tiles depend only on the number of items, and not on the range's shape.

use lanefold_lang::__private::{InnerRange, as_item, commutes, interleaved};

use super::tree::BLOCK;
use super::{cooperates, expect_len, tree, was_queued};
use crate::Result;
use crate::prelude::*;

/// The items in a group that folds a tile together. Small groups spend less of their time at barriers.
pub(super) const GROUP: usize = 128;
/// The values that each of those takes.
const RUN: usize = 16;
/// The values in a group's tile.
pub(super) const GROUP_TILE: usize = GROUP * RUN;
/// The fewest floats that `cpu` adds out of order. With fewer, that would save little time.
const REORDERED_FROM: usize = 1 << 16;

/// Who folds a tile.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// A group, through shared memory.
    Group,
    /// One item, which goes along the rows of an N-d range in loops that a CPU's driver can vectorise.
    Blocks,
    /// A few items, which `cpu` or a driver runs in the lanes of its vectors.
    Lanes,
    /// The same for a range of one row.
    Row,
    /// One item, which holds only a few values at a time.
    Tree,
}

/// What values are combined by.
#[derive(Clone, Copy)]
pub(super) struct Operator<T, F> {
    pub identity: T,
    pub op: F,
    /// Whether floats may be added out of order, which changes how they round.
    pub may_reorder: bool,
}

/// Whether a group can fold a tile of `T`s.
pub(super) fn suits_group<T>(device: &Device) -> bool {
    // The collectives may keep six more values for each item in shared memory.
    cooperates(device, GROUP * ((RUN + 7) * size_of::<T>() + 16))
}

impl Method {
    fn of<T>(device: &Device, range: &InnerRange) -> Self {
        if suits_group::<T>(device) {
            Self::Group
        } else if !super::suits_blocks::<T>(device) {
            Self::Tree
        } else if range.items > range.extents[0] {
            Self::Blocks
        } else if device.info().__vectorizes_loops {
            Self::Row
        } else {
            Self::Lanes
        }
    }

    fn tiles(self, items: usize) -> usize {
        items.div_ceil(match self {
            Self::Group => GROUP_TILE,
            Self::Blocks | Self::Lanes | Self::Row | Self::Tree => tree::SPAN,
        })
    }

    /// Writes the total of each tile of `range`. If there is only one, it starts with `identity`.
    fn launch<T: DeviceType>(
        self,
        device: &Device,
        (range, inner): (NdRange, InnerRange),
        operator: Operator<T, impl DeviceFn<(T, T), T>>,
        item: impl DeviceFn<(), T>,
        mut totals: BufferSliceMut<'_, T>,
    ) -> Result<()> {
        macro_rules! launch_tiles {
            ($kernel:ident, $group:expr $(, $more:expr)*) => {{
                let Operator { identity, op, .. } = operator;
                let call = $kernel(inner, item, identity, op, &mut totals $(, $more)*);
                let groups = NdRange::groups(self.tiles(inner.items), $group);
                device.launch(groups, call.named("reduce!").over_items(range))
            }};
        }
        let is_host = device.info().backend == Backend::Cpu;
        let reorders = is_host && operator.may_reorder && inner.items >= REORDERED_FROM;
        match self {
            Self::Group => launch_tiles!(by_group, GROUP),
            Self::Blocks => launch_tiles!(by_blocks, 1),
            Self::Lanes => launch_tiles!(by_lanes, tree::LANES, reorders, is_host),
            Self::Row => launch_tiles!(by_row, 1),
            Self::Tree => launch_tiles!(by_tree, 1),
        }
    }
}

/// What `reduce!` calls.
pub fn reduce<T: DeviceType>(
    device: &Device,
    range: impl Into<NdRange>,
    identity: T,
    op: impl DeviceFn<(T, T), T>,
    item: impl DeviceFn<(), T>,
) -> Result<T> {
    read_back(device, |out| {
        reduce_into(device, range, out, identity, op, item)
    })
}

/// Has `write` store one value on the device, and waits for it.
pub(super) fn read_back<T: DeviceType>(
    device: &Device,
    write: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    let mut out = device.__scratch(1)?;
    write(&mut out)?;
    Ok(out.to_vec()?[0])
}

/// What `reduce_into!` calls.
pub fn reduce_into<T: DeviceType>(
    device: &Device,
    range: impl Into<NdRange>,
    out: &mut (impl AsSliceMut<T> + ?Sized),
    identity: T,
    op: impl DeviceFn<(T, T), T>,
    item: impl DeviceFn<(), T>,
) -> Result<()> {
    let operator = Operator {
        identity,
        op,
        may_reorder: false,
    };
    fold_items(device, range.into(), out.as_slice_mut(), operator, item)
}

/// Writes the total of the value of each item to `out`.
pub(super) fn fold_items<T: DeviceType>(
    device: &Device,
    range: NdRange,
    mut out: BufferSliceMut<'_, T>,
    operator: Operator<T, impl DeviceFn<(T, T), T>>,
    item: impl DeviceFn<(), T>,
) -> Result<()> {
    expect_len(1, out.len())?;
    // This refuses what a launch of the closure would: a wrong rank or device, and a data race.
    let plan = device.plan(range, &by_item(item, &mut out).named("reduce!"))?;
    let inner = inner_range(plan.range());
    if inner.items == 0 {
        return out.fill(operator.identity);
    }
    // `checker` must see each item apart, to find the races between them.
    if plan.depends_on_groups() || device.info().kind == DeviceKind::Checker {
        let mut values = device.__scratch(inner.items)?;
        device.launch(range, by_item(item, &mut values).named("reduce!"))?;
        return fold_values(values.as_slice(), operator, out);
    }
    let Some(totals) = fold_tiles(device, (range, inner), operator, item, &mut out)? else {
        return Ok(());
    };
    fold_values(totals.as_slice(), operator, out)
}

fn inner_range([start, extents]: [&[u64]; 2]) -> InnerRange {
    let padded = |numbers: &[u64], rest: usize| {
        let mut numbers = numbers.iter().rev();
        std::array::from_fn(|_| numbers.next().map_or(rest, |&number| number as usize))
    };
    let extents: [usize; _] = padded(extents, 1);
    InnerRange {
        start: padded(start, 0),
        extents,
        items: extents.into_iter().fold(1, usize::wrapping_mul),
    }
}

/// Gives the total of each tile. If there is only one tile, it writes the result to `out` instead.
fn fold_tiles<T: DeviceType>(
    device: &Device,
    ranges: (NdRange, InnerRange),
    operator: Operator<T, impl DeviceFn<(T, T), T>>,
    item: impl DeviceFn<(), T>,
    out: &mut BufferSliceMut<'_, T>,
) -> Result<Option<Buffer<T>>> {
    let mut totals = None;
    let mut queue = |method: Method| {
        let tiles = method.tiles(ranges.1.items);
        totals = (tiles > 1).then(|| device.__scratch(tiles)).transpose()?;
        let totals = (totals.as_mut()).map_or(out.as_slice_mut(), Buffer::as_slice_mut);
        method.launch(device, ranges, operator, item, totals)
    };
    let method = Method::of::<T>(device, &ranges.1);
    if method == Method::Tree || !was_queued(queue(method))? {
        queue(Method::Tree)?;
    }
    Ok(totals)
}

fn fold_values<T: DeviceType>(
    values: BufferSlice<'_, T>,
    operator: Operator<T, impl DeviceFn<(T, T), T>>,
    mut out: BufferSliceMut<'_, T>,
) -> Result<()> {
    let ranges = (
        values.len().into(),
        inner_range([&[0], &[values.len() as u64]]),
    );
    let item = device_fn!(|| values[global_linear_id()]);
    match fold_tiles(values.device(), ranges, operator, item, &mut out)? {
        Some(totals) => fold_values(totals.as_slice(), operator, out),
        None => Ok(()),
    }
}

/// Runs each item in a work-item of its own, and keeps the values that `values` has room for.
#[kernel]
fn by_item<T: DeviceType>(item: impl Fn() -> T, values: &mut [T]) {
    let value = item();
    if let Some(place) = values.get_mut(global_linear_id()) {
        *place = value;
    }
}

/// The value of the item whose linear id is `linear`.
#[device]
fn value_at<T>(range: &InnerRange, linear: usize, item: impl Fn() -> T) -> T {
    let columns = range.extents[0].max(1);
    as_item(range, [linear, linear / columns, linear % columns], item)
}

/// Stores the total of this group's tile.
#[device]
fn store<T: DeviceType>(total: T, identity: T, op: impl Fn(T, T) -> T, totals: &mut [T]) {
    let is_last_level = totals.len() < 2;
    totals[group_linear_id()] = if is_last_level {
        op(identity, total)
    } else {
        total
    };
}

/// Combines the [`GROUP_TILE`] values from `first`, or those of them that are below `len`, as `first`
/// is. Only the group's first item gets the total.
///
/// Neighbouring items compute neighbouring values, so that their accesses coalesce. The values then
/// pass through shared memory, from which each item takes a run of consecutive ones.
#[device]
pub(super) fn fold_in_group<T: DeviceType>(
    first: usize,
    len: usize,
    value: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    let own = local_linear_id();
    // One element of padding after each run avoids bank conflicts.
    let staged: &mut [T] = shared_slice(GROUP * (RUN + 1));
    let place = |round: usize| round * (GROUP + GROUP / RUN) + own + own / RUN;
    let linear = |round: usize| first + round * GROUP + own;
    let start = own * (RUN + 1);
    let total = if first + GROUP_TILE <= len {
        interleaved::<RUN, _>(|round| staged[place(round)] = value(linear(round)));
        barrier();
        let run = tree::fold_leaf(0, RUN, RUN, |k| staged[start + k], &op);
        work_group().reduce(run, op)
    } else {
        let mut round = 0;
        while linear(round) < len {
            staged[place(round % RUN)] = value(linear(round));
            round += 1;
        }
        barrier();
        if first + own * RUN >= len {
            return None;
        }
        let count = RUN.min(len - first - own * RUN);
        let mut run = staged[start];
        for k in 1..count {
            run = op(run, staged[start + k]);
        }
        work_group().reduce(run, op)
    };
    (own == 0).then_some(total)
}

#[kernel]
fn by_group<T: DeviceType>(
    range: InnerRange,
    item: impl Fn() -> T,
    identity: T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let value = |linear: usize| value_at(&range, linear, item);
    if let Some(total) = fold_in_group(group_linear_id() * GROUP_TILE, range.items, value, op) {
        store(total, identity, op, totals);
    }
}

#[kernel]
fn by_blocks<T: DeviceType>(
    range: InnerRange,
    item: impl Fn() -> T,
    identity: T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let columns = range.extents[0].max(1);
    let (mut values, mut spare) = ([identity; BLOCK], [identity; BLOCK / 2]);
    let first = group_linear_id() * tree::SPAN;
    let total = tree::node(first, BLOCK, range.items, op, |start, _| {
        let count = BLOCK.min(range.items - start);
        let mut done = 0;
        while done < count {
            // The rest of a row is one loop, with no division.
            let linear = start + done;
            let (row, column) = (linear / columns, linear % columns);
            let more = (count - done).min(columns - column);
            for k in 0..more {
                values[done + k] = as_item(&range, [linear + k, row, column + k], item);
            }
            done += more.max(1);
        }
        tree::fold_block(&mut values, &mut spare, count, op)
    });
    if let Some(total) = total {
        store(total, identity, op, totals);
    }
}

#[kernel]
fn by_lanes<T: DeviceType>(
    range: InnerRange,
    item: impl Fn() -> T,
    identity: T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
    #[specialize] may_reorder: bool,
    #[specialize] is_host: bool,
) {
    let (first, len) = (group_linear_id() * tree::SPAN, range.items);
    // The range is one row.
    let value = |linear: usize| as_item(&range, [linear, 0, linear], item);
    let is_unordered =
        commutes::<false, T>(identity, op) || may_reorder && commutes::<true, T>(identity, op);
    let total = match is_unordered {
        true => Some(tree::fold_lanes_apart(first, len, value, op)),
        false if is_host => tree::fold_in_lanes(first, len, value, op),
        // A driver takes longer to move elements between lanes than one item takes for all.
        false if local_linear_id() == 0 => tree::fold(first, len, value, op),
        false => None,
    };
    if let (Some(total), 0) = (total, local_linear_id()) {
        store(total, identity, op, totals);
    }
}

#[kernel]
fn by_row<T: DeviceType>(
    range: InnerRange,
    item: impl Fn() -> T,
    identity: T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let (first, len) = (group_linear_id() * tree::SPAN, range.items);
    let value = |linear: usize| as_item(&range, [linear, 0, linear], item);
    let total = match commutes::<false, T>(identity, op) && first + tree::SPAN <= len {
        true => tree::fold_in_stripes(first, &mut [identity; _], value, op),
        false => tree::fold(first, len, value, op),
    };
    if let Some(total) = total {
        store(total, identity, op, totals);
    }
}

#[kernel]
fn by_tree<T: DeviceType>(
    range: InnerRange,
    item: impl Fn() -> T,
    identity: T,
    op: impl Fn(T, T) -> T,
    totals: &mut [T],
) {
    let value = |linear: usize| value_at(&range, linear, item);
    if let Some(total) = tree::fold(group_linear_id() * tree::SPAN, range.items, value, op) {
        store(total, identity, op, totals);
    }
}
