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

const FAR: usize = 1 << 28;

/// Marks an element after a long loop. Each way stays in bounds only if that loop ends by an exit
/// that it can take: by the value that it gives, by returning, or by leaving an outer block.
#[device]
#[allow(clippy::while_immutable_condition)]
fn mark(way: usize, steps: u32, item: usize, out: &mut [u32]) {
    let (mut state, mut step) = (item as u32, 0);
    match way {
        0 => {
            let at = loop {
                state = state.rotate_left(5) ^ step;
                if step >= steps {
                    break (state & 7) as usize + FAR;
                }
                step += 1;
            };
            out[at - FAR] = 1;
        }
        1 => {
            while item != 1000 {
                state = state.rotate_left(5) ^ step;
                if step >= steps {
                    out[item] = state;
                    return;
                }
                step += 1;
            }
            out[FAR + item] = 1;
        }
        _ => {
            for round in 0..steps / 30_000 + 1 {
                'round: {
                    while item != 1000 {
                        state = state.rotate_left(5) ^ step;
                        step += 1;
                        if step >= (round + 1) * 30_000 {
                            break 'round;
                        }
                    }
                    out[FAR + item] = 1;
                }
            }
            out[item] = state;
        }
    }
}

#[test]
fn nothing_runs_after_a_loop_that_is_cut_short() {
    #[kernel]
    fn marking<const WAY: usize>(steps: u32, out: &mut [u32]) {
        mark(WAY, steps, global_linear_id(), out);
    }
    each_driver(|device| {
        for way in 0..3 {
            let (mut out, mut want) = (device.zeros::<u32>(8)?, [0; 8]);
            mark(way, 70_000, 0, &mut want);
            match way {
                0 => device.launch(1, marking::<0>(70_000, &mut out)),
                1 => device.launch(1, marking::<1>(70_000, &mut out)),
                _ => device.launch(1, marking::<2>(70_000, &mut out)),
            }?;
            match out.to_vec() {
                Ok(marks) => assert_eq!(marks, want),
                error => {
                    assert_error(error, &["ended this kernel's loops early"]);
                    assert!(crate::groups::workarounds::has(device, "GuardLoops"));
                    out.clear_failure();
                    assert_eq!(out.to_vec()?, [0; 8]);
                }
            }
            let _ = device.sync();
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

/// The same with a loop that is proved to end, and so gets no check as a second exit.
#[kernel]
fn raise_by_count(x: &mut [u32], out: &mut [u32]) {
    let (cell, mut round) = (&mut x[global_linear_id()], 0);
    out[global_linear_id()] = loop {
        let value = *cell;
        if round >= global_linear_id() {
            break value;
        }
        *cell = value + 10;
        round += 1;
    };
}

/// Whether items that leave a loop at different times keep what they loaded in it.
pub fn loads_leave_loops(device: &Device) -> anyhow::Result<bool> {
    let mut x = device.upload(&[101, 92, 3, 74, 105, 56, 97, 88])?;
    let mut out = device.zeros(8)?;
    device.launch(8, raise(&mut x, &mut out))?;
    let searched = out.to_vec()? == [101, 102, 103, 104, 105, 106, 107, 108];
    device.launch(8, raise_by_count(&mut x, &mut out))?;
    Ok(searched && out.to_vec()? == [101, 112, 123, 134, 145, 156, 167, 178])
}

#[test]
fn a_value_loaded_in_a_loop_is_kept_by_an_item_that_leaves_early() {
    each_device(|device| {
        assert!(loads_leave_loops(device)?);
        Ok(())
    });
}

/// Makes a choice after a loop for each arm, in a loop, or after a loop that makes the same test.
#[device]
fn choose(way: usize, k: u64, x: u64, [chosen, state]: &mut [u64; 2]) {
    let steps = 0..1 + (x >> 8) % 99;
    *chosen = match way {
        0 if x & 2 != 0 => {
            let choice = k * 3;
            steps.for_each(|_| *state = (*state * 3) ^ x);
            choice
        }
        0 => {
            let choice = k ^ 9;
            steps.for_each(|_| *state = (*state << 3) ^ x);
            choice
        }
        1 => steps.fold(5, |choice, _| {
            *state = (*state * 3) ^ x;
            if x & 2 != 0 { choice } else { 7 }
        }),
        _ => {
            steps.for_each(|_| *state = if x & 2 != 0 { *state * 3 } else { *state << 3 } ^ x);
            if x & 2 != 0 { 7 } else { 9 }
        }
    };
}

#[kernel]
fn choices(#[specialize] way: usize, k: u64, x: &[u64], out: &mut [[u64; 2]]) {
    let i = global_linear_id();
    choose(way, k, x[i], &mut out[i]);
}

/// Whether each item gets its own choice, for each way.
pub fn choices_are_kept(device: &Device) -> anyhow::Result<[bool; 3]> {
    let x = Vec::from_iter((0..440u64).map(|i| (i * 0x9e37_79b9) >> 9));
    let mut kept = [false; 3];
    for (way, kept) in kept.iter_mut().enumerate() {
        let (mut out, mut want) = (device.zeros(x.len())?, vec![[0; 2]; x.len()]);
        device.launch(x.len(), choices(way, 4, &device.upload(&x)?, &mut out))?;
        (x.iter().zip(&mut want)).for_each(|(&x, to)| choose(way, 4, x, to));
        *kept = out.to_vec()? == want;
    }
    Ok(kept)
}

#[test]
fn items_keep_their_own_choices_after_loops() {
    each_device(|device| {
        assert_eq!(choices_are_kept(device)?, [true; 3]);
        Ok(())
    });
}

#[device]
fn search(n: usize, found: &mut u32) {
    *found = 'found: {
        if n > 4 {
            for k in 2..n {
                if n / k * k == n {
                    break 'found k as u32;
                }
            }
        }
        for k in 0..n {
            if k * k > n {
                break 'found k as u32 + 100;
            }
        }
        1
    };
}

/// Flattening its exits leaves a variable that seems to outlive the whole kernel.
#[test]
fn two_loops_may_leave_one_block_with_a_value() {
    each_device(|device| {
        let (mut out, mut want) = (device.zeros::<u32>(30)?, [0; 30]);
        launch!(device, 30, |i| search(i, &mut out[i]))?;
        (0..30).for_each(|i| search(i, &mut want[i]));
        assert_eq!(out.to_vec()?, want);
        Ok(())
    });
}
