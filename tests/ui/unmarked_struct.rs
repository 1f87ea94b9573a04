use lanefold::prelude::*;

struct P(f32);

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = P(x[i]).0;
}

fn main() {}
