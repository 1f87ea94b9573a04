use lanefold::prelude::*;

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    let mut total = 0.0f32;
    launch!(device, 1, |i| total += x[i] + y[i])
}

fn main() {}
