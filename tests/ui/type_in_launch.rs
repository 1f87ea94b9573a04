use lanefold::prelude::*;

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    launch!(device, 1, |i| y[i] = x[i].squared() * 2)
}

fn main() {}
