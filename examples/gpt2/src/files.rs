//! Finds and reads a model's files, as the `transformers` library saves them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::model::Config;

/// The part of `config.json` that matters here.
#[derive(Deserialize)]
pub struct Settings {
    vocab_size: usize,
    n_positions: usize,
    n_embd: usize,
    n_head: usize,
    n_layer: usize,
    layer_norm_epsilon: f32,
    activation_function: String,
    /// The token between two texts.
    pub eos_token_id: u32,
    /// These three would make it another model.
    scale_attn_weights: Option<bool>,
    scale_attn_by_inverse_layer_idx: Option<bool>,
    tie_word_embeddings: Option<bool>,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let parse = || {
            anyhow::Ok(serde_json::from_str::<Self>(
                fs::read_to_string(path)?.trim_start_matches('\u{feff}'),
            )?)
        };
        let settings = parse().with_context(|| {
            format!("cannot read {} as the settings of a GPT-2", path.display())
        })?;
        let unusual = [
            (
                "activation_function",
                settings.activation_function != "gelu_new",
            ),
            (
                "scale_attn_weights",
                settings.scale_attn_weights == Some(false),
            ),
            (
                "scale_attn_by_inverse_layer_idx",
                settings.scale_attn_by_inverse_layer_idx == Some(true),
            ),
            (
                "tie_word_embeddings",
                settings.tie_word_embeddings == Some(false),
            ),
        ];
        if let Some((name, _)) = unusual.iter().find(|it| it.1) {
            bail!(
                "`{name}` in {} is not as in the original GPT-2",
                path.display()
            );
        }
        Ok(settings)
    }

    pub fn config(&self) -> Config {
        Config {
            vocabulary: self.vocab_size,
            context: self.n_positions,
            width: self.n_embd,
            heads: self.n_head,
            layers: self.n_layer,
            epsilon: self.layer_norm_epsilon,
        }
    }
}

/// The file `name` in `folder`, or else that of the hub's `model`, which is downloaded once.
pub fn find(folder: Option<&Path>, model: &str, name: &str) -> Result<PathBuf> {
    if let Some(folder) = folder {
        return Ok(folder.join(name));
    }
    let (owner, repository) = hf_hub::split_id(model);
    let download = || {
        hf_hub::HFClientSync::new()?
            .model(owner, repository)
            .download_file()
            .filename(name)
            .send()
    };
    download().with_context(|| format!("cannot download {name} of {model}"))
}

/// The numbers of a tensor, which must have this shape.
pub fn tensor(file: &SafeTensors<'_>, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    // A model that was saved with its head has this prefix.
    let tensor = (file.tensor(&format!("transformer.{name}"))).or_else(|_| file.tensor(name))?;
    ensure!(
        tensor.shape() == shape,
        "the tensor {name} has the shape {:?}, but the settings call for {shape:?}",
        tensor.shape()
    );
    let (words, halves) = (
        tensor.data().as_chunks().0.iter(),
        tensor.data().as_chunks().0.iter(),
    );
    Ok(match tensor.dtype() {
        Dtype::F32 => words.map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::F16 => halves
            .map(|&bytes| f16::from_le_bytes(bytes).to_f32())
            .collect(),
        Dtype::BF16 => halves
            .map(|&bytes| bf16::from_le_bytes(bytes).to_f32())
            .collect(),
        other => bail!("the tensor {name} holds {other:?}, not F32, F16 or BF16"),
    })
}
