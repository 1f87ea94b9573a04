//! Launches that are refused: each names the cause and the numbers, and writes nothing.

use lanefold::Error;
use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, double};
use crate::support::{
    assert_error, each_device, each_driver, each_fresh_device, open, with_every_pass,
};

#[kernel]
fn plane(y: &mut [u32]) {
    let [i, j] = global_id();
    y[i * 2 + j] = 1;
}

#[test]
fn a_range_that_does_not_fit_is_refused() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        assert_error(
            device.launch([2, 2, 2], plane(&mut y)),
            &["`plane`", "rank 2", "rank 3"],
        );
        let group = 2 * device.info().limits.group_items;
        let too_wide = NdRange::new(64).group(group);
        assert_error(
            device.launch(too_wide, add(1, &mut y)),
            &[&group.to_string(), "limit"],
        );
        assert_error(
            device.plan(too_wide, &add(1, &mut y)),
            &[&group.to_string(), "limit"],
        );
        let overflow = [1 << 40, 1 << 40];
        assert_error(
            device.launch(overflow, plane(&mut y)),
            &["1099511627776", "overflows"],
        );
        device.sync()?;
        assert_eq!(y.to_vec()?, [0; 64]);
        Ok(())
    });
}

#[test]
fn a_buffer_of_another_device_is_refused() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        for other in [open("checker:8"), open(&device.info().selector)] {
            let x = other.upload(&[1u32; 64])?;
            let parts = ["another device", &other.to_string(), &device.to_string()];
            assert_error(device.launch(64, double(&x, &mut y)), &parts);
            assert_error(
                device.plan(64, &double(&x, &mut y)),
                &["buffer 1 of the 2", "`double`"],
            );
        }
        assert_eq!(y.to_vec()?, [0; 64]);
        Ok(())
    });
}

#[test]
fn a_type_that_the_device_lacks_is_refused() {
    #[kernel]
    fn halve(y: &mut [f64]) {
        y[global_linear_id()] *= 0.5;
    }
    each_driver(|device| {
        let device = open(&device.info().selector);
        hooks::remove_feature(&device, lanefold_ir::target::Feature::Float64);
        let mut y = device.upload(&[1.0f64; 4])?;
        assert_error(
            device.launch(4, halve(&mut y)),
            &["`halve`", "f64", "lacks", "refusals.rs"],
        );
        assert_eq!(y.to_vec()?, [1.0; 4]);
        Ok(())
    });
}

#[test]
fn a_drivers_compile_error_is_returned_and_the_next_launch_works() {
    each_driver(|device| {
        let device = open(&device.info().selector);
        let mut y = device.upload(&[1u32; 64])?;
        hooks::spoil_next_build(&device);
        let log = match device.info().backend {
            Backend::OpenCl => "clBuildProgram",
            Backend::Cpu => "not lanefold's IR",
            _ => "SPIR-V",
        };
        assert_error(
            device.launch(64, add(1, &mut y)),
            &["could not compile `add`", log],
        );
        assert_eq!(y.to_vec()?, [1; 64]);
        device.launch(64, add(1, &mut y))?;
        assert_eq!(y.to_vec()?, [2; 64]);
        Ok(())
    });
}

#[test]
fn a_launch_that_the_driver_refuses_half_way_marks_its_buffers() {
    #[kernel(group = 64)]
    fn count(x: &[u32], y: &mut [u32]) {
        barrier();
        y[global_linear_id()] += x[0];
    }
    with_every_pass(|| {
        each_driver(|device| {
            // The ragged edge of a large range is a dispatch of its own.
            let len = (1 << 21) + 1;
            let (x, mut y) = (device.upload(&[1])?, device.zeros::<u32>(len)?);
            assert_eq!(device.plan(len, &count(&x, &mut y))?.dispatches().len(), 2);

            hooks::refuse_dispatch(device, 0);
            let parts = ["cannot launch `count`", "the driver refused it"];
            assert_error(device.launch(len, count(&x, &mut y)), &parts);
            assert_eq!(y.slice(..2)?.to_vec()?, [0, 0]);

            hooks::refuse_dispatch(device, 1);
            let parts = ["only 1 of the 2 dispatches of `count` ran"];
            assert_error(device.launch(len, count(&x, &mut y)), &parts);
            let mut later = device.zeros::<u32>(64)?;
            device.launch(64, double(&y, &mut later))?;
            device.sync()?;
            assert_error(later.to_vec(), &parts);
            assert_error(y.slice(..2)?.to_vec(), &parts);
            y.clear_failure();
            assert_eq!(y.slice(len - 2..)?.to_vec()?, [1, 0]);
            assert_eq!(x.to_vec()?, [1]);
            Ok(())
        });
    });
}

#[test]
fn a_lost_device_fails_every_call_and_closes_cleanly() {
    each_fresh_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        hooks::lose_device(&device);
        let results = [
            device.sync(),
            device.sync(),
            device.launch(64, add(1, &mut y)),
            device.zeros::<u8>(1).map(drop),
            device.time(|| Ok(())).map(drop),
            y.fill(1),
            y.write(&[0; 64]),
            y.to_vec().map(drop),
        ];
        for result in results {
            assert!(
                matches!(result, Err(Error::DeviceLost { .. })),
                "{result:?}"
            );
        }
        assert_eq!(open(&device.info().selector).upload(&[4])?.to_vec()?, [4]);
        Ok(())
    });
}
