//! Gravity between every pair of bodies: structs with operators, and tiles in shared memory.
//!
//! `cargo run --release --example nbody -- [BODIES]`

use std::ops::{Add, Mul, Sub};

use anyhow::{Result, ensure};
use lanefold::prelude::*;

const TILE: usize = 64;
const STEPS: u32 = 4;
const DT: f32 = 0.01;
/// Added to each squared distance, so that close bodies stay calm and none pulls on itself.
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Debug, DeviceType)]
struct Vector(f32, f32, f32);

#[device]
impl Vector {
    const ZERO: Self = Self(0.0, 0.0, 0.0);

    fn length_squared(self) -> f32 {
        self.0 * self.0 + self.1 * self.1 + self.2 * self.2
    }
}

#[device]
impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

#[device]
impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

#[device]
impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Body {
    position: Vector,
    mass: f32,
}

#[device]
impl Body {
    /// The acceleration that this body causes at `point`.
    fn pull(&self, point: Vector) -> Vector {
        let offset = self.position - point;
        let squared = offset.length_squared() + SOFTENING;
        offset * (self.mass / (squared * squared.sqrt()))
    }
}

/// Each group loads the bodies a tile at a time, and all its items use each tile.
#[kernel(group = [64], fast_math)]
fn accelerate(bodies: &[Body], velocities: &mut [Vector]) {
    let tile: &mut [Body; TILE] = shared();
    let (i, slot) = (global_linear_id(), local_linear_id());
    let nothing = Body {
        position: Vector::ZERO,
        mass: 0.0,
    };
    let point = bodies[i.min(bodies.len() - 1)].position;

    let mut sum = Vector::ZERO;
    for start in (0..bodies.len()).step_by(TILE) {
        let j = start + slot;
        tile[slot] = if j < bodies.len() { bodies[j] } else { nothing };
        barrier();
        sum = tile.iter().fold(sum, |sum, body| sum + body.pull(point));
        barrier();
    }
    if i < bodies.len() {
        velocities[i] = velocities[i] + sum * DT;
    }
}

fn step(
    device: &Device,
    bodies: &mut Buffer<Body>,
    velocities: &mut Buffer<Vector>,
) -> lanefold::Result<()> {
    // Whole groups, because the items past the last body still load their part of each tile.
    let range = NdRange::groups(bodies.len().div_ceil(TILE), TILE);
    device.launch(range, accelerate(bodies, velocities))?;
    launch!(device, bodies.len(), |i| {
        bodies[i].position = bodies[i].position + velocities[i] * DT;
    })
}

fn main() -> Result<()> {
    let size = std::env::args().nth(1);
    let n: usize = size.map_or(Ok(10_000), |text| text.parse())?;
    let in_a_disc = |i: usize| {
        let (radius, angle) = ((i as f32 / n as f32).sqrt(), i as f32 * 2.4);
        let position = Vector(angle.cos(), angle.sin(), 0.1 * (i as f32).sin()) * radius;
        Body {
            position,
            mass: 1.0 / n as f32,
        }
    };
    let start: Vec<Body> = (0..n).map(in_a_disc).collect();

    let device = Device::best()?;
    let mut bodies = device.upload(&start)?;
    let mut velocities = device.zeros(n)?;

    // After one step from rest, each velocity is the plain sum that the host computes.
    step(&device, &mut bodies, &mut velocities)?;
    for (i, &found) in velocities.to_vec()?.iter().enumerate().step_by(n / 100 + 1) {
        let pulls = start.iter().map(|body| body.pull(start[i].position));
        let expected = pulls.fold(Vector::ZERO, Vector::add) * DT;
        let error = (found - expected).length_squared().sqrt();
        ensure!(
            error < 1e-3 * DT,
            "body {i} moves at {found:?}, but {expected:?} on the host"
        );
    }

    let steps = || (0..STEPS).try_for_each(|_| step(&device, &mut bodies, &mut velocities));
    let time = device.time(steps)? / STEPS;
    let velocities = velocities.to_vec()?;
    let momentum = velocities.into_iter().fold(Vector::ZERO, Vector::add);
    let drift = momentum.length_squared().sqrt() / n as f32;
    ensure!(drift < 1e-5, "the centre of mass moves at {drift}");

    let rate = (n * n) as f64 / time.as_secs_f64() / 1e9;
    println!(
        "{n} bodies on {}: {time:.2?} a step, {rate:.3} billion pairs a second",
        device.info().name
    );
    Ok(())
}
