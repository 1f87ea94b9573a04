//! Rotates a batch of images, each by its own angle, with one item for each value of the output.
//!
//! `cargo run --release --example rotate -- [SIZE | IN.png] [OUT.png]`

use anyhow::{Context, Result, ensure};
use image::{Rgb, RgbImage};
use lanefold::prelude::*;

const ANGLES: [f32; 4] = [0.0, 15.0, 45.0, 120.0];

/// Both views are indexed `[batch, channel, row, column]`, whatever their order in memory.
#[kernel]
fn rotate(images: &View<u8, 4>, turns: &[(f32, f32)], rotated: &mut View<u8, 4>) {
    let [batch, channel, row, column] = global_id();
    let [_, _, height, width] = images.shape();
    let (sin, cos) = turns[batch];

    // Where this pixel comes from.
    let (mid_y, mid_x) = ((height - 1) as f32 * 0.5, (width - 1) as f32 * 0.5);
    let (dy, dx) = (row as f32 - mid_y, column as f32 - mid_x);
    let (y, x) = (mid_y + sin * dx + cos * dy, mid_x + cos * dx - sin * dy);

    let (top, left) = (y.floor(), x.floor());
    let value = |down: i32, right: i32| {
        // A negative coordinate wraps to a huge one, so one comparison finds both edges.
        let (r, c) = ((top as i32 + down) as usize, (left as i32 + right) as usize);
        if r < height && c < width {
            images[[batch, channel, r, c]] as f32
        } else {
            0.0
        }
    };
    let upper = mix(value(0, 0), value(0, 1), x - left);
    let lower = mix(value(1, 0), value(1, 1), x - left);
    rotated[[batch, channel, row, column]] = mix(upper, lower, y - top).round() as u8;
}

#[device]
fn mix(a: f32, b: f32, weight: f32) -> f32 {
    a + (b - a) * weight
}

/// The same by the `image` crate's interpolation, which has no value past the outermost pixels.
fn on_host(picture: &RgbImage, (sin, cos): (f32, f32), column: u32, row: u32) -> Option<Rgb<u8>> {
    let mid_x = (picture.width() - 1) as f32 * 0.5;
    let mid_y = (picture.height() - 1) as f32 * 0.5;
    let (dy, dx) = (row as f32 - mid_y, column as f32 - mid_x);
    let (y, x) = (mid_y + sin * dx + cos * dy, mid_x + cos * dx - sin * dy);
    image::imageops::interpolate_bilinear(picture, x, y)
}

fn chessboard(size: u32) -> RgbImage {
    RgbImage::from_fn(size, size * 3 / 4, |x, y| {
        let light = (x * 8 / size + y * 8 / size) % 2;
        Rgb([x * 255 / size, y * 340 / size, 60 + 195 * light].map(|value| value as u8))
    })
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let source = args.get(1).map_or("512", String::as_str);
    let path = args.get(2).map_or("rotate.png", String::as_str);
    let picture = match source.parse() {
        Ok(size) => chessboard(size),
        Err(_) => image::open(source)
            .with_context(|| format!("cannot read {source}"))?
            .into_rgb8(),
    };
    let (width, height) = picture.dimensions();
    let turns = ANGLES.map(|degrees| degrees.to_radians().sin_cos());

    let device = Device::best()?;
    // A PNG keeps a pixel's channels together. Permuting a view moves no data.
    let stored = [turns.len(), height as usize, width as usize, 3];
    let images = device
        .upload(&picture.repeat(turns.len()))?
        .into_shape(stored)?;
    let mut rotated = NdBuffer::zeros(&device, stored)?;
    let axes = [0, 3, 1, 2];
    device.launch(
        axes.map(|axis| stored[axis]),
        rotate(
            &images.view().permuted(axes)?,
            &device.upload(&turns)?,
            &mut rotated.view_mut().permuted(axes)?,
        ),
    )?;

    // One above another, the images are a single tall one.
    let sheet = RgbImage::from_raw(width, height * turns.len() as u32, rotated.to_vec()?)
        .context("the output has the wrong size")?;
    for (x, y, found) in sheet.enumerate_pixels() {
        if let Some(expected) = on_host(&picture, turns[(y / height) as usize], x, y % height) {
            let close = (0..3).all(|c| found[c].abs_diff(expected[c]) <= 1);
            ensure!(
                close,
                "pixel ({x}, {y}) is {found:?}, but {expected:?} on the host"
            );
        }
    }
    sheet.save(path)?;
    println!(
        "{path}: turned by {ANGLES:?} degrees on {}, as on the host",
        device.info().name
    );
    Ok(())
}
