//! `f16` and `bf16` against the `half` crate.

use half::{bf16, f16};
use lanefold::prelude::*;

use super::accuracy::may_flush;
use super::inputs::{Random, edges};
use crate::support::*;

macro_rules! tables {
    ($($conversions:ident $operators:ident $wide:ident $ty:ident)*) => {$(
        mod $conversions {
            use half::$ty;
            use lanefold::prelude::*;

            use super::super::table::{Code, Coded, table};

            table! { |a: $ty, x: f32|
                a.to_f32(), f32::from(a), $ty::from_f32(x), a.is_nan(), a.is_finite(),
                a.is_normal(), a.to_be_bytes()[0], $ty::from(a.to_bits() as i8),
            }
        }

        mod $operators {
            use half::$ty;
            use lanefold::prelude::*;

            use super::super::table::{Code, Coded, table};

            #[device]
            fn mean<T: Float>(mut a: T, b: T) -> T {
                a += b;
                a *= T::from_f64(0.5);
                a
            }

            table! { |a: $ty, b: $ty|
                a + b, a - b, a * b, a / b, a % b, -a, a == b, a != b, a < b, a >= b,
                a.min(b) + $ty::ZERO, a.max(b) + $ty::ZERO, a.copysign(b), a.signum(),
                a.total_cmp(&b) as i8, mean(a, b), a.abs().sqrt(),
                a.floor(), a.mul_add(b, a), [a, b, a].iter().sum::<$ty>(),
                [a, b].into_iter().product::<$ty>(),
            }
        }

        mod $wide {
            use half::$ty;
            use lanefold::prelude::*;

            use super::super::table::{Code, Coded, table};

            table! { |a: $ty, x: f64| a.to_f64(), $ty::from_f64(x), }
        }
    )*};
}

tables!(f16_conversions f16_operators f16_wide f16 bf16_conversions bf16_operators bf16_wide bf16);

/// Values with the `f32`s at, and on each side of, the tie above each: one in `step`, and the edges.
fn ties<T: Float<Bits = u16>>(step: usize) -> Vec<(T, f32)> {
    let values = (0..=u16::MAX)
        .step_by(step)
        .map(T::from_bits)
        .chain(edges());
    let around = |a: T| {
        let before = T::from_bits(a.to_bits().wrapping_sub(1)).to_f64();
        let tie = (a.to_f64() + (a.to_f64() - before) / 2.0) as f32;
        [tie.next_down(), tie, tie.next_up()].map(|x| (a, x))
    };
    values
        .flat_map(around)
        .chain(edges().into_iter().map(|x| (T::ONE, x)))
        .collect()
}

#[test]
fn conversions_agree_with_half() {
    let step = 101usize.div_ceil(scaled(1));
    each_device(|device| {
        f16_conversions::check(device, &ties(step))?;
        bf16_conversions::check(device, &ties(step))
    });
}

fn rows<T: Float>(device: &Device) -> Vec<(T, T, f64)> {
    let mut random = Random::new();
    let edges = edges::<T>();
    let mut pairs: Vec<_> = edges
        .iter()
        .flat_map(|&a| edges.iter().map(move |&b| (a, b)))
        .collect();
    pairs.extend((0..scaled(200)).map(|_| (random.float::<T>(), random.float::<T>())));
    // Only `bf16` reaches the denormals of `f32`.
    let extreme = |x: f64| x != 0.0 && x.is_finite() && !(1e-18..1e18).contains(&x.abs());
    let safe = |&(a, b, x): &(T, T, f64)| ![a.to_f64(), b.to_f64(), x].into_iter().any(extreme);
    let rows = pairs.into_iter().map(|(a, b)| (a, b, random.float()));
    rows.filter(|row| safe(row) || !may_flush::<f32>(device))
        .collect()
}

#[test]
fn operators_agree_with_half() {
    type Pairs<A, B> = Vec<(A, B)>;
    fn split<T: Float>(device: &Device) -> (Pairs<T, T>, Pairs<T, f64>) {
        (rows(device).into_iter().map(|(a, b, x)| ((a, b), (a, x)))).unzip()
    }
    each_device(|device| {
        let (f16s, bf16s) = (split::<f16>(device), split::<bf16>(device));
        f16_operators::check(device, &f16s.0)?;
        bf16_operators::check(device, &bf16s.0)?;
        if !has_f64(device) {
            return Ok(());
        }
        f16_wide::check(device, &f16s.1)?;
        bf16_wide::check(device, &bf16s.1)
    });
}
