//! Work-group barriers that some items do not reach.

use lanefold::prelude::*;

use super::{hazard, line_of};
use crate::support::{Outcome, assert_error, open};

#[kernel]
fn some_wait(waiting: usize, y: &mut [u32]) {
    if local_linear_id() < waiting {
        barrier(); // divergent
    }
    y[global_linear_id()] = 1;
}

#[test]
fn a_barrier_under_a_branch_is_reported_only_if_the_group_splits() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u32>(11)?;
    let range = NdRange::new(11).group(8);
    for waiting in [0, 8] {
        device.launch(range, some_wait(waiting, &mut y))?;
        assert_eq!(y.to_vec()?, [1; 11]);
    }
    device.launch(range, some_wait(5, &mut y))?;
    let line = line_of(include_str!("barriers.rs"), "divergent");
    let failure = hazard(&device);
    assert_eq!((failure.line, &*failure.item), (line, &[5][..]));
    assert_eq!(
        failure.message,
        format!(
            "divergent barrier: item [0] waits at the barrier at {}:{line}, which item [5] of the \
             same work-group skips",
            file!()
        )
    );
    Ok(())
}

#[kernel]
fn count_rounds(stop: bool, y: &mut [u32]) {
    let l = local_linear_id();
    for round in 0..4 {
        if round > l && stop {
            return;
        } else if round > l {
            break;
        }
        barrier();
        y[l] += 1;
    }
}

#[test]
fn an_item_may_return_from_a_loop_of_barriers_but_not_break() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u32>(4)?;
    device.launch(NdRange::groups(1, 4), count_rounds(true, &mut y))?;
    assert_eq!(y.to_vec()?, [1, 2, 3, 4]);
    device.launch(NdRange::groups(1, 4), count_rounds(false, &mut y))?;
    assert_error(device.sync(), &["divergent barrier", "item [0] of"]);
    Ok(())
}

#[device]
fn wait_unless(skip: bool) {
    if skip {
        return;
    }
    barrier();
}

#[test]
fn returning_from_a_helper_does_not_stop_an_item() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u32>(4)?;
    launch!(device, NdRange::groups(1, 4), |i| {
        wait_unless(i == 2);
        y[i] = 1;
    })?;
    assert_error(device.sync(), &["divergent barrier", "item [2] of"]);
    Ok(())
}

#[test]
fn an_item_that_returns_or_panics_in_the_other_arm_is_not_waited_for() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u32>(4)?;
    launch!(device, NdRange::groups(1, 4), |i| {
        if i < 3 {
            barrier();
        } else {
            return;
        }
        y[i] = 1;
    })?;
    assert_eq!(y.to_vec()?, [1, 1, 1, 0]);
    launch!(device, NdRange::groups(1, 4), |i| {
        if i > 0 {
            barrier();
        } else {
            panic!("the first");
        }
        y[i] = 2;
    })?;
    assert_eq!(hazard(&device).message, "the first");
    Ok(())
}
