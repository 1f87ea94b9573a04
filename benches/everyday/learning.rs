//! The layers of a neural network, and clustering.

use anyhow::Result;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::uniform;
use crate::problem::{Shape, chunks, line};

/// The length of a point, and of an attention head's vectors.
const POINT: usize = 16;
const HEAD: usize = 32;

kernels! {
    #[kernel]
    fn softmax(x: &[f32], n: usize, out: &mut [f32]) {
        let (start, first) = (group_linear_id() * n, local_linear_id());
        let columns = || (first..n).step_by(local_linear_range());
        let mut most = f32::NEG_INFINITY;
        for j in columns() {
            most = most.max(x[start + j]);
        }
        let most = work_group().reduce(most, f32::max);
        let mut sum = 0.0;
        for j in columns() {
            sum += (x[start + j] - most).exp();
        }
        let sum = work_group().reduce(sum, |a, b| a + b);
        for j in columns() {
            out[start + j] = (x[start + j] - most).exp() / sum;
        }
    }

    #[kernel]
    fn layer_norm(x: &[f32], gains: &[f32], n: usize, out: &mut [f32]) {
        let (start, first) = (group_linear_id() * n, local_linear_id());
        let columns = || (first..n).step_by(local_linear_range());
        let sum: f32 = columns().map(|j| x[start + j]).sum();
        let mean = work_group().reduce(sum, |a, b| a + b) / n as f32;
        let squares: f32 = columns().map(|j| (x[start + j] - mean).powi(2)).sum();
        let variance = work_group().reduce(squares, |a, b| a + b) / n as f32;
        let scale = 1.0 / (variance + 1e-5).sqrt();
        for j in columns() {
            out[start + j] = (x[start + j] - mean) * scale * gains[j];
        }
    }

    #[kernel]
    fn gelu(x: &[f32], out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = activation(x[i]);
    }

    #[kernel]
    fn attention(q: &[f32], k: &[f32], v: &[f32], n: usize, out: &mut [[f32; HEAD]]) {
        let i = global_linear_id();
        out[i] = attend(q, k, v, n, i);
    }

    #[kernel]
    fn convolution(x: &[f32], weights: &[f32], channels: usize, n: usize, out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = convolved(x, weights, channels, n, i);
    }

    #[kernel]
    fn nearest(points: &[f32], centres: &[f32], count: usize, out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = nearest_centre(points, centres, count, i);
    }
}

fn softmax(arena: &Arena) -> Result<()> {
    let (rows, n) = (arena.size(16384, 256), 4096);
    let x = uniform(1, rows * n, -8.0, 8.0);
    let fill = |row: usize, out: &mut [f32]| {
        let x = &x[row * n..][..n];
        let most = x.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let sum: f32 = x.iter().map(|x| (x - most).exp()).sum();
        for (out, x) in out.iter_mut().zip(x) {
            *out = (x - most).exp() / sum;
        }
    };
    compare!(arena, softmax(x; n), chunks(Shape::Groups(rows), rows * n, n, fill))
}

fn layer_norm(arena: &Arena) -> Result<()> {
    let (rows, n) = (arena.size(32768, 1024), 1600);
    let (x, gains) = (uniform(1, rows * n, -1.0, 3.0), uniform(2, n, 0.5, 1.5));
    let fill = |row: usize, out: &mut [f32]| {
        let x = &x[row * n..][..n];
        let mean = x.iter().sum::<f32>() / n as f32;
        let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / n as f32;
        let scale = 1.0 / (variance + 1e-5).sqrt();
        for ((out, x), gain) in out.iter_mut().zip(x).zip(&gains) {
            *out = (x - mean) * scale * gain;
        }
    };
    compare!(arena, layer_norm(x, gains; n), chunks(Shape::Groups(rows), rows * n, n, fill))
}

#[device]
fn activation(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x * x * x)).tanh())
}

fn gelu(arena: &Arena) -> Result<()> {
    let n = arena.size(1 << 26, 1 << 19);
    let x = uniform(1, n, -4.0, 4.0);
    compare!(arena, gelu(x;), line(n, |i| activation(x[i])))
}

/// Query `i` attends to the `n` keys of its head, with a running softmax.
#[device]
fn attend(q: &[f32], k: &[f32], v: &[f32], n: usize, i: usize) -> [f32; HEAD] {
    let first = i / n * n;
    let (mut most, mut total, mut sums) = (f32::NEG_INFINITY, 0.0, [0.0; HEAD]);
    for j in first..first + n {
        let mut score = 0.0;
        for d in 0..HEAD {
            score += q[i * HEAD + d] * k[j * HEAD + d];
        }
        score /= (HEAD as f32).sqrt();
        let new_most = most.max(score);
        let (fade, weight) = ((most - new_most).exp(), (score - new_most).exp());
        total = total * fade + weight;
        for d in 0..HEAD {
            sums[d] = sums[d] * fade + weight * v[j * HEAD + d];
        }
        most = new_most;
    }
    sums.map(|sum| sum / total)
}

fn attention(arena: &Arena) -> Result<()> {
    let (heads, n) = (arena.size(384, 2), 256);
    let [q, k, v] = [1, 2, 3].map(|seed| uniform(seed, heads * n * HEAD, -1.0, 1.0));
    compare!(arena, attention(q, k, v; n), line(heads * n, |i| attend(&q, &k, &v, n, i)))
}

/// One output of a 3 x 3 convolution with zero padding, followed by a ReLU.
#[device]
fn convolved(x: &[f32], weights: &[f32], channels: usize, n: usize, i: usize) -> f32 {
    let (filter, row, column) = (i / (n * n), i / n % n, i % n);
    let mut sum = 0.0f32;
    for channel in 0..channels {
        for dy in 0..3 {
            for dx in 0..3 {
                let (r, c) = (row + dy, column + dx);
                if r >= 1 && r <= n && c >= 1 && c <= n {
                    let weight = weights[(filter * channels + channel) * 9 + dy * 3 + dx];
                    sum += weight * x[(channel * n + r - 1) * n + c - 1];
                }
            }
        }
    }
    sum.max(0.0)
}

fn convolution(arena: &Arena) -> Result<()> {
    let (channels, n) = (32, arena.size(448, 28));
    let x = uniform(1, channels * n * n, -1.0, 1.0);
    let weights = uniform(2, channels * channels * 9, -1.0, 1.0);
    let problem = line(x.len(), |i| convolved(&x, &weights, channels, n, i));
    compare!(arena, convolution(x, weights; channels, n), problem)
}

#[device]
fn nearest_centre(points: &[f32], centres: &[f32], count: usize, i: usize) -> u32 {
    let (mut best, mut least) = (0, f32::INFINITY);
    for centre in 0..count {
        let mut distance = 0.0;
        for d in 0..POINT {
            let gap = points[i * POINT + d] - centres[centre * POINT + d];
            distance += gap * gap;
        }
        if distance < least {
            (best, least) = (centre, distance);
        }
    }
    best as u32
}

fn nearest(arena: &Arena) -> Result<()> {
    let (n, count) = (arena.size(1 << 22, 1 << 15), 32);
    let points = uniform(1, n * POINT, 0.0, 1.0);
    let centres = uniform(2, count * POINT, 0.0, 1.0);
    let problem = line(n, |i| nearest_centre(&points, &centres, count, i));
    compare!(arena, nearest(points, centres; count), problem.chaotic())
}
