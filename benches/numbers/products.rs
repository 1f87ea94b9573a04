//! Products of 16-bit floats on a GPU: `gemm` against cuBLAS, and a matrix by a vector against the copy.

use anyhow::Result;
use half::{bf16, f16};
use lanefold::{algo, prelude::*};
use rayon::prelude::*;

use crate::Arena;
use crate::support::{Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, on_device};

pub fn measure(arena: &mut Arena) -> Result<()> {
    square::<f16>(arena, "f16")?;
    square::<bf16>(arena, "bf16")?;
    by_vector(arena, "rows", [0, 1])?;
    by_vector(arena, "columns", [1, 0])
}

/// Numbers whose sums of products are exact in `f32`, in any order.
pub fn small(index: usize, period: usize) -> f32 {
    (index % period % 4) as f32 - 1.5
}

pub fn small_numbers<T: Float>(len: usize, period: usize) -> Vec<T> {
    (0..len).map(|i| T::from_f32(small(i, period))).collect()
}

/// The product of two square matrices of [`small_numbers`], with the long period and the short one.
pub fn expected_product(n: usize) -> Vec<f32> {
    let matrix =
        |period: usize| ndarray::Array2::from_shape_fn([n, n], |(i, j)| small(i * n + j, period));
    matrix(LONG_PERIOD)
        .dot(&matrix(SHORT_PERIOD))
        .into_iter()
        .collect()
}

fn square<T: Float>(
    Arena {
        bench,
        device,
        cuda,
    }: &mut Arena,
    name: &str,
) -> Result<()> {
    const N: usize = 4096;
    let work = &format!("gemm {N}^3 of {name}");
    let Some(cuda) = cuda.as_mut().filter(|_| bench.wants(work)) else {
        return Ok(());
    };
    let matrix = |period: usize| {
        device
            .upload(&small_numbers::<T>(N * N, period))?
            .into_shape([N, N])
    };
    let (a, b, mut c) = (
        matrix(LONG_PERIOD)?,
        matrix(SHORT_PERIOD)?,
        NdBuffer::zeros(device, [N, N])?,
    );
    let seconds = in_turn([
        &mut on_device(device, || algo::gemm(T::ONE, &a, &b, T::ZERO, &mut c)),
        &mut |runs| cuda.time(name, &[N], runs),
    ])?;
    let expected = expected_product(N);
    check(work, &c.to_vec()?, |i| T::from_f32(expected[i]))?;
    let goal = Goal::SpeedAtLeast(0.6);
    Row {
        work,
        against: "cuBLAS",
        seconds,
        goal,
    }
    .print(device);
    Ok(())
}

fn by_vector(
    Arena {
        bench,
        device,
        cuda,
    }: &mut Arena,
    stored: &str,
    axes: [usize; 2],
) -> Result<()> {
    const N: usize = 16384;
    let work = &format!("f16 matrix by vector, {N}^2 by {stored}");
    let Some(cuda) = cuda.as_mut().filter(|_| bench.wants(work)) else {
        return Ok(());
    };
    let a = device.upload(&small_numbers::<f16>(N * N, LONG_PERIOD))?;
    let x = device
        .upload(&small_numbers::<f16>(N, SHORT_PERIOD))?
        .into_shape([N, 1])?;
    let (a, mut y) = (
        a.view([N, N])?.permuted(axes)?,
        NdBuffer::zeros(device, [N, 1])?,
    );
    let seconds = in_turn([
        &mut on_device(device, || algo::gemm(1.0f32, &a, &x, 0.0, &mut y)),
        // It reads and writes as many bytes in all as the matrix has.
        &mut |runs| cuda.time("copy", &[N * N / 4], runs),
    ])?;
    let [down, along] = a.strides();
    let sum = |i: usize| {
        (0..N)
            .map(|k| small(i * down + k * along, LONG_PERIOD) * small(k, SHORT_PERIOD))
            .sum()
    };
    let expected: Vec<f32> = (0..N).into_par_iter().map(sum).collect();
    check(work, &y.to_vec()?, |i| expected[i])?;
    let goal = Goal::SpeedAtLeast(0.85);
    Row {
        work,
        against: "CUDA copy",
        seconds,
        goal,
    }
    .print(device);
    Ok(())
}
