//! Loops that a driver cuts short, or cannot compile.

use lanefold::prelude::*;

use crate::support::*;

#[device]
fn churn(steps: u32, seed: u32) -> u32 {
    let mut state = seed;
    for step in 0..steps {
        state = state.rotate_left(5) ^ step.wrapping_mul(0x9e37_79b9);
    }
    state
}

#[kernel]
fn plain(steps: u32, out: &mut [u32]) {
    out[global_linear_id()] = churn(steps, global_linear_id() as u32);
}

/// No one loop is long, and the only way out of the outer one is to return.
#[kernel]
fn nested(steps: u32, out: &mut [u32]) {
    let (mut state, mut left) = (global_linear_id() as u32, steps);
    loop {
        if left == 0 {
            out[global_linear_id()] = state;
            return;
        }
        state = churn(left.min(100), state);
        left -= left.min(100);
    }
}

/// The loop votes, and one item has left before it.
#[kernel]
fn voting(steps: u32, out: &mut [u32]) {
    let i = global_linear_id();
    if i == 1 {
        return;
    }
    let mut count = 0;
    while work_group().any(count < steps) {
        count += 1;
    }
    out[i] = count;
}

/// Whether each kernel gives the right result, or `None` where it says that it was cut short.
fn outcomes(device: &Device, steps: u32) -> anyhow::Result<[Option<bool>; 3]> {
    let mut outcomes = [None; 3];
    for (kernel, outcome) in outcomes.iter_mut().enumerate() {
        let (range, mut out) = (NdRange::new(2).group(2), device.zeros::<u32>(2)?);
        let want = match kernel {
            0 => device
                .launch(range, plain(steps, &mut out))
                .map(|()| [0, 1].map(|i| churn(steps, i))),
            1 => device
                .launch(range, nested(steps, &mut out))
                .map(|()| [0, 1].map(|i| (0..steps / 100).fold(i, |x, _| churn(100, x)))),
            _ => device
                .launch(range, voting(steps, &mut out))
                .map(|()| [steps, 0]),
        }?;
        match device.sync() {
            Ok(()) => *outcome = Some(out.to_vec()? == want),
            error => _ = assert_error(error, &["ended this kernel's loops early", "loops.rs"]),
        }
    }
    Ok(outcomes)
}

/// Whether no long loop gives a wrong result.
pub fn long_loops_are_right_or_fail(device: &Device) -> anyhow::Result<bool> {
    Ok(!outcomes(device, 70_000)?.contains(&Some(false)))
}

#[test]
fn a_loop_that_is_cut_short_is_an_error() {
    each_driver(|device| {
        assert!(long_loops_are_right_or_fail(device)?);
        assert_eq!(outcomes(device, 10_000)?, [Some(true); 3]);
        Ok(())
    });
}

#[kernel]
fn flag(rounds: &[u32], out: &mut [bool]) {
    let i = global_linear_id();
    let (outer, inner) = (rounds[i], rounds[i + 1]);
    let small = outer < 3;
    let mut seen = false;
    for _ in 0..outer {
        for _ in 0..inner {
            seen = small;
        }
    }
    out[i] = seen;
}

#[test]
fn a_bool_from_outside_goes_round_nested_loops() {
    each_device(|device| {
        let mut out = device.zeros(4)?;
        device.launch(4, flag(&device.upload(&[0, 2, 5, 1, 0])?, &mut out))?;
        assert_eq!(out.to_vec()?, [false, true, false, false]);
        Ok(())
    });
}

/// The first element past 100 from `start` on, read from a buffer and from a local array.
#[device]
fn search(x: &[u32], start: usize) -> [u32; 2] {
    let mut k = start;
    let loaded = loop {
        let value = x[k % 8];
        if value > 100 {
            break value;
        }
        k += 1;
    };
    let mut table = [0; 64];
    for at in 0..64 {
        table[at] = x[at % 8];
    }
    k = start;
    while table[k % 64] <= 100 {
        k += 1;
    }
    [loaded, table[k % 64]]
}

#[kernel]
fn searches(x: &[u32], out: &mut [[u32; 2]]) {
    out[global_linear_id()] = search(x, global_linear_id());
}

/// Whether items that leave a loop at different times keep what they loaded in it.
pub fn loads_leave_loops(device: &Device) -> anyhow::Result<bool> {
    let x = [101, 1, 2, 102, 3, 4, 5, 103];
    let mut out = device.zeros(8)?;
    device.launch(8, searches(&device.upload(&x)?, &mut out))?;
    Ok(out.to_vec()? == Vec::from_iter((0..8).map(|start| search(&x, start))))
}

#[test]
fn a_value_loaded_in_a_loop_is_kept_by_an_item_that_leaves_early() {
    each_device(|device| {
        assert!(loads_leave_loops(device)?);
        Ok(())
    });
}
