//! The 7-point stencil over a cube, and over a field of three components in both layouts.

use anyhow::{Context, Result};
use lanefold::prelude::*;

use crate::{
    Arena,
    support::{
        Goal, LONG_PERIOD, Row, best_placed, check, in_turn, input, inputs, is_gpu, on_device,
        opencl::{self, Argument, Launch, OpenCl},
        shapes::name,
    },
};

#[kernel]
fn scalar(u: &View<f32, 3>, out: &mut View<f32, 3>) {
    let [z, y, x] = global_id();
    out[[z, y, x]] = u[[z, y, x - 1]]
        + u[[z, y, x + 1]]
        + u[[z, y - 1, x]]
        + u[[z, y + 1, x]]
        + u[[z - 1, y, x]]
        + u[[z + 1, y, x]]
        - 6.0 * u[[z, y, x]];
}

#[kernel]
fn components_fastest(u: &View<f32, 4>, out: &mut View<f32, 4>) {
    let [z, y, x, c] = global_id();
    out[[z, y, x, c]] = u[[z, y, x - 1, c]]
        + u[[z, y, x + 1, c]]
        + u[[z, y - 1, x, c]]
        + u[[z, y + 1, x, c]]
        + u[[z - 1, y, x, c]]
        + u[[z + 1, y, x, c]]
        - 6.0 * u[[z, y, x, c]];
}

#[kernel]
fn components_slowest(u: &View<f32, 4>, out: &mut View<f32, 4>) {
    let [c, z, y, x] = global_id();
    out[[c, z, y, x]] = u[[c, z, y, x - 1]]
        + u[[c, z, y, x + 1]]
        + u[[c, z, y - 1, x]]
        + u[[c, z, y + 1, x]]
        + u[[c, z - 1, y, x]]
        + u[[c, z + 1, y, x]]
        - 6.0 * u[[c, z, y, x]];
}

/// `cubes` cubes of `n` points a side, with `step` values at each point.
#[derive(Clone, Copy)]
struct Field {
    cubes: usize,
    n: usize,
    step: usize,
}

impl Field {
    fn len(self) -> usize {
        self.cubes * self.n.pow(3) * self.step
    }

    fn expected(self, index: usize) -> f32 {
        let mut sum = -6.0 * input(index, LONG_PERIOD);
        for stride in [self.step, self.step * self.n, self.step * self.n * self.n] {
            if !(1..self.n - 1).contains(&(index / stride % self.n)) {
                return 0.0;
            }
            sum += input(index - stride, LONG_PERIOD) + input(index + stride, LONG_PERIOD);
        }
        sum
    }
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    let device = arena.device;
    let n = if is_gpu(device) { 512 } else { 128 };
    let shape = [n; 3];
    compare(
        arena,
        &shape,
        Field {
            cubes: 1,
            n,
            step: 1,
        },
        |u, out| {
            device.launch(
                [1..n - 1, 1..n - 1, 1..n - 1],
                scalar(&u.view(shape)?, &mut out.view_mut(shape)?),
            )
        },
    )?;
    if is_gpu(device) {
        return Ok(());
    }
    let n = 96;
    let shape = [n, n, n, 3];
    compare(
        arena,
        &shape,
        Field {
            cubes: 1,
            n,
            step: 3,
        },
        |u, out| {
            device.launch(
                [1..n - 1, 1..n - 1, 1..n - 1, 0..3],
                components_fastest(&u.view(shape)?, &mut out.view_mut(shape)?),
            )
        },
    )?;
    let shape = [3, n, n, n];
    compare(
        arena,
        &shape,
        Field {
            cubes: 3,
            n,
            step: 1,
        },
        |u, out| {
            device.launch(
                [0..3, 1..n - 1, 1..n - 1, 1..n - 1],
                components_slowest(&u.view(shape)?, &mut out.view_mut(shape)?),
            )
        },
    )
}

fn compare(
    Arena {
        bench,
        device,
        opencl,
        cuda,
    }: &mut Arena,
    shape: &[usize],
    field: Field,
    launch: impl Fn(&Buffer<f32>, &mut Buffer<f32>) -> lanefold::Result<()>,
) -> Result<()> {
    let work = format!("stencil {}", name(shape));
    if !bench.wants(&work) {
        return Ok(());
    }
    let values = inputs(field.len(), LONG_PERIOD);
    let expected = |index: usize| field.expected(index);
    let (against, goal) = match (&cuda, &opencl) {
        (Some(_), _) => ("plain CUDA", Goal::SpeedAtLeast(1.0)),
        (None, Some(_)) => ("best OpenCL C", Goal::TimeAtMost(1.15)),
        (None, None) => return Ok(()),
    };
    let seconds = best_placed(device, || {
        let (u, mut out) = (device.upload(&values)?, device.zeros(field.len())?);
        let mut theirs = None;
        let ours = || launch(&u, &mut out);
        let seconds = match (&mut *cuda, &*opencl) {
            (Some(cuda), _) => {
                let mut peer = |runs: u32| cuda.time("stencil", &[field.n], runs);
                in_turn([&mut on_device(device, ours), &mut peer])?
            }
            (None, api) => {
                let api = api.as_ref().context("no peer")?;
                let [from, to]: &[opencl::Buffer<f32>; 2] =
                    theirs.insert([api.upload(&values)?, api.upload(&values)?]);
                let best = best_by_hand(api, field, &[from.argument(), to.argument()])?;
                check("the OpenCL stencil", &api.result(&best, to)?, expected)?;
                let mut peer = |runs: u32| api.time(&best, runs);
                in_turn([&mut on_device(device, ours), &mut peer])?
            }
        };
        check(&work, &out.to_vec()?, expected)?;
        Ok((seconds, (u, out, theirs)))
    })?;
    Row {
        work: &work,
        against,
        seconds,
        goal,
    }
    .print(device);
    Ok(())
}

fn best_by_hand<'a>(
    api: &OpenCl,
    Field { cubes, n, step }: Field,
    arguments: &[Argument<'a>],
) -> Result<Launch<'a>> {
    let program = api.build(
        include_str!("../peers/opencl/stencil.cl"),
        &format!("-DN={n} -DSTEP={step}"),
    )?;
    let (row, rows, planes) = (step * (n - 2), n - 2, cubes * (n - 2));
    let mut variants = Vec::new();
    for (kernel, x, heights) in [
        ("points", row, &[1, 2, 14][..]),
        ("rows", 1, &[1, rows]),
        ("vectors", 1, &[1, rows]),
        ("blocks", 1, &[1, rows]),
    ] {
        let sizes: Vec<_> = heights
            .iter()
            .map(|&y| (vec![x, rows, planes], vec![x, y, 1]))
            .collect();
        variants.extend(api.variants(&program, kernel, arguments, &sizes)?);
    }
    api.fastest(variants)
}
