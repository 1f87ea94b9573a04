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

#[test]
fn a_loop_that_is_cut_short_leads_to_no_access_out_of_bounds() {
    const FAR: usize = 1 << 28;
    /// The index is in bounds for every value with which the loop can end.
    #[kernel]
    fn mark(steps: u32, out: &mut [u32]) {
        let (mut state, mut step) = (global_linear_id() as u32, 0);
        let at = loop {
            state = state.rotate_left(5) ^ step;
            if step >= steps {
                break (state & 7) as usize + FAR;
            }
            step += 1;
        };
        out[at - FAR] = 1;
    }
    let end = (0..=70_000).fold(0u32, |state, step| state.rotate_left(5) ^ step);
    each_driver(|device| {
        let mut out = device.zeros::<u32>(8)?;
        device.launch(1, mark(70_000, &mut out))?;
        match out.to_vec() {
            Ok(marks) => assert_eq!(marks[end as usize & 7], 1),
            Err(_) => assert!(crate::groups::workarounds::has(device, "GuardLoops")),
        }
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

/// Its loop has one exit, and each item takes it at another time.
#[kernel]
fn raise(x: &mut [u32], out: &mut [u32]) {
    let cell = &mut x[global_linear_id()];
    out[global_linear_id()] = loop {
        let value = *cell;
        if value > 100 {
            break value;
        }
        *cell = value + 10;
    };
}

/// Whether items that leave a loop at different times keep what they loaded in it.
pub fn loads_leave_loops(device: &Device) -> anyhow::Result<bool> {
    let mut x = device.upload(&[101, 92, 3, 74, 105, 56, 97, 88])?;
    let mut out = device.zeros(8)?;
    device.launch(8, raise(&mut x, &mut out))?;
    Ok(out.to_vec()? == [101, 102, 103, 104, 105, 106, 107, 108])
}

#[test]
fn a_value_loaded_in_a_loop_is_kept_by_an_item_that_leaves_early() {
    each_device(|device| {
        assert!(loads_leave_loops(device)?);
        Ok(())
    });
}
