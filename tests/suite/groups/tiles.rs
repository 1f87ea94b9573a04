//! `Tile`, on tensor cores where a device has them and in plain code elsewhere.

use half::{bf16, f16};
use lanefold::prelude::*;

use crate::support::*;

/// Each group is one subgroup, and computes one tile of `c`.
#[kernel]
fn product<T: TileElement, const R: usize, const K: usize, const C: usize>(
    a: &View<T, 2>,
    b: &View<T, 2>,
    c: &mut View<T::Sum, 2>,
) {
    let [down, across] = group_id();
    let (i, j) = (down * R, across * C);
    let mut sum = Tile::<T::Sum, R, C>::load(c, [i, j]);
    for step in 0..a.shape()[1].div_ceil(K) {
        sum = Tile::<T, R, K>::load(a, [i, step * K]).mul_add(Tile::load(b, [step * K, j]), sum);
    }
    sum.store(c, [i, j]);
}

fn one_subgroup_each(device: &Device, counts: [usize; 2]) -> NdRange {
    NdRange::groups(counts, [1, device.info().subgroup_size])
}

fn multiplies<T: TileElement, const R: usize, const K: usize, const C: usize>(
    device: &Device,
    [m, k, n]: [usize; 3],
    (by_columns, margin): (bool, usize),
    (factor, result): Conversions<T, T::Sum>,
) -> Outcome
where
    T::Sum: PartialEq,
{
    let ([a, b, c], [x, y, z]) = Layout::operands([[m, k], [k, n], [m, n]], by_columns, margin);
    let (left, right) = (
        a.upload(device, &x.mapv(factor))?,
        b.upload(device, &y.mapv(factor))?,
    );
    let mut out = c.upload(device, &z.mapv(result))?;
    let range = one_subgroup_each(device, [m.div_ceil(R), n.div_ceil(C)]);
    device.launch(
        range,
        product::<T, R, K, C>(&a.view(&left), &b.view(&right), &mut c.view_mut(&mut out)),
    )?;
    let (x, y, mut expected) = (a.of(&x), b.of(&y), z);
    for (at, element) in c.of_mut(&mut expected).indexed_iter_mut() {
        *element += (0..k).map(|p| x[[at[0], p]] * y[[p, at[1]]]).sum::<i32>();
    }
    let is_same = out.to_vec()? == expected.mapv(result).as_slice().unwrap();
    anyhow::ensure!(is_same, "{m} x {k} x {n} in {}", std::any::type_name::<T>());
    Ok(())
}

const HALVES: Conversions<f16, f32> = (|n| f16::from_f32(n as f32), |n| n as f32);

/// Calls `test::<S>(device)` with the side of a typical cooperative matrix of such a device. lavapipe's
/// are small, and it is slow to compile many.
macro_rules! with_side {
    ($test:ident($device:expr)) => {
        match $device.info().kind {
            DeviceKind::Cpu => $test::<8>($device),
            _ => $test::<16>($device),
        }
    };
}

fn in_each_layout<const S: usize>(device: &Device) -> Outcome {
    multiplies::<f16, S, S, S>(device, [24, 40, 24], (true, 0), HALVES)?;
    multiplies::<f16, S, S, S>(device, [21, 19, 35], (false, 3), HALVES)?;
    multiplies::<i8, S, 32, S>(device, [16, 64, 32], (false, 0), (|n| n as i8, |n| n))
}

#[test]
fn products_are_exact_inside_and_at_edges_in_any_layout() {
    each_device(|device| {
        multiplies::<f16, 16, 16, 16>(device, [32, 32, 16], (false, 0), HALVES)?;
        with_side!(in_each_layout(device))?;
        multiplies::<bf16, 3, 5, 7>(
            device,
            [7, 11, 8],
            (true, 1),
            (|n| bf16::from_f32(n as f32), |n| n as f32),
        )
    });
}

#[test]
fn a_variant_for_aligned_buffers_serves_no_others() {
    each_driver(|device| {
        let numbers = Vec::from_iter((0..260).map(|i| (i % 7) as f32));
        let halves = device.upload(&Vec::from_iter(numbers.iter().map(|&it| f16::from_f32(it))))?;
        for offset in [0, 1, 4] {
            let a = halves.slice(offset..offset + 256)?.view([16, 16])?;
            let mut c = NdBuffer::zeros(device, [16, 16])?;
            let range = one_subgroup_each(device, [1, 1]);
            device.launch(range, product::<f16, 16, 16, 16>(&a, &a, &mut c))?;
            let at = |i: usize, j: usize| numbers[offset + i * 16 + j];
            let sum = |e: usize| (0..16).map(|k| at(e / 16, k) * at(k, e % 16)).sum();
            assert_eq!(c.to_vec()?, Vec::<f32>::from_iter((0..256).map(sum)));
        }
        Ok(())
    });
}

