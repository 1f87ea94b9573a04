//! `gemm` for each type, with its factors, batches, and one row or column.

use half::{bf16, f16};
use lanefold::algo::{self, Accumulator};
use lanefold::ops::{DeviceAdd, DeviceMul};
use lanefold::prelude::*;

use crate::support::*;

/// Every sum is exact, so the result is rounded once at most.
fn agrees<T: DeviceType, C>(
    device: &Device,
    [batch, m, k, n]: [usize; 4],
    (by_columns, margin): (bool, usize),
    (factor, result): Conversions<T, C>,
) -> Outcome
where
    C: Accumulator<T>
        + PartialEq
        + std::ops::Add<Output = C>
        + DeviceAdd
        + std::ops::Mul<Output = C>
        + DeviceMul,
{
    let shapes = [[batch, m, k], [batch, k, n], [batch, m, n]];
    let ([a, b, c], [x, y, z]) = Layout::operands(shapes, by_columns, margin);
    let (left, right) = (
        a.upload(device, &x.mapv(factor))?,
        b.upload(device, &y.mapv(factor))?,
    );
    let mut out = c.upload(device, &z.mapv(result))?;
    algo::gemm(
        result(2),
        &a.view(&left),
        &b.view(&right),
        result(-3),
        &mut c.view_mut(&mut out),
    )?;
    let (x, y, mut expected) = (a.of(&x), b.of(&y), z);
    for (at, element) in c.of_mut(&mut expected).indexed_iter_mut() {
        let sum: i32 = (0..k)
            .map(|p| x[[at[0], at[1], p]] * y[[at[0], p, at[2]]])
            .sum();
        *element = 2 * sum - 3 * *element;
    }
    let is_same = out.to_vec()? == expected.mapv(result).as_slice().unwrap();
    anyhow::ensure!(
        is_same,
        "{batch} of {m} x {k} x {n} in {}",
        std::any::type_name::<(T, C)>()
    );
    Ok(())
}

const HALF: fn(i32) -> f16 = |n| f16::from_f32(n as f32);
const BRAIN: fn(i32) -> bf16 = |n| bf16::from_f32(n as f32);
const SINGLE: fn(i32) -> f32 = |n| n as f32;

#[test]
fn each_type_gives_the_exact_sum_rounded_once() {
    each_device(|device| {
        agrees(device, [2, 19, 37, 21], (true, 1), (HALF, HALF))?;
        agrees(device, [1, 130, 20, 9], (false, 3), (|n| n as i8, |n| n))?;
        // The rest differ only on tensor cores, and cost a CPU's driver seconds each to compile.
        if device.info().kind == DeviceKind::Cpu
            && device.info().backend != Backend::Cpu
            && scaled(1) == 1
        {
            return Ok(());
        }
        agrees(device, [1, 128, 64, 128], (false, 0), (HALF, SINGLE))?;
        agrees(device, [1, 20, 90, 17], (false, 0), (BRAIN, BRAIN))?;
        // Tensor cores take several steps along these sums, the last one ragged.
        if device.info().kind != DeviceKind::Cpu {
            agrees(device, [1, 24, 136, 40], (true, 0), (HALF, SINGLE))?;
            agrees(device, [1, 32, 144, 48], (true, 0), (|n| n as i8, |n| n))?;
        }
        if has_f64(device) {
            agrees(device, [3, 7, 5, 9], (true, 0), (SINGLE, f64::from))?;
        }
        Ok(())
    });
}

#[test]
fn one_row_or_column_lies_either_way() {
    each_device(|device| {
        for shape in [[2, 37, 1100, 1], [2, 1, 70, 261], [1, 1, 0, 1]] {
            agrees(device, shape, (false, 1), (HALF, SINGLE))?;
        }
        Ok(())
    });
}

#[test]
fn a_beta_of_zero_ignores_what_was_there_and_shapes_must_agree() {
    each_device(|device| {
        let a = device
            .upload(&[1.0f32, 2.0, 3.0, 4.0])?
            .into_shape([2, 2])?;
        let mut c = device.upload(&[f32::NAN; 4])?.into_shape([2, 2])?;
        algo::gemm(0.5, &a, &a, 0.0, &mut c)?;
        assert_eq!(c.to_vec()?, [3.5, 5.0, 7.5, 11.0]);
        let two = a.flat().view([2, 1, 2])?;
        let error = algo::gemm(
            1.0,
            &two,
            &a.flat().view([1, 2, 2])?,
            0.0,
            &mut c.flat_mut().view_mut([2, 1, 2])?,
        );
        assert_error(error, &["[2, 2, 2]", "[1, 2, 2]"]);
        Ok(())
    });
}

/// A number whose product keeps its factors apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
struct Ordered(i32);

#[device]
impl std::ops::Add for Ordered {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[device]
impl std::ops::Mul for Ordered {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * self.0 * other.0)
    }
}

#[test]
fn factors_keep_their_order_in_one_row_or_column() {
    let device = open("checker");
    let (x, y) = (
        device.upload(&[2, 3].map(Ordered)).unwrap(),
        device.upload(&[1, 10, 100, 1000].map(Ordered)).unwrap(),
    );
    let (matrix, mut c) = (y.view([2, 2]).unwrap(), device.zeros(2).unwrap());
    algo::matmul(
        &x.view([1, 2]).unwrap(),
        &matrix,
        &mut c.view_mut([1, 2]).unwrap(),
    )
    .unwrap();
    assert_eq!(c.to_vec().unwrap(), [904, 9040].map(Ordered));
    algo::matmul(
        &matrix,
        &x.view([2, 1]).unwrap(),
        &mut c.view_mut([2, 1]).unwrap(),
    )
    .unwrap();
    assert_eq!(c.to_vec().unwrap(), [302, 3_020_000].map(Ordered));
}

#[test]
fn every_subgroup_width_serves() {
    for width in [4, 8, 64] {
        agrees(
            &open(&format!("checker:{width}")),
            [1, 5, 9, 3],
            (false, 0),
            (HALF, SINGLE),
        )
        .unwrap();
    }
}
