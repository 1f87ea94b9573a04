//! Launches whose items share a buffer in ways that look like a race, and are not refused.

use std::fmt::Debug;

use lanefold::{Error, prelude::*};

use crate::support::{Outcome, assert_error, each_device, orders_groups};

/// Runs a launch whose accesses are unordered but harmless, and compares what it leaves. `checker`
/// reports all unordered accesses once it has run them.
fn assert_leaves<T: DeviceType + PartialEq + Debug>(y: &Buffer<T>, expected: &[T]) -> Outcome {
    match y.device().sync() {
        Err(Error::Kernel(failure)) if y.device().info().kind == DeviceKind::Checker => {
            assert!(failure.message.starts_with("data race"), "{failure}");
        }
        synced => {
            synced?;
            assert_eq!(y.to_vec()?, expected);
        }
    }
    Ok(())
}

#[test]
fn items_may_store_one_value_to_one_element() {
    each_device(|device| {
        let (x, k) = (device.upload(&[3u32, 9, 4, 9])?, 6u32);
        let mut y = device.zeros::<u32>(10)?;
        launch!(device, [2, 2], |[i, j]| {
            y[0] = 1;
            y[1] = k * x[0];
            if x[2 * i + j] == 9 {
                y[2] = 1;
            }
            y[3] = x.iter().sum();
            y[4 + i] = x[i];
            let distance = x[i].abs_diff(x[j]);
            y[6 + 2 * i + j] = distance;
            y[6 + 2 * j + i] = distance;
        })?;
        assert_leaves(&y, &[1, 18, 1, 25, 3, 9, 0, 6, 6, 0])
    });
}

#[kernel]
fn sweep(#[specialize] style: u32, colour: usize, a: &mut View<u32, 2>) {
    let [i, j] = global_id();
    let is_due = (i + j + colour).is_multiple_of(2);
    if style == 0 && !is_due {
        return;
    }
    let new = a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 1]];
    match style {
        0 | 1 if is_due => a[[i, j]] = new,
        2 => a[[i, j]] = if is_due { new } else { a[[i, j]] },
        3 => a[[i, j]] += is_due as u32 * (new - a[[i, j]]),
        _ => {}
    }
}

#[test]
fn red_black_sweeps_work_however_they_are_written() {
    let start = Vec::from_iter(0..36);
    let mut expected = start.clone();
    for colour in 0..3 {
        for at in (7..29).filter(|at| at % 6 % 5 != 0 && (at / 6 + at + colour) % 2 == 0) {
            expected[at] = [at - 6, at + 6, at - 1, at + 1]
                .map(|k| expected[k])
                .iter()
                .sum();
        }
    }
    each_device(|device| {
        for style in 0..4 {
            let mut a = device.upload(&start)?;
            for colour in 0..3 {
                device.launch([1..5, 1..5], sweep(style, colour, &mut a.view_mut([6, 6])?))?;
            }
            assert_leaves(&a, &expected)?;
        }
        Ok(())
    });
}

#[test]
fn a_relaxation_may_read_what_others_keep() {
    each_device(|device| {
        let mut d = device.upload(&[0u32, 1, 9, 9, 0, 1, 1, 9, 0])?;
        for k in 0..3usize {
            launch!(device, [3, 3], |[i, j]| {
                d[3 * i + j] = d[3 * i + j].min(d[3 * i + k] + d[3 * k + j]);
            })?;
        }
        assert_leaves(&d, &[0, 1, 2, 2, 0, 1, 1, 2, 0])
    });
}

#[test]
fn a_relaxation_may_widen_or_be_of_bits() {
    each_device(|device| {
        let mut d = device.upload(&[0u8, 1, 255, 255, 0, 1, 1, 255, 0])?;
        for k in 0..3usize {
            launch!(device, [3, 3], |[i, j]| {
                let through = d[3 * i + k] as u32 + d[3 * k + j] as u32;
                d[3 * i + j] = (d[3 * i + j] as u32).min(through) as u8;
            })?;
        }
        assert_leaves(&d, &[0, 1, 2, 2, 0, 1, 1, 2, 0])?;
        let mut reaches = device.upload(&[0, 1, 0, 0, 0, 1, 1, 0, 0].map(|edge| edge == 1))?;
        for k in 0..3usize {
            launch!(device, [3, 3], |[i, j]| {
                reaches[3 * i + j] |= reaches[3 * i + k] & reaches[3 * k + j];
            })?;
        }
        assert_leaves(&reaches, &[true; 9])
    });
}

#[kernel]
fn masked_sweep(#[specialize] style: u32, weights: &[f32], is_due: &[bool], a: &mut [f32]) {
    let [i] = global_id();
    let (old, new, weight) = (a[i], a[i - 1] + a[i + 1], weights[i]);
    a[i] = match style {
        0 => old + weight * (new - old),
        1 => weight * new + (1.0 - weight) * old,
        2 => weight.mul_add(new - old, old),
        3 => old - is_due[i] as u32 as f32 * (old - new),
        _ => ((i % 2) as f32).mul_add(new - old, old),
    };
}

