use lanefold::prelude::*;

fn make(x: &Buffer<f32>) {
    let _ = device_fn!(|i: usize| x[i]);
}

fn main() {}
