//! One pass over the data, which is a step of Stockham's algorithm with a large radix.
//!
//! A pass of length `L` over lines of `n` elements makes `n / L` transforms for each, of elements that lie
//! `n / L` apart. A group makes a few of those by decimation in frequency, in place in shared memory, so
//! each stage needs one barrier. The first stage reads the view, and the last writes it in natural order.

use std::array::from_fn;

use num_complex::Complex;

use super::butterfly::{self, WIDEST};
use super::plan::{Pass, STAGES};
use super::{Direction, roots};
use crate::Result;
use crate::ops::DeviceFloat;
use crate::prelude::*;

/// A pass, with its place in the whole transform.
pub(super) struct Step<T> {
    place: Place,
    sign: T,
    scale: T,
}

#[derive(Clone, Copy, DeviceType)]
struct Place {
    pass: Pass,
    /// The product of the lengths of the passes before.
    done: usize,
    /// The transforms for each line of the view.
    parts: usize,
    /// Whether those lie closer to each other than the view's lines do.
    is_contiguous: bool,
}

#[device]
impl Place {
    /// The shapes of the tables of twiddle factors: one for each stage but the last, and then the pass's own.
    fn tables(self) -> [[usize; 2]; STAGES] {
        let pass = self.pass;
        from_fn(|stage| match stage {
            _ if stage + 1 < pass.stages => [pass.radices[stage], pass.remaining(stage)],
            _ if stage + 1 == STAGES && self.done > 1 => [pass.len(), self.done],
            _ => [0, 1],
        })
    }
}

impl<T: DeviceFloat> Step<T> {
    pub fn new(
        pass: Pass,
        done: usize,
        len: usize,
        is_contiguous: bool,
        direction: Direction,
    ) -> Self {
        let parts = len / pass.len();
        Self {
            place: Place {
                pass,
                done,
                parts,
                is_contiguous,
            },
            sign: direction.sign(),
            scale: direction.scale(if done == parts { len } else { 1 }),
        }
    }

    /// With no `source`, it works in place.
    pub fn run<const N: usize>(
        self,
        source: Option<BufferView<'_, Complex<T>, N>>,
        mut target: BufferViewMut<'_, Complex<T>, N>,
    ) -> Result<()> {
        let (Self { place, sign, scale }, device) = (self, target.device());
        let (pass, lines) = (
            place.pass,
            target.shape()[..N - 1].iter().product::<usize>(),
        );
        let size = match pass.across_lines {
            true => [pass.items, pass.lines],
            false => [pass.lines, pass.items],
        };
        let range = NdRange::groups([(lines * place.parts).div_ceil(pass.lines), 1], size);
        let tables = roots::tables(device, place.tables())?;
        device.launch(
            range,
            transform(
                place,
                source.is_none(),
                lines,
                sign,
                scale,
                &tables,
                source.as_ref(),
                &mut target,
            ),
        )
    }
}

/// The index of element `along` of a line of a view of this shape.
#[device]
fn index_of<const N: usize>(shape: [usize; N], mut line: usize, along: usize) -> [usize; N] {
    let mut at = [along; N];
    for axis in (0..N - 1).rev() {
        at[axis] = if axis == 0 { line } else { line % shape[axis] };
        line /= shape[axis];
    }
    at
}

/// A line in shared memory has an axis for each stage. This is where row `number` along the axis of
/// `stage` starts, whose digits are the indices on the other axes. Reading them in reverse sorts the results.
#[device]
fn row_start(pass: Pass, stage: usize, mut number: usize, in_reverse: bool) -> usize {
    let (strides, mut start) = (pass.padded().0, 0);
    for digit in 0..STAGES {
        let other = if in_reverse {
            digit
        } else {
            STAGES - 1 - digit
        };
        if other != stage {
            start += number % pass.radices[other] * strides[other];
            number /= pass.radices[other];
        }
    }
    start
}

