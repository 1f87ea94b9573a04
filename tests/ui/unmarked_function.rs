use lanefold::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = square(x[i]);
}

fn main() {}
