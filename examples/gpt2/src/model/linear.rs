//! A linear layer, with the normalisation before it and whatever follows it.
//!
//! Its product is `algo::gemm`, between two kernels. For one token a GPU would spend most of its time starting
//! those three, so there one kernel does all.

use std::array::from_fn;

use lanefold::{algo, prelude::*};

use super::kernels::{RUN, dot, run_of};

/// How many outputs a group of [`fused`] computes.
const OUTPUTS: usize = 4;

/// A layer normalisation, which gives a row a mean of 0 and a variance of 1, and then scales and shifts it.
pub struct Norm {
    /// The gains in one row, and the biases in a second.
    pub factors: NdBuffer<f32, 2>,
    /// What it adds to the variance.
    pub epsilon: f32,
}

/// What becomes of a layer's outputs.
#[derive(Clone, Copy, DeviceType)]
#[repr(u32)]
pub enum Then {
    Store,
    /// They pass through the Gaussian error linear unit.
    Activate,
    /// They are added to the residual stream.
    Add,
}

pub struct Linear<T> {
    pub norm: Option<Norm>,
    /// A row for each output, so that a sum reads neighbours.
    pub weights: NdBuffer<T, 2>,
    pub bias: Buffer<f32>,
    pub then: Then,
}

impl<T: Float> Linear<T>
where
    f32: algo::Accumulator<T>,
{
    /// `x` and `y` have a row for each token.
    pub fn apply(
        &self,
        x: BufferView<'_, f32, 2>,
        mut y: BufferViewMut<'_, f32, 2>,
    ) -> lanefold::Result<()> {
        let (device, [rows, inputs], [_, outputs]) = (x.device(), x.shape(), y.shape());
        let (weights, bias, then, items) =
            (&self.weights, &self.bias, self.then, inputs.div_ceil(RUN));
        let norm = self.norm.as_ref().map(|norm| &norm.factors);
        let epsilon = self.norm.as_ref().map_or(0.0, |norm| norm.epsilon);
        let info = device.info();
        if rows == 1 && info.kind != DeviceKind::Cpu && items <= info.limits.group_items {
            let range = NdRange::groups([outputs.div_ceil(OUTPUTS)], [items]);
            return device.launch(range, fused(norm, epsilon, &x, weights, bias, then, &mut y));
        }
        let mut rounded = NdBuffer::<T, 2>::zeros(device, [rows, inputs])?;
        match norm {
            Some(norm) => {
                let range = NdRange::groups([rows], [items]);
                device.launch(range, normalize(norm, epsilon, &x, &mut rounded))?;
            }
            None => launch!(device, [rows, inputs], |at: [usize; 2]| rounded[at] =
                T::from_f32(x[at]))?,
        }
        let mut sums = NdBuffer::<f32, 2>::zeros(device, [rows, outputs])?;
        algo::gemm(
            1.0,
            &rounded,
            &weights.view().permuted([1, 0])?,
            0.0,
            &mut sums,
        )?;
        launch!(device, [rows, outputs], |[row, j]: [usize; 2]| {
            then.apply(sums[[row, j]] + bias[j], &mut y[[row, j]])
        })
    }
}

#[device]
impl Then {
    fn apply(self, x: f32, y: &mut f32) {
        *y = match self {
            Self::Store => x,
            // This is the approximation that GPT-2 was trained with.
            Self::Activate => {
                let inner = (2.0 / f32::PI).sqrt() * (x + 0.044715 * x.powi(3));
                0.5 * x * (1.0 + inner.tanh())
            }
            Self::Add => *y + x,
        }
    }
}

/// This item's run of a row that its group shares out.
#[device]
fn own_run(len: usize, number: impl Fn(usize) -> f32) -> [f32; RUN] {
    run_of(local_linear_id() * RUN, len, number)
}

/// This item's run of a row of `x`, after the normalisation that has these factors.
#[device]
fn normalized(factors: &View<f32, 2>, epsilon: f32, x: &View<f32, 2>, row: usize) -> [f32; RUN] {
    let len = x.shape()[1];
    let [gain, bias] = [0, 1].map(|which| own_run(len, |k| factors[[which, k]]));
    let average = |own: f32| work_group().reduce(own, |a, b| a + b) / len as f32;
    let mean = average(own_run(len, |k| x[[row, k]]).into_iter().sum());
    let centred = own_run(len, |k| x[[row, k]] - mean);
    let scale = (average(dot(centred, centred)) + epsilon).sqrt().recip();
    from_fn(|k| centred[k] * scale * gain[k] + bias[k])
}

#[kernel]
fn normalize<T: Float>(
    factors: &View<f32, 2>,
    epsilon: f32,
    x: &View<f32, 2>,
    out: &mut View<T, 2>,
) {
    let (row, first) = (group_linear_id(), local_linear_id() * RUN);
    let own = normalized(factors, epsilon, x, row);
    for (k, number) in own.into_iter().enumerate() {
        if let Some(element) = out.get_mut([row, first + k]) {
            *element = T::from_f32(number);
        }
    }
}

/// The whole layer for one token. Each group normalises the inputs for itself.
#[kernel]
fn fused<T: Float>(
    norm: Option<&View<f32, 2>>,
    epsilon: f32,
    x: &View<f32, 2>,
    weights: &View<T, 2>,
    bias: &[f32],
    #[specialize] then: Then,
    y: &mut View<f32, 2>,
) {
    let ([outputs, len], first) = (weights.shape(), group_linear_id() * OUTPUTS);
    // These loads take the longest, so they start first.
    let rows: [[f32; RUN]; OUTPUTS] =
        from_fn(|j| own_run(len, |k| weights[[(first + j).min(outputs - 1), k]].to_f32()));
    let inputs = match norm {
        Some(factors) => normalized(factors, epsilon, x, 0),
        None => own_run(len, |k| x[[0, k]]),
    };
    let sums = work_group().reduce(rows.map(|row| dot(row, inputs)), |a, b| {
        from_fn(|j| a[j] + b[j])
    });
    for j in (local_linear_id()..OUTPUTS.min(outputs - first)).step_by(local_linear_range()) {
        then.apply(sums[j] + bias[first + j], &mut y[[0, first + j]]);
    }
}