#[test]
fn every_subgroup_width_gives_the_same() {
    for width in [1, 4, 64] {
        let device = open(&format!("checker:{width}"));
        multiplies::<f16, 8, 4, 16>(&device, [9, 6, 17], (false, 1), HALVES).unwrap();
    }
}

#[test]
fn sums_of_any_numbers_keep_the_stated_bound() {
    each_device(|device| {
        let mut rng = lanefold::random::Rng::new(5, 0);
        let x =
            Vec::from_iter((0..16 * 256).map(|_| f16::from_f32(rng.uniform::<f32>() * 4.0 - 1.0)));
        let (a, mut c) = (
            device.upload(&x)?.into_shape([16, 256])?,
            NdBuffer::zeros(device, [16, 16])?,
        );
        let b = a.view().permuted([1, 0])?;
        device.launch(
            one_subgroup_each(device, [1, 1]),
            product::<f16, 16, 16, 16>(&a, &b, &mut c),
        )?;
        for (at, found) in c.to_vec()?.into_iter().enumerate() {
            let terms =
                (0..256).map(|k| x[at / 16 * 256 + k].to_f64() * x[at % 16 * 256 + k].to_f64());
            let (exact, size) = (terms.clone().sum::<f64>(), terms.map(f64::abs).sum::<f64>());
            assert!(
                (f64::from(found) - exact).abs() <= 256.0 * f64::from(f32::EPSILON) * 2.0 * size
            );
        }
        Ok(())
    });
}

/// Two layers of a network, whose hidden tile changes its type and its use. Tiles pass through shared memory, an
/// array with a variable index, a swap in a loop, an `Option` and a branch that only some subgroups take.
#[kernel]
fn network<const S: usize>(
    x: &View<f16, 2>,
    weights: &[[f16; S]],
    rounds: usize,
    y: &mut View<f32, 2>,
) {
    let (own, zero) = (subgroup().group_id(), Tile::<f32, S, S>::splat(0.0));
    let staged: &mut [[[f16; S]; S]; 2] = shared();
    Tile::<f16, S, S>::load(x, [own * S, 0]).store(&mut staged[own], [0, 0]);
    barrier();
    let input = Tile::<f16, S, S>::load(&staged[1 - own], [0, 0]);
    let layers: [Tile<f16, S, S>; 5] = std::array::from_fn(|k| Tile::load(weights, [k, 0]));
    let (mut first, mut second, mut earlier) = (input, layers[rounds], None);
    for _ in 0..rounds {
        (first, second) = (second, first);
        earlier = Some(first.mul_add(second, earlier.unwrap_or(zero)));
    }
    let hidden = earlier.unwrap().map(|v| f16::from_f32(v.max(0.0)));
    let output = if own == 0 {
        hidden.mul_add(hidden, zero)
    } else {
        zero.mul_add(zero, earlier.unwrap())
    };
    output.store(y, [own * S, 0]);
}

fn runs_the_network<const S: usize>(device: &Device) -> Outcome {
    let matrix = |rows: usize, seed: usize| {
        ndarray::Array2::from_shape_fn([rows, S], |(i, j)| {
            ((i * S + j + seed).pow(2) / 5 % 3) as f32 - 1.0
        })
    };
    let (x, weights) = (matrix(2 * S, 1), matrix(S + 4, 4));
    let expected = [S, 0].map(|top| {
        let (input, layer) = (
            x.slice(ndarray::s![top..top + S, ..]),
            weights.slice(ndarray::s![3..S + 3, ..]),
        );
        let sum = 2.0 * layer.dot(&input) + input.dot(&layer);
        let hidden = sum.mapv(|v| v.max(0.0));
        Vec::from_iter(if top == S { hidden.dot(&hidden) } else { sum })
    });
    let halves = |it: &ndarray::Array2<f32>| Vec::from_iter(it.iter().copied().map(f16::from_f32));
    let (x, weights) = (
        device.upload(&halves(&x))?.into_shape([2 * S, S])?,
        device.upload(halves(&weights).as_chunks::<S>().0)?,
    );
    let mut y = NdBuffer::zeros(device, [2 * S, S])?;
    device.launch(
        NdRange::groups([1], [2 * device.info().subgroup_size]),
        network(&x, &weights, 3, &mut y),
    )?;
    assert_eq!(y.to_vec()?, expected.concat());
    Ok(())
}

#[test]
fn tiles_are_values_like_any_other() {
    each_device(|device| with_side!(runs_the_network(device)));
}

#[kernel]
fn careless(lanes: usize, step: usize, x: &[[f16; 16]], y: &mut View<f32, 2>) {
    let lane = subgroup().local_id();
    assert!(lane < x.len(), "too few rows");
    if lane < lanes {
        let a = Tile::<f16, 16, 16>::load(x, [lane * step, 0]);
        a.mul_add(a, Tile::splat(1.0)).store(y, [0, 0]);
    }
}

