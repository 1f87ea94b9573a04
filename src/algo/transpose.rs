//! Transposition, a square at a time, so that reads and writes both run along memory.

use super::{cooperates, expect_shape, suits_blocks, was_queued};
use crate::Result;
use crate::prelude::*;

/// The side of a group's square.
const SIDE: usize = 64;
/// The group's rows. Each item moves one element of every such band.
const ROWS: usize = 4;
/// The side of the square that one item moves on a CPU.
const BLOCK: usize = 64;

/// Sets `b[[j, i]]` to `a[[i, j]]`. The views may have any strides.
pub fn transpose<T: DeviceType>(a: &impl AsView<T, 2>, b: &mut impl AsViewMut<T, 2>) -> Result<()> {
    let [rows, columns] = a.shape();
    expect_shape(&[columns, rows], &b.shape())?;
    // Exchanging the axes of both changes nothing, so let `a` run along its rows.
    let axes = if a.strides()[0] < a.strides()[1] {
        [1, 0]
    } else {
        [0, 1]
    };
    let a = a.as_view().permuted(axes)?;
    let mut b = b.as_view_mut().permuted(axes)?;
    let device = a.device();
    let squares = |side: usize, group: [usize; 2]| {
        NdRange::groups(a.shape().map(|extent| extent.div_ceil(side)), group)
    };
    if b.strides()[0] > b.strides()[1] {
        // On `cpu`, a group's rows are vectors.
        let is_cpu = device.info().backend == Backend::Cpu && suits_blocks::<T>(device);
        if (is_cpu || cooperates(device, size_of::<[[T; SIDE + 1]; SIDE]>()))
            && was_queued(device.launch(squares(SIDE, [ROWS, SIDE]), by_group(&a, &mut b)))?
        {
            return Ok(());
        }
        if suits_blocks::<T>(device)
            && was_queued(device.launch(squares(BLOCK, [1, 1]), by_block(&a, &mut b)))?
        {
            return Ok(());
        }
    }
    device.launch(a.shape(), by_element(&a, &mut b))
}

#[kernel]
fn by_element<T: DeviceType>(a: &View<T, 2>, b: &mut View<T, 2>) {
    let [i, j] = global_id();
    b[[j, i]] = a[[i, j]];
}

#[kernel]
fn by_block<T: DeviceType>(a: &View<T, 2>, b: &mut View<T, 2>) {
    let [down, across] = global_id();
    let [rows, columns] = a.shape();
    let (top, left) = (down * BLOCK, across * BLOCK);
    let (height, width) = (BLOCK.min(rows - top), BLOCK.min(columns - left));
    // Rows that are a power of two apart evict each other from the cache, so each is visited once.
    let mut square = [[a[[top, left]]; BLOCK]; BLOCK];
    for i in 0..height {
        for j in 0..width {
            square[i][j] = a[[top + i, left + j]];
        }
    }
    for j in 0..width {
        for i in 0..height {
            b[[left + j, top + i]] = square[i][j];
        }
    }
}

#[kernel]
fn by_group<T: DeviceType>(a: &View<T, 2>, b: &mut View<T, 2>) {
    let [down, across] = group_id();
    let (top, left) = (down * SIDE, across * SIDE);
    let [y, x] = local_id();
    let [rows, columns] = a.shape();
    // One column of padding avoids bank conflicts when a column is read.
    let square: &mut [[T; SIDE + 1]; SIDE] = shared();
    for band in 0..SIDE / ROWS {
        let y = band * ROWS + y;
        square[y][x] = a[[(top + y).min(rows - 1), (left + x).min(columns - 1)]];
    }
    barrier();
    for band in 0..SIDE / ROWS {
        let y = band * ROWS + y;
        if left + y < columns && top + x < rows {
            b[[left + y, top + x]] = square[x][y];
        }
    }
}
