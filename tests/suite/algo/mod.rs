//! Each algorithm against std, on lengths around every run and tile, and on seeded random ones.

mod accuracy;
mod elements;
#[cfg(feature = "num-complex")]
mod fft;
mod fused;
mod gemm;
mod gpt2;
mod matrices;
mod ordering;
mod views;

use lanefold::{algo, prelude::*};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

fn rng() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::XorShift)
}

/// Vectors of random bits. `checker` is too slow for the length that takes many tiles.
fn inputs(device: &Device, longest: usize) -> Vec<Vec<u32>> {
    let mut rng = rng();
    let mut lens = vec![0, 1, 4095, 8192, 33_001];
    lens.extend((0..scaled(1)).map(|_| rng.next_u32() as usize % 20_000));
    lens.extend((device.info().kind != DeviceKind::Checker).then_some(longest));
    lens.into_iter()
        .map(|len| (0..len).map(|_| rng.next_u32()).collect())
        .collect()
}

/// `x -> a * x + b`, for an odd `a`. Composing these is associative and does not commute.
type Affine = (u32, u32);

#[device]
fn compose(f: Affine, g: Affine) -> Affine {
    (f.0 * g.0, f.1 * g.0 + g.1)
}

#[device]
fn affine(bits: u32) -> Affine {
    (bits | 1, bits >> 7)
}

#[test]
fn reductions_keep_the_order() {
    each_device(|device| {
        let op = device_fn!(|f: Affine, g: Affine| compose(f, g));
        for bits in inputs(device, (1 << 20) + 5) {
            let buffer = device.upload(&bits)?;
            // An odd start leaves the slice unaligned.
            let start = bits.len() % 2;
            let (x, bits) = (buffer.slice(start..)?, &bits[start..]);
            let expected = bits.iter().map(|&b| affine(b)).fold((1, 0), compose);
            assert_eq!(
                algo::map_reduce(&x, device_fn!(|b: u32| affine(b)), (1, 0), op)?,
                expected,
                "{}",
                bits.len()
            );
            assert_eq!(
                algo::sum(&x)?,
                bits.iter().copied().fold(0, u32::wrapping_add)
            );
        }
        Ok(())
    });
}

#[test]
fn operators_that_commute_miss_no_element() {
    each_device(|device| {
        let map = device_fn!(|b: u32| (b, (b >> 8) as f32, b as i64));
        let op = device_fn!(|a: (u32, f32, i64), b: (u32, f32, i64)| {
            (a.0 ^ b.0, a.1.max(b.1), b.2 + a.2)
        });
        let short = (2..40).map(|len| Vec::from_iter((0..len).map(|i| 1000 * i + 1)));
        for bits in inputs(device, (1 << 20) + 5).into_iter().chain(short) {
            let expected = bits.iter().fold((7, -1.0f32, 9), |a, &b| {
                (a.0 ^ b, a.1.max((b >> 8) as f32), a.2 + i64::from(b))
            });
            let found = algo::map_reduce(&device.upload(&bits)?, map, (7, -1.0, 9), op)?;
            assert_eq!(found, expected, "{}", bits.len());
        }
        Ok(())
    });
}

/// Out of order, these would overflow.
#[test]
fn an_operator_that_adds_floats_keeps_their_order() {
    each_device(|device| {
        let x = device.upload(&[f32::MAX, -f32::MAX].repeat(10_000))?;
        let add = device_fn!(|a: f32, b: f32| a + b);
        assert_eq!(algo::reduce(&x, 1.0, add)?, 1.0);
        Ok(())
    });
}

#[test]
fn a_float_sum_repeats_and_a_dot_product_is_close() {
    each_device(|device| {
        let mut rng = rng();
        let values: Vec<f32> = (0..50_001).map(|_| rng.next_u32() as f32 / 4e9).collect();
        let x = device.upload(&values)?;
        let mut out = device.zeros::<f32>(3)?;
        algo::sum_into(&x, &mut out.slice_mut(1..2)?)?;
        algo::dot_into(&x, &x, &mut out.slice_mut(2..)?)?;
        let (sum, dot) = (algo::sum(&x)?, algo::dot(&x, &x)?);
        assert_eq!(out.to_vec()?, [0.0, sum, dot]);
        let exact = |power| {
            values
                .iter()
                .map(|&v| f64::from(v).powi(power))
                .sum::<f64>()
        };
        assert!((f64::from(sum) / exact(1) - 1.0).abs() < 1e-5);
        assert!((f64::from(dot) / exact(2) - 1.0).abs() < 1e-5);
        Ok(())
    });
}

#[test]
fn scans_keep_the_order() {
    each_device(|device| {
        let op = device_fn!(|f: Affine, g: Affine| compose(f, g));
        // A GPU takes so many in one pass.
        let longest = if device.info().kind == DeviceKind::Gpu {
            1 << 22
        } else {
            1 << 20
        };
        for bits in inputs(device, longest + 4099) {
            let maps: Vec<Affine> = bits.into_iter().map(affine).collect();
            let running = |init| {
                let mut all = vec![init];
                maps.iter()
                    .for_each(|&f| all.push(compose(*all.last().unwrap(), f)));
                all
            };
            let (x, mut out) = (device.upload(&maps)?, device.zeros(maps.len())?);
            algo::inclusive_scan(&x, &mut out, op)?;
            assert!(out.to_vec()? == running((1, 0))[1..], "{}", maps.len());
            algo::exclusive_scan(&x, &mut out, (3, 5), op)?;
            assert!(
                out.to_vec()? == running((3, 5))[..maps.len()],
                "{}",
                maps.len()
            );
        }
        Ok(())
    });
}

