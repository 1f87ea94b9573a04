//! A first program: a kernel, a closure, and their result read back.

use lanefold::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] += a * x[i];
}

fn main() -> lanefold::Result<()> {
    let device = Device::best()?;
    let x = device.upload(&[1.0f32, 2.0, 3.0])?;
    let mut y = device.zeros::<f32>(3)?;
    device.launch(3, saxpy(2.0, &x, &mut y))?;

    let b = 10.0f32;
    launch!(device, 3, |i| y[i] += b)?; // a closure, capturing y and b
    assert_eq!(y.to_vec()?, [12.0, 14.0, 16.0]);
    Ok(())
}
