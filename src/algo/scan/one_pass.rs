//! A scan that reads its input once. A group scans its tile in registers, and `look_back` finds what comes before it.
//!
//! Each subgroup has a *chunk* of the tile, which is a few rows. In a row, each lane has a run of consecutive elements.

use std::ops::Range;

use lanefold_lang::__private::half_count;

use super::super::{GROUP, cooperates, was_queued};
use super::look_back::{LANES, LEVELS, MOST_HALVES, Siblings, Totals, scan_lanes};
use crate::Result;
use crate::prelude::*;

const CHUNKS: usize = GROUP / LANES;
/// With fewer rows a group spends more of its time waiting. With more, too few groups fit the registers.
const MOST_ROWS: usize = 16;
const LONGEST_RUN: usize = 4;
/// A shorter input stays in a GPU's cache between two passes.
const FEWEST_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, DeviceType)]
struct Shape {
    rows: usize,
    run: usize,
    /// The 16-bit parts of an element.
    halves: usize,
}

#[device]
impl Shape {
    fn tile(self) -> usize {
        CHUNKS * self.rows * LANES * self.run
    }

    /// Where this lane's run starts.
    fn start(self, tile: usize, chunk: usize, row: usize) -> usize {
        tile * self.tile() + ((chunk * self.rows + row) * LANES + subgroup().local_id()) * self.run
    }
}

