use lanefold::prelude::*;

fn run(device: &Device, flags: &mut Buffer<bool>, y: &mut Buffer<f32>) -> lanefold::Result<()> {
    let _ = device_fn!(|a: f32| a.cubed());
    launch!(device, 1, |i| flags[i] = flags[i] + true)?;
    launch!(device, 1, |i| y[i] = square(y[i]))
}

fn main() {}
