//! GPT-2: a stack of attention and feed-forward layers over a residual stream.
//!
//! The weights, and whatever is multiplied by them, have the type `T`. All else is `f32`. A product's bias is
//! added by the kernel that reads the product, which saves a launch.

mod kernels;

use anyhow::{Context, Result, ensure};
use lanefold::{algo, prelude::*};

use kernels::{GROUP, activate, attend, embed, normalize};

/// The sizes of a model.
#[derive(Clone, Copy)]
pub struct Config {
    pub vocabulary: usize,
    /// The most tokens of a text.
    pub context: usize,
    /// The length of a token's vector.
    pub width: usize,
    pub heads: usize,
    pub layers: usize,
    /// What a layer normalisation adds to the variance.
    pub epsilon: f32,
}

/// Gives the numbers of the tensor that has this name and shape, in row-major order.
pub type Tensors<'a> = &'a dyn Fn(&str, &[usize]) -> Result<Vec<f32>>;

struct Norm {
    gain: Buffer<f32>,
    bias: Buffer<f32>,
}

struct Linear<T> {
    /// A row for each output, so that a sum reads neighbours.
    weights: NdBuffer<T, 2>,
    bias: Buffer<f32>,
}

struct Layer<T> {
    attention_norm: Norm,
    attention_in: Linear<T>,
    attention_out: Linear<T>,
    forward_norm: Norm,
    forward_in: Linear<T>,
    forward_out: Linear<T>,
    /// The query, the key and the value of each token so far, without their bias.
    cache: NdBuffer<f32, 2>,
}

/// A model, and the text that it has read.
pub struct Model<T> {
    config: Config,
    tokens: NdBuffer<T, 2>,
    positions: NdBuffer<f32, 2>,
    layers: Vec<Layer<T>>,
    last_norm: Norm,
    /// How many tokens it has read.
    len: usize,
    /// These have a row for each token that is read at once.
    stream: NdBuffer<f32, 2>,
    narrow: NdBuffer<T, 2>,
    hidden: NdBuffer<f32, 2>,
    activated: NdBuffer<T, 2>,
    /// How likely each token is to come next, as a logarithm plus a constant.
    pub logits: NdBuffer<f32, 2>,
}

impl<T: Float> Linear<T>
where
    f32: algo::Accumulator<T>,
{
    /// Sets `y` to the product of `x` and the weights, plus `keep` times `y`.
    fn apply(
        &self,
        x: BufferView<'_, T, 2>,
        keep: f32,
        mut y: BufferViewMut<'_, f32, 2>,
    ) -> lanefold::Result<()> {
        algo::gemm(
            1.0,
            &x,
            &self.weights.view().permuted([1, 0])?,
            keep,
            &mut y,
        )
    }
}

