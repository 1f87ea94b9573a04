use lanefold::prelude::*;

#[kernel]
fn k(#[specialize] y: &mut [f32]) {
    y[0] = 0.0;
}

fn main() {}
