//! The kernels, as a user would write them: safe, and the same for every device.

use lanefold::prelude::*;

#[kernel(group = 256)]
pub fn tree_sum(x: &[f32], out: &mut [f32]) {
    let cells: &mut [f32; 256] = shared();
    let l = local_linear_id();
    cells[l] = x[global_linear_id()];
    barrier();
    let mut step = 128;
    while step > 0 {
        if l < step {
            cells[l] += cells[l + step];
        }
        barrier();
        step /= 2;
    }
    if l == 0 {
        out[group_linear_id()] = cells[0];
    }
}

#[kernel(group = [16, 16])]
pub fn transpose(a: &View<f32, 2>, b: &mut View<f32, 2>) {
    let tile: &mut [[f32; 17]; 16] = shared();
    let ([y, x], [row, column]) = (local_id(), group_id());
    let (top, left) = (row * 16, column * 16);
    tile[y][x] = a[[top + y, left + x]];
    barrier();
    b[[left + y, top + x]] = tile[x][y];
}

#[kernel(group = 256, subgroup_size = 32)]
pub fn subgroup_sum(x: &[f32], out: &mut [f32]) {
    let i = global_linear_id();
    let sum = subgroup().reduce(x[i], |a, b| a + b);
    if subgroup().local_id() == 0 {
        out[i / 32] = sum;
    }
}

/// Wider than a GPU's subgroups, so through shared memory there.
#[kernel(group = 256, subgroup_size = 64)]
pub fn wide_sum(x: &[f32], out: &mut [f32]) {
    let i = global_linear_id();
    let sum = subgroup().reduce(x[i], |a, b| a + b);
    if subgroup().local_id() == 0 {
        out[i / 64] = sum;
    }
}

/// Under a branch that the compiler cannot know all items take.
#[kernel(group = 256, subgroup_size = 32)]
pub fn tangle_sum(x: &[f32], out: &mut [f32]) {
    let i = global_linear_id();
    let value = x[i];
    if value > 0.0 {
        let tangle = subgroup().entangle();
        let sum = tangle.reduce(value, |a, b| a + b);
        if tangle.leader() {
            out[i / 32] = sum;
        }
    }
}

/// With an operator that no driver has an instruction for. The inputs are positive.
#[kernel(group = 256, subgroup_size = 32)]
pub fn custom_sum(x: &[f32], out: &mut [f32]) {
    let i = global_linear_id();
    let sum = subgroup().reduce(x[i], |a, b| a.abs() + b);
    if subgroup().local_id() == 0 {
        out[i / 32] = sum;
    }
}

#[kernel(group = 256)]
pub fn group_sum(x: &[f32], out: &mut [f32]) {
    let sum = work_group().reduce(x[global_linear_id()], |a, b| a + b);
    if work_group().leader() {
        out[group_linear_id()] = sum;
    }
}
