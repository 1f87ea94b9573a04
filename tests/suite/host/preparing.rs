//! Compiling in the background.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{add, double};
use crate::support::{assert_error, each_fresh_device};

const PATIENCE: Duration = Duration::from_secs(300);

#[test]
fn another_thread_compiles_and_the_launch_does_not() {
    each_fresh_device(|device| {
        let (x, mut y) = (device.upload(&[3u32; 64])?, device.zeros::<u32>(64)?);
        device.launch(64, add(1, &mut y))?;
        if device.info().kind == DeviceKind::Checker {
            device.prepare(64, &double(&x, &mut y))?;
            assert_eq!(y.to_vec()?, [1; 64]);
            return Ok(());
        }
        let ((started, has_started), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
        hooks::during_next_build(&device, move || {
            started.send(thread::current().id()).unwrap();
            may_go_on.recv_timeout(PATIENCE).unwrap()
        });
        device.prepare(64, &double(&x, &mut y))?;
        assert_ne!(has_started.recv_timeout(PATIENCE)?, thread::current().id());

        // Meanwhile the device works, and nothing has run the prepared kernel.
        device.prepare(64, &double(&x, &mut y))?;
        device.launch(64, add(1, &mut y))?;
        assert_eq!(y.to_vec()?, [2; 64]);
        go_on.send(())?;
        let (built, builds) = mpsc::channel();
        hooks::during_next_build(&device, move || built.send(()).unwrap());
        device.launch(64, double(&x, &mut y))?;
        assert_eq!(y.to_vec()?, [6; 64]);
        assert!(builds.try_recv().is_err(), "it was compiled twice");
        Ok(())
    });
}

#[test]
fn a_bad_launch_is_refused_and_the_device_may_close_at_once() {
    each_fresh_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        let too_large = NdRange::new(1 << 20).group(1 << 20);
        assert_error(device.prepare(too_large, &add(1, &mut y)), &["1048576"]);
        device.prepare(64, &add(1, &mut y))?;
        Ok(())
    });
}

#[test]
fn what_fails_in_the_background_is_compiled_again() {
    each_fresh_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        if device.info().kind != DeviceKind::Checker {
            let (started, has_started) = mpsc::channel();
            hooks::spoil_next_build(&device);
            hooks::during_next_build(&device, move || started.send(()).unwrap());
            device.prepare(64, &add(1, &mut y))?;
            has_started.recv_timeout(PATIENCE)?;
        }
        device.launch(64, add(1, &mut y))?;
        assert_eq!(y.to_vec()?, [1; 64]);
        Ok(())
    });
}
