use lanefold::prelude::*;

#[kernel]
fn copy(x: &[f32], y: &mut [f32]) {
    y[0] = x[0];
}

fn run(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    device.launch(1, copy(x, y))?;
    device.launch(1, copy(&device.zeros::<u32>(1)?, y))
}

fn main() {}