/// Queues the scan if this way suits it, and says whether it did. With `init` the scan is exclusive.
pub(super) fn scan<T: DeviceType>(
    x: BufferSlice<'_, T>,
    mut out: BufferSliceMut<'_, T>,
    init: Option<T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<bool> {
    let (device, info) = (x.device(), x.device().info());
    let Some(halves) = half_count::<T>().filter(|halves| (1..=MOST_HALVES).contains(halves)) else {
        return Ok(false);
    };
    let shape = Shape {
        rows: MOST_ROWS,
        run: if halves > 2 { 2 } else { LONGEST_RUN },
        halves,
    };
    let (whole, all) = (x.len() / shape.tile(), x.len().div_ceil(shape.tile()));
    if info.kind != DeviceKind::Gpu
        || !info.subgroup_sizes.contains(&LANES)
        || !cooperates(device, 0)
        || x.len() * size_of::<T>() < FEWEST_BYTES
        || all > LANES.pow(LEVELS as u32)
        || may_report(x, &mut out, op)?
    {
        return Ok(false);
    }
    // A ragged last tile has a launch of its own, so that the others test no index.
    was_queued(in_launches(
        shape,
        &[0..whole, whole..all],
        x,
        &mut out,
        init,
        op,
    ))
}

/// Whether `op` may panic or print. Lanes would pass on the stale value of one that has panicked, which could cause
/// a second panic that hides the first. And a group that does another's work would print again.
fn may_report<T: DeviceType>(
    x: BufferSlice<'_, T>,
    out: &mut BufferSliceMut<'_, T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<bool> {
    Ok(x.device().plan(1, &combine(&x, op, out))?.may_report())
}

/// It has no check of its own, which would stay if the bounds proof were off.
#[kernel]
fn combine<T: DeviceType>(x: &[T], op: impl Fn(T, T) -> T, out: &mut [T]) {
    if let ([a, b, ..], [total, ..]) = (x, out) {
        *total = op(*a, *b);
    }
}

fn in_launches<T: DeviceType>(
    shape: Shape,
    launches: &[Range<usize>],
    x: BufferSlice<'_, T>,
    out: &mut BufferSliceMut<'_, T>,
    init: Option<T>,
    op: impl DeviceFn<(T, T), T>,
) -> Result<()> {
    let device = x.device();
    let mut words = device.zeros(LEVELS * x.len().div_ceil(shape.tile()) * shape.halves)?;
    for tiles in launches.iter().filter(|tiles| !tiles.is_empty()) {
        let call = scan_tiles(
            shape,
            tiles.start,
            &x,
            init.is_some(),
            init,
            op,
            &mut words,
            out,
        );
        device.launch(NdRange::groups(tiles.len(), GROUP), call)?;
    }
    Ok(())
}

type Run<T> = [T; LONGEST_RUN];

/// The elements from `start` on, and `sample` past the end.
#[device]
fn load_run<T: DeviceType>(shape: Shape, x: &[T], start: usize, sample: T) -> Run<T> {
    let mut run = [sample; LONGEST_RUN];
    for k in 0..shape.run {
        if start + k < x.len() {
            run[k] = x[start + k];
        }
    }
    run
}

/// Scans a row, after the total of the chunk's rows before it, and gives the new total. `op` sees only
/// the elements of a run for which `exists` holds.
#[device]
fn scan_row<T: DeviceType>(
    shape: Shape,
    run: &mut Run<T>,
    exists: impl Fn(usize) -> bool,
    carry: Option<T>,
    op: impl Fn(T, T) -> T,
) -> T {
    for k in 1..shape.run {
        run[k] = if exists(k) {
            op(run[k - 1], run[k])
        } else {
            run[k - 1]
        };
    }
    let through = scan_lanes(run[shape.run - 1], exists(0), &op);
    let lower = subgroup().shuffle_up(through, 1);
    if exists(0) {
        let before = match subgroup().local_id() {
            0 => carry,
            _ => Some(after(carry, lower, &op)),
        };
        for k in 0..shape.run {
            run[k] = after(before, run[k], &op);
        }
    }
    subgroup().broadcast(run[shape.run - 1], LANES - 1)
}

#[device]
fn after<T: DeviceType>(earlier: Option<T>, later: T, op: impl Fn(T, T) -> T) -> T {
    earlier.map_or(later, |earlier| op(earlier, later))
}

/// What the group of a whole tile publishes, bit for bit, as one subgroup computes it.
#[device]
fn tile_total<T: DeviceType>(
    shape: Shape,
    x: &[T],
    tile: usize,
    sample: T,
    op: impl Fn(T, T) -> T,
) -> T {
    let mut total = None;
    for chunk in 0..CHUNKS {
        let mut carry = None;
        for row in 0..shape.rows {
            let mut run = load_run(shape, x, shape.start(tile, chunk, row), sample);
            carry = Some(scan_row(shape, &mut run, |_| true, carry, &op));
        }
        total = Some(after(total, carry.unwrap_or(sample), &op));
    }
    total.unwrap_or(sample)
}

#[kernel(subgroup_size = 32)]
fn scan_tiles<T: DeviceType>(
    #[specialize] shape: Shape,
    first_tile: usize,
    x: &[T],
    #[specialize] is_exclusive: bool,
    init: Option<T>,
    op: impl Fn(T, T) -> T,
    words: &[Atomic<u32>],
    out: &mut [T],
) {
    let (tile, chunk, lane) = (
        first_tile + group_linear_id(),
        subgroup().group_id(),
        subgroup().local_id(),
    );
    let (sample, start) = (x[0], |row: usize| shape.start(tile, chunk, row));
    let totals = Totals {
        words,
        halves: shape.halves,
        sample,
    };
    let chunk_totals: &mut [T; CHUNKS] = shared();
    let level_totals: &mut [T; LEVELS] = shared();

    let (mut runs, mut carry) = ([[sample; LONGEST_RUN]; MOST_ROWS], sample);
    for row in 0..shape.rows {
        runs[row] = load_run(shape, x, start(row), sample);
    }
    for row in 0..shape.rows {
        let exists = |k: usize| start(row) + k < x.len();
        carry = scan_row(
            shape,
            &mut runs[row],
            exists,
            (row > 0).then_some(carry),
            op,
        );
    }
    if lane == 0 {
        chunk_totals[chunk] = carry;
    }
    barrier();

    // A subgroup looks back on each level. One more publishes this tile's total, and perhaps completes its parent.
    let mut wanted = Siblings::before(tile, chunk % LEVELS);
    if chunk == LEVELS {
        let has_successor = (tile + 1) * shape.tile() < x.len();
        if has_successor {
            let total = (1..CHUNKS).fold(chunk_totals[0], |total, k| op(total, chunk_totals[k]));
            totals.publish(0, tile, total);
        }
        wanted.count = if has_successor && wanted.count == LANES - 1 {
            LANES
        } else {
            0
        };
    }
    if chunk <= LEVELS && wanted.count > 0 {
        let total = totals.fold(wanted, |tile| tile_total(shape, x, tile, sample, op), op);
        if lane == 0 && chunk < LEVELS {
            level_totals[chunk] = total;
        }
    }
    barrier();

    let mut before = is_exclusive.then(|| init.unwrap_or(sample));
    for level in (0..LEVELS).rev() {
        if Siblings::before(tile, level).count > 0 {
            before = Some(after(before, level_totals[level], op));
        }
    }
    for earlier in 0..CHUNKS - 1 {
        if earlier < chunk && start(0) - lane * shape.run < x.len() {
            before = Some(after(before, chunk_totals[earlier], op));
        }
    }
    let mut last = before.unwrap_or(sample);
    for row in 0..shape.rows {
        let mut run = runs[row];
        if start(row) < x.len() {
            for k in 0..shape.run {
                run[k] = after(before, run[k], op);
            }
        }
        if is_exclusive {
            // Each result moves up by one place, so the last lane passes on that of the row before.
            let passed = if lane == LANES - 1 {
                last
            } else {
                run[shape.run - 1]
            };
            last = run[shape.run - 1];
            run = [
                subgroup().shuffle(passed, (lane + LANES - 1) % LANES),
                run[0],
                run[1],
                run[2],
            ];
        }
        for k in 0..shape.run {
            if start(row) + k < x.len() {
                out[start(row) + k] = run[k];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the result of launching the tiles in order, and checks that it is the same from the last tile back, when
    /// each has to compute what it waits for.
    fn in_any_order<T: DeviceType + PartialEq>(
        device: &Device,
        (rows, run): (usize, usize),
        values: &[T],
        init: Option<T>,
        op: impl DeviceFn<(T, T), T>,
    ) -> Vec<T> {
        let shape = Shape {
            rows,
            run,
            halves: half_count::<T>().unwrap(),
        };
        let (x, all) = (
            device.upload(values).unwrap(),
            values.len().div_ceil(shape.tile()),
        );
        let scanned = |launches: &[Range<usize>]| {
            let mut out = device.zeros(values.len()).unwrap();
            in_launches(
                shape,
                launches,
                x.as_slice(),
                &mut out.as_slice_mut(),
                init,
                op,
            )
            .unwrap();
            out.to_vec().unwrap()
        };
        let forwards = scanned(&[0..all - 1, all - 1..all]);
        assert!(forwards == scanned(&[all - 1..all, all / 2..all - 1, 0..all / 2]));
        forwards
    }

    /// `checker` finds races, and the best device is quick enough for three levels.
    fn cases() -> [(Device, (usize, usize), usize); 3] {
        [
            (Device::open("checker").unwrap(), (1, 1), 33 * 256 + 7),
            (Device::best().unwrap(), (2, 2), 1060 * 1024 + 515),
            (Device::best().unwrap(), (2, 2), 64 * 1024),
        ]
    }

    #[test]
    fn the_order_is_kept_whichever_tiles_run_first() {
        type Affine = (u32, u32);
        let op = device_fn!(|f: Affine, g: Affine| (f.0 * g.0, f.1 * g.0 + g.1));
        for (device, shape, len) in cases() {
            let maps = Vec::from_iter((0..len as u32).map(|i| ((i * i) | 1, i / 3)));
            let mut expected = vec![(3, 5)];
            for g in &maps {
                let f: Affine = *expected.last().unwrap();
                expected.push((f.0 * g.0, f.1 * g.0 + g.1));
            }
            assert!(in_any_order(&device, shape, &maps, Some((3, 5)), op) == expected[..len]);
        }
    }

    #[test]
    fn floats_have_the_same_bits_whoever_adds_them() {
        for (device, shape, len) in cases() {
            let values = Vec::from_iter((0..len).map(|i| 1.0 / (i % 97 + 1) as f32));
            let sums = in_any_order(
                &device,
                shape,
                &values,
                None,
                device_fn!(|a: f32, b: f32| a + b),
            );
            let mut exact = 0.0;
            for (value, sum) in values.into_iter().zip(sums) {
                exact += f64::from(value);
                assert!((f64::from(sum) / exact - 1.0).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn an_operator_that_may_panic_is_told_apart() {
        let device = Device::best().unwrap();
        let (x, mut out) = (device.upload(&[1u32, 2]).unwrap(), device.zeros(2).unwrap());
        let (x, out) = (x.as_slice(), &mut out.as_slice_mut());
        assert!(!may_report(x, out, device_fn!(|a: u32, b: u32| a + b)).unwrap());
        assert!(
            may_report(
                x,
                out,
                device_fn!(|a: u32, b: u32| a.checked_add(b).unwrap())
            )
            .unwrap()
        );
    }

    #[test]
    fn the_operator_sees_only_neighbours() {
        type Span = (u16, u16);
        let join = device_fn!(|a: Span, b: Span| {
            assert!(a.1 == b.0);
            (a.0, b.1)
        });
        for (device, shape, len) in cases() {
            let spans = Vec::from_iter((0..len).map(|i| (i as u16, (i + 1) as u16)));
            let expected = spans.iter().map(|span| (0, span.1));
            assert!(
                in_any_order(&device, shape, &spans, None, join)
                    .into_iter()
                    .eq(expected)
            );
        }
    }
}
