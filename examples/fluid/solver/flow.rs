//! The momentum equation, stepped by Heun's method. Each of its two stages ends in a projection.

use anyhow::Result;
use lanefold::prelude::*;

use super::grid::{Faces, GHOSTS, Grid, face_position, next, previous};
use super::multigrid::Level;

/// The most that the squared divergences of all cells may sum to.
const TOLERANCE: f32 = 1e-4;

/// The velocity, as a kernel sees it.
#[derive(Clone, Copy, KernelArg)]
struct Velocity<'a, T, const N: usize>([&'a View<T, N>; N]);

#[device]
fn median<T: Float>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

/// The QUICK scheme's value between `near` and `down`, limited so that it makes no new extreme.
#[device]
fn quick<T: Float>(far: T, near: T, down: T) -> T {
    let (behind, ahead) = (near - far, down - near);
    let parabola = T::from_f32(1.0 / 6.0) * behind + T::from_f32(1.0 / 3.0) * ahead;
    near + median(
        parabola,
        T::ZERO,
        median(T::from_f32(9.0) * behind, T::ZERO, ahead),
    )
}

#[device]
impl<T: Float, const N: usize> Velocity<'_, T, N> {
    /// The flux of one component of momentum into its face of `at`, from the low side on `axis`.
    fn flux(&self, component: usize, at: [usize; N], axis: usize, viscosity: T) -> T {
        let (u, across) = (self.0[component], self.0[axis]);
        let before = previous(at, axis);
        let carrier = T::from_f32(0.5) * (across[at] + across[previous(at, component)]);
        let carried = if carrier > T::ZERO {
            quick(u[previous(before, axis)], u[before], u[at])
        } else {
            quick(u[next(at, axis)], u[at], u[before])
        };
        carrier * carried - viscosity * (u[at] - u[before])
    }

    /// The acceleration by convection and viscosity, with no regard for pressure.
    fn acceleration(&self, component: usize, at: [usize; N], viscosity: T) -> T {
        let flux = |at: [usize; N], axis: usize| self.flux(component, at, axis, viscosity);
        (0..N)
            .map(|axis| flux(at, axis) - flux(next(at, axis), axis))
            .sum()
    }

    fn divergence(&self, at: [usize; N]) -> T {
        (0..N)
            .map(|axis| self.0[axis][next(at, axis)] - self.0[axis][at])
            .sum()
    }

    fn outflow(&self, at: [usize; N]) -> T {
        let out =
            |axis: usize| self.0[axis][next(at, axis)].max(T::ZERO) - self.0[axis][at].min(T::ZERO);
        (0..N).map(out).sum()
    }
}

/// How much of a face is fluid, at `distance` from the body's surface: a smooth step, two cells wide.
#[device]
fn openness<T: Float>(distance: T) -> T {
    let d = distance.clamp(-T::ONE, T::ONE);
    let share = T::from_f32(0.5) * (T::ONE + d + (T::PI * d).sin() / T::PI);
    if share < T::from_f32(1e-3) {
        T::ZERO
    } else {
        share
    }
}

/// What to simulate.
#[derive(Clone, Copy)]
pub struct Case<T, const N: usize> {
    pub grid: Grid<N>,
    pub viscosity: T,
    /// The velocity through the walls, which makes a pair of them an inlet and an outlet.
    pub stream: [T; N],
}

/// A running simulation.
pub struct Flow<T: Float, const N: usize> {
    device: Device,
    case: Case<T, N>,
    u: Faces<T, N>,
    predicted: Faces<T, N>,
    pressure: Level<T, N>,
    pub time: f64,
    /// The multigrid cycles so far.
    pub cycles: usize,
}

impl<T: Float, const N: usize> Flow<T, N> {
    /// `body` gives a position's signed distance from the body, and `start` its velocity.
    pub fn new(
        device: &Device,
        case: Case<T, N>,
        body: impl DeviceFn<([T; N],), T>,
        start: impl DeviceFn<([T; N],), [T; N]>,
    ) -> Result<Self> {
        let grid = case.grid;
        let (mut u, mut open) = (grid.faces(device)?, grid.faces(device)?);
        launch!(device, grid.interior(), |at: [usize; N]| {
            for axis in 0..N {
                let position = face_position(at, axis);
                open[axis][at] = openness((body)(position));
                u[axis][at] = open[axis][at] * (start)(position)[axis];
            }
        })?;
        grid.close(&mut u, case.stream)?;
        Ok(Self {
            device: device.clone(),
            case,
            u,
            predicted: grid.faces(device)?,
            pressure: Level::new(device, grid, open)?,
            time: 0.0,
            cycles: 0,
        })
    }