#[kernel(fast_math)]
fn transform<T: num_traits::Float, const N: usize>(
    #[specialize] place: Place,
    #[specialize] in_place: bool,
    lines: usize,
    sign: T,
    scale: T,
    tables: &[Complex<T>],
    source: Option<&View<Complex<T>, N>>,
    target: &mut View<Complex<T>, N>,
) {
    let Place {
        pass,
        done,
        parts,
        is_contiguous,
    } = place;
    let ((strides, room), len, shape) = (pass.padded(), pass.len(), target.shape());
    let [slow, fast] = local_id();
    // Across lines, the real parts of neighbouring items are neighbours, and so fill a vector.
    let (own, item, start, apart, to_imaginary) = match pass.across_lines {
        true => (fast, slow, fast, 2 * pass.lines, pass.lines),
        false => (slow, fast, 2 * slow * room, 2, 1),
    };
    let memory = shared_slice::<T>(if pass.stages > 1 {
        2 * room * pass.lines
    } else {
        1
    });
    let number = group_linear_id() * pass.lines + own;
    if number >= lines * parts {
        return;
    }
    let (line, part) = match is_contiguous || parts == 1 {
        true => (number / parts, number % parts),
        false => (number % lines, number / lines),
    };
    let shapes = place.tables();
    let twiddle = |table: usize, row: usize, column: usize| {
        let mut at = row * shapes[table][1] + column;
        for earlier in 0..STAGES {
            at += if earlier < table {
                shapes[earlier][0] * shapes[earlier][1]
            } else {
                0
            };
        }
        tables[at]
    };

    let load = |target: &View<Complex<T>, N>, k: usize| {
        let at = index_of(shape, line, part + k * parts);
        let z = if in_place {
            target[at]
        } else {
            source.unwrap()[at]
        };
        let z = Complex::new(z.re, z.im * sign);
        if done > 1 {
            z * twiddle(STAGES - 1, k, part % done)
        } else {
            z
        }
    };
    let store = |target: &mut View<Complex<T>, N>, k: usize, z: Complex<T>| {
        let along = (part / done * len + k) * done + part % done;
        target[index_of(shape, line, along)] = Complex::new(z.re * scale, z.im * (scale * sign));
    };
    let get = |memory: &[T], at: usize| {
        Complex::new(
            memory[start + at * apart],
            memory[start + at * apart + to_imaginary],
        )
    };
    let set = |memory: &mut [T], at: usize, z: Complex<T>| {
        (
            memory[start + at * apart],
            memory[start + at * apart + to_imaginary],
        ) = (z.re, z.im);
    };

    let last = pass.stages - 1;
    if pass.streams {
        let radix = pass.radices[last];
        for row in 0..len / radix {
            for r in 0..radix {
                set(
                    memory,
                    row_start(pass, last, row, false) + r,
                    load(target, row * radix + r),
                );
            }
        }
    }
    for stage in 0..STAGES {
        if stage > last {
            break;
        }
        if stage > 0 && pass.items > 1 {
            barrier();
        }
        let (radix, leaves) = (pass.radices[stage], stage == last && !pass.streams);
        let count = len / radix;
        for round in 0..count.div_ceil(pass.items) {
            let row = round * pass.items + item;
            if count % pass.items != 0 && row >= count {
                continue;
            }
            let first = row_start(pass, stage, row, leaves);
            let mut x = [Complex::new(T::zero(), T::zero()); WIDEST];
            for r in 0..radix {
                x[r] = match stage == 0 && !pass.streams {
                    true => load(target, row + r * count),
                    false => get(memory, first + r * strides[stage]),
                };
            }
            butterfly::transform(radix, &mut x);
            for r in 0..radix {
                if stage < last && r > 0 {
                    x[r] *= twiddle(stage, r, row % pass.remaining(stage));
                }
                match leaves {
                    true => store(target, row + r * count, x[r]),
                    false => set(memory, first + r * strides[stage], x[r]),
                }
            }
        }
    }
    if pass.streams {
        let radix = pass.radices[0];
        for row in 0..len / radix {
            for r in 0..radix {
                let z = get(memory, row_start(pass, 0, row, true) + r * strides[0]);
                store(target, row * radix + r, z);
            }
        }
    }
}
