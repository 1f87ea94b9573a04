//! The method of `examples/fluid` on rayon: a parallel loop over rows, and a plain loop along each.
//!
//! Rank 2 is the circle, and rank 3 the vortex.

use std::{array, f32::consts::PI, ops::Range};

use rayon::prelude::*;

const GHOSTS: usize = 2;
const SWEEPS: usize = 2;
/// The fewest cells that are worth a task, so that coarse levels stay on one thread.
const TASK: usize = 4096;

type Faces<const N: usize> = [Vec<f32>; N];

#[derive(Clone, Copy)]
struct Grid<const N: usize> {
    cells: [usize; N],
    strides: [usize; N],
}

impl<const N: usize> Grid<N> {
    const IS_PERIODIC: bool = N == 3;

    fn new(cells: [usize; N]) -> Self {
        let stride = |axis: usize| cells[axis + 1..].iter().map(|n| n + 2 * GHOSTS).product();
        Self {
            cells,
            strides: array::from_fn(stride),
        }
    }

    fn field(&self) -> Vec<f32> {
        vec![0.0; self.strides[0] * (self.cells[0] + 2 * GHOSTS)]
    }

    fn offset(&self, at: [usize; N]) -> usize {
        (0..N).map(|a| (at[a] + GHOSTS) * self.strides[a]).sum()
    }

    /// The first cell of the interior's row `row`, and the offsets of all its cells.
    fn row(&self, row: usize) -> ([usize; N], Range<usize>) {
        let mut at = [0; N];
        (at[0], at[N - 2]) = (row / self.cells[N - 2], row % self.cells[N - 2]);
        (at, self.offset(at)..self.offset(at) + self.cells[N - 1])
    }

    fn rows(&self) -> impl ParallelIterator<Item = ([usize; N], Range<usize>)> {
        let rows = (0..self.cells[..N - 1].iter().product()).into_par_iter();
        (rows.with_min_len(TASK.div_ceil(self.cells[N - 1]))).map(|row| self.row(row))
    }

    /// Replaces each cell of the interior by `value(cell, offset, old value)`.
    fn update(&self, field: &mut [f32], value: impl Fn([usize; N], usize, f32) -> f32 + Sync) {
        let field = Shared(field.as_mut_ptr());
        self.rows().for_each(|(mut at, offsets)| {
            // SAFETY: each row is in the field, and belongs to one task.
            let row =
                unsafe { std::slice::from_raw_parts_mut(field.at(offsets.start), offsets.len()) };
            for (x, cell) in row.iter_mut().enumerate() {
                at[N - 1] = x;
                *cell = value(at, offsets.start + x, *cell);
            }
        });
    }

    fn fold(
        &self,
        op: impl Fn(f32, f32) -> f32 + Sync,
        value: impl Fn(usize) -> f32 + Sync,
    ) -> f32 {
        let rows = self
            .rows()
            .map(|(_, offsets)| offsets.map(&value).fold(0.0, &op));
        rows.reduce(|| 0.0, &op)
    }

    /// Fills the ghosts on `axis`. `wall` is the value of the faces that make up its walls, if these do.
    fn close(&self, field: &mut [f32], axis: usize, wall: Option<f32>) {
        let (s, n) = (self.strides[axis], self.cells[axis]);
        for slab in field.chunks_mut(s * (n + 2 * GHOSTS)) {
            let mut copy =
                |from: usize, to: usize| (0..s).for_each(|k| slab[to * s + k] = slab[from * s + k]);
            for k in 0..GHOSTS {
                copy(if Self::IS_PERIODIC { k + n } else { GHOSTS }, k);
                copy(
                    GHOSTS + if Self::IS_PERIODIC { k } else { n - 1 },
                    GHOSTS + n + k,
                );
            }
            if let Some(value) = wall.filter(|_| !Self::IS_PERIODIC) {
                slab[..(GHOSTS + 1) * s].fill(value);
                slab[(GHOSTS + n) * s..].fill(value);
            }
        }
    }

    fn wrap(&self, field: &mut [f32]) {
        if Self::IS_PERIODIC {
            (0..N).for_each(|axis| self.close(field, axis, None));
        }
    }

    fn close_faces(&self, faces: &mut Faces<N>, stream: f32) {
        faces.par_iter_mut().enumerate().for_each(|(c, field)| {
            let wall = if c == N - 1 { stream } else { 0.0 };
            (0..N).for_each(|axis| self.close(field, axis, (axis == c).then_some(wall)));
        });
    }

