//! Products of matrices and vectors, dense and sparse, and a filter.

use anyhow::Result;
use half::f16;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::{between, generate, random, uniform};
use crate::problem::{Shape, chunks, line, square};

kernels! {
    #[kernel]
    fn product(a: &[f32], b: &[f32], n: usize, out: &mut [f32]) {
        let [i, j] = global_id();
        out[i * n + j] = row_by_column(a, b, n, i, j);
    }

    #[kernel(subgroup_size = 32)]
    fn half_gemv(a: &[f16], x: &[f32], n: usize, out: &mut [f32]) {
        let (row, lane) = (global_linear_id() / 32, subgroup().local_id());
        let mut sum = 0.0;
        for j in (lane..n).step_by(32) {
            sum += a[row * n + j].to_f32() * x[j];
        }
        let sum = subgroup().reduce(sum, |a, b| a + b);
        if lane == 0 {
            out[row] = sum;
        }
    }

    #[kernel]
    fn column_sums(a: &[f32], weights: &[f32], rows: usize, n: usize, out: &mut [f32]) {
        let j = global_linear_id();
        for i in 0..rows {
            out[j] += a[i * n + j] * weights[i];
        }
    }

    #[kernel]
    fn sparse(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], out: &mut [f32]) {
        let row = global_linear_id();
        out[row] = sparse_row(starts, columns, values, x, row);
    }

    #[kernel]
    fn filter(signal: &[f32], taps: &[f32], len: usize, out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = filtered(signal, taps, len, i);
    }
}

#[device]
fn row_by_column(a: &[f32], b: &[f32], n: usize, i: usize, j: usize) -> f32 {
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[i * n + k] * b[k * n + j];
    }
    sum
}

fn product(arena: &Arena) -> Result<()> {
    let n = arena.size(2000, 250);
    let (a, b) = (uniform(1, n * n, -1.0, 1.0), uniform(2, n * n, -1.0, 1.0));
    compare!(arena, product(a, b; n), square(n, |i, j| row_by_column(&a, &b, n, i, j)))
}

fn half_gemv(arena: &Arena) -> Result<()> {
    let (rows, n) = (arena.size(16384, 1024), 4096);
    let a = generate(rows * n, |i| f16::from_f32(between(1, i, -1.0, 1.0)));
    let x = uniform(2, n, -1.0, 1.0);
    let fill = |row: usize, out: &mut [f32]| {
        let terms = a[row * n..][..n].iter().zip(&x);
        out[0] = terms.map(|(a, x)| a.to_f32() * x).sum();
    };
    compare!(arena, half_gemv(a, x; n), chunks(Shape::Subgroups(rows), rows, 1, fill))
}

fn column_sums(arena: &Arena) -> Result<()> {
    let (rows, n) = (250, arena.size(300_000, 10_000));
    let (a, weights) = (uniform(1, rows * n, -1.0, 1.0), uniform(2, rows, 0.0, 1.0));
    let column = |j: usize| {
        let terms = weights.iter().enumerate();
        terms.map(|(i, weight)| a[i * n + j] * weight).sum::<f32>()
    };
    compare!(arena, column_sums(a, weights; rows, n), line(n, column))
}

/// One row of the product of a matrix in compressed sparse rows and a vector.
#[device]
fn sparse_row(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], row: usize) -> f32 {
    let mut sum = 0.0;
    for k in starts[row] as usize..starts[row + 1] as usize {
        sum += values[k] * x[columns[k] as usize];
    }
    sum
}

fn sparse(arena: &Arena) -> Result<()> {
    let n = arena.size(1 << 21, 1 << 17);
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..n {
        let near = |k: usize| ((row + random(2, row * 32 + k) as usize % 2000) % n) as u32;
        columns.extend((0..8 + random(1, row) as usize % 17).map(near));
        starts.push(columns.len() as u32);
    }
    let (values, x) = (
        uniform(3, columns.len(), -1.0, 1.0),
        uniform(4, n, 0.0, 1.0),
    );
    let problem = line(n, |row| sparse_row(&starts, &columns, &values, &x, row));
    compare!(arena, sparse(starts, columns, values, x;), problem)
}

#[device]
fn filtered(signal: &[f32], taps: &[f32], len: usize, i: usize) -> f32 {
    let window = signal[i..i + len].iter();
    window.zip(taps).map(|(sample, tap)| sample * tap).sum()
}

fn filter(arena: &Arena) -> Result<()> {
    let (n, len) = (arena.size(1 << 24, 1 << 17), 63);
    let (signal, taps) = (uniform(1, n + len, -1.0, 1.0), uniform(2, len, -1.0, 1.0));
    compare!(arena, filter(signal, taps; len), line(n, |i| filtered(&signal, &taps, len, i)))
}
