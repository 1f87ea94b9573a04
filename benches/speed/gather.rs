//! `y[i] = x[idx[i]]`, whose check no proof can remove, beside the same kernel unchecked.
//!
//! Waiting for memory hides a check, so it also runs from a table that fits the first-level cache.

use anyhow::{Context, Result};
use lanefold::prelude::*;

use crate::{
    Arena,
    support::{
        Goal, LONG_PERIOD, Row, best_placed, check, in_turn, input, inputs, is_gpu, on_device,
        opencl::{self, Argument, Launch, OpenCl},
        random_indices,
    },
};

/// The peer's table, indices and output.
type Theirs = (
    opencl::Buffer<f32>,
    opencl::Buffer<u32>,
    opencl::Buffer<f32>,
);

#[kernel]
fn gather(x: &[f32], idx: &[u32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = x[idx[i] as usize];
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    let len = if is_gpu(arena.device) {
        1 << 26
    } else {
        1 << 21
    };
    compare(arena, len, len)?;
    compare(arena, len, 1 << 12)
}

fn compare(
    Arena {
        bench,
        device,
        opencl,
        cuda,
    }: &mut Arena,
    len: usize,
    table: usize,
) -> Result<()> {
    let work = format!("gather 2^{} from 2^{}", len.ilog2(), table.ilog2());
    if !bench.wants(&work) {
        return Ok(());
    }
    let (values, indices) = (inputs(table, LONG_PERIOD), random_indices(len, table));
    let expected = |i: usize| input(indices[i] as usize, LONG_PERIOD);
    let against = match (&cuda, &opencl) {
        (Some(_), _) => "unchecked CUDA",
        (None, Some(_)) => "unchecked OpenCL C",
        (None, None) => return Ok(()),
    };
    let seconds = best_placed(device, || {
        let (x, idx) = (device.upload(&values)?, device.upload(&indices)?);
        let mut y = device.zeros(len)?;
        let mut theirs = None;
        let ours = || device.launch(len, gather(&x, &idx, &mut y));
        let seconds = match (&mut *cuda, &*opencl) {
            (Some(cuda), _) => {
                let mut peer = |runs: u32| cuda.time("gather", &[len, table], runs);
                in_turn([&mut on_device(device, ours), &mut peer])?
            }
            (None, api) => {
                let api = api.as_ref().context("no peer")?;
                let (x, idx, y): &Theirs = theirs.insert((
                    api.upload(&values)?,
                    api.upload(&indices)?,
                    api.upload(&vec![0.0; len])?,
                ));
                let best = best_by_hand(api, len, &[x.argument(), idx.argument(), y.argument()])?;
                check("the OpenCL gather", &api.result(&best, y)?, expected)?;
                let mut peer = |runs: u32| api.time(&best, runs);
                in_turn([&mut on_device(device, ours), &mut peer])?
            }
        };
        check(&work, &y.to_vec()?, expected)?;
        Ok((seconds, (x, idx, y, theirs)))
    })?;
    Row {
        work: &work,
        against,
        seconds,
        goal: Goal::TimeAtMost(1.3),
    }
    .print(device);
    Ok(())
}

fn best_by_hand<'a>(api: &OpenCl, len: usize, arguments: &[Argument<'a>]) -> Result<Launch<'a>> {
    let program = api.build(include_str!("../peers/opencl/gather.cl"), "")?;
    let sizes = [vec![], vec![256], vec![1024], vec![4096]].map(|group| (vec![len], group));
    api.fastest(api.variants(&program, "gather", arguments, &sizes)?)
}
