//! Two ways to write one kernel, of which the more natural could be far slower.

use std::hint::black_box;

use anyhow::{Result, ensure};
use half::f16;
use lanefold::{algo, prelude::*};
use rayon::prelude::*;

use crate::{
    Arena,
    support::{
        Contender, Goal, LONG_PERIOD, Row, check, in_turn, input, inputs, is_gpu, on_device,
        on_host, random_indices,
    },
};

#[derive(Clone, Copy, DeviceType)]
struct Rig {
    bones: [[f32; 16]; 64],
}

const TABLE_LEN: usize = 16384;

static SQUARES: [u32; TABLE_LEN] = {
    let (mut table, mut i) = ([0; TABLE_LEN], 0);
    while i < TABLE_LEN {
        table[i] = (i * i) as u32;
        i += 1;
    }
    table
};

pub fn measure(arena: &mut Arena) -> Result<()> {
    type Cliff = fn(&Device, &str, usize) -> Result<()>;
    let cliffs: [(&str, Cliff); 5] = [
        ("cliff: a copy of a 4 KiB struct", copied_struct),
        ("cliff: a static table", static_table),
        ("cliff: f16 matmul", half_product),
        ("cliff: rounding", rounding),
        ("cliff: map_reduce with max", largest),
    ];
    let len = if is_gpu(arena.device) {
        1 << 26
    } else {
        1 << 20
    };
    let mut wanted = cliffs
        .into_iter()
        .filter(|cliff| arena.bench.wants(cliff.0));
    wanted.try_for_each(|(work, measure)| measure(arena.device, work, len))
}

fn compare(device: &Device, work: &str, against: &str, both: [Contender; 2]) -> Result<()> {
    let seconds = in_turn(both)?;
    Row {
        work,
        against,
        seconds,
        goal: Goal::TimeAtMost(1.3),
    }
    .print(device);
    Ok(())
}

fn copied_struct(device: &Device, work: &str, len: usize) -> Result<()> {
    let bones = std::array::from_fn(|k| std::array::from_fn(|j| input(k * 16 + j, LONG_PERIOD)));
    let indices = random_indices(len, 64);
    let (rigs, picks) = (device.upload(&[Rig { bones }])?, device.upload(&indices)?);
    let (mut copied, mut indexed) = (device.zeros::<f32>(len)?, device.zeros::<f32>(len)?);
    let copy = || {
        launch!(device, len, |i| {
            let rig = rigs[0];
            copied[i] = rig.bones[picks[i] as usize][5];
        })
    };
    let index = || {
        launch!(device, len, |i| indexed[i] =
            rigs[0].bones[picks[i] as usize][5])
    };
    compare(
        device,
        work,
        "the struct indexed",
        [&mut on_device(device, copy), &mut on_device(device, index)],
    )?;
    let expected = |i: usize| bones[indices[i] as usize][5];
    check(work, &copied.to_vec()?, expected)?;
    check("the indexed struct", &indexed.to_vec()?, expected)
}

fn static_table(device: &Device, work: &str, len: usize) -> Result<()> {
    let indices = random_indices(len, TABLE_LEN);
    let (table, picks) = (device.upload(&SQUARES)?, device.upload(&indices)?);
    let (mut first, mut second) = (device.zeros::<u32>(len)?, device.zeros::<u32>(len)?);
    let from_static = || launch!(device, len, |i| first[i] = SQUARES[picks[i] as usize]);
    let from_buffer = || launch!(device, len, |i| second[i] = table[picks[i] as usize]);
    compare(
        device,
        work,
        "a buffer",
        [
            &mut on_device(device, from_static),
            &mut on_device(device, from_buffer),
        ],
    )?;
    check(work, &first.to_vec()?, |i| indices[i].pow(2))?;
    check("the buffer", &second.to_vec()?, |i| indices[i].pow(2))
}

fn half_product(device: &Device, work: &str, len: usize) -> Result<()> {
    let n = len.isqrt() / 2;
    // Every sum is a whole number that `f32` holds exactly.
    let values: Vec<f32> = random_indices(n * n, 4)
        .into_iter()
        .map(|it| it as f32 - 1.0)
        .collect();
    let halves: Vec<f16> = values.iter().copied().map(f16::from_f32).collect();
    let (a, mut c) = (device.upload(&values)?, device.zeros(n * n)?);
    let (half_a, mut half_c) = (device.upload(&halves)?, device.zeros(n * n)?);
    let (a, half_a) = (a.view([n, n])?, half_a.view([n, n])?);
    let narrow = || algo::matmul(&half_a, &half_a, &mut half_c.view_mut([n, n])?);
    let wide = || algo::matmul(&a, &a, &mut c.view_mut([n, n])?);
    compare(
        device,
        work,
        "f32 matmul",
        [&mut on_device(device, narrow), &mut on_device(device, wide)],
    )?;
    let expected = c.to_vec()?;
    check("f32 matmul", &expected[..n], |j| {
        (0..n).map(|k| values[k] * values[k * n + j]).sum()
    })?;
    check(work, &half_c.to_vec()?, |i| f16::from_f32(expected[i]))
}

#[device]
fn rounded(x: f32) -> f32 {
    (x * 0.3).round() + (x * 0.5).round_ties_even() + (x * 0.7).floor()
}

fn rounding(device: &Device, work: &str, len: usize) -> Result<()> {
    if is_gpu(device) {
        return Ok(());
    }
    let (values, mut theirs) = (inputs(len, LONG_PERIOD), vec![0.0; len]);
    let (x, mut y) = (device.upload(&values)?, device.zeros::<f32>(len)?);
    let ours = || launch!(device, len, |i| y[i] = rounded(x[i]));
    let host = || {
        let chunks = black_box(&mut theirs)
            .par_chunks_mut(4096)
            .zip(values.par_chunks(4096));
        chunks.for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, &x)| *y = rounded(x)));
    };
    compare(
        device,
        work,
        "rayon",
        [&mut on_device(device, ours), &mut on_host(host)],
    )?;
    check(work, &y.to_vec()?, |i| theirs[i])
}

fn largest(device: &Device, work: &str, len: usize) -> Result<()> {
    if is_gpu(device) {
        return Ok(());
    }
    let values = inputs(4 * len, LONG_PERIOD);
    let (x, mut out, mut theirs) = (device.upload(&values)?, device.zeros(1)?, 0.0);
    let (size, most) = (
        device_fn!(|x: f32| x.abs()),
        device_fn!(|a: f32, b: f32| a.max(b)),
    );
    let ours = || algo::map_reduce_into(&x, &mut out, size, 0.0, most);
    let host = || {
        let largest = |chunk: &[f32]| chunk.iter().fold(0.0f32, |most, x| most.max(x.abs()));
        theirs = black_box(&values)
            .par_chunks(8192)
            .map(largest)
            .reduce(|| 0.0, f32::max);
    };
    compare(
        device,
        work,
        "rayon",
        [&mut on_device(device, ours), &mut on_host(host)],
    )?;
    ensure!(theirs == LONG_PERIOD as f32, "rayon's maximum is {theirs}");
    check(work, &out.to_vec()?, |_| theirs)
}
