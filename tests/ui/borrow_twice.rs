use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    let (a, b) = (&mut y[i], &mut y[0]);
    *a = *b + x[i];
}

fn main() {}
