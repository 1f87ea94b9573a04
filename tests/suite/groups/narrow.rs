//! Runs of 8- and 16-bit elements, which move through buffers and shared memory as words where they are aligned.

use half::f16;
use lanefold::prelude::*;

use crate::support::*;

const ITEMS: usize = 8;

/// Each item passes its run to the next, which reverses it. With `peeks`, one access is in no run.
#[kernel]
fn pass_on<T: DeviceType, const RUN: usize>(#[specialize] peeks: bool, x: &[T], y: &mut [T]) {
    let (item, runs) = (local_linear_id(), shared::<[[T; RUN]; ITEMS + 1]>());
    runs[item + 1] = std::array::from_fn(|k| x[item * RUN + k]);
    barrier();
    let mut run = runs[item];
    if peeks {
        run[0] = runs[ITEMS][item % RUN];
    }
    for k in 0..RUN {
        y[item * RUN + k] = run[RUN - 1 - k];
    }
}

fn passes_on<T: DeviceType + PartialEq + std::fmt::Debug, const RUN: usize>(
    device: &Device,
    (peeks, offset): (bool, usize),
    element: fn(i32) -> T,
) -> Outcome {
    let values = Vec::from_iter((0..ITEMS * RUN + offset).map(|i| element(i as i32 * -1237 - 1)));
    let (x, mut y) = (device.upload(&values)?, device.zeros(ITEMS * RUN)?);
    let (x, values) = (x.slice(offset..)?, &values[offset..]);
    device.launch(
        NdRange::groups(1, ITEMS),
        pass_on::<T, RUN>(peeks, &x, &mut y),
    )?;
    let expected = (0..ITEMS * RUN).map(|i| match (i / RUN, RUN - 1 - i % RUN) {
        (item, 0) if peeks => values[(ITEMS - 1) * RUN + item % RUN],
        (0, _) => element(0),
        (item, k) => values[(item - 1) * RUN + k],
    });
    assert_eq!(y.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn runs_keep_their_order_and_signs_at_any_alignment() {
    each_device(|device| {
        for case in [(false, 0), (false, 1), (true, 0)] {
            passes_on::<i8, 16>(device, case, |n| n as i8)?;
        }
        passes_on::<i16, 8>(device, (false, 0), |n| n as i16)?;
        passes_on::<u16, 6>(device, (false, 2), |n| n as u16)
    });
}

/// Squares a matrix that the lanes have copied to shared memory, where it follows 16 rows of zeros, and copies it back.
#[kernel]
fn square(x: &[[f16; 16]], y: &mut View<f32, 2>, copy: &mut [[f16; 16]]) {
    let rows: &mut [[f16; 24]; 32] = shared();
    for row in (local_linear_id()..16).step_by(local_linear_range()) {
        for k in 0..16 {
            rows[16 + row][k] = x[row][k];
        }
    }
    barrier();
    let tile = Tile::<f16, 16, 16>::load(rows, [16, 0]);
    tile.mul_add(tile, Tile::splat(0.0))
        .store(y, [16 * group_linear_id(); 2]);
    tile.store(rows, [0, 8]);
    barrier();
    for row in (local_linear_id()..16).step_by(local_linear_range()) {
        copy[row] = std::array::from_fn(|k| rows[row][8 + k]);
    }
}

#[test]
fn tensor_cores_read_words_and_have_no_other_path_if_all_is_aligned() {
    each_driver(|device| {
        let number = |i: usize, j: usize| ((i * i + 3 * j) % 11) as f32;
        let rows: [[f16; 16]; 16] =
            std::array::from_fn(|i| std::array::from_fn(|j| f16::from_f32(number(i, j))));
        let (x, mut y) = (device.upload(&rows)?, NdBuffer::zeros(device, [16, 16])?);
        let mut copy = device.zeros(16)?;
        let range = NdRange::groups(1, device.info().subgroup_size);
        if device.info().features.f16_tensor_cores {
            let code = device
                .plan(range, &square(&x, &mut y, &mut copy))?
                .disassemble();
            let is_shared = |line: &&str| line.contains("OpVariable %Workgroup");
            let shared = Vec::from_iter(code.lines().filter(is_shared));
            assert!(
                matches!(shared[..], [only] if only.contains("u32")),
                "{shared:?}"
            );
        }
        device.launch(range, square(&x, &mut y, &mut copy))?;
        assert_eq!(copy.to_vec()?, rows);
        let product = |at: usize| {
            (0..16)
                .map(|k| number(at / 16, k) * number(k, at % 16))
                .sum()
        };
        assert_eq!(y.to_vec()?, Vec::<f32>::from_iter((0..256).map(product)));
        Ok(())
    });
}
