//! Incompressible flow in a periodic box, checked against the decay of a Taylor-Green vortex.
//!
//! `cargo run --release --example fluid -- [CELLS] [OUT.png]`
//!
//! Velocity is a 4-d field `u[[x, y, z, component]]`, column-major as in Fortran or Julia. Each
//! component sits on the low face of its cell, and pressure in the middle. One layer of ghost cells
//! surrounds the box, so kernels run over `1..n + 1` and need no cases for the edges.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use image::{Rgb, RgbImage};
use indicatif::ProgressIterator;
use lanefold::prelude::*;

const VISCOSITY: f32 = 0.1;
const END_TIME: f32 = 1.0;

type Cell = [usize; 3];

#[device]
fn next([x, y, z]: Cell, axis: usize) -> Cell {
    [
        x + (axis == 0) as usize,
        y + (axis == 1) as usize,
        z + (axis == 2) as usize,
    ]
}

#[device]
fn previous([x, y, z]: Cell, axis: usize) -> Cell {
    [
        x - (axis == 0) as usize,
        y - (axis == 1) as usize,
        z - (axis == 2) as usize,
    ]
}

#[device]
fn at(field: &View<f32, 4>, [x, y, z]: Cell, component: usize) -> f32 {
    field[[x, y, z, component]]
}

/// The exact solution: a vortex in the plane of x and y + z, which keeps its shape as it fades.
#[device]
fn vortex(cell: Cell, component: usize, h: f32, time: f32) -> f32 {
    let coordinate =
        |axis: usize| (cell[axis] as f32 - if axis == component { 1.0 } else { 0.5 }) * h;
    let (a, b) = (coordinate(0), coordinate(1) + coordinate(2));
    let shape = if component == 0 {
        a.sin() * b.cos()
    } else {
        -0.5 * a.cos() * b.sin()
    };
    shape * (-3.0 * VISCOSITY * time).exp()
}

#[kernel(column_major)]
fn start(u: &mut View<f32, 4>, h: f32) {
    let [x, y, z, c] = global_id();
    u[[x, y, z, c]] = vortex([x, y, z], c, h, 0.0);
}

/// Fills the six faces of ghost cells from the far side of the box.
#[kernel(column_major)]
fn wrap(field: &mut View<f32, 4>) {
    let [a, b, c] = global_id();
    let n = field.shape()[0] - 2;
    let inside = |i: usize| {
        if i == 0 {
            n
        } else if i > n {
            1
        } else {
            i
        }
    };
    let (p, q) = (inside(a), inside(b));
    for ghost in [0, n + 1] {
        // Each edge and corner belongs to one face, so that no two items write one cell.
        field[[a, b, ghost, c]] = field[[p, q, inside(ghost), c]];
        if b == q {
            field[[a, ghost, b, c]] = field[[p, inside(ghost), b, c]];
        }
        if a == p && b == q {
            field[[ghost, a, b, c]] = field[[inside(ghost), a, b, c]];
        }
    }
}

/// Moves momentum by convection and viscosity, with no regard for pressure.
#[kernel(column_major)]
fn transport(u: &View<f32, 4>, moved: &mut View<f32, 4>, per_h: f32, dt: f32) {
    let [x, y, z, c] = global_id();
    let flux = |cell: Cell, axis: usize| {
        let (here, behind) = (at(u, cell, c), at(u, previous(cell, axis), c));
        let carrier = at(u, cell, axis) + at(u, previous(cell, c), axis);
        0.25 * carrier * (here + behind) - VISCOSITY * per_h * (here - behind)
    };
    let gain = |axis: usize| flux([x, y, z], axis) - flux(next([x, y, z], axis), axis);
    moved[[x, y, z, c]] = u[[x, y, z, c]] + dt * per_h * (gain(0) + gain(1) + gain(2));
}

/// One damped Jacobi sweep towards the pressure whose gradient cancels the divergence of `u`.
#[kernel(column_major)]
fn relax(u: &View<f32, 4>, p: &View<f32, 4>, relaxed: &mut View<f32, 4>) {
    let [x, y, z, _] = global_id();
    let cell = [x, y, z];
    let mut sum = 2.0 * at(p, cell, 0);
    for axis in 0..3 {
        sum += at(p, next(cell, axis), 0) + at(p, previous(cell, axis), 0);
        sum -= at(u, next(cell, axis), axis) - at(u, cell, axis);
    }
    relaxed[[x, y, z, 0]] = 0.125 * sum;
}

#[kernel(column_major)]
fn project(moved: &View<f32, 4>, p: &View<f32, 4>, u: &mut View<f32, 4>) {
    let [x, y, z, c] = global_id();
    let gradient = at(p, [x, y, z], 0) - at(p, previous([x, y, z], c), 0);
    u[[x, y, z, c]] = moved[[x, y, z, c]] - gradient;
}

/// Values on `n` cells a side, and on their ghosts.
struct Field {
    values: Buffer<f32>,
    n: usize,
    components: usize,
}

