//! Filling a buffer with uniform `f32`s, beside cuRAND's Philox.

use anyhow::Result;
use lanefold::{prelude::*, random::Rng};

use crate::{
    Arena,
    support::{Goal, Row, check, in_turn, on_device},
};

const LEN: usize = 1 << 28;
const SEED: u64 = 2718;

#[kernel]
fn fill<const N: usize>(seed: u64, out: &mut [[f32; N]]) {
    let i = global_linear_id();
    let mut rng = Rng::new(seed, i as u64);
    out[i] = std::array::from_fn(|_| rng.uniform());
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    per_item::<4>(arena)?;
    per_item::<1>(arena)
}

fn per_item<const N: usize>(
    Arena {
        bench,
        device,
        cuda,
        ..
    }: &mut Arena,
) -> Result<()> {
    let work = format!("2^28 uniform f32s, {N} for each item");
    let Some(cuda) = cuda.as_mut().filter(|_| bench.wants(&work)) else {
        return Ok(());
    };
    let mut out = device.zeros::<[f32; N]>(LEN / N)?;
    let seconds = in_turn([
        &mut on_device(device, || device.launch(LEN / N, fill(SEED, &mut out))),
        &mut |runs| cuda.time("uniform", &[LEN], runs),
    ])?;
    check(&work, out.to_vec()?.as_flattened(), |k| {
        let mut rng = Rng::new(SEED, (k / N) as u64);
        [(); N].map(|()| rng.uniform::<f32>())[k % N]
    })?;
    Row {
        work: &work,
        against: "cuRAND's Philox",
        seconds,
        goal: Goal::SpeedAtLeast(0.9),
    }
    .print(device);
    Ok(())
}
