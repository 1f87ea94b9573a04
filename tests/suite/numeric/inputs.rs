//! Seeded inputs that reach every part of a float function's domain.

use std::f64::consts::{FRAC_PI_2, LN_2};

use lanefold::prelude::*;

/// A splitmix generator, so that a measured table can be repeated.
pub struct Random(u64);

impl Random {
    pub fn new() -> Self {
        Self(1)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    /// Between -1 and 1.
    fn unit(&mut self) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63)
    }

    pub fn float<T: Float>(&mut self) -> T {
        T::from_f64(match self.bits() % 10 {
            0..3 => return T::from_bits(Int::from_u64(self.bits())),
            3 | 4 => 2.0 * self.unit(),
            5 => self.unit() * (12.0 * self.unit()).exp2(),
            6 => (1.0 + self.unit() * (-50.0 * self.unit().abs()).exp2()).copysign(self.unit()),
            7 => (30.0 * self.unit().abs()).exp2().round() * FRAC_PI_2,
            8 => ((self.bits() as i64) >> (self.bits() % 64)) as f64 / 2.0,
            _ => self.unit() * 1.1 * largest_exponent::<T>(),
        })
    }
}

/// The `x` at which e^x overflows.
fn largest_exponent<T: Float>() -> f64 {
    T::MAX.to_f64().log2() * LN_2
}

/// The values with special cases, of both signs.
pub fn edges<T: Float>() -> Vec<T> {
    let least = T::from_bits(Int::ONE);
    let below_half = T::from_bits(T::from_f32(0.5).to_bits() - Int::ONE);
    let sizes = [
        T::ZERO,
        least,
        T::MIN_POSITIVE,
        below_half,
        T::MAX,
        T::INFINITY,
        T::NAN,
    ];
    let sizes = sizes
        .into_iter()
        .chain([0.5, 1.0, 2.0, 3.0].map(T::from_f32));
    sizes.flat_map(|size| [size, -size]).collect()
}

/// Three operands: every pair of edges, and then `count` random rows.
pub fn operands<T: Float>(count: usize) -> Vec<[T; 3]> {
    let edges = edges::<T>();
    let edge = |i: usize| edges[i % edges.len()];
    let pairs = 0..edges.len().pow(2);
    let mut rows: Vec<_> = pairs
        .map(|i| [edge(i), edge(i / edges.len()), edge(i / 3)])
        .collect();
    // The nearest that an `f32` and an `f64` come to a multiple of π/2.
    let hardest = [
        16_367_173.0 * 2f64.powi(72),
        6_381_956_970_095_103.0 * 2f64.powi(797),
    ];
    rows.extend(hardest.map(|x| [T::from_f64(x); 3]));

    let mut random = Random::new();
    rows.extend((0..count).map(|i| {
        let [a, mut b, mut c] = [(); 3].map(|()| random.float::<T>());
        if i % 3 == 0 {
            // A power anywhere in the type's range, and a sum that cancels.
            b = T::from_f64(random.unit() * 1.1 * largest_exponent::<T>() / a.to_f64().abs().ln());
            c = -a * b;
        }
        [a, b, c]
    }));
    rows
}
