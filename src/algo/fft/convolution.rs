//! All of Bluestein's algorithm in one pass, for lines whose convolution fits shared memory.
//!
//! The forward transform, by decimation in frequency, leaves its results with their digits reversed. The
//! same stages in the opposite order are decimation in time, which takes them so. Nothing is sorted.

use num_complex::Complex;

use super::line::{Line, index_of, row_of};
use super::plan::{Pass, STAGES};
use super::{butterfly, roots};
use crate::prelude::*;

/// `pass` has at least two stages, and is at least twice as long as a line of `x`. `filter` has been
/// transformed.
#[kernel(fast_math)]
pub(super) fn convolve<T: num_traits::Float, const N: usize>(
    #[specialize] pass: Pass,
    lines: usize,
    factors: [T; 2],
    tables: &[Complex<T>],
    chirp: &[Complex<T>],
    filter: &View<Complex<T>, 1>,
    x: &mut View<Complex<T>, N>,
) {
    let (own, shape, [sign, scale]) = (Line::new(pass), x.shape(), factors);
    let memory = shared_slice::<T>(own.room());
    if own.number >= lines {
        return;
    }
    let (last, zero) = (pass.stages - 1, Complex::new(T::zero(), T::zero()));
    let load = |x: &View<Complex<T>, N>, k: usize| match k < chirp.len() {
        true => {
            let z = x[index_of(shape, own.number, k)];
            Complex::new(z.re, z.im * sign) * chirp[k]
        }
        false => zero,
    };
    // The inverse transform is the conjugate of the forward one of the conjugate.
    let store = |x: &mut View<Complex<T>, N>, k: usize, z: Complex<T>| {
        if k < chirp.len() {
            let z = z.conj() * chirp[k];
            x[index_of(shape, own.number, k)] = Complex::new(z.re * scale, z.im * (scale * sign));
        }
    };
    let twiddled = |stage: usize, row: usize, r: usize, z: Complex<T>| match r {
        0 => z,
        _ => {
            z * roots::look_up(
                tables,
                pass.tables(1),
                stage,
                [r, row % pass.remaining(stage)],
            )
        }
    };
    // In each row of the first stage, the elements from this one on are padding.
    let (unpadded, count) = (pass.radices[0].div_ceil(2), pass.rows(0));

    if pass.streams {
        own.for_each_element(unpadded * count, |k, place| {
            own.write_at(memory, place, load(x, k))
        });
    }
    for stage in 0..STAGES - 1 {
        if stage >= last {
            break;
        }
        let radix = pass.radices[stage];
        own.for_each_row(stage, |row| {
            let place = |r: usize| own.place(stage, row, r, false);
            let mut y = row_of(radix, |r| match stage {
                0 if r >= unpadded => zero,
                0 if !pass.streams => load(x, row + r * count),
                _ => own.read_at(memory, place(r)),
            });
            butterfly::transform(radix, &mut y);
            for r in 0..radix {
                own.write_at(memory, place(r), twiddled(stage, row, r, y[r]));
            }
        });
        own.synchronize();
    }
    let radix = pass.radices[last];
    own.for_each_row(last, |row| {
        let place = |r: usize| own.place(last, row, r, true);
        let mut y = row_of(radix, |r| own.read_at(memory, place(r)));
        butterfly::transform(radix, &mut y);
        let mut y = row_of(radix, |r| {
            (y[r] * filter[[row + r * pass.rows(last)]]).conj()
        });
        butterfly::transform(radix, &mut y);
        for r in 0..radix {
            own.write_at(memory, place(r), y[r]);
        }
    });
    for stage in (0..STAGES - 1).rev() {
        if stage >= last {
            continue;
        }
        own.synchronize();
        let radix = pass.radices[stage];
        own.for_each_row(stage, |row| {
            let place = |r: usize| own.place(stage, row, r, false);
            let mut y = row_of(radix, |r| {
                twiddled(stage, row, r, own.read_at(memory, place(r)))
            });
            butterfly::transform(radix, &mut y);
            for r in 0..radix {
                match stage {
                    0 if r >= unpadded => {}
                    0 if !pass.streams => store(x, row + r * count, y[r]),
                    _ => own.write_at(memory, place(r), y[r]),
                }
            }
        });
    }
    if pass.streams {
        own.for_each_element(unpadded * count, |k, place| {
            store(x, k, own.read_at(memory, place))
        });
    }
}
