//! The README's first program in CubeCL. Its clean build is timed against lanefold's.

use cubecl::{Device, prelude::*};

#[cube(launch)]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS];
}

#[cube(launch)]
fn add(b: f32, y: &mut [f32]) {
    y[ABSOLUTE_POS] += b;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client: Client = Device::vulkan(Default::default())?.client();
    let x: cubecl::server::Handle = client.create_from_slice(f32::as_bytes(&[1.0, 2.0, 3.0]));
    let y: cubecl::server::Handle = client.create_from_slice(f32::as_bytes(&[0.0; 3]));
    let (count, group): (CubeCount, CubeDim) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(3));
    // SAFETY: both buffers hold three `f32`s.
    unsafe {
        let x: BufferArg = BufferArg::from_raw_parts(x, 3);
        saxpy::launch(
            &client,
            count.clone(),
            group,
            2.0,
            x,
            BufferArg::from_raw_parts(y.clone(), 3),
        );
        add::launch(
            &client,
            count,
            group,
            10.0,
            BufferArg::from_raw_parts(y.clone(), 3),
        );
    }
    assert_eq!(f32::from_bytes(&client.read_one(y)?), [12.0, 14.0, 16.0]);
    Ok(())
}
