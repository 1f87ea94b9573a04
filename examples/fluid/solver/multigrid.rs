//! Solves `div(openness * grad p) = source` by geometric multigrid.

use anyhow::bail;
use lanefold::{Result, prelude::*};

use super::grid::{Faces, Field, GHOSTS, Grid, next, previous};

/// The sweeps before and after a level is corrected from the next.
const SWEEPS: usize = 2;
const MOST_CYCLES: usize = 100;

/// The equation on one grid.
#[derive(Clone, Copy, KernelArg)]
struct Poisson<'a, T, const N: usize> {
    openness: [&'a View<T, N>; N],
    source: &'a View<T, N>,
}

#[device]
impl<T: Float, const N: usize> Poisson<'_, T, N> {
    /// What `p` leaves unsolved in the cell `at`, and how fast that grows with `p[at]`.
    fn residual_and_slope(&self, p: &View<T, N>, at: [usize; N]) -> (T, T) {
        let (mut residual, mut slope) = (self.source[at], T::ZERO);
        for axis in 0..N {
            let (low, high) = (self.openness[axis][at], self.openness[axis][next(at, axis)]);
            residual += low * (p[at] - p[previous(at, axis)]) + high * (p[at] - p[next(at, axis)]);
            slope += low + high;
        }
        (residual, slope)
    }

    fn residual(&self, p: &View<T, N>, at: [usize; N]) -> T {
        self.residual_and_slope(p, at).0
    }
}

/// The cell of the finer grid in one corner of `at`. Each bit of `corner` picks a side.
#[device]
fn child<const N: usize>(at: [usize; N], corner: usize) -> [usize; N] {
    std::array::from_fn(|axis| 2 * at[axis] - GHOSTS + (corner >> axis & 1))
}

#[device]
fn parent<const N: usize>(at: [usize; N]) -> [usize; N] {
    at.map(|index| (index + GHOSTS) / 2)
}

/// Half a sweep of Gauss-Seidel. Cells have the two colours of a chessboard, so neighbours never race.
#[kernel]
fn relax<T: Float, const N: usize>(equation: Poisson<T, N>, p: &mut View<T, N>, colour: usize) {
    let at: [usize; N] = global_id();
    if at.iter().sum::<usize>() % 2 == colour {
        let (residual, slope) = equation.residual_and_slope(p, at);
        // A cell inside the body has no equation.
        if slope > T::ZERO {
            p[at] -= residual / slope;
        }
    }
}

/// Makes the residuals of a grid the source of the coarser one.
#[kernel]
fn restrict<T: Float, const N: usize>(
    fine: Poisson<T, N>,
    fine_p: &View<T, N>,
    source: &mut View<T, N>,
) {
    let at = global_id();
    let residuals = (0..1 << N).map(|corner| fine.residual(fine_p, child(at, corner)));
    source[at] = residuals.sum();
}

/// A coarse face is as open as the fine faces that it covers, over twice the distance.
#[kernel]
fn coarsen<T: Float, const N: usize>(fine: [&View<T, N>; N], coarse: [&mut View<T, N>; N]) {
    let at = global_id();
    for axis in 0..N {
        let corners = (0..1 << N).filter(|corner| corner >> axis & 1 == 0);
        let sum: T = corners.map(|corner| fine[axis][child(at, corner)]).sum();
        coarse[axis][at] = T::from_f32(0.5) * sum;
    }
}

/// One grid with its equation.
pub struct Level<T: Float, const N: usize> {
    grid: Grid<N>,
    /// From 0 for a face in the body or a wall, to 1 for a face of the finest grid in the fluid.
    pub openness: Faces<T, N>,
    pub source: Field<T, N>,
    pub p: Field<T, N>,
    coarser: Option<Box<Self>>,
}

impl<T: Float, const N: usize> Level<T, N> {
    /// Makes a level and all the coarser ones.
    pub fn new(device: &Device, grid: Grid<N>, mut openness: Faces<T, N>) -> Result<Self> {
        grid.close(&mut openness, [T::ZERO; N])?;
        let mut coarser = None;
        if let Some(grid) = grid.coarser() {
            let mut coarse = grid.faces(device)?;
            device.launch(
                grid.interior(),
                coarsen(openness.each_ref(), coarse.each_mut()),
            )?;
            coarser = Some(Box::new(Self::new(device, grid, coarse)?));
        }
        Ok(Self {
            grid,
            openness,
            source: grid.field(device)?,
            p: grid.field(device)?,
            coarser,
        })
    }

    /// Improves `p` until the squared residuals sum to less than `tolerance`. Gives the number of cycles.
    pub fn solve(&mut self, device: &Device, tolerance: T) -> anyhow::Result<usize> {
        for cycles in 1..=MOST_CYCLES {
            self.cycle(device)?;
            let equation = Poisson::bind(self.openness.each_ref(), &self.source);
            let error = reduce!(
                device,
                self.grid.interior(),
                T::ZERO,
                |a, b| a + b,
                |at: [usize; N]| { equation.residual(self.p, at).powi(2) }
            )?;
            if error < tolerance {
                return Ok(cycles);
            }
        }
        bail!(
            "the pressure has not converged after {MOST_CYCLES} cycles; give the grid extents that halve more often"
        )
    }

    /// One V-cycle.
    fn cycle(&mut self, device: &Device) -> Result<()> {
        self.smooth(device)?;
        if let Some(coarse) = &mut self.coarser {
            let equation = Poisson::bind(self.openness.each_ref(), &self.source);
            let restriction = restrict(equation, &self.p, &mut coarse.source);
            device.launch(coarse.grid.interior(), restriction)?;
            coarse.p.fill(T::ZERO)?;
            coarse.cycle(device)?;
            launch!(device, self.grid.interior(), |at: [usize; N]| self.p[at] +=
                coarse.p[parent(at)])?;
            self.grid.wrap(&mut self.p)?;
        }
        self.smooth(device)
    }

    fn smooth(&mut self, device: &Device) -> Result<()> {
        let equation = Poisson::bind(self.openness.each_ref(), &self.source);
        for _ in 0..SWEEPS {
            for colour in 0..2 {
                device.launch(self.grid.interior(), relax(equation, &mut self.p, colour))?;
            }
            self.grid.wrap(&mut self.p)?;
        }
        Ok(())
    }
}