impl Field {
    fn new(device: &Device, n: usize, components: usize) -> lanefold::Result<Self> {
        let values = device.zeros(components * (n + 2).pow(3))?;
        Ok(Self {
            values,
            n,
            components,
        })
    }

    fn view(&self) -> lanefold::Result<impl AsView<f32, 4>> {
        let shape = [self.components, self.n + 2, self.n + 2, self.n + 2];
        self.values.view(shape)?.permuted([3, 2, 1, 0])
    }

    fn view_mut(&mut self) -> lanefold::Result<impl AsViewMut<f32, 4>> {
        let shape = [self.components, self.n + 2, self.n + 2, self.n + 2];
        self.values.view_mut(shape)?.permuted([3, 2, 1, 0])
    }

    fn interior(&self, mapping: Option<Mapping>) -> NdRange {
        let end = self.n + 1;
        let range = NdRange::new([1..end, 1..end, 1..end, 0..self.components]);
        mapping.map_or(range, |mapping| range.mapping(mapping))
    }

    fn wrap(&mut self, device: &Device) -> lanefold::Result<()> {
        let face = [self.n + 2, self.n + 2, self.components];
        device.launch(face, wrap(&mut self.view_mut()?))
    }
}

/// One time step. The second field of each pair is scratch space.
fn step(
    device: &Device,
    [u, moved]: &mut [Field; 2],
    [p, relaxed]: &mut [Field; 2],
    dt: f32,
    mapping: Option<Mapping>,
) -> lanefold::Result<()> {
    let (faces, cells) = (u.interior(mapping), p.interior(mapping));
    let per_h = u.n as f32 / TAU;
    u.wrap(device)?;
    device.launch(
        faces,
        transport(&u.view()?, &mut moved.view_mut()?, per_h, dt),
    )?;
    moved.wrap(device)?;
    // Few sweeps are enough, since each solve starts from the last pressure.
    for _ in 0..u.n {
        device.launch(
            cells,
            relax(&moved.view()?, &p.view()?, &mut relaxed.view_mut()?),
        )?;
        relaxed.wrap(device)?;
        std::mem::swap(p, relaxed);
    }
    device.launch(
        faces,
        project(&moved.view()?, &p.view()?, &mut u.view_mut()?),
    )
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let n: usize = args.get(1).map_or(Ok(64), |text| text.parse())?;
    let path = args.get(2).map_or("fluid.png", String::as_str);
    ensure!(n >= 8, "the vortex needs at least 8 cells a side, not {n}");
    let h = TAU / n as f32;
    let steps = (END_TIME / (h / 8.0).min(0.1 * h * h / VISCOSITY)).ceil() as usize;
    let dt = END_TIME / steps as f32;

    let device = Device::best()?;
    let mut u = [Field::new(&device, n, 3)?, Field::new(&device, n, 3)?];
    let mut p = [Field::new(&device, n, 1)?, Field::new(&device, n, 1)?];
    device.launch(u[0].interior(None), start(&mut u[0].view_mut()?, h))?;
    for _ in (0..steps).progress() {
        step(&device, &mut u, &mut p, dt, None)?;
        device.sync()?; // Only so that the bar shows work done, not work queued.
    }

    u[0].wrap(&device)?;
    let values = u[0].values.to_vec()?;
    let found = |[x, y, z]: Cell, c: usize| values[x + (n + 2) * (y + (n + 2) * (z + (n + 2) * c))];
    let cell = |i: usize| [1 + i % n, 1 + i / n % n, 1 + i / (n * n) % n];
    let error_at = |i: usize, c: usize| found(cell(i), c) - vortex(cell(i), c, h, END_TIME);
    let errors = (0..3 * n.pow(3)).map(|i| error_at(i / 3, i % 3).abs());
    let error = errors.max_by(f32::total_cmp).unwrap_or_default();
    println!("{n}^3 cells, {steps} steps on {}", device.info().name);
    println!("largest error against the exact vortex: {error:.1e}");
    ensure!(
        error < 0.05 * h * h + 1e-4,
        "that is too much for a method of second order"
    );

    // The vorticity about z, in the lowest layer: red turns one way, and blue the other.
    let picture = RgbImage::from_fn(512, 512, |column, row| {
        let cell = [1 + column as usize * n / 512, 1 + row as usize * n / 512, 1];
        let slope = |c: usize, axis: usize| (found(cell, c) - found(previous(cell, axis), c)) / h;
        let curl = slope(1, 0) - slope(0, 1);
        let fades = [(-curl).max(0.0), 0.7 * curl.abs(), curl.max(0.0)];
        Rgb(fades.map(|fade| (255.0 - 210.0 * fade) as u8))
    });
    picture.save(path)?;
    println!("vorticity: {path}");

    for (name, mapping) in [
        ("as planned", None),
        ("forced Linear", Some(Mapping::Linear)),
    ] {
        step(&device, &mut u, &mut p, dt, mapping)?; // Compiles the kernels for this mapping.
        let time = device.time(|| step(&device, &mut u, &mut p, dt, mapping))?;
        println!("one step, {name}: {time:.2?}");
    }
    Ok(())
}
