use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    let mut all = Vec::new();
    all.push(x[i]);
    y[i] = all[0];
}

fn main() {}
