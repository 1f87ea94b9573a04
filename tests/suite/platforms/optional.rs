//! Kernels on a device that is planned for without a feature that other devices lack.

use lanefold::prelude::*;
use lanefold_ir::target::Feature;
use lanefold_runtime::hooks;

use crate::support::*;

fn lacking(device: &Device, features: &[Feature]) -> Device {
    let device = open(&device.info().selector);
    (features.iter()).for_each(|&feature| hooks::remove_feature(&device, feature));
    device
}

#[test]
fn products_and_multiply_adds_are_exact_without_the_drivers_promise() {
    #[device]
    fn compute([a, b, c]: [f32; 3]) -> [u32; 3] {
        [a * b, a * b + c, a.mul_add(b, c)].map(f32::to_bits)
    }
    let step = 2f32.powi(-12);
    let host = [
        [-1.0, 0.0, -0.0],
        [-0.0, -0.0, 0.0],
        [1e-30, -1e-30, -0.0],
        [1.0 + step, 1.0 + step, -1.0 - 2.0 * step],
    ];
    each_driver(|device| {
        let device = lacking(device, &[Feature::SignedProducts, Feature::Fma]);
        let (x, mut y) = (device.upload(&host)?, device.zeros::<[u32; 3]>(4)?);
        launch!(device, 4, |i| y[i] = compute(x[i]))?;
        assert_eq!(y.to_vec()?, host.map(compute));
        Ok(())
    });
}

/// Each subgroup goes round as often as its number, and only its even lanes take part.
#[kernel(group = 64, subgroup_size = 8)]
fn uneven_rounds(y: &mut [u32]) {
    let (sg, i) = (subgroup(), global_linear_id());
    for _ in 0..local_linear_id() / 8 {
        if i % 2 == 0 {
            y[i] += sg.reduce(y[i] % 7, |a, b| a + b);
        }
    }
}

#[test]
fn subgroups_branch_apart_without_a_promise_of_reconvergence() {
    let start = Vec::from_iter(0..128u32);
    let run = |device: &Device| {
        let mut y = device.upload(&start)?;
        device.launch(128, uneven_rounds(&mut y))?;
        y.to_vec()
    };
    let expected = run(&open("checker")).unwrap();
    assert_ne!(expected, start);
    each_driver(|device| {
        let both = [Feature::Reconvergence, Feature::SubgroupUniformFlow];
        let ways = if device.info().backend == Backend::Vulkan {
            2
        } else {
            1
        };
        for count in 1..=ways {
            assert_eq!(run(&lacking(device, &both[..count]))?, expected);
        }
        Ok(())
    });
}

/// Each group publishes a part, and the last to do so adds them up.
#[kernel(group = 1)]
fn last_sums(parts: &mut [u32], done: &[Atomic<u32>], total: &mut [u32]) {
    parts[group_linear_id()] = group_linear_id() as u32;
    if done[0].fetch_add(1, AcqRel) as usize == parts.len() - 1 {
        total[0] = parts.iter().sum();
    }
}

#[test]
fn groups_are_ordered_by_fences_or_the_launch_is_refused() {
    let run = |device: &Device| {
        let (mut parts, mut done) = (device.zeros::<u32>(1000)?, device.zeros::<u32>(1)?);
        let mut total = device.zeros::<u32>(1)?;
        device.launch(1000, last_sums(&mut parts, &mut done, &mut total))?;
        total.to_vec()
    };
    each_driver(|device| {
        for feature in [Feature::OrderedAtomics, Feature::DeviceFences] {
            let device = lacking(device, &[feature]);
            if hooks::has_feature(&device, Feature::DeviceFences) {
                assert_eq!(run(&device)?, [499_500]);
            } else {
                assert_error(run(&device), &[file!(), "across work-groups", "`Relaxed`"]);
            }
        }
        Ok(())
    });
}
