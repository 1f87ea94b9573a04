//! Reductions and scans are trees with short leaves, and 16-bit floats are added in `f32`.

use half::{bf16, f16};
use lanefold::{algo, prelude::*};
use proptest::prelude::Rng;

use super::rng;
use crate::support::*;

/// `len`, or `short` on `checker`, which is too slow for it.
fn length(device: &Device, len: usize, short: usize) -> usize {
    match device.info().kind {
        DeviceKind::Checker => short,
        _ => len,
    }
}

fn filled<T: DeviceType>(device: &Device, len: usize, value: T) -> lanefold::Result<Buffer<T>> {
    let mut buffer = device.zeros(len)?;
    buffer.fill(value)?;
    Ok(buffer)
}

#[test]
fn sums_of_halves_are_rounded_once() {
    each_device(|device| {
        let ones = filled(device, 4096, f16::ONE)?;
        assert_eq!(algo::sum(&ones)?.to_f32(), 4096.0);
        assert_eq!(algo::dot(&ones, &ones)?.to_f32(), 4096.0);
        assert_eq!(algo::sum(&ones.slice(..0)?)?, f16::ZERO);

        // Most products, and most sums of neighbours, are beyond `f16`. The totals are not.
        let mut values = [f16::MAX; 32];
        values[16..].fill(f16::MIN);
        (values[0], values[31]) = (f16::from_f32(3.0), f16::ZERO);
        let (x, twos) = (
            device.upload(&values)?,
            filled(device, 32, f16::from_f32(2.0))?,
        );
        assert_eq!(algo::sum(&x)?.to_f32(), 3.0);
        assert_eq!(algo::dot(&x, &twos)?.to_f32(), 6.0);

        let values: Vec<bf16> = (0..4096)
            .map(|i| bf16::from_f32((i % 251) as f32))
            .collect();
        let exact = values.iter().map(|v| v.to_f32()).sum();
        assert_eq!(algo::sum(&device.upload(&values)?)?, bf16::from_f32(exact));
        Ok(())
    });
}

#[test]
fn a_product_of_halves_is_rounded_once() {
    const K: usize = 3072;
    let tenth = f16::from_f32(0.1);
    each_device(|device| {
        // `checker` runs a whole group for each 8 terms.
        let k = length(device, K, 96);
        let (a, b) = (
            filled(device, 2 * k, f16::ONE)?,
            filled(device, k * 3, tenth)?,
        );
        let mut c = device.zeros(2 * 3)?;
        algo::matmul(&a.view([2, k])?, &b.view([k, 3])?, &mut c.view_mut([2, 3])?)?;
        assert_eq!(c.to_vec()?, [f16::from_f32(k as f32 * tenth.to_f32()); 6]);
        Ok(())
    });
}

#[test]
fn a_long_float_sum_keeps_its_small_terms() {
    each_device(|device| {
        let len = length(device, 1 << 25, 1 << 15);
        let mut x = filled(device, len, 1.0f32)?;
        assert_eq!(algo::sum(&x)?, len as f32);
        // The error of one running total of 8,192 of these is 8e-5.
        x.fill(0.1)?;
        let exact = f64::from(0.1f32) * len as f64;
        assert!((f64::from(algo::sum(&x)?) / exact - 1.0).abs() < 1e-6);
        Ok(())
    });
}

#[test]
fn a_scan_of_halves_stays_close() {
    each_device(|device| {
        let mut rng = rng();
        let mut uniform = || f64::from(rng.next_u32()) / f64::from(u32::MAX);
        let normal = |_| f16::from_f64((0..12).map(|_| uniform()).sum::<f64>() - 6.0);
        let values: Vec<f16> = (0..length(device, 500_000, 9000)).map(normal).collect();
        let (x, mut out) = (device.upload(&values)?, device.zeros(values.len())?);
        algo::inclusive_scan(&x, &mut out, device_fn!(|a: f16, b: f16| a + b))?;
        let (mut exact, mut largest, mut worst) = (0.0, 0.0f64, 0.0f64);
        for (found, value) in out.to_vec()?.into_iter().zip(values) {
            exact += value.to_f64();
            largest = largest.max(exact.abs());
            worst = worst.max((found.to_f64() - exact).abs());
        }
        assert!(
            worst < 5.0 * f16::EPSILON.to_f64() * largest,
            "{worst} in {largest}"
        );
        Ok(())
    });
}

/// The first and the last of some consecutive elements, and the most operations that any of them
/// has been through. An error's bound is proportional to that depth.
type Span = [u32; 3];

/// Spans that are not adjacent, or not in order, get a depth that no test allows.
#[device]
fn joined(a: Span, b: Span) -> Span {
    let cost = if a[1] + 1 == b[0] { 1 } else { 1000 };
    [a[0], b[1], a[2].max(b[2]) + cost]
}

#[track_caller]
fn assert_shallow(span: Span, ends: [usize; 2], depth: u32) {
    assert_eq!([span[0] as usize, span[1] as usize], ends);
    assert!(span[2] <= depth, "{span:?} is deeper than {depth}");
}

#[test]
fn reductions_and_scans_are_shallow_trees() {
    each_device(|device| {
        let op = device_fn!(|a: Span, b: Span| joined(a, b));
        for len in [1, 8193, length(device, 300_007, 17)] {
            let depth = 5 * (len.ilog2() + 1);
            let spans: Vec<Span> = (1..=len as u32).map(|i| [i, i, 0]).collect();
            let (x, mut out) = (device.upload(&spans)?, device.zeros(len)?);
            assert_shallow(algo::reduce(&x, [0; 3], op)?, [0, len], depth);
            algo::inclusive_scan(&x, &mut out, op)?;
            for (i, span) in out.to_vec()?.into_iter().enumerate() {
                assert_shallow(span, [1, i + 1], depth);
            }
            algo::exclusive_scan(&x, &mut out, [0; 3], op)?;
            for (i, span) in out.to_vec()?.into_iter().enumerate() {
                assert_shallow(span, [0, i], depth);
            }
        }
        Ok(())
    });
}

/// The items from `first` on take part.
#[kernel]
fn group_folds(first: usize, out: &mut [[Span; 3]]) {
    let i = global_linear_id();
    if i >= first {
        let (g, own, init) = (
            work_group(),
            [i as u32, i as u32, 0],
            [0, first as u32 - 1, 0],
        );
        out[i] = [
            g.reduce(own, joined),
            g.inclusive_scan(own, joined),
            g.exclusive_scan(own, init, joined),
        ];
    }
}

#[test]
fn a_large_group_folds_as_a_shallow_tree() {
    each_device(|device| {
        // Neither the group nor the items that take part fill the nodes at their ends.
        let (len, first) = (device.info().limits.group_items.min(1024) - 21, 19);
        let mut out = device.zeros(len)?;
        device.launch(NdRange::groups(1, len), group_folds(first, &mut out))?;
        for (i, [all, through, before]) in out.to_vec()?.into_iter().enumerate().skip(first) {
            assert_shallow(all, [first, len - 1], 48);
            assert_shallow(through, [first, i], 48);
            assert_shallow(before, [0, i - 1], 48);
        }
        Ok(())
    });
}
