//! Stencils and other sweeps over a grid.

use anyhow::Result;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::{between, generate, random, uniform};
use crate::problem::{line, square};

kernels! {
    #[kernel]
    fn periodic(u: &[f32], n: usize, out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = laplacian(u, n, i);
    }

    #[kernel]
    fn transpose(a: &[f32], n: usize, out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = a[i % n * n + i / n];
    }

    #[kernel]
    fn blur(image: &[f32], n: usize, out: &mut [f32]) {
        let [y, x] = global_id();
        out[y * n + x] = blurred(image, n, y, x);
    }

    #[kernel]
    fn life(cells: &[u8], n: usize, out: &mut [u8]) {
        let [y, x] = global_id();
        out[y * n + x] = next_generation(cells, n, y, x);
    }

    #[kernel]
    fn boltzmann(f: &[[f32; 9]], n: usize, omega: f32, out: &mut [[f32; 9]]) {
        let [y, x] = global_id();
        out[y * n + x] = stream_and_collide(f, n, omega, y, x);
    }
}

#[device]
fn laplacian(u: &[f32], n: usize, i: usize) -> f32 {
    let (x, y, z) = (i % n, i / n % n, i / n / n);
    let at = |x: usize, y: usize, z: usize| u[(z * n + y) * n + x];
    at((x + 1) % n, y, z)
        + at((x + n - 1) % n, y, z)
        + at(x, (y + 1) % n, z)
        + at(x, (y + n - 1) % n, z)
        + at(x, y, (z + 1) % n)
        + at(x, y, (z + n - 1) % n)
        - 6.0 * u[i]
}

fn periodic(arena: &Arena) -> Result<()> {
    let n = arena.size(400, 100);
    let u = uniform(1, n * n * n, 0.0, 1.0);
    compare!(arena, periodic(u; n), line(n * n * n, |i| laplacian(&u, n, i)))
}

fn transpose(arena: &Arena) -> Result<()> {
    let n = arena.size(8000, 1500);
    let a = uniform(1, n * n, 0.0, 1.0);
    compare!(arena, transpose(a; n), line(n * n, |i| a[i % n * n + i / n]).exact())
}

/// The mean of 5 x 5 pixels, with the edges clamped.
#[device]
fn blurred(image: &[f32], n: usize, y: usize, x: usize) -> f32 {
    let clamp = |at: usize, by: isize| (at as isize + by).clamp(0, n as isize - 1) as usize;
    let mut sum = 0.0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum += image[clamp(y, dy) * n + clamp(x, dx)];
        }
    }
    sum / 25.0
}

fn blur(arena: &Arena) -> Result<()> {
    let n = arena.size(8000, 1000);
    let image = uniform(1, n * n, 0.0, 1.0);
    compare!(arena, blur(image; n), square(n, |y, x| blurred(&image, n, y, x)))
}

/// Conway's rule, on a torus.
#[device]
fn next_generation(cells: &[u8], n: usize, y: usize, x: usize) -> u8 {
    let mut neighbours = 0;
    for dy in 0..3 {
        for dx in 0..3 {
            if dy != 1 || dx != 1 {
                neighbours += cells[(y + n + dy - 1) % n * n + (x + n + dx - 1) % n];
            }
        }
    }
    (neighbours == 3 || neighbours == 2 && cells[y * n + x] == 1) as u8
}

fn life(arena: &Arena) -> Result<()> {
    let n = arena.size(8000, 1000);
    let cells = generate(n * n, |i| u8::from(random(1, i).is_multiple_of(3)));
    let problem = square(n, |y, x| next_generation(&cells, n, y, x));
    compare!(arena, life(cells; n), problem.exact())
}

const CX: [isize; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY: [isize; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const AXIS: f32 = 1.0 / 9.0;
const DIAGONAL: f32 = 1.0 / 36.0;
#[rustfmt::skip]
const WEIGHTS: [f32; 9] = [4.0 / 9.0, AXIS, AXIS, AXIS, AXIS, DIAGONAL, DIAGONAL, DIAGONAL, DIAGONAL];

/// One step of the D2Q9 lattice Boltzmann method, on a torus.
#[device]
fn stream_and_collide(f: &[[f32; 9]], n: usize, omega: f32, y: usize, x: usize) -> [f32; 9] {
    let wrap = |at: usize, by: isize| (at as isize - by).rem_euclid(n as isize) as usize;
    let mut own = [0.0; 9];
    let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
    for k in 0..9 {
        own[k] = f[wrap(y, CY[k]) * n + wrap(x, CX[k])][k];
        density += own[k];
        ux += own[k] * CX[k] as f32;
        uy += own[k] * CY[k] as f32;
    }
    let (ux, uy) = (ux / density, uy / density);
    for k in 0..9 {
        let cu = 3.0 * (CX[k] as f32 * ux + CY[k] as f32 * uy);
        let settled = WEIGHTS[k] * density * (1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
        own[k] += omega * (settled - own[k]);
    }
    own
}

fn boltzmann(arena: &Arena) -> Result<()> {
    let (n, omega) = (arena.size(2500, 500), 1.6);
    let cell = |i: usize| std::array::from_fn(|k| WEIGHTS[k] * between(1, i * 9 + k, 0.9, 1.1));
    let f: Vec<[f32; 9]> = generate(n * n, cell);
    let problem = square(n, |y, x| stream_and_collide(&f, n, omega, y, x));
    compare!(arena, boltzmann(f; n, omega), problem)
}
