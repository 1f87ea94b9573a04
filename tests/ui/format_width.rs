use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    println!("{:i$}", x[i]);
    y[i] = 0.0;
}

fn main() {}
