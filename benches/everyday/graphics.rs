//! Rays and images.

use std::ops::{Add, Mul, Sub};

use anyhow::Result;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::{between, generate, uniform};
use crate::problem::{line, square};

kernels! {
    #[kernel]
    fn path_tracer(spheres: &[[f32; 5]], count: usize, n: usize, out: &mut [f32]) {
        let [y, x] = global_id();
        out[y * n + x] = brightness(&spheres[..count], n, y, x);
    }

    #[kernel]
    fn bvh(boxes: &[[f32; 6]], children: &[[u32; 2]], out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = boxes_hit(boxes, children, i);
    }

    #[kernel]
    fn rotate(image: &[f32], n: usize, angle: f32, out: &mut [f32]) {
        let [y, x] = global_id();
        out[y * n + x] = rotated(image, n, angle, y, x);
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Vector(f32, f32, f32);

#[device]
impl Vector {
    fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    fn unit(self) -> Self {
        self * (1.0 / self.dot(self).sqrt())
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

/// A number in 0..1, from a 32-bit PCG generator.
#[device]
fn next_float(state: &mut u32) -> f32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (*state >> ((*state >> 28) + 4) ^ *state).wrapping_mul(277_803_737);
    ((word >> 22 ^ word) >> 8) as f32 / 16777216.0
}

#[device]
fn any_direction(state: &mut u32) -> Vector {
    let z = 2.0 * next_float(state) - 1.0;
    let (radius, angle) = (
        (1.0 - z * z).sqrt(),
        std::f32::consts::TAU * next_float(state),
    );
    Vector(radius * angle.cos(), radius * angle.sin(), z)
}

/// Eight diffuse paths through one pixel. A sphere is its centre, its radius and its albedo.
#[device]
fn brightness(spheres: &[[f32; 5]], n: usize, y: usize, x: usize) -> f32 {
    let (mut state, mut sum) = ((y * n + x) as u32, 0.0);
    for _ in 0..8 {
        let u = (x as f32 + next_float(&mut state)) / n as f32 - 0.5;
        let v = (y as f32 + next_float(&mut state)) / n as f32 - 0.5;
        let (mut origin, mut direction) = (Vector(0.0, 0.0, -12.0), Vector(u, v, 1.0).unit());
        let mut carried = 1.0;
        for _ in 0..5 {
            let (mut nearest, mut hit) = (f32::INFINITY, None);
            for (index, sphere) in spheres.iter().enumerate() {
                let to_centre = Vector(sphere[0], sphere[1], sphere[2]) - origin;
                let along = to_centre.dot(direction);
                let inside = along * along - to_centre.dot(to_centre) + sphere[3] * sphere[3];
                if inside > 0.0 {
                    let distance = along - inside.sqrt();
                    if distance > 1e-3 && distance < nearest {
                        (nearest, hit) = (distance, Some(index));
                    }
                }
            }
            let Some(index) = hit else {
                sum += carried * (0.75 + 0.25 * direction.1);
                break;
            };
            let sphere = spheres[index];
            origin = origin + direction * nearest;
            let normal = (origin - Vector(sphere[0], sphere[1], sphere[2])).unit();
            direction = (normal + any_direction(&mut state) * 0.99).unit();
            carried *= sphere[4];
        }
    }
    sum / 8.0
}

fn path_tracer(arena: &Arena) -> Result<()> {
    let (count, n) = (24, arena.size(1400, 100));
    let bounds = [
        (-5.0, 5.0),
        (-5.0, 5.0),
        (-2.0, 4.0),
        (0.6, 1.6),
        (0.4, 0.9),
    ];
    let number = |i: usize, k: usize| between(1, i * 5 + k, bounds[k].0, bounds[k].1);
    let spheres: Vec<[f32; 5]> = generate(count, |i| std::array::from_fn(|k| number(i, k)));
    let problem = square(n, |y, x| brightness(&spheres, n, y, x));
    compare!(arena, path_tracer(spheres; count, n), problem.chaotic())
}

/// How many leaves of a hierarchy of boxes eight random rays meet. A leaf's children are 0.
#[device]
fn boxes_hit(boxes: &[[f32; 6]], children: &[[u32; 2]], i: usize) -> u32 {
    let (mut state, mut hits) = (i as u32, 0);
    let origin = [(i % 64) as f32 / 64.0, (i / 64 % 64) as f32 / 64.0, 0.5];
    for _ in 0..8 {
        let mut slopes = [0.0; 3];
        for slope in &mut slopes {
            *slope = 1.0 / (next_float(&mut state) - 0.499_999);
        }
        let (mut stack, mut depth) = ([0u32; 32], 1);
        while depth > 0 {
            depth -= 1;
            let node = stack[depth] as usize;
            let (mut enter, mut leave) = (0.0f32, f32::INFINITY);
            for axis in 0..3 {
                let a = (boxes[node][axis] - origin[axis]) * slopes[axis];
                let b = (boxes[node][axis + 3] - origin[axis]) * slopes[axis];
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            }
            if enter > leave {
                continue;
            }
            let [left, right] = children[node];
            if left == 0 {
                hits += 1;
            } else {
                (stack[depth], stack[depth + 1]) = (left, right);
                depth += 2;
            }
        }
    }
    hits
}

/// Appends the subtree over small boxes at `centres`, split at the median, and gives its root.
fn build(centres: &mut [[f32; 3]], axis: usize, tree: &mut (Vec<[f32; 6]>, Vec<[u32; 2]>)) -> u32 {
    let along = |axis: usize| centres.iter().map(move |centre| centre[axis]);
    let node = tree.0.len();
    tree.0.push(std::array::from_fn(|k| match k {
        0..3 => along(k).fold(1.0, f32::min) - 0.01,
        _ => along(k - 3).fold(0.0, f32::max) + 0.01,
    }));
    tree.1.push([0, 0]);
    if centres.len() > 1 {
        centres.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        let halves: [&mut [[f32; 3]]; 2] = centres.split_at_mut(centres.len() / 2).into();
        tree.1[node] = halves.map(|half| build(half, (axis + 1) % 3, tree));
    }
    node as u32
}

fn bvh(arena: &Arena) -> Result<()> {
    let centre = |i: usize| std::array::from_fn(|k| between(1, i * 3 + k, 0.0, 1.0));
    let mut tree = Default::default();
    build(&mut generate(10_000, centre), 0, &mut tree);
    let (boxes, children) = tree;
    let problem = line(arena.size(1 << 19, 1 << 11), |i| {
        boxes_hit(&boxes, &children, i)
    });
    compare!(arena, bvh(boxes, children;), problem.chaotic())
}

/// A pixel of the image turned about its centre, by bilinear interpolation.
#[device]
fn rotated(image: &[f32], n: usize, angle: f32, y: usize, x: usize) -> f32 {
    let (centre, last) = (n as f32 / 2.0, n as f32 - 2.0);
    let (dx, dy) = (x as f32 - centre, y as f32 - centre);
    let u = (centre + dx * angle.cos() - dy * angle.sin()).clamp(0.0, last);
    let v = (centre + dx * angle.sin() + dy * angle.cos()).clamp(0.0, last);
    let at = v as usize * n + u as usize;
    let (s, t) = (u - u.floor(), v - v.floor());
    let top = image[at] + s * (image[at + 1] - image[at]);
    let bottom = image[at + n] + s * (image[at + n + 1] - image[at + n]);
    top + t * (bottom - top)
}

fn rotate(arena: &Arena) -> Result<()> {
    let (n, angle) = (arena.size(8000, 1000), 0.3);
    let image = uniform(1, n * n, 0.0, 1.0);
    let problem = square(n, |y, x| rotated(&image, n, angle, y, x));
    compare!(arena, rotate(image; n, angle), problem.chaotic())
}
