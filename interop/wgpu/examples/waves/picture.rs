//! Draws one frame with no display, checks it, and saves it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lanefold_wgpu::{Gpu, wgpu};

use crate::painter::Painter;
use crate::simulation::{Pond, SIDE};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub fn save(path: &Path, steps: usize) -> Result<()> {
    let gpu = Gpu::best()?;
    let mut pond = Pond::new(gpu.compute())?;
    let painter = Painter::new(&gpu, &pond, FORMAT)?;
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: SIDE as u32,
            height: SIDE as u32,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    (0..steps).try_for_each(|_| pond.step())?;
    painter.draw(&texture);

    // The picture must show the pond as it was drawn, although the simulation goes on at once.
    let heights = pond.height.to_vec_async()?;
    pond.step()?;
    let pixels = read(&gpu, &texture)?;
    check(&pixels, &heights.wait()?)?;
    image::save_buffer(
        path,
        pixels.as_flattened(),
        SIDE as u32,
        SIDE as u32,
        image::ColorType::Rgba8,
    )
    .with_context(|| format!("cannot write {}", path.display()))?;
    println!(
        "{} drew {}, and every pixel is right",
        gpu.compute(),
        path.display()
    );
    Ok(())
}

/// wgpu copies the texture into a buffer of lanefold's, which reads it.
fn read(gpu: &Gpu, texture: &wgpu::Texture) -> Result<Vec<[u8; 4]>> {
    let pixels = gpu.compute().zeros::<[u8; 4]>(SIDE * SIDE)?;
    let target = wgpu::TexelCopyBufferInfo {
        buffer: &gpu.share(&pixels, wgpu::BufferUsages::COPY_DST)?,
        layout: wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(4 * SIDE as u32),
            ..Default::default()
        },
    };
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
    gpu.queue().submit([encoder.finish()]);
    Ok(pixels.to_vec()?)
}

/// Compares with the colours that `draw.wgsl` should give.
fn check(pixels: &[[u8; 4]], heights: &[f32]) -> Result<()> {
    for (index, (pixel, height)) in pixels.iter().zip(heights).enumerate() {
        let light = (0.5 + height).clamp(0.0, 1.0);
        let expected = [light * light, light, 0.4 + 0.6 * light, 1.0].map(|it| 255.0 * it);
        let is_near = (0..4).all(|k| (f32::from(pixel[k]) - expected[k]).abs() <= 1.0);
        ensure!(is_near, "pixel {index} is {pixel:?}, and not {expected:?}");
    }
    ensure!(
        pixels.iter().any(|it| *it != pixels[0]),
        "the picture is blank"
    );
    Ok(())
}
