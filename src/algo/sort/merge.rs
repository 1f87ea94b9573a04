//! A merge sort, for an order that is given as a function.
//!
//! Items sort short runs, and each pass then merges pairs of runs. In a pass an item writes one part
//! of the result, and finds by bisection where its inputs start (the *merge path*).

use crate::Result;
use crate::prelude::*;

/// The elements that one item sorts at the start.
const RUN: usize = 16;

/// Sorts `x` so that no element is `less` than one before it. Equal elements keep their order. It
/// takes as much memory again.
///
/// If `less` is not a strict weak order, as `<` is not among NaNs, the order is unspecified, but
/// each element is still there once.
pub fn sort_by<T: DeviceType>(
    x: &mut impl AsSliceMut<T>,
    less: impl DeviceFn<(T, T), bool>,
) -> Result<()> {
    let (device, len) = (x.device().clone(), x.len());
    let mut spare = device.__scratch(len)?;
    let (mut from, mut to) = (x.as_slice_mut(), spare.as_slice_mut());
    device.launch(len.div_ceil(RUN), sort_runs(less, &mut from))?;
    let longest_part = match device.info().kind {
        DeviceKind::Cpu => 4096,
        _ => 2 * RUN,
    };
    let (mut run, mut is_in_spare) = (RUN, false);
    while run < len {
        let part = longest_part.min(2 * run);
        device.launch(len.div_ceil(part), merge(&from, run, part, less, &mut to))?;
        std::mem::swap(&mut from, &mut to);
        (run, is_in_spare) = (2 * run, !is_in_spare);
    }
    match is_in_spare {
        true => to.copy_from(&from),
        false => Ok(()),
    }
}

/// An insertion sort of each run.
#[kernel]
fn sort_runs<T: DeviceType>(less: impl Fn(T, T) -> bool, x: &mut [T]) {
    let start = global_linear_id() * RUN;
    for i in start + 1..x.len().min(start + RUN) {
        let (element, mut place) = (x[i], i);
        while place > start && less(element, x[place - 1]) {
            x[place] = x[place - 1];
            place -= 1;
        }
        x[place] = element;
    }
}

/// Merges pairs of runs of length `run`. Each item writes `part` elements. Both are powers of two.
#[kernel]
fn merge<T: DeviceType>(
    x: &[T],
    run: usize,
    part: usize,
    less: impl Fn(T, T) -> bool,
    out: &mut [T],
) {
    let first = global_linear_id() * part;
    let mut start = first & !(2 * run - 1);
    let (mut left, mut left_end) = (start, x.len().min(start + run));
    let (mut right, mut right_end) = (left_end, x.len().min(start + 2 * run));
    // Each step halves the result, and keeps the inputs of the half that holds this item's part. All
    // the items of a half take the same steps, so the parts divide the inputs whatever `less` says.
    let mut half = run;
    while half >= part {
        let count = half.min(left_end - left + right_end - right);
        let (mut low, mut high) = (
            count.saturating_sub(right_end - right),
            count.min(left_end - left),
        );
        while low < high {
            let middle = (low + high) / 2;
            if less(x[right + count - middle - 1], x[left + middle]) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        if first < start + half {
            (left_end, right_end) = (left + low, right + count - low);
        } else {
            (start, left, right) = (start + half, left + low, right + count - low);
        }
        half /= 2;
    }
    for place in first..x.len().min(first + part) {
        let takes_right = left == left_end || (right < right_end && less(x[right], x[left]));
        out[place] = x[if takes_right { right } else { left }];
        (left, right) = (
            left + usize::from(!takes_right),
            right + usize::from(takes_right),
        );
    }
}
