//! The wave equation on a pond, with rain. This half is lanefold's.

use lanefold::prelude::*;

/// The cells along each side. `draw.wgsl` is told of it.
pub const SIDE: usize = 512;
const STEPS_A_DROP: usize = 60;

/// Presses the surface down around a point.
#[kernel]
fn rain(centre: [usize; 2], height: &mut View<f32, 2>) {
    let at = global_id::<2>();
    let [dy, dx] = [0, 1].map(|axis| at[axis] as f32 - centre[axis] as f32);
    height[at] -= 4.0 * (-(dx * dx + dy * dy) / 30.0).exp();
}

#[kernel]
fn accelerate(height: &View<f32, 2>, speed: &mut View<f32, 2>) {
    let [i, j] = global_id();
    let around = height[[i - 1, j]] + height[[i + 1, j]] + height[[i, j - 1]] + height[[i, j + 1]];
    speed[[i, j]] = 0.998 * speed[[i, j]] + 0.4 * (around - 4.0 * height[[i, j]]);
}

pub struct Pond {
    pub height: NdBuffer<f32, 2>,
    speed: NdBuffer<f32, 2>,
    steps: usize,
}

impl Pond {
    pub fn new(device: &Device) -> lanefold::Result<Self> {
        Ok(Self {
            height: NdBuffer::zeros(device, [SIDE; 2])?,
            speed: NdBuffer::zeros(device, [SIDE; 2])?,
            steps: 0,
        })
    }

    pub fn step(&mut self) -> lanefold::Result<()> {
        let Self {
            height,
            speed,
            steps,
        } = self;
        let (device, water) = (height.device().clone(), || [1..SIDE - 1, 1..SIDE - 1]);
        if steps.is_multiple_of(STEPS_A_DROP) {
            let drop = *steps / STEPS_A_DROP + 1;
            let centre = [193, 317].map(|stride| drop * stride % SIDE);
            device.launch(water(), rain(centre, height))?;
        }
        *steps += 1;
        device.launch(water(), accelerate(&*height, speed))?;
        launch!(device, water(), |at| height[at] += speed[at])
    }
}