#[test]
fn lanes_that_disagree_or_are_missing_are_an_error() {
    each_device(|device| {
        let (x, width) = (
            device.upload(&[[f16::ONE; 16]; 64])?,
            device.info().subgroup_size,
        );
        let run = |range: NdRange, lanes: usize, step: usize, rows: usize| {
            let mut y = NdBuffer::zeros(device, [2, 2])?;
            device.launch(range, careless(lanes, step, &x.slice(..rows)?, &mut y))?;
            y.to_vec()
        };
        let whole = NdRange::groups([1], [width]);
        assert_eq!(run(whole, 64, 0, 64)?, [17.0; 4]);
        assert_error(run(whole, 64, 1, 64), &["the same arguments", "tiles.rs"]);
        assert_error(run(whole, 3, 0, 64), &["must reach", "tiles.rs"]);
        assert_error(run(whole, 64, 0, 3), &["too few rows"]);
        for partial in [NdRange::from(width), NdRange::groups([1], [width + 1])] {
            assert_error(
                run(partial, 64, 0, 64),
                &["full subgroups", &format!("multiple of {width}")],
            );
        }
        Ok(())
    });
}

#[kernel]
fn far_away<const S: usize>(at: [usize; 2], x: &View<f16, 2>, y: &mut View<f32, 2>) {
    let a = Tile::<f16, S, S>::load(x, at);
    let sum = a.mul_add(a, Tile::splat(1.0));
    sum.store(y, [0, 0]);
    sum.map(|v| -v).store(y, at);
}

fn stays_inside<const S: usize>(device: &Device) -> Outcome {
    let x = device.upload(&[f16::ONE; 1024])?.into_shape([32, 32])?;
    let mut y = NdBuffer::zeros(device, [S, S])?;
    for at in [[1 << 40, 0], [0, 1 << 33], [1 << 63, 1 << 63]] {
        device.launch(
            one_subgroup_each(device, [1, 1]),
            far_away::<S>(at, &x, &mut y),
        )?;
        assert_eq!(y.to_vec()?, vec![1.0; S * S]);
    }
    Ok(())
}

#[test]
fn far_outside_a_load_gives_zeros_and_a_store_does_nothing() {
    each_device(|device| with_side!(stays_inside(device)));
}

#[kernel]
fn from_a_private_array(y: &mut View<f32, 2>) {
    Tile::<f32, 2, 2>::load(&[[local_linear_id() as f32; 2]; 2], [0, 0]).store(y, [0, 0]);
}

#[test]
fn a_private_array_is_no_matrix() {
    let device = open("checker");
    let mut y = NdBuffer::zeros(&device, [2, 2]).unwrap();
    let launched = device.launch(NdRange::groups([1], [32]), from_a_private_array(&mut y));
    assert_error(launched, &["in a buffer or in shared memory", "tiles.rs"]);
}

#[test]
fn a_device_with_tensor_cores_uses_them() {
    each_driver(|device| {
        let (a, mut c) = (
            NdBuffer::zeros(device, [16, 32])?,
            NdBuffer::zeros(device, [16, 16])?,
        );
        let b = a.view().permuted([1, 0])?;
        let plan = device.plan(
            one_subgroup_each(device, [1, 1]),
            &product::<f16, 16, 32, 16>(&a, &b, &mut c),
        )?;
        let uses_them = plan.disassemble().contains("CooperativeMatrixMulAdd");
        assert_eq!(uses_them, device.info().features.f16_tensor_cores);
        Ok(())
    });
}

/// No driver here has `bf16` matrices or pieces of 16 rows, so only the validator sees those.
#[test]
fn modules_for_a_typical_gpu_are_valid() {
    fn module<T: TileElement>() -> anyhow::Result<String> {
        let device = open("checker");
        let (a, mut c) = (
            NdBuffer::zeros(&device, [40, 40])?,
            NdBuffer::zeros(&device, [40, 40])?,
        );
        let call = product::<T, 32, 32, 16>(&a, &a, &mut c);
        Ok(Target::vulkan()
            .plan(one_subgroup_each(&device, [2, 3]), &call)?
            .disassemble())
    }
    // A header, and the newest capability of these modules: `BFloat16CooperativeMatrixKHR`.
    let probe = [0x0723_0203, 0x1_0500, 0, 1, 0, 2 << 16 | 17, 5118];
    if spirv_val(&probe).is_err_and(|fault| fault.contains("Invalid capability")) {
        return announce(
            "this spirv-val is older than bf16 matrices, so their modules are left out",
        );
    }
    validated(|| {
        assert_eq!(
            module::<bf16>()?.matches("CooperativeMatrixMulAdd").count(),
            4
        );
        assert_eq!(
            module::<i8>()?
                .matches("MatrixASignedComponentsKHR")
                .count(),
            2
        );
        assert!(!module::<f32>()?.contains("CooperativeMatrix"));
        Ok(())
    });
}
