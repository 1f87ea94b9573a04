use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = x[i] + (i as u128) as f32;
}

fn main() {}
