use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = match i {
        0 => x[i],
    };
}

fn main() {}