#[test]
fn a_filter_keeps_the_order() {
    each_device(|device| {
        for (bits, limit) in inputs(device, 1 << 20)
            .into_iter()
            .zip([u32::MAX, 1 << 31, 0, 1 << 26].into_iter().cycle())
        {
            let kept = algo::filter(&device.upload(&bits)?, device_fn!(|b: u32| b < limit))?;
            assert!(
                kept.to_vec()?
                    .into_iter()
                    .eq(bits.iter().copied().filter(|&b| b < limit)),
                "{}",
                bits.len()
            );
        }
        Ok(())
    });
}

#[test]
fn sorting_by_key_is_stable() {
    each_device(|device| {
        for bits in inputs(device, 300_001) {
            let keys: Vec<i16> = bits.iter().map(|&b| b as i16 & -0x3df1).collect();
            let mut order: Vec<usize> = (0..keys.len()).collect();
            let (mut on_device, mut values) = (device.upload(&keys)?, device.upload(&order)?);
            algo::sort_by_key(&mut on_device, &mut values)?;
            order.sort_by_key(|&i| keys[i]);
            assert!(values.to_vec()? == order, "{}", keys.len());
            assert!(
                on_device
                    .to_vec()?
                    .into_iter()
                    .eq(order.iter().map(|&i| keys[i]))
            );
        }
        Ok(())
    });
}

#[test]
fn floats_sort_in_total_order_and_a_slice_sorts_alone() {
    each_device(|device| {
        let mut rng = rng();
        let mut floats: Vec<f32> = (0..5000).map(|_| f32::from_bits(rng.next_u32())).collect();
        floats.extend([
            0.0,
            -0.0,
            f32::INFINITY,
            -f32::INFINITY,
            f32::NAN,
            -f32::NAN,
        ]);
        let mut keys = device.upload(&floats)?;
        algo::sort(&mut keys)?;
        floats.sort_by(f32::total_cmp);
        assert!(
            keys.to_vec()?
                .iter()
                .map(|x| x.to_bits())
                .eq(floats.iter().map(|x| x.to_bits()))
        );

        let mut bytes = device.upload(&[9u8, 255, 0, 7, 1])?;
        algo::sort(&mut bytes.slice_mut(1..4)?)?;
        assert_eq!(bytes.to_vec()?, [9, 0, 7, 255, 1]);
        Ok(())
    });
}

#[test]
fn mismatched_sizes_are_errors_and_write_nothing() {
    each_device(|device| {
        let (x, mut y) = (device.upload(&[3u32, 2, 1])?, device.upload(&[7u32; 4])?);
        let add = device_fn!(|a: u32, b: u32| a + b);
        assert_error(algo::dot(&x, &y), &["expected 3", "found 4"]);
        assert_error(algo::sum_into(&x, &mut y), &["expected 1", "found 4"]);
        assert_error(
            algo::inclusive_scan(&x, &mut y, add),
            &["expected 3", "found 4"],
        );
        assert_error(
            algo::exclusive_scan(&x, &mut y, 0, add),
            &["expected 3", "found 4"],
        );
        assert_error(
            algo::sort_by_key(&mut y, &mut device.zeros::<u8>(2)?),
            &["expected 4", "found 2"],
        );
        let (row, column) = (x.view([1, 3])?, x.view([3, 1])?);
        assert_error(
            algo::transpose(&row, &mut y.view_mut([2, 2])?),
            &["[3, 1]", "[2, 2]"],
        );
        assert_error(
            algo::matmul(&row, &row, &mut y.view_mut([1, 3])?),
            &["[3, 3]", "[1, 3]"],
        );
        assert_error(
            algo::matmul(&row, &column, &mut y.view_mut([2, 2])?),
            &["[1, 1]", "[2, 2]"],
        );
        assert_eq!(y.to_vec()?, [7; 4]);
        Ok(())
    });
}

#[test]
fn an_operator_that_panics_fails_the_result() {
    each_device(|device| {
        let x = device.upload(&[4u32, 0, 2])?;
        let result = algo::map_reduce(
            &x,
            device_fn!(|v: u32| 8 / v),
            0,
            device_fn!(|a: u32, b: u32| a + b),
        );
        assert_error(result, &["attempt to divide by zero"]);
        assert_error(device.sync(), &["attempt to divide by zero"]);
        Ok(())
    });
}

#[test]
fn lengths_past_two_to_the_31() {
    const LEN: usize = (1 << 31) + 1000;
    each_device(|device| {
        let info = device.info();
        if info.kind != DeviceKind::Gpu || info.limits.buffer_bytes < 16 << 30 {
            announce(&format!(
                "{device}: algorithms past 2^31 need a GPU with 16 GiB, and are left out"
            ));
            return Ok(());
        }
        let (mut x, mut out) = (device.zeros::<u8>(LEN)?, device.zeros::<u8>(LEN)?);
        launch!(device, LEN, |i| x[i] = if i % 4 == 3 { 0 } else { 3 })?;
        let count = device_fn!(|a: usize, b: usize| a + b);
        assert_eq!(
            algo::map_reduce(&x, device_fn!(|v: u8| v as usize), 0, count)?,
            LEN / 4 * 9
        );
        algo::inclusive_scan(&x, &mut out, device_fn!(|a: u8, b: u8| a + b))?;
        launch!(device, LEN, |i| assert_eq!(
            out[i],
            (3 * (i + 1 - (i + 1) / 4)) as u8
        ))?;
        assert_eq!(algo::filter(&x, device_fn!(|v: u8| v < 9))?.len(), LEN);
        algo::sort(&mut x)?;
        launch!(device, LEN, |i| assert_eq!(
            x[i],
            if i < LEN / 4 { 0 } else { 3 }
        ))?;
        Ok(device.sync()?)
    });
}
