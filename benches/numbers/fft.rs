//! The FFT in `f32`, against cuFFT or against rustfft on every core.

use std::time::Instant;

use anyhow::{Result, ensure};
use lanefold::algo;
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::FftPlanner;

use crate::Arena;
use crate::support::{Goal, LONG_PERIOD, Row, SHORT_PERIOD, in_turn, input, on_device};

/// The lines of a slower axis that the host copies aside and transforms together.
const STRIP: usize = 16;

pub fn measure(arena: &mut Arena) -> Result<()> {
    match arena.cuda {
        Some(_) => {
            compare(arena, "FFT, 16384 of 4096", [16384, 4096], 1)?;
            compare(arena, "FFT 4096^2", [4096, 4096], 0)?;
            compare(arena, "FFT 256^3", [256, 256, 256], 0)
        }
        None => {
            compare(arena, "FFT, 1024 of 4096", [1024, 4096], 1)?;
            compare(arena, "FFT, 4096 of 1000", [4096, 1000], 1)?;
            compare(arena, "FFT, 1024 of 1009", [1024, 1009], 1)?;
            compare(arena, "FFT 4096^2", [4096, 4096], 0)?;
            compare(arena, "FFT 256^3", [256, 256, 256], 0)
        }
    }
}

/// Transforms the axes from `first` on.
fn compare<const N: usize>(
    arena: &mut Arena,
    work: &str,
    shape: [usize; N],
    first: usize,
) -> Result<()> {
    if !arena.bench.wants(work) {
        return Ok(());
    }
    let element = |i: usize| {
        Complex32::new(
            input(i, LONG_PERIOD) - 511.0,
            input(i, SHORT_PERIOD) - 255.0,
        )
    };
    let values: Vec<Complex32> = (0..shape.iter().product()).map(element).collect();
    let mut x = arena.device.upload(&values)?.into_shape(shape)?;
    let (mut planner, mut expected) = (FftPlanner::new(), values.clone());
    let mut on_host = |runs: u32| {
        let mut once = |_: u32| {
            expected.copy_from_slice(&values);
            let start = Instant::now();
            (first..N).for_each(|axis| host_fft(&mut planner, &mut expected, &shape[axis..]));
            start.elapsed().as_secs_f64()
        };
        Ok((0..runs).map(&mut once).sum::<f64>() / f64::from(runs))
    };

    // Every other run is the inverse, so that the numbers stay finite.
    let mut is_forward = false;
    let mut ours = on_device(arena.device, || {
        is_forward = !is_forward;
        (first..N).try_for_each(|axis| match is_forward {
            true => algo::fft_axis(&mut x, axis),
            false => algo::ifft_axis(&mut x, axis),
        })
    });
    let (against, least, seconds) = match &mut arena.cuda {
        Some(cuda) => {
            on_host(1)?;
            let extents = [&[shape[..first].iter().product()], &shape[first..]].concat();
            let mut peer = |runs: u32| cuda.time("fft", &extents, runs);
            ("cuFFT", 0.7, in_turn([&mut ours, &mut peer])?)
        }
        None => ("rustfft", 0.5, in_turn([&mut ours, &mut on_host])?),
    };
    drop(ours);

    x.write(&values)?;
    (first..N).try_for_each(|axis| algo::fft_axis(&mut x, axis))?;
    let square = |z: Complex32| f64::from(z.norm_sqr());
    let error: f64 = (x.to_vec()?.iter().zip(&expected))
        .map(|(a, b)| square(a - b))
        .sum();
    let norm: f64 = expected.iter().copied().map(square).sum();
    ensure!(
        (error / norm).sqrt() < 1e-6,
        "{work} differs from rustfft's"
    );
    let goal = Goal::SpeedAtLeast(least);
    Row {
        work,
        against,
        seconds,
        goal,
    }
    .print(arena.device);
    Ok(())
}

/// Transforms the first axis of each array of this shape in `x`.
fn host_fft(planner: &mut FftPlanner<f32>, x: &mut [Complex32], shape: &[usize]) {
    let (len, inner) = (shape[0], shape[1..].iter().product::<usize>());
    let plan = planner.plan_fft_forward(len);
    let scratch = || vec![Complex32::ZERO; plan.get_inplace_scratch_len()];
    if inner == 1 {
        let lines = x.par_chunks_mut(len);
        return lines.for_each_init(scratch, |scratch, line| {
            plan.process_with_scratch(line, scratch)
        });
    }
    let mut arrays = ndarray::ArrayViewMut3::from_shape([x.len() / len / inner, len, inner], x)
        .expect("the shape is that of the data");
    let mut arrays: Vec<_> = arrays.outer_iter_mut().collect();
    let strips: Vec<_> = (arrays.iter_mut())
        .flat_map(|array| array.axis_chunks_iter_mut(ndarray::Axis(1), STRIP))
        .collect();
    // The padding keeps the copies from sharing one set of the cache.
    let pitch = len + 8;
    let room = || (vec![Complex32::ZERO; STRIP * pitch], scratch());
    strips
        .into_par_iter()
        .for_each_init(room, |(lines, scratch), mut strip| {
            for (k, row) in strip.outer_iter().enumerate() {
                let row = row.to_slice().expect("a row is contiguous");
                (0..STRIP).for_each(|line| lines[line * pitch + k] = row[line]);
            }
            for line in lines.chunks_mut(pitch) {
                plan.process_with_scratch(&mut line[..len], scratch);
            }
            for (k, row) in strip.outer_iter_mut().enumerate() {
                let row = row.into_slice().expect("a row is contiguous");
                (0..STRIP).for_each(|line| row[line] = lines[line * pitch + k]);
            }
        });
}