#[test]
fn a_sweep_may_be_masked_by_data() {
    each_device(|device| {
        let weights = device.upload(&[0.0f32, 1.0, 0.0, 1.0, 0.0])?;
        let is_due = device.upload(&[false, true, false, true, false])?;
        for style in 0..5 {
            let mut a = device.upload(&[1.0; 5])?;
            device.launch(1..4, masked_sweep(style, &weights, &is_due, &mut a))?;
            assert_leaves(&a, &[1.0, 2.0, 1.0, 2.0, 1.0])?;
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u32)]
enum Material {
    Air = 0,
    Wall = 5,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Voxel {
    material: Material,
    lit: bool,
    heat: u32,
}

#[test]
fn an_item_may_read_the_fields_that_another_writes_back() {
    let voxels = |heats: [u32; 2]| {
        [
            (Material::Air, false, heats[0]),
            (Material::Wall, true, heats[1]),
        ]
        .map(|(material, lit, heat)| Voxel {
            material,
            lit,
            heat,
        })
    };
    each_device(|device| {
        let mut a = device.upload(&voxels([1, 2]))?;
        launch!(device, 2, |i| {
            let (mut own, other) = (a[i], &a[1 - i]);
            own.heat += 10 * matches!(other.material, Material::Wall) as u32 + other.lit as u32;
            a[i] = own;
        })?;
        assert_leaves(&a, &voxels([12, 2]))
    });
}

#[test]
fn items_may_set_one_bit() {
    each_device(|device| {
        let (mut y, k) = (device.upload(&[1u32, 2])?, 6u32);
        launch!(device, 8, |_| {
            y[0] |= 4;
            y[1] = y[1].max(k);
        })?;
        assert_leaves(&y, &[5, 6])?;
        assert_error(launch!(device, 8, |i| y[0] |= 1 << i), &["data race"]);
        Ok(())
    });
}

#[kernel(group = [8])]
fn publish(k: u32, y: &mut [u32]) {
    if local_linear_id() == 0 {
        y[0] = k;
    }
    barrier();
    y[1 + global_linear_id()] = y[0];
}

#[test]
fn each_group_may_store_one_value_and_then_read_it() {
    each_device(|device| {
        let mut y = device.zeros(17)?;
        device.launch(16, publish(6, &mut y))?;
        assert_leaves(&y, &[6; 17])
    });
}

#[test]
fn parts_of_one_buffer_and_chosen_items_do_not_race() {
    each_device(|device| {
        let (mut y, n) = (device.upload(&Vec::from_iter(0..12u32))?, 4usize);
        let x = device.upload(&[0u32, 0, 7, 0])?;
        launch!(device, n, |i| {
            y[i + n] = y[i];
            if i == 0 {
                y[8] += 100;
            }
            if x[i] != 0 {
                y[9] += x[i];
            }
            // Only one item finds nothing, and gets past the loop.
            for k in 0..40 * n {
                if k > 100 && k % n == i + 1 {
                    return;
                }
            }
            y[10] += i as u32;
            y[11] = i as u32;
        })?;
        assert_eq!(y.to_vec()?, [0, 1, 2, 3, 0, 1, 2, 3, 108, 16, 13, 3]);
        Ok(())
    });
}

#[kernel(group = [8], subgroup_size = 8)]
fn take_turns(y: &mut [u32]) {
    let i = local_linear_id();
    for turn in 0..global_linear_range() {
        if turn == i {
            y[0] = y[0] * 10 + i as u32;
        }
        barrier();
    }
    let next = y[1 + (i + 1) % 8];
    subgroup().barrier();
    y[1 + i] = next;
}

#[test]
fn accesses_that_barriers_order_do_not_race() {
    each_device(|device| {
        let mut y = device.upload(&[0, 1, 2, 3, 4, 5, 6, 7, 8])?;
        device.launch(8, take_turns(&mut y))?;
        assert_eq!(y.to_vec()?, [1234567, 2, 3, 4, 5, 6, 7, 8, 1]);
        Ok(())
    });
}

/// It is only planned, since a device may hang on it.
#[kernel]
fn add_under_lock(lock: &[Atomic<u32>], y: &mut [u32]) {
    while lock[0].swap(1, Acquire) == 1 {}
    y[0] += 1;
    lock[0].store(0, Release);
}

#[test]
fn accesses_that_atomics_order_do_not_race() {
    each_device(|device| {
        if !orders_groups(device) {
            return Ok(());
        }
        let (mut lock, mut y) = (device.zeros(1)?, device.zeros(1)?);
        let plan = device.plan(100, &add_under_lock(&mut lock, &mut y))?;
        assert!(!plan.spirv().is_empty());
        Ok(())
    });
}
