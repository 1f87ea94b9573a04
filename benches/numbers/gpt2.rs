//! Decoding with the GPT-2 example against PyTorch, on made-up weights of the real model's sizes.

#[path = "../../examples/gpt2/src/model/mod.rs"]
mod model;

use std::time::Instant;

use anyhow::{Result, ensure};
use half::f16;
use lanefold::{algo::Accumulator, prelude::*};

use crate::Arena;
use crate::support::{Goal, Row, in_turn, is_gpu, process::Process, random_indices};
use model::{Config, Model};

const CONFIG: Config = Config {
    vocabulary: 50257,
    context: 1024,
    width: 768,
    heads: 12,
    layers: 12,
    epsilon: 1e-5,
};

pub fn measure(arena: &mut Arena) -> Result<()> {
    match is_gpu(arena.device) {
        true => compare::<f16>(
            arena,
            "f16",
            128,
            &[("eager", Goal::SpeedAtLeast(10.0)), ("graph", Goal::None)],
        ),
        false => compare::<f32>(arena, "f32", 8, &[("eager", Goal::None)]),
    }
}

/// This matches `benches/peers/python/gpt2.py`.
fn tensor(name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let skipped: usize = name.bytes().map(usize::from).sum();
    let is_gain = name.contains("ln_") && name.ends_with("weight");
    let number = |&index: &u32| (index as f32 - 128.0) / 2048.0 + f32::from(is_gain);
    Ok(
        random_indices(skipped + shape.iter().product::<usize>(), 256)[skipped..]
            .iter()
            .map(number)
            .collect(),
    )
}

/// Each run makes `count` tokens, and the host reads each before the next starts.
fn compare<T: Float>(
    Arena { bench, device, .. }: &mut Arena,
    name: &str,
    count: usize,
    modes: &[(&str, Goal)],
) -> Result<()>
where
    f32: Accumulator<T>,
{
    let work = &format!("GPT-2, {count} tokens in {name}");
    if !bench.wants(work) {
        return Ok(());
    }
    let Some(mut peer) = Process::python(include_str!("../peers/python/gpt2.py"), "torch", name)?
    else {
        return Ok(());
    };
    let mut model = Model::<T>::new(device, CONFIG, &tensor)?;
    for &(mode, goal) in modes {
        let mut ours = |runs: u32| {
            let start = Instant::now();
            (0..runs).try_for_each(|_| model.generate(&[0], count, None).map(drop))?;
            Ok(start.elapsed().as_secs_f64() / f64::from(runs))
        };
        let seconds = in_turn([&mut ours, &mut |runs| peer.time(mode, &[count], runs)])?;
        // Rounding may choose another token, so both read one text, and compare the greatest logit after it.
        model.generate(&[0, 1, 2, 3], 1, None)?;
        let ours = f64::from(model.logits.to_vec()?.into_iter().fold(f32::MIN, f32::max));
        let theirs = peer.time(&format!("{mode}-logit"), &[4], 1)?;
        ensure!(
            (ours / theirs - 1.0).abs() < 0.01,
            "the greatest logit is {ours}, and PyTorch's {theirs}"
        );
        Row {
            work,
            against: &format!("PyTorch, {mode}"),
            seconds,
            goal,
        }
        .print(device);
    }
    Ok(())
}