    /// The offsets of the cells that make up the cell `at` of the coarser grid, by corner.
    fn child(&self, at: [usize; N], corner: usize) -> usize {
        self.offset(array::from_fn(|a| 2 * at[a] + (corner >> a & 1)))
    }
}

/// A field that several tasks write.
struct Shared(*mut f32);

// SAFETY: each use says why the tasks do not race.
unsafe impl Sync for Shared {}

impl Shared {
    fn at(&self, offset: usize) -> *mut f32 {
        self.0.wrapping_add(offset)
    }
}

struct Level<const N: usize> {
    grid: Grid<N>,
    open: Faces<N>,
    source: Vec<f32>,
    p: Vec<f32>,
    coarser: Option<Box<Self>>,
}

impl<const N: usize> Level<N> {
    fn new(grid: Grid<N>, mut open: Faces<N>) -> Self {
        grid.close_faces(&mut open, 0.0);
        let coarser = grid.cells.iter().all(|&n| n % 2 == 0 && n > 2).then(|| {
            let coarse = Grid::new(grid.cells.map(|n| n / 2));
            let open = array::from_fn(|a| {
                let mut field = coarse.field();
                coarse.update(&mut field, |at, _, _| {
                    let corners = (0..1 << N).filter(|corner| corner >> a & 1 == 0);
                    0.5 * corners
                        .map(|corner| open[a][grid.child(at, corner)])
                        .sum::<f32>()
                });
                field
            });
            Box::new(Self::new(coarse, open))
        });
        Self {
            grid,
            open,
            source: grid.field(),
            p: grid.field(),
            coarser,
        }
    }

    #[inline(always)]
    fn residual_and_slope(&self, p: impl Fn(usize) -> f32, i: usize) -> (f32, f32) {
        let (mut residual, mut slope) = (self.source[i], 0.0);
        for (open, s) in self.open.iter().zip(self.grid.strides) {
            residual += open[i] * (p(i) - p(i - s)) + open[i + s] * (p(i) - p(i + s));
            slope += open[i] + open[i + s];
        }
        (residual, slope)
    }

    #[inline(always)]
    fn residual(&self, i: usize) -> f32 {
        self.residual_and_slope(|i| self.p[i], i).0
    }

    fn smooth(&mut self) {
        for _ in 0..SWEEPS {
            let p = Shared(self.p.as_mut_ptr());
            for colour in 0..2 {
                self.grid.rows().for_each(|(at, offsets)| {
                    for i in offsets
                        .skip((at.iter().sum::<usize>() + colour) % 2)
                        .step_by(2)
                    {
                        // SAFETY: these are this cell and its neighbours, whose colour no task writes.
                        let (residual, slope) = self.residual_and_slope(|i| unsafe { *p.at(i) }, i);
                        if slope > 0.0 {
                            // SAFETY: no other task reads a cell of this colour in this row.
                            unsafe { *p.at(i) -= residual / slope };
                        }
                    }
                });
            }
            self.grid.wrap(&mut self.p);
        }
    }

    fn cycle(&mut self) {
        self.smooth();
        if let Some(mut coarse) = self.coarser.take() {
            coarse.grid.update(&mut coarse.source, |at, _, _| {
                (0..1 << N)
                    .map(|corner| self.residual(self.grid.child(at, corner)))
                    .sum()
            });
            coarse.p.fill(0.0);
            coarse.cycle();
            self.grid.update(&mut self.p, |at, _, p| {
                p + coarse.p[coarse.grid.offset(at.map(|k| k / 2))]
            });
            self.grid.wrap(&mut self.p);
            self.coarser = Some(coarse);
        }
        self.smooth();
    }

    /// Gives the number of cycles.
    fn project(&mut self, u: &mut Faces<N>, dt: f32) -> usize {
        let grid = self.grid;
        grid.close_faces(u, 1.0);
        grid.update(&mut self.source, |_, i, _| {
            (0..N)
                .map(|a| u[a][i + grid.strides[a]] - u[a][i])
                .sum::<f32>()
                / dt
        });
        let has_converged = |_: &usize| {
            self.cycle();
            grid.fold(|a, b| a + b, |i| self.residual(i).powi(2)) < 1e-4 / (dt * dt)
        };
        let cycles = (1..=100)
            .find(has_converged)
            .expect("the pressure converges");
        for (c, u) in u.iter_mut().enumerate() {
            let (open, p, s) = (&self.open[c], &self.p, grid.strides[c]);
            grid.update(u, |_, i, u| u - dt * open[i] * (p[i] - p[i - s]));
        }
        grid.close_faces(u, 1.0);
        cycles
    }
}

fn median(a: f32, b: f32, c: f32) -> f32 {
    a.min(b).max(a.max(b).min(c))
}

