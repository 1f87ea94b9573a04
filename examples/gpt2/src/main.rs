//! Continues a text with GPT-2, taking the likeliest token each time.
//!
//! `cargo run --release --manifest-path examples/gpt2/Cargo.toml -- "The capital of France is"`

mod files;
mod model;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use half::f16;
use lanefold::{algo::Accumulator, prelude::*};
use safetensors::SafeTensors;
use tokenizers::{DecodeOptions, EncodeOptions};

use files::Settings;
use model::{Model, Tensors};

/// Continues a text with GPT-2
#[derive(Parser)]
struct Options {
    /// The start of the text
    prompt: String,
    /// The most tokens to add
    #[arg(long, default_value_t = 40)]
    tokens: usize,
    /// Keep the weights as 16-bit floats
    #[arg(long)]
    f16: bool,
    /// The model's name on the Hugging Face Hub
    #[arg(long, default_value = "openai-community/gpt2")]
    model: String,
    /// Read config.json, tokenizer.json and model.safetensors from here, not from the hub
    #[arg(long, conflicts_with = "model")]
    folder: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let find = |name: &str| files::find(options.folder.as_deref(), &options.model, name);
    let settings = Settings::read(&find("config.json")?)?;
    let path = find("tokenizer.json")?;
    let tokenizer = tokenizers::from_file(&path)
        .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let path = find("model.safetensors")?;
    let unreadable = || format!("cannot read {}", path.display());
    let bytes = std::fs::read(&path).with_context(unreadable)?;
    let file = SafeTensors::deserialize(&bytes).with_context(unreadable)?;
    let tensors =
        |name: &str, shape: &[usize]| files::tensor(&file, name, shape).with_context(unreadable);

    let encodings = tokenizer
        .encode(options.prompt.as_str(), &EncodeOptions::default())
        .wait();
    let mut text = encodings.map_err(anyhow::Error::from_boxed)?[0]
        .ids()
        .to_vec();
    if text.is_empty() {
        text.push(settings.eos_token_id);
    }
    let generate = if options.f16 {
        generate::<f16>
    } else {
        generate::<f32>
    };
    let more = generate(&settings, &tensors, &text, options.tokens)?;
    let more = tokenizer.decode(&more, &DecodeOptions::default());
    println!(
        "{}{}",
        options.prompt,
        more.map_err(anyhow::Error::from_boxed)?
    );
    Ok(())
}

fn generate<T: Float>(
    settings: &Settings,
    tensors: Tensors<'_>,
    text: &[u32],
    count: usize,
) -> Result<Vec<u32>>
where
    f32: Accumulator<T>,
{
    let device = Device::best()?;
    let mut model = Model::<T>::new(&device, settings.config(), tensors)?;
    let start = Instant::now();
    let more = model.generate(text, count, Some(settings.eos_token_id))?;
    eprintln!(
        "{} tokens on {device} in {:.2?}, which includes compiling the kernels",
        more.len(),
        start.elapsed()
    );
    Ok(more)
}
