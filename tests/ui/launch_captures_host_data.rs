use lanefold::prelude::*;

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    let host = vec![1.0f32];
    launch!(device, 1, |i| y[i] = x[i] + host[i])
}

fn main() {}
