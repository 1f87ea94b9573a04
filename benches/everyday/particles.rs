//! Forces between particles, and their deposit on a grid.

use anyhow::Result;
use lanefold::prelude::*;
use rayon::prelude::*;

use crate::arena::Arena;
use crate::data::{between, generate, random, uniform};
use crate::problem::{Shape, chunks, line};

kernels! {
    #[kernel]
    fn gravity(bodies: &[[f32; 4]], out: &mut [[f32; 3]]) {
        let i = global_linear_id();
        out[i] = acceleration(bodies, i);
    }

    #[kernel]
    fn lennard_jones(places: &[[f32; 3]], starts: &[u32], n: usize, out: &mut [[f32; 3]]) {
        let i = global_linear_id();
        out[i] = force(places, starts, n, i);
    }

    #[kernel]
    fn deposit(bins: &[u32], masses: &[f32], out: &[Atomic<f32>]) {
        let i = global_linear_id();
        out[bins[i] as usize].fetch_add(masses[i], Relaxed);
    }
}

/// The pull of all bodies on one. A body is its place and its mass.
#[device]
fn acceleration(bodies: &[[f32; 4]], i: usize) -> [f32; 3] {
    let own = bodies[i];
    let mut sum = [0.0; 3];
    for other in bodies {
        let gap = [other[0] - own[0], other[1] - own[1], other[2] - own[2]];
        let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + 0.01;
        let inverse = 1.0 / square.sqrt();
        let pull = other[3] * inverse * inverse * inverse;
        for axis in 0..3 {
            sum[axis] += gap[axis] * pull;
        }
    }
    sum
}

fn gravity(arena: &Arena) -> Result<()> {
    let n = arena.size(65536, 2048);
    let body = |i: usize| std::array::from_fn(|k| between(1, i * 4 + k, 0.1, 10.0));
    let bodies: Vec<[f32; 4]> = generate(n, body);
    compare!(arena, gravity(bodies;), line(n, |i| acceleration(&bodies, i)))
}

/// The side of a cell, which is also the reach of the force.
const CUTOFF: f32 = 3.0;

/// The force on particle `i`. The particles are sorted by their cell, of which there are `n` cubed.
#[device]
fn force(places: &[[f32; 3]], starts: &[u32], n: usize, i: usize) -> [f32; 3] {
    let own = places[i];
    let near = |axis: usize| {
        let cell = (own[axis] / CUTOFF) as usize;
        cell.saturating_sub(1)..(cell + 2).min(n)
    };
    let mut sum = [0.0; 3];
    for z in near(2) {
        for y in near(1) {
            for x in near(0) {
                let cell = (z * n + y) * n + x;
                #[allow(clippy::needless_range_loop, reason = "it is the same text as CUDA's")]
                for j in starts[cell] as usize..starts[cell + 1] as usize {
                    let other = places[j];
                    let gap = [own[0] - other[0], own[1] - other[1], own[2] - other[2]];
                    let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
                    if j != i && square < CUTOFF * CUTOFF {
                        let inverse = 1.0 / square;
                        let sixth = inverse * inverse * inverse;
                        let push = 24.0 * inverse * sixth * (2.0 * sixth - 1.0);
                        for axis in 0..3 {
                            sum[axis] += gap[axis] * push;
                        }
                    }
                }
            }
        }
    }
    sum
}

fn lennard_jones(arena: &Arena) -> Result<()> {
    let n = arena.size(40, 8);
    let (mut places, mut starts) = (Vec::new(), vec![0]);
    // Two thirds of the sites of a cubic lattice are taken, each a little off centre.
    for cell in 0..n * n * n {
        for site in (0..27).filter(|site| !random(1, cell * 27 + site).is_multiple_of(3)) {
            places.push([(1, 1), (n, 3), (n * n, 9)].map(|(cells, sites)| {
                let whole = cell / cells % n * 3 + site / sites % 3;
                whole as f32 + between(sites as u64 + 1, cell * 27 + site, 0.4, 0.6)
            }));
        }
        starts.push(places.len() as u32);
    }
    let problem = line(places.len(), |i| force(&places, &starts, n, i));
    compare!(arena, lennard_jones(places, starts; n), problem)
}

fn deposit(arena: &Arena) -> Result<()> {
    let (n, len) = (arena.size(1 << 26, 1 << 21), 1 << 16);
    let (bins, masses) = (generate(n, |i| random(1, i) >> 16), uniform(2, n, 0.5, 1.5));
    // The host has no atomic floats, so each thread fills bins of its own.
    let fill = |_: usize, out: &mut [f32]| {
        let share = n.div_ceil(rayon::current_num_threads());
        let add_up = |(bins, masses): (&[u32], &[f32])| {
            let mut own = vec![0.0; len];
            for (&bin, mass) in bins.iter().zip(masses) {
                own[bin as usize] += mass;
            }
            own
        };
        let shares = bins.par_chunks(share).zip(masses.par_chunks(share));
        for own in shares.map(add_up).collect::<Vec<Vec<f32>>>() {
            out.iter_mut().zip(own).for_each(|(out, own)| *out += own);
        }
    };
    compare!(arena, deposit(bins, masses;), chunks(Shape::Line(n), len, len, fill))
}