impl<T: Float> Model<T>
where
    f32: algo::Accumulator<T>,
{
    pub fn new(device: &Device, config: Config, tensors: Tensors<'_>) -> Result<Self> {
        let Config {
            vocabulary,
            context,
            width,
            heads,
            ..
        } = config;
        ensure!(
            width > 0 && width.is_multiple_of(heads) && width / heads <= GROUP && vocabulary > 0,
            "a model needs a vocabulary, and heads of up to {GROUP} numbers that divide its width"
        );
        let upload = |name: &str, shape: &[usize]| -> Result<Buffer<f32>> {
            Ok(device.upload(&tensors(name, shape)?)?)
        };
        let norm = |name: &str| -> Result<Norm> {
            let gain = upload(&format!("{name}.weight"), &[width])?;
            Ok(Norm {
                gain,
                bias: upload(&format!("{name}.bias"), &[width])?,
            })
        };
        let linear = |name: &str, inputs: usize, outputs: usize| -> Result<Linear<T>> {
            let stored = upload(&format!("{name}.weight"), &[inputs, outputs])?;
            let weights = rounded(stored.view([inputs, outputs])?.permuted([1, 0])?)?;
            Ok(Linear {
                weights,
                bias: upload(&format!("{name}.bias"), &[outputs])?,
            })
        };
        let layer = |k: usize| {
            Ok(Layer {
                attention_norm: norm(&format!("h.{k}.ln_1"))?,
                attention_in: linear(&format!("h.{k}.attn.c_attn"), width, 3 * width)?,
                attention_out: linear(&format!("h.{k}.attn.c_proj"), width, width)?,
                forward_norm: norm(&format!("h.{k}.ln_2"))?,
                forward_in: linear(&format!("h.{k}.mlp.c_fc"), width, 4 * width)?,
                forward_out: linear(&format!("h.{k}.mlp.c_proj"), 4 * width, width)?,
                cache: NdBuffer::zeros(device, [context, 3 * width])?,
            })
        };
        Ok(Self {
            config,
            tokens: rounded(
                upload("wte.weight", &[vocabulary, width])?.view([vocabulary, width])?,
            )?,
            positions: upload("wpe.weight", &[context, width])?.into_shape([context, width])?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            last_norm: norm("ln_f")?,
            len: 0,
            stream: NdBuffer::zeros(device, [context, width])?,
            narrow: NdBuffer::zeros(device, [context, width])?,
            hidden: NdBuffer::zeros(device, [context, 4 * width])?,
            activated: NdBuffer::zeros(device, [context, 4 * width])?,
            logits: NdBuffer::zeros(device, [1, vocabulary])?,
        })
    }

    /// Reads `text`, and gives up to `count` more tokens, each the likeliest. It stops before `end`.
    pub fn generate(&mut self, text: &[u32], count: usize, end: Option<u32>) -> Result<Vec<u32>> {
        let (context, len) = (self.config.context, text.len());
        ensure!(
            len.saturating_add(count) <= context,
            "the model takes {context} tokens, but the prompt has {len} and {count} more are asked for"
        );
        self.len = 0;
        let mut more: Vec<u32> = Vec::new();
        while more.len() < count {
            self.read(more.last().map_or(text, std::slice::from_ref))?;
            match self.likeliest()? {
                token if Some(token) == end => break,
                token => more.push(token),
            }
        }
        Ok(more)
    }

    /// Takes in more tokens, and sets the logits of the one after them.
    fn read(&mut self, tokens: &[u32]) -> Result<()> {
        let Config {
            vocabulary,
            width,
            heads,
            epsilon,
            context,
            ..
        } = self.config;
        let (start, count, device) = (self.len, tokens.len(), self.logits.device().clone());
        let last = count.checked_sub(1).context("the prompt has no tokens")?;
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= vocabulary) {
            anyhow::bail!("the token {token} is not among the model's {vocabulary}");
        }
        self.len += count;
        let mut stream = rows(&mut self.stream, 0..count)?;
        let mut narrow = rows(&mut self.narrow, 0..count)?;
        let mut hidden = rows(&mut self.hidden, 0..count)?;
        let mut activated = rows(&mut self.activated, 0..count)?;
        let each_token = NdRange::groups([count], [GROUP]);

        let (tokens, positions) = (
            device.upload(tokens)?,
            rows(&mut self.positions, start..self.len)?,
        );
        device.launch(
            [count, width],
            embed(&tokens, &self.tokens, &positions, &mut stream),
        )?;
        let mut owed: Option<&Buffer<f32>> = None;
        for layer in &mut self.layers {
            let Norm { gain, bias } = &layer.attention_norm;
            device.launch(
                each_token,
                normalize(owed, gain, bias, epsilon, &mut stream, &mut narrow),
            )?;
            layer.attention_in.apply(
                narrow.as_view(),
                0.0,
                rows(&mut layer.cache, start..self.len)?,
            )?;
            let size = width / heads;
            device.launch(
                NdRange::groups([count, heads], [GROUP / size, size]),
                attend(
                    context,
                    start,
                    &layer.cache,
                    &layer.attention_in.bias,
                    &mut narrow,
                ),
            )?;
            layer
                .attention_out
                .apply(narrow.as_view(), 1.0, stream.as_view_mut())?;

            let Norm { gain, bias } = &layer.forward_norm;
            owed = Some(&layer.attention_out.bias);
            device.launch(
                each_token,
                normalize(owed, gain, bias, epsilon, &mut stream, &mut narrow),
            )?;
            layer
                .forward_in
                .apply(narrow.as_view(), 0.0, hidden.as_view_mut())?;
            device.launch(
                [count, 4 * width],
                activate(&hidden, &layer.forward_in.bias, &mut activated),
            )?;
            layer
                .forward_out
                .apply(activated.as_view(), 1.0, stream.as_view_mut())?;
            owed = Some(&layer.forward_out.bias);
        }
        let Norm { gain, bias } = &self.last_norm;
        device.launch(
            each_token,
            normalize(owed, gain, bias, epsilon, &mut stream, &mut narrow),
        )?;
        let latest = narrow.as_view().slice([last..count, 0..width])?;
        Ok(algo::gemm(
            1.0,
            &latest,
            &self.tokens.view().permuted([1, 0])?,
            0.0,
            &mut self.logits,
        )?)
    }

    /// The first token with the greatest logit.
    fn likeliest(&self) -> Result<u32> {
        let logits = self.logits.flat();
        let (_, token) = reduce!(
            self.logits.device(),
            logits.len(),
            (f32::NEG_INFINITY, 0),
            |a, b| if b.0 > a.0 { b } else { a },
            |i| (logits[i], i as u32)
        )?;
        Ok(token)
    }
}

fn rows<T: DeviceType>(
    matrix: &mut NdBuffer<T, 2>,
    rows: std::ops::Range<usize>,
) -> lanefold::Result<BufferViewMut<'_, T, 2>> {
    let [_, columns] = matrix.shape();
    matrix.view_mut().slice([rows, 0..columns])
}

fn rounded<T: Float>(matrix: BufferView<'_, f32, 2>) -> lanefold::Result<NdBuffer<T, 2>> {
    let mut copy = NdBuffer::<T, 2>::zeros(matrix.device(), matrix.shape())?;
    launch!(matrix.device(), matrix.shape(), |at: [usize; 2]| copy[at] =
        T::from_f32(matrix[at]))?;
    Ok(copy)
}
