use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    let all: Box<[f32]> = x.iter().copied().collect();
    y[i] = all[0];
}

fn main() {}
