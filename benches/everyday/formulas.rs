//! Kernels that are mostly arithmetic.

use anyhow::Result;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::{between, generate, uniform};
use crate::problem::{line, square};

kernels! {
    #[kernel]
    fn options(spot: &[f32], strike: &[f32], years: &[f32], rate: f32, sigma: f32, out: &mut [f32]) {
        let i = global_linear_id();
        out[i] = black_scholes(spot[i], strike[i], years[i], rate, sigma);
    }

    #[kernel]
    fn kepler(means: &[f64], eccentricities: &[f64], out: &mut [f64]) {
        let i = global_linear_id();
        out[i] = true_anomaly(means[i], eccentricities[i]);
    }

    #[kernel]
    fn monte_carlo(rounds: usize, out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = hits(rounds, i);
    }

    #[kernel]
    fn mandelbrot(n: usize, limit: usize, out: &mut [u32]) {
        let [y, x] = global_id();
        out[y * n + x] = escape_time(n, limit, y, x);
    }
}

/// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
#[device]
fn normal_below(d: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let series = t
        * (0.319_381_53
            + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_255_9 + t * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// The price of a European call.
#[device]
fn black_scholes(spot: f32, strike: f32, years: f32, rate: f32, sigma: f32) -> f32 {
    let spread = sigma * years.sqrt();
    let d = ((spot / strike).ln() + (rate + 0.5 * sigma * sigma) * years) / spread;
    spot * normal_below(d) - strike * (-rate * years).exp() * normal_below(d - spread)
}

fn options(arena: &Arena) -> Result<()> {
    let (n, rate, sigma) = (arena.size(1 << 25, 1 << 18), 0.02, 0.3);
    let (spot, strike) = (uniform(1, n, 5.0, 30.0), uniform(2, n, 1.0, 100.0));
    let years = uniform(3, n, 0.25, 10.0);
    let problem = line(n, |i| {
        black_scholes(spot[i], strike[i], years[i], rate, sigma)
    });
    compare!(arena, options(spot, strike, years; rate, sigma), problem)
}

/// Solves Kepler's equation by Newton's method.
#[device]
fn true_anomaly(mean: f64, e: f64) -> f64 {
    let mut angle = mean + e * mean.sin();
    for _ in 0..30 {
        let step = (angle - e * angle.sin() - mean) / (1.0 - e * angle.cos());
        angle -= step;
        if step.abs() < 1e-12 {
            break;
        }
    }
    ((1.0 - e * e).sqrt() * angle.sin()).atan2(angle.cos() - e)
}

fn kepler(arena: &Arena) -> Result<()> {
    let n = arena.size(1 << 23, 1 << 16);
    let means = generate(n, |i| f64::from(between(1, i, 0.0, 6.2)));
    let eccentricities = generate(n, |i| f64::from(between(2, i, 0.0, 0.8)));
    let problem = line(n, |i| true_anomaly(means[i], eccentricities[i]));
    compare!(arena, kepler(means, eccentricities;), problem)
}

/// How many random points fall in a quarter of a circle. The generator is SplitMix64.
#[device]
fn hits(rounds: usize, i: usize) -> u32 {
    let (mut state, mut hits) = (i as u64, 0);
    for _ in 0..rounds {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        let z = z ^ z >> 31;
        let x = (z >> 40) as f32 / 16777216.0;
        let y = (z & 0xff_ffff) as f32 / 16777216.0;
        if x * x + y * y < 1.0 {
            hits += 1;
        }
    }
    hits
}

fn monte_carlo(arena: &Arena) -> Result<()> {
    let (n, rounds) = (arena.size(1 << 22, 1 << 15), 256);
    compare!(arena, monte_carlo(; rounds), line(n, |i| hits(rounds, i)))
}

#[device]
fn escape_time(n: usize, limit: usize, y: usize, x: usize) -> u32 {
    let c = (
        x as f32 / n as f32 * 3.0 - 2.0,
        y as f32 / n as f32 * 3.0 - 1.5,
    );
    let (mut re, mut im, mut steps) = (0.0, 0.0, 0);
    while steps < limit && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + c.0, 2.0 * re * im + c.1);
        steps += 1;
    }
    steps as u32
}

fn mandelbrot(arena: &Arena) -> Result<()> {
    let (n, limit) = (arena.size(4000, 400), 256);
    let problem = square(n, |y, x| escape_time(n, limit, y, x));
    compare!(arena, mandelbrot(; n, limit), problem.chaotic())
}
