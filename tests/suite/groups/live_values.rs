//! Values that are live across a barrier, which a driver for a CPU saves for every item of a group.

use lanefold::prelude::*;

use crate::support::*;

/// The arrays are small enough to be replaced by scalars.
#[kernel]
fn hold_320(x: &mut [[[u64; 160]; 2]]) {
    let i = global_linear_id();
    let (low, high) = (x[i][0].map(|v| v + 1), x[i][1].map(|v| v + 1));
    barrier();
    let other = i ^ 1;
    (x[other][0], x[other][1]) = (high, low);
}

fn swaps(device: &Device, range: NdRange) -> lanefold::Result<()> {
    let row = |i: u64| [[i; 160], [2 * i; 160]];
    let mut x = device.upload(&Vec::from_iter((0..4096).map(row)))?;
    device.launch(range, hold_320(&mut x))?;
    let wanted = (0..4096).map(|i| [[2 * (i ^ 1) + 1; 160], [(i ^ 1) + 1; 160]]);
    assert!(x.to_vec()?.into_iter().eq(wanted));
    Ok(())
}

/// A group that is too large is refused, and one that lanefold chooses is not.
fn swaps_or_refuses(device: &Device, group: usize) -> Outcome {
    let group = group.min(device.info().limits.group_items);
    match swaps(device, NdRange::new(4096).group(group)) {
        Err(error) if error.to_string().contains("keeps across barriers") => {
            Ok(swaps(device, NdRange::new(4096))?)
        }
        outcome => Ok(outcome?),
    }
}

#[test]
fn values_that_cross_a_barrier_never_overflow_a_stack() {
    each_driver(|device| swaps_or_refuses(device, 4096));
}

/// Threads get 2 MiB under `ulimit -s unlimited`. Only a driver with `SmallStack` depends on that.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn nor_do_they_overflow_a_smaller_stack_than_usual() {
    unsafe extern "C" {
        fn pthread_setattr_default_np(attributes: *const libc::pthread_attr_t) -> i32;
    }
    in_child("small stacks", &[], || {
        // SAFETY: the attributes are initialised before they are used.
        unsafe {
            let mut attributes = std::mem::zeroed();
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, 2 << 20);
            assert_eq!(pthread_setattr_default_np(&attributes), 0);
        }
        each_driver(
            |device| match super::workarounds::has(device, "SmallStack") {
                true => swaps_or_refuses(device, 1024),
                false => Ok(()),
            },
        );
        Ok(())
    });
}
