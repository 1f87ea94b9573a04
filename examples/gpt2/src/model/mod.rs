//! GPT-2: a stack of attention and feed-forward layers over a residual stream.
//!
//! The weights have the type `T`. All else is `f32`.

mod kernels;
mod linear;

use anyhow::{Context, Result, ensure};
use lanefold::{algo, prelude::*};

use kernels::{attend, embed};
use linear::{Linear, Norm, Then};

/// The most items that compute one head for one token.
const GROUP: usize = 256;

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

struct Layer<T> {
    attention_in: Linear<T>,
    attention_out: Linear<T>,
    forward_in: Linear<T>,
    forward_out: Linear<T>,
    /// The query, the key and the value of each token so far.
    cache: NdBuffer<f32, 2>,
}

/// A model, and the text that it has read.
pub struct Model<T> {
    config: Config,
    positions: NdBuffer<f32, 2>,
    layers: Vec<Layer<T>>,
    /// Its weights are also the tokens' vectors.
    head: Linear<T>,
    /// How many tokens it has read.
    len: usize,
    /// These have a row for each token that is read at once.
    stream: NdBuffer<f32, 2>,
    mixed: NdBuffer<f32, 2>,
    hidden: NdBuffer<f32, 2>,
    /// How likely each token is to come next, as a logarithm plus a constant.
    pub logits: NdBuffer<f32, 2>,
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
        let norm = |name: &str| -> Result<Option<Norm>> {
            let part = |part: &str| tensors(&format!("{name}.{part}"), &[width]);
            let factors = device.upload(&[part("weight")?, part("bias")?].concat())?;
            Ok(Some(Norm {
                factors: factors.into_shape([2, width])?,
                epsilon: config.epsilon,
            }))
        };
        let layer = |k: usize| {
            let linear = |norm: Option<Norm>, name: &str, shape: [usize; 2], then: Then| {
                let stored = upload(&format!("h.{k}.{name}.weight"), &shape)?;
                anyhow::Ok(Linear {
                    norm,
                    weights: rounded(stored.view(shape)?.permuted([1, 0])?)?,
                    bias: upload(&format!("h.{k}.{name}.bias"), &shape[1..])?,
                    then,
                })
            };
            let (first, second) = (norm(&format!("h.{k}.ln_1"))?, norm(&format!("h.{k}.ln_2"))?);
            Ok(Layer {
                attention_in: linear(first, "attn.c_attn", [width, 3 * width], Then::Store)?,
                attention_out: linear(None, "attn.c_proj", [width, width], Then::Add)?,
                forward_in: linear(second, "mlp.c_fc", [width, 4 * width], Then::Activate)?,
                forward_out: linear(None, "mlp.c_proj", [4 * width, width], Then::Add)?,
                cache: NdBuffer::zeros(device, [context, 3 * width])?,
            })
        };
        let head = Linear {
            norm: norm("ln_f")?,
            weights: rounded(
                upload("wte.weight", &[vocabulary, width])?.view([vocabulary, width])?,
            )?,
            bias: device.zeros(vocabulary)?,
            then: Then::Store,
        };
        Ok(Self {
            config,
            positions: upload("wpe.weight", &[context, width])?.into_shape([context, width])?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            head,
            len: 0,
            stream: NdBuffer::zeros(device, [context, width])?,
            mixed: NdBuffer::zeros(device, [context, width])?,
            hidden: NdBuffer::zeros(device, [context, 4 * width])?,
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
        let mut mixed = rows(&mut self.mixed, 0..count)?;
        let mut hidden = rows(&mut self.hidden, 0..count)?;
        let size = width / heads;
        let each_head = NdRange::groups([count, heads], [GROUP / size, size]);

        let (tokens, positions) = (
            device.upload(tokens)?,
            rows(&mut self.positions, start..self.len)?,
        );
        let call = embed(&tokens, &self.head.weights, &positions, &mut stream);
        device.launch([count, width], call)?;
        for layer in &mut self.layers {
            let fresh = rows(&mut layer.cache, start..self.len)?;
            layer.attention_in.apply(stream.as_view(), fresh)?;
            device.launch(each_head, attend(context, start, &layer.cache, &mut mixed))?;
            layer
                .attention_out
                .apply(mixed.as_view(), stream.as_view_mut())?;
            layer
                .forward_in
                .apply(stream.as_view(), hidden.as_view_mut())?;
            layer
                .forward_out
                .apply(hidden.as_view(), stream.as_view_mut())?;
        }
        let latest = stream.as_view().slice([last..count, 0..width])?;
        Ok(self.head.apply(latest, self.logits.view_mut())?)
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
