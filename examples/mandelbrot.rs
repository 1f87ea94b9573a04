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
    let (mut re, mut im) = (0.0, 0.0);
    for step in 0..STEPS {
        (re, im) = (re * re - im * im + x, 2.0 * re * im + y);
        let size = re * re + im * im;
        if size > 256.0 {
            // How far the point overshot gives a fraction of a step, which hides the bands.
            let time = (step as f32 + 4.0 - size.log2().log2()).ln() * 3.4;
            return [0.0, 0.6, 1.1].map(|phase| (127.5 + 127.5 * (time + phase).cos()) as u8);
        }
    }
    [0; 3]
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let width: usize = args.get(1).map_or(Ok(1600), |text| text.parse())?;
    let path = args.get(2).map_or("mandelbrot.png", String::as_str);
    let height = width * 3 / 8;
    let pitch = SPAN / width as f32;
    let left = CENTRE[0] - pitch * (width / 2) as f32;
    let top = CENTRE[1] + pitch * (height / 2) as f32;

    let device = Device::best()?;
    let mut pixels = device.zeros(height * width)?;
    launch!(device, [height, width], |[row, column]| {
        let (x, y) = (left + pitch * column as f32, top - pitch * row as f32);
        pixels[row * width + column] = colour(x, y);
    })?;
    let pixels = pixels.to_vec()?;

    // The orbit is chaotic, but `+` and `*` round as on the host, so only the shade can differ.
    for (i, found) in pixels.iter().enumerate().step_by(7) {
        let (row, column) = ((i / width) as f32, (i % width) as f32);
        let expected = colour(left + pitch * column, top - pitch * row);
        let close = (0..3).all(|c| found[c].abs_diff(expected[c]) <= 1);
        ensure!(
            close,
            "pixel {i} is {found:?}, but {expected:?} on the host"
        );
    }

    let (bytes, format) = (pixels.as_flattened(), image::ColorType::Rgb8);
    image::save_buffer(path, bytes, width as u32, height as u32, format)?;
    println!(
        "{path}: {width} x {height} on {}, as on the host",
        device.info().name
    );
    Ok(())
}
