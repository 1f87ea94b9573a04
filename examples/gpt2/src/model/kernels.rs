//! The kernels around the linear layers. A matrix has a row for each token.

use lanefold::prelude::*;

/// How many neighbouring numbers an item reads at once.
pub const RUN: usize = 8;

#[kernel]
pub fn embed<T: Float>(
    tokens: &[u32],
    vectors: &View<T, 2>,
    positions: &View<f32, 2>,
    stream: &mut View<f32, 2>,
) {
    let [row, k] = global_id();
    stream[[row, k]] = vectors[[tokens[row] as usize, k]].to_f32() + positions[[row, k]];
}

/// The run of `number`s from `first` on, with zeros from `end` on.
#[device]
pub fn run_of(first: usize, end: usize, number: impl Fn(usize) -> f32) -> [f32; RUN] {
    std::array::from_fn(|k| {
        if first + k < end {
            number(first + k)
        } else {
            0.0
        }
    })
}

#[device]
pub fn dot(a: [f32; RUN], b: [f32; RUN]) -> f32 {
    (0..RUN).map(|k| a[k] * b[k]).sum()
}

/// The indices below `len` that fall to this item, if its group shares them out.
#[device]
fn share(len: usize) -> impl Iterator<Item = usize> {
    (local_linear_id()..len).step_by(local_linear_range())
}

/// A group computes one head for one token, which follows `start` earlier ones. Its items lie across parts of the
/// text, and along the head.
#[kernel]
pub fn attend(
    #[specialize] context: usize,
    start: usize,
    cache: &View<f32, 2>,
    out: &mut View<f32, 2>,
) {
    let ([row, head], [part, k], [parts, size]) = (group_id(), local_id(), local_range());
    let [query, key, value] = [0, 1, 2].map(|third| third * out.shape()[1] + head * size);
    let (own, weights, sums) = (
        start + row,
        shared_slice::<f32>(context),
        shared_slice::<f32>(parts * size),
    );

    let mut greatest = f32::NEG_INFINITY;
    for token in share(own + 1) {
        let product = |run: usize| {
            dot(
                run_of(run * RUN, size, |k| cache[[own, query + k]]),
                run_of(run * RUN, size, |k| cache[[token, key + k]]),
            )
        };
        let score: f32 = (0..size.div_ceil(RUN)).map(product).sum();
        weights[token] = score / (size as f32).sqrt();
        greatest = greatest.max(weights[token]);
    }
    let greatest = work_group().reduce(greatest, f32::max);
    share(own + 1).for_each(|token| weights[token] = (weights[token] - greatest).exp());
    let total = work_group().reduce(
        share(own + 1).map(|token| weights[token]).sum::<f32>(),
        |a, b| a + b,
    );
    barrier();

    let tokens = (part..own + 1).step_by(parts);
    sums[part * size + k] = tokens
        .map(|token| weights[token] * cache[[token, value + k]])
        .sum();
    barrier();
    if part == 0 {
        let sum: f32 = (0..parts).map(|part| sums[part * size + k]).sum();
        out[[row, head * size + k]] = sum / total;
    }
}
