//! A user's short kernel with `Tile`, against the same in GLSL with no checks.

use anyhow::Result;
use half::{f16, slice::HalfFloatSliceExt};
use lanefold::prelude::*;

use crate::Arena;
use crate::products::{expected_product, small_numbers};
use crate::support::{
    Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, is_gpu, on_device, vulkan::Vulkan,
};

/// The subgroups of a group, side by side.
const SUBGROUPS: usize = 4;

/// A subgroup computes a square of `SIDE`, straight from the buffers.
#[kernel]
fn product<const SIDE: usize, const DEPTH: usize>(
    a: &View<f16, 2>,
    b: &View<f16, 2>,
    c: &mut View<f32, 2>,
) {
    let [down, across] = group_id();
    let (i, j) = (
        down * SIDE,
        (across * SUBGROUPS + subgroup().group_id()) * SIDE,
    );
    let mut sum = Tile::<f32, SIDE, SIDE>::splat(0.0);
    for step in 0..a.shape()[1].div_ceil(DEPTH) {
        let rows = Tile::<f16, SIDE, DEPTH>::load(a, [i, step * DEPTH]);
        sum = rows.mul_add(Tile::load(b, [step * DEPTH, j]), sum);
    }
    sum.store(c, [i, j]);
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    // The depth is the side of the driver's matrices, which the shader must name.
    match is_gpu(arena.device) {
        true => compare::<64, 16>(arena, 4096),
        false => compare::<16, 8>(arena, 512),
    }
}

fn compare<const SIDE: usize, const DEPTH: usize>(
    Arena { bench, device, .. }: &mut Arena,
    n: usize,
) -> Result<()> {
    let work = &format!("a kernel with `Tile`, {n}^3 of f16");
    if !bench.wants(work) || !device.info().features.f16_tensor_cores {
        return Ok(());
    }
    let items = SUBGROUPS * device.info().subgroup_size;
    let text = include_str!("../peers/glsl/tiles.comp");
    let (pieces, counts) = (SIDE / DEPTH, [n / SIDE, n / SIDE / SUBGROUPS]);
    let source = format!(
        "#version 460\nconst uint ITEMS = {items}, PIECE = {DEPTH}, PIECES = {pieces};\n{text}"
    );
    let Some(api) = Vulkan::beside(device)? else {
        return Ok(());
    };
    let Some(pipeline) = api.build("tiles.comp", &source)? else {
        return Ok(());
    };

    let [left, right] =
        [LONG_PERIOD, SHORT_PERIOD].map(|period| small_numbers::<f16>(n * n, period));
    let (a, b) = (
        device.upload(&left)?.into_shape([n, n])?,
        device.upload(&right)?.into_shape([n, n])?,
    );
    let mut c = NdBuffer::zeros(device, [n, n])?;
    let (x, y) = (
        api.upload(left.reinterpret_cast())?,
        api.upload(right.reinterpret_cast())?,
    );
    let z = api.upload(&vec![0.0f32; n * n])?;
    let (words, grid) = (
        [x.address, y.address, z.address, n as u64],
        [counts[1] as u32, counts[0] as u32, 1],
    );
    let range = NdRange::groups(counts, [1, items]);
    let seconds = in_turn([
        &mut on_device(device, || {
            device.launch(range, product::<SIDE, DEPTH>(&a, &b, &mut c))
        }),
        &mut |runs| api.time(pipeline, &words, grid, runs),
    ])?;
    let expected = expected_product(n);
    check(work, &c.to_vec()?, |i| expected[i])?;
    check("the shader", &api.read::<f32>(&z)?, |i| expected[i])?;
    let goal = Goal::SpeedAtLeast(0.9);
    Row {
        work,
        against: "the same in GLSL",
        seconds,
        goal,
    }
    .print(device);
    Ok(())
}
