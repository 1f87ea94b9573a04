//! One pass over the data, which is a step of Stockham's algorithm with a large radix.
//!
//! A pass of length `L` over lines of `n` elements makes `n / L` transforms for each, of elements that lie
//! `n / L` apart. A group makes a few of those by decimation in frequency, in place in shared memory, so
//! each stage needs one barrier. The first stage reads the view, and the last writes it in natural order.

use num_complex::Complex;

use super::line::{Line, index_of, row_of};
use super::plan::{Pass, STAGES};
use super::{Direction, butterfly, roots};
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
        let tables = roots::tables(device, pass.tables(place.done))?;
        device.launch(
            pass.range(lines * place.parts),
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
    let (own, len, shape) = (Line::new(pass), pass.len(), target.shape());
    let (memory, number) = (shared_slice::<T>(own.room()), own.number);
    if number >= lines * parts {
        return;
    }
    let (line, part) = match is_contiguous || parts == 1 {
        true => (number / parts, number % parts),
        false => (number % lines, number / lines),
    };
    let twiddle =
        |table: usize, at: [usize; 2]| roots::look_up(tables, pass.tables(done), table, at);

    let load = |target: &View<Complex<T>, N>, k: usize| {
        let at = index_of(shape, line, part + k * parts);
        let z = if in_place {
            target[at]
        } else {
            source.unwrap()[at]
        };
        let z = Complex::new(z.re, z.im * sign);
        if done > 1 {
            z * twiddle(STAGES - 1, [k, part % done])
        } else {
            z
        }
    };
    let store = |target: &mut View<Complex<T>, N>, k: usize, z: Complex<T>| {
        let along = (part / done * len + k) * done + part % done;
        target[index_of(shape, line, along)] = Complex::new(z.re * scale, z.im * (scale * sign));
    };

    let last = pass.stages - 1;
    if pass.streams {
        own.for_each_element(len, |k, place| own.write_at(memory, place, load(target, k)));
    }
    for stage in 0..STAGES {
        if stage > last {
            break;
        }
        if stage > 0 {
            own.synchronize();
        }
        let (radix, count) = (pass.radices[stage], pass.rows(stage));
        let leaves = stage == last && !pass.streams;
        own.for_each_row(stage, |row| {
            let place = |r: usize| own.place(stage, row, r, leaves);
            let mut x = row_of(radix, |r| match stage == 0 && !pass.streams {
                true => load(target, row + r * count),
                false => own.read_at(memory, place(r)),
            });
            butterfly::transform(radix, &mut x);
            for r in 0..radix {
                if stage < last && r > 0 {
                    x[r] *= twiddle(stage, [r, row % pass.remaining(stage)]);
                }
                match leaves {
                    true => store(target, row + r * count, x[r]),
                    false => own.write_at(memory, place(r), x[r]),
                }
            }
        });
    }
    if pass.streams {
        let radix = pass.radices[0];
        for row in 0..len / radix {
            for r in 0..radix {
                store(
                    target,
                    row * radix + r,
                    own.read_at(memory, own.place(0, row, r, true)),
                );
            }
        }
    }
}
