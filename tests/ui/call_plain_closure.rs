use lanefold::prelude::*;

#[kernel]
fn map(x: &[f32], y: &mut [f32], f: impl Fn(f32) -> f32) {
    y[0] = f(x[0]);
}

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    device.launch(1, map(x, y, |a: f32| a))
}

fn main() {}