    /// Takes the longest step that is stable.
    pub fn step(&mut self) -> Result<()> {
        let (device, cells) = (&self.device.clone(), self.case.grid.interior());
        let (viscosity, half) = (self.case.viscosity, T::from_f32(0.5));

        let u = Velocity::bind(self.u.each_ref());
        let outflow = reduce!(device, cells, T::ZERO, |a, b| a.max(b), |at: [usize; N]| u
            .outflow(at))?;
        let dt = (outflow + T::from_f32(5.0) * viscosity).recip();

        launch!(device, cells, |at: [usize; N]| for c in 0..N {
            let moved = u.0[c][at] + dt * u.acceleration(c, at, viscosity);
            self.predicted[c][at] = self.pressure.openness[c][at] * moved;
        })?;
        self.cycles += project(
            device,
            &self.case,
            &mut self.predicted,
            &mut self.pressure,
            dt,
        )?;

        let predicted = Velocity::bind(self.predicted.each_ref());
        launch!(device, cells, |at: [usize; N]| for c in 0..N {
            let moved = self.u[c][at] + dt * predicted.acceleration(c, at, viscosity);
            self.u[c][at] = half * (predicted.0[c][at] + self.pressure.openness[c][at] * moved);
        })?;
        self.cycles += project(
            device,
            &self.case,
            &mut self.u,
            &mut self.pressure,
            half * dt,
        )?;

        self.time += dt.to_f64();
        Ok(())
    }

    /// The mean kinetic energy of a cell.
    pub fn energy(&self) -> Result<T> {
        let grid = self.case.grid;
        let sum = reduce!(
            self.device,
            grid.interior(),
            T::ZERO,
            |a, b| a + b,
            |at: [usize; N]| { self.u.iter().map(|u| u[at] * u[at]).sum() }
        )?;
        Ok(sum / T::from_usize(2 * grid.cells.iter().product::<usize>()))
    }

    /// One component of the velocity in the middle of each cell of a box, in row-major order.
    pub fn velocity(&self, axis: usize, first: [usize; N], cells: [usize; N]) -> Result<Vec<T>> {
        let mut values = NdBuffer::<T, N>::zeros(&self.device, cells)?;
        let u = &self.u[axis];
        launch!(self.device, cells, |at: [usize; N]| {
            let cell = std::array::from_fn(|k| GHOSTS + first[k] + at[k]);
            values[at] = T::from_f32(0.5) * (u[cell] + u[next(cell, axis)]);
        })?;
        Ok(values.to_vec()?)
    }

    /// The pressure in each cell, in row-major order.
    pub fn pressure(&self) -> Result<Vec<T>> {
        let interior = self.case.grid.cells.map(|cells| GHOSTS..GHOSTS + cells);
        Ok(self.pressure.p.view().slice(interior)?.to_vec()?)
    }

    pub fn cells(&self) -> [usize; N] {
        self.case.grid.cells
    }
}

/// Applies, for the time `dt`, the pressure that leaves `u` with no divergence. Gives the number of cycles.
fn project<T: Float, const N: usize>(
    device: &Device,
    case: &Case<T, N>,
    u: &mut Faces<T, N>,
    pressure: &mut Level<T, N>,
    dt: T,
) -> Result<usize> {
    let cells = case.grid.interior();
    case.grid.close(u, case.stream)?;
    let velocity = Velocity::bind(u.each_ref());
    launch!(device, cells, |at: [usize; N]| pressure.source[at] =
        velocity.divergence(at) / dt)?;
    let cycles = pressure.solve(device, T::from_f32(TOLERANCE) / (dt * dt))?;
    launch!(device, cells, |at: [usize; N]| for c in 0..N {
        let gradient = pressure.p[at] - pressure.p[previous(at, c)];
        u[c][at] -= dt * pressure.openness[c][at] * gradient;
    })?;
    case.grid.close(u, case.stream)?;
    Ok(cycles)
}