fn quick(far: f32, near: f32, down: f32) -> f32 {
    let (behind, ahead) = (near - far, down - near);
    near + median(
        1.0 / 6.0 * behind + 1.0 / 3.0 * ahead,
        0.0,
        median(9.0 * behind, 0.0, ahead),
    )
}

#[inline(always)]
fn acceleration<const N: usize>(
    grid: &Grid<N>,
    all: &Faces<N>,
    c: usize,
    i: usize,
    viscosity: f32,
) -> f32 {
    let (u, mut sum) = (&all[c], 0.0);
    for (across, s) in all.iter().zip(grid.strides) {
        let flux = |i: usize| {
            let carrier = 0.5 * (across[i] + across[i - grid.strides[c]]);
            let carried = match carrier > 0.0 {
                true => quick(u[i - 2 * s], u[i - s], u[i]),
                false => quick(u[i + s], u[i], u[i - s]),
            };
            carrier * carried - viscosity * (u[i] - u[i - s])
        };
        sum += flux(i) - flux(i + s);
    }
    sum
}

pub struct Flow<const N: usize> {
    u: Faces<N>,
    predicted: Faces<N>,
    pressure: Level<N>,
    viscosity: f32,
    pub cycles: usize,
}

/// The openness and the velocity of the face of `at` on the axis `c`, at the start.
fn start<const N: usize>(across: f32, at: [usize; N], c: usize) -> (f32, f32) {
    let position = |axis: usize| at[axis] as f32 + if axis == c { 0.0 } else { 0.5 };
    let (x, y) = (position(N - 1), position(N - 2));
    if N == 3 {
        let k = 2.0 * PI / across;
        let shapes = [
            0.0,
            (k * x).cos() * (k * y).sin(),
            -(k * x).sin() * (k * y).cos(),
        ];
        return (1.0, shapes[c] * (k * position(0)).cos());
    }
    let (middle, radius) = (across / 2.0, across / 24.0);
    let distance = |x: f32| (x - middle).hypot(y - middle) - radius;
    let d = distance(x).clamp(-1.0, 1.0);
    let share = Some(0.5 * (1.0 + d + (PI * d).sin() / PI))
        .filter(|&it| it >= 1e-3)
        .unwrap_or(0.0);
    let gust = if distance(x - 3.0 * radius) < 0.0 {
        0.5
    } else {
        0.0
    };
    (share, share * [gust, 1.0][c])
}

impl<const N: usize> Flow<N> {
    pub fn new(cells: usize) -> Self {
        let grid = Grid::new(array::from_fn(|a| {
            if (N, a) == (2, 1) { 2 * cells } else { cells }
        }));
        let [mut u, mut open, predicted] = [(); 3].map(|()| [(); N].map(|()| grid.field()));
        for c in 0..N {
            grid.update(&mut open[c], |at, _, _| start(cells as f32, at, c).0);
            grid.update(&mut u[c], |at, _, _| start(cells as f32, at, c).1);
        }
        grid.close_faces(&mut u, 1.0);
        Self {
            u,
            predicted,
            pressure: Level::new(grid, open),
            viscosity: cells as f32 / if N == 3 { 3200.0 * PI } else { 1200.0 },
            cycles: 0,
        }
    }

    pub fn step(&mut self) {
        let Self {
            u,
            predicted,
            pressure,
            viscosity,
            cycles,
        } = self;
        let (grid, viscosity) = (pressure.grid, *viscosity);
        let outflow = |i: usize| {
            (0..N)
                .map(|a| u[a][i + grid.strides[a]].max(0.0) - u[a][i].min(0.0))
                .sum()
        };
        let dt = 1.0 / (grid.fold(f32::max, outflow) + 5.0 * viscosity);
        for c in 0..N {
            grid.update(&mut predicted[c], |_, i, _| {
                pressure.open[c][i] * (u[c][i] + dt * acceleration(&grid, u, c, i, viscosity))
            });
        }
        *cycles += pressure.project(predicted, dt);
        for c in 0..N {
            grid.update(&mut u[c], |_, i, u| {
                let moved = u + dt * acceleration(&grid, predicted, c, i, viscosity);
                0.5 * (predicted[c][i] + pressure.open[c][i] * moved)
            });
        }
        *cycles += pressure.project(u, 0.5 * dt);
    }

    pub fn energy(&self) -> f64 {
        let grid = self.pressure.grid;
        let sum = grid.fold(|a, b| a + b, |i| self.u.iter().map(|u| u[i] * u[i]).sum());
        0.5 * f64::from(sum) / grid.cells.iter().product::<usize>() as f64
    }
}
