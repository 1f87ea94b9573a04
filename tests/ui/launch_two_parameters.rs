use lanefold::prelude::*;

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    launch!(device, [1, 1], |i, j| y[i] = x[j])
}

fn main() {}
