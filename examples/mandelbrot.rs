//! Draws a corner of the Mandelbrot set with one closure.
//!
//! `cargo run --release --example mandelbrot -- [WIDTH] [OUT.png]`

use anyhow::{Result, ensure};
use lanefold::prelude::*;

const CENTRE: [f32; 2] = [-0.7432, 0.1314];
const SPAN: f32 = 0.008;
const STEPS: u32 = 1500;

/// The colour of the point `x + iy`. The host can call it too.
#[device]
fn colour(x: f32, y: f32) -> [u8; 3] {
    let (mut re, mut im): (f32, f32) = (0.0, 0.0);
    for step in 0..STEPS {
        (re, im) = (re * re - im * im + x, 2.0 * re * im + y);
        let size: f32 = re * re + im * im;
        if size > 256.0 {
            // How far the point overshot gives a fraction of a step, which hides the bands.
            let time: f32 = (step as f32 + 4.0 - size.log2().log2()).ln() * 3.4;
            return [0.0, 0.6, 1.1].map(|phase: f32| (127.5 + 127.5 * (time + phase).cos()) as u8);
        }
    }
    [0; 3]
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let width: usize = args.get(1).map_or(Ok(1600), |text: &String| text.parse())?;
    let path: &str = args.get(2).map_or("mandelbrot.png", String::as_str);
    let height: usize = width * 3 / 8;
    let pitch: f32 = SPAN / width as f32;
    let left: f32 = CENTRE[0] - pitch * (width / 2) as f32;
    let top: f32 = CENTRE[1] + pitch * (height / 2) as f32;

    let device: Device = Device::best()?;
    let mut pixels: Buffer<[u8; 3]> = device.zeros(height * width)?;
    launch!(device, [height, width], |[row, column]| {
        let (x, y): (f32, f32) = (left + pitch * column as f32, top - pitch * row as f32);
        pixels[row * width + column] = colour(x, y);
    })?;
    let pixels: Vec<[u8; 3]> = pixels.to_vec()?;

    // The orbit is chaotic, but `+` and `*` round as on the host, so only the shade can differ.
    for (i, found) in pixels.iter().enumerate().step_by(7) {
        let (row, column): (f32, f32) = ((i / width) as f32, (i % width) as f32);
        let expected: [u8; 3] = colour(left + pitch * column, top - pitch * row);
        let close: bool = (0..3).all(|c: usize| found[c].abs_diff(expected[c]) <= 1);
        ensure!(
            close,
            "pixel {i} is {found:?}, but {expected:?} on the host"
        );
    }

    let bytes: &[u8] = pixels.as_flattened();
    image::save_buffer(
        path,
        bytes,
        width as u32,
        height as u32,
        image::ColorType::Rgb8,
    )?;
    println!(
        "{path}: {width} x {height} on {}, as on the host",
        device.info().name
    );
    Ok(())
}
