//! Two flows whose behaviour is known. The last axis is x, so that rows run along the stream.

use std::{array, f64::consts::TAU};

use anyhow::Result;
use lanefold::prelude::*;

use crate::solver::{Case, Flow, Grid};

/// The Taylor-Green vortex at Reynolds number 1600, in a periodic box of `cells` a side.
pub fn vortex<T: Float, const N: usize>(device: &Device, cells: usize) -> Result<Flow<T, N>> {
    let k = T::from_f64(TAU / cells as f64);
    let case = Case {
        grid: Grid {
            cells: [cells; N],
            periodic: [true; N],
        },
        viscosity: (T::from_f32(1600.0) * k).recip(),
        stream: [T::ZERO; N],
    };
    let nothing = device_fn!(|_: [T; N]| T::INFINITY);
    let start = device_fn!(|position: [T; N]| {
        let (x, y) = (k * position[N - 1], k * position[N - 2]);
        let depth = if N > 2 {
            (k * position[0]).cos()
        } else {
            T::ONE
        };
        let mut velocity = [T::ZERO; N];
        velocity[N - 1] = -x.sin() * y.cos() * depth;
        velocity[N - 2] = x.cos() * y.sin() * depth;
        velocity
    });
    Flow::new(device, case, nothing, start)
}

/// The diameter of the body in a channel that is `cells` wide.
pub fn diameter(cells: usize) -> f64 {
    cells as f64 / 12.0
}

/// A circle or a sphere at Reynolds number 100, in a channel that is `cells` wide and twice as long.
pub fn wake<T: Float, const N: usize>(device: &Device, cells: usize) -> Result<Flow<T, N>> {
    let is_x = |axis: usize| axis == N - 1;
    let stream = array::from_fn(|axis| if is_x(axis) { T::ONE } else { T::ZERO });
    let case = Case {
        grid: Grid {
            cells: array::from_fn(|axis| if is_x(axis) { 2 * cells } else { cells }),
            periodic: [false; N],
        },
        viscosity: T::from_f64(diameter(cells) / 100.0),
        stream,
    };
    let radius = T::from_f64(diameter(cells) / 2.0);
    let middle = T::from_f64(cells as f64 / 2.0);
    let ball = device_fn!(|position: [T; N]| {
        position
            .iter()
            .map(|&x| (x - middle).powi(2))
            .sum::<T>()
            .sqrt()
            - radius
    });
    // A sideways gust behind the body breaks the symmetry, so that it starts to shed vortices soon.
    let start = device_fn!(|mut position: [T; N]| {
        let mut velocity = stream;
        position[N - 1] -= T::from_f32(3.0) * radius;
        if (ball)(position) < T::ZERO {
            velocity[N - 2] = T::from_f32(0.5);
        }
        velocity
    });
    Flow::new(device, case, ball, start)
}
