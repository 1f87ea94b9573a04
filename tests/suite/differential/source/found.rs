//! The kinds of fault that generated programs have found, reduced, and tried on edge values.

#![allow(
    clippy::panicking_overflow_checks,
    reason = "kernels wrap, and so does this crate"
)]

use lanefold::prelude::*;

use crate::support::{Outcome, each_device};

const EDGES: [i64; 14] = [
    0,
    1,
    2,
    -1,
    -2,
    100,
    127,
    128,
    255,
    32767,
    32768,
    (1 << 24) + 1,
    8_119_870_551,
    i64::MAX,
];

/// Names each of a function's results that differs from the host's, with one pair that shows it.
fn compare<const N: usize>(
    device: &Device,
    host: fn(i64, i64) -> [i64; N],
    launch: impl FnOnce(&Buffer<[i64; 2]>, &mut Buffer<[i64; N]>) -> lanefold::Result<()>,
) -> Outcome {
    let pairs = Vec::from_iter(EDGES.iter().flat_map(|&a| EDGES.map(|b| [a, b])));
    let mut out = device.zeros(pairs.len())?;
    launch(&device.upload(&pairs)?, &mut out)?;
    let got = out.to_vec()?;
    let fault = |k: usize| {
        pairs.iter().zip(&got).find_map(|(&[a, b], got)| {
            let (got, wanted) = (got[k], host(a, b)[k]);
            (got != wanted).then(|| format!("result {k} of ({a}, {b}) is {got}, not {wanted}"))
        })
    };
    let faults = Vec::from_iter((0..N).filter_map(fault));
    anyhow::ensure!(faults.is_empty(), faults.join("\n"));
    Ok(())
}

macro_rules! narrow {
    ($($name:ident $ty:ident)*) => {$(
        #[device]
        fn $name(a: i64, b: i64) -> [i64; 10] {
            let (a, b) = (a as $ty, b as $ty);
            let mut visited = 0;
            for n in a..=a.saturating_add(1) {
                visited = visited * 100_000 + 7 + n as i64;
            }
            [
                a.wrapping_neg() as i64,
                (0 - a) as i64,
                (a * !0) as i64,
                (a - b) as i64,
                (!a + 1) as i64,
                (a + 1 < a) as i64,
                (a.wrapping_neg() < b) as i64,
                a.wrapping_neg() as f32 as i64,
                a.saturating_add(1) as i64,
                visited,
            ]
        }
    )*};
}
narrow!(as_i8 i8 as_u8 u8 as_i16 i16 as_u16 u16);

#[device]
fn narrow(a: i64, b: i64) -> [i64; 40] {
    let parts = [as_i8(a, b), as_u8(a, b), as_i16(a, b), as_u16(a, b)];
    std::array::from_fn(|k: usize| parts[k / 10][k % 10])
}

/// NVIDIA's Vulkan compiler has widened an `i8` before negating it.
#[test]
fn narrow_integers_wrap_before_they_widen() {
    each_device(|device| {
        compare(device, narrow, |x, y| {
            launch!(device, x.len(), |i| y[i] = narrow(x[i][0], x[i][1]))
        })
    });
}

macro_rules! signs {
    ($($name:ident $ty:ident)*) => {$(
        #[device]
        fn $name(a: i64) -> [i64; 4] {
            let x = (a as $ty).reverse_bits();
            [
                (-x >> ($ty::BITS - 1)) as i64,
                if -x < 0 { -1 } else { 0 },
                x.checked_mul(-1).is_some() as i64,
                x.saturating_mul(-1) as i64,
            ]
        }
    )*};
}
signs!(signs_i8 i8 signs_i16 i16 signs_i32 i32 signs_i64 i64);

#[device]
fn signs(a: i64, _: i64) -> [i64; 16] {
    let parts = [signs_i8(a), signs_i16(a), signs_i32(a), signs_i64(a)];
    std::array::from_fn(|k: usize| parts[k / 4][k % 4])
}

/// Intel's CPU runtime has taken the sign of `-MIN` to be positive.
#[test]
fn the_least_integer_is_its_own_negation() {
    each_device(|device| {
        compare(device, signs, |x, y| {
            launch!(device, x.len(), |i| y[i] = signs(x[i][0], x[i][1]))
        })
    });
}

#[device]
fn roundings(a: i64, b: i64) -> [i64; 5] {
    let x = a as f64 + 0.375 * (b as i8) as f64;
    let results = [
        a as f32 as f64,
        a as i32 as f32 as f64,
        x as f32 as f64,
        x.trunc(),
        x.round(),
    ];
    results.map(|result| result.to_bits() as i64)
}

/// lavapipe has dropped a rounding to `f32`, and left the fraction on an `f64` past 2^24.
#[test]
fn no_rounding_is_lost() {
    each_device(|device| {
        if !crate::support::has_f64(device) {
            return Ok(());
        }
        compare(device, roundings, |x, y| {
            launch!(device, x.len(), |i| y[i] = roundings(x[i][0], x[i][1]))
        })
    });
}
