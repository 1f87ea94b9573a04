//! A line in a group's shared memory, where it is an array with an axis for each stage of a pass.

use num_complex::Complex;

use super::butterfly::WIDEST;
use super::plan::{Pass, STAGES};
use crate::prelude::*;

/// The elements of one butterfly, which are the first few.
pub(super) type Row<T> = [Complex<T>; WIDEST];

/// The line that an item works on.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Line {
    pass: Pass,
    /// Its number among the lines of all groups.
    pub number: usize,
    /// The item's number among those that share it.
    item: usize,
    /// Where the real part of its first element is, and how far it is to that of the next.
    start: usize,
    apart: usize,
    to_imaginary: usize,
}

impl Pass {
    /// The items for so many lines.
    pub fn range(self, lines: usize) -> NdRange {
        let size = match self.across_lines {
            true => [self.items, self.lines],
            false => [self.lines, self.items],
        };
        NdRange::groups([lines.div_ceil(self.lines), 1], size)
    }
}

#[device]
impl Line {
    pub fn new(pass: Pass) -> Self {
        let [slow, fast] = local_id();
        // Across lines, the real parts of neighbouring items are neighbours, and so fill a vector.
        let (own, item, start, apart, to_imaginary) = match pass.across_lines {
            true => (fast, slow, fast, 2 * pass.lines, pass.lines),
            false => (slow, fast, 2 * slow * pass.padded().1, 2, 1),
        };
        let number = group_linear_id() * pass.lines + own;
        Self {
            pass,
            number,
            item,
            start,
            apart,
            to_imaginary,
        }
    }

    /// The reals that all the lines of a group take.
    pub fn room(self) -> usize {
        match self.pass.stages {
            1 => 1,
            _ => 2 * self.pass.padded().1 * self.pass.lines,
        }
    }

    /// Where element `r` of a row along the axis of `stage` is. The digits of `row` are the indices on
    /// the other axes. Reading them in reverse sorts the results of the last stage.
    pub fn place(self, stage: usize, mut row: usize, r: usize, in_reverse: bool) -> usize {
        let (radices, strides, mut at) = (self.pass.radices, self.pass.padded().0, 0);
        for digit in 0..STAGES {
            let other = if in_reverse {
                digit
            } else {
                STAGES - 1 - digit
            };
            if other != stage {
                at += row % radices[other] * strides[other];
                row /= radices[other];
            }
        }
        self.start + at * self.apart + r * strides[stage] * self.apart
    }

    pub fn read_at<T: num_traits::Float>(self, memory: &[T], place: usize) -> Complex<T> {
        Complex::new(memory[place], memory[place + self.to_imaginary])
    }

    pub fn write_at<T: num_traits::Float>(self, memory: &mut [T], place: usize, z: Complex<T>) {
        (memory[place], memory[place + self.to_imaginary]) = (z.re, z.im);
    }

    /// Calls `visit` with each of this item's rows of `stage`.
    pub fn for_each_row(self, stage: usize, mut visit: impl FnMut(usize)) {
        let (count, items) = (self.pass.rows(stage), self.pass.items);
        for round in 0..count.div_ceil(items) {
            let row = round * items + self.item;
            if count % items == 0 || row < count {
                visit(row);
            }
        }
    }

    /// Calls `visit` with each index below `count` and its place, for an item that has the line to itself.
    /// `count` is a multiple of the last radix.
    pub fn for_each_element(self, count: usize, mut visit: impl FnMut(usize, usize)) {
        let last = self.pass.stages - 1;
        let radix = self.pass.radices[last];
        for row in 0..count / radix {
            for r in 0..radix {
                visit(row * radix + r, self.place(last, row, r, false));
            }
        }
    }

    /// Waits for the stores of the line's other items.
    pub fn synchronize(self) {
        if self.pass.items > 1 {
            barrier();
        }
    }
}

/// A row of `radix` elements.
#[device]
pub(super) fn row_of<T: num_traits::Float>(
    radix: usize,
    element: impl Fn(usize) -> Complex<T>,
) -> Row<T> {
    let mut x = [Complex::new(T::zero(), T::zero()); WIDEST];
    for r in 0..radix {
        x[r] = element(r);
    }
    x
}

/// The index of element `along` of a line of a view of this shape.
#[device]
pub(super) fn index_of<const N: usize>(
    shape: [usize; N],
    mut line: usize,
    along: usize,
) -> [usize; N] {
    let mut at = [along; N];
    for axis in (0..N - 1).rev() {
        at[axis] = if axis == 0 { line } else { line % shape[axis] };
        line /= shape[axis];
    }
    at
}
