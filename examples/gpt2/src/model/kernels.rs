//! All of GPT-2 that is not a matrix product. A matrix has a row for each token.

use lanefold::prelude::*;

/// The most items that work together on one token.
pub const GROUP: usize = 256;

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

/// The indices below `len` that fall to this item, if its group shares them out.
#[device]
fn share(len: usize) -> impl Iterator<Item = usize> {
    (local_linear_id()..len).step_by(local_linear_range())
}

/// Adds the bias that is `owed` to each row of the stream, and gives it a mean of 0 and a variance of 1.
#[kernel]
pub fn normalize<T: Float>(
    owed: Option<&[f32]>,
    gain: &[f32],
    bias: &[f32],
    epsilon: f32,
    stream: &mut View<f32, 2>,
    out: &mut View<T, 2>,
) {
    let (row, width) = (group_linear_id(), gain.len());
    if let Some(owed) = owed {
        share(width).for_each(|k| stream[[row, k]] += owed[k]);
    }
    let average = |own: f32| work_group().reduce(own, |a, b| a + b) / width as f32;
    let mean = average(share(width).map(|k| stream[[row, k]]).sum());
    let variance = average(
        share(width)
            .map(|k| (stream[[row, k]] - mean).powi(2))
            .sum(),
    );
    let scale = (variance + epsilon).sqrt().recip();
    for k in share(width) {
        out[[row, k]] = T::from_f32((stream[[row, k]] - mean) * scale * gain[k] + bias[k]);
    }
}

/// A group computes one head for one token, which follows `start` earlier ones. Its items lie across parts of the
/// text, and along the head.
#[kernel]
pub fn attend<T: Float>(
    #[specialize] context: usize,
    start: usize,
    cache: &View<f32, 2>,
    bias: &[f32],
    out: &mut View<T, 2>,
) {
    let ([row, head], [part, k], [parts, size]) = (group_id(), local_id(), local_range());
    let [query, key, value] = [0, 1, 2].map(|third| third * out.shape()[1] + head * size);
    let (own, weights, sums) = (
        start + row,
        shared_slice::<f32>(context),
        shared_slice::<f32>(parts * size),
    );

    // The keys' bias would add the same to every score, which changes no weight.
    let mut greatest = f32::NEG_INFINITY;
    for token in share(own + 1) {
        let product =
            |k: usize| (cache[[own, query + k]] + bias[query + k]) * cache[[token, key + k]];
        weights[token] = (0..size).map(product).sum::<f32>() / (size as f32).sqrt();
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
        out[[row, head * size + k]] = T::from_f32(sum / total + bias[value + k]);
    }
}

/// The Gaussian error linear unit, in the approximation that GPT-2 was trained with.
#[kernel]
pub fn activate<T: Float>(x: &View<f32, 2>, bias: &[f32], out: &mut View<T, 2>) {
    let [row, k] = global_id();
    let x = x[[row, k]] + bias[k];
    let inner = (2.0 / f32::PI).sqrt() * (x + 0.044715 * x.powi(3));
    out[[row, k]] = T::from_f32(0.5 * x * (1.0 + inner.tanh()));
}
