//! Ranges, loops, local arrays and checks.

use lanefold::{Error, Result, prelude::*};

use super::{Outcome, element};

const ITEMS: usize = 64;

/// Compares the device with the host on a function of an item's id and of the numbers 1 to 200.
macro_rules! on_numbers {
    ($device:ident, |$i:ident, $x:ident| $body:block) => {{
        #[device]
        fn compute($i: usize, $x: &[u32]) -> u32 $body

        #[kernel]
        fn apply(x: &[u32], out: &mut [u32]) {
            out[global_linear_id()] = compute(global_linear_id(), x);
        }

        let (x, mut out) = (Vec::from_iter(1..=200), $device.zeros(ITEMS)?);
        $device.launch(ITEMS, apply(&$device.upload(&x)?, &mut out))?;
        let expected = Vec::from_iter((0..ITEMS).map(|i| compute(i, &x)));
        Ok(Outcome::compare(&expected, &out.to_vec()?, element))
    }};
}

pub fn ragged_range(device: &Device) -> Result<Outcome> {
    #[kernel]
    fn number(out: &mut [usize]) {
        let [i, j, k] = global_id();
        out[global_linear_id()] = i * 10_000 + j * 100 + k;
    }
    // The last element is past the range, and must stay 0.
    let mut out = device.zeros(3 * 17 * 67 + 1)?;
    device.launch([3, 17, 67], number(&mut out))?;
    let numbers = (0..3 * 17 * 67).map(|n| n / (17 * 67) * 10_000 + n / 67 % 17 * 100 + n % 67);
    let expected = Vec::from_iter(numbers.chain([0]));
    Ok(Outcome::compare(&expected, &out.to_vec()?, element))
}

pub fn reversed_loop(device: &Device) -> Result<Outcome> {
    on_numbers!(device, |i, x| { x.iter().rev().sum::<u32>() + i as u32 })
}

pub fn early_exit(device: &Device) -> Result<Outcome> {
    on_numbers!(device, |i, x| {
        let mut sum = 0;
        for &number in x {
            if number as usize % 61 == i {
                return sum;
            }
            sum += number;
        }
        sum + 1
    })
}

pub fn partly_filled_array(device: &Device) -> Result<Outcome> {
    on_numbers!(device, |i, x| {
        let mut local = [0u32; 16];
        local[0] = x[7];
        local[i % 16]
    })
}

pub fn unreached_index(device: &Device) -> Result<Outcome> {
    on_numbers!(device, |i, x| {
        let (mut local, far) = ([3u32; 12], x.len() << 24);
        local[i % 12] = x[0];
        let first = if x[i] > 100 && far < 12 {
            local[far]
        } else {
            0
        };
        first + local[x[i] as usize % 12]
    })
}

/// They may be refused, but must not overflow a stack.
pub fn large_local_arrays(device: &Device) -> Result<Outcome> {
    #[kernel]
    fn mark(x: &mut [u32]) {
        let (i, mut local) = (global_linear_id(), [0u32; 16_384]);
        local[x[i] as usize] = 5;
        barrier();
        x[i] = local[i] + 1;
    }
    let items = device.info().limits.group_items.min(256);
    let mut x = device.upload(&Vec::from_iter(0..items as u32))?;
    match device.launch(NdRange::groups(1, items), mark(&mut x)) {
        Err(Error::InvalidLaunch { .. } | Error::Compile { .. }) => return Ok(Outcome::Passed),
        launched => launched?,
    }
    Ok(Outcome::compare(&vec![6; items], &x.to_vec()?, element))
}

pub fn out_of_bounds(device: &Device) -> Result<Outcome> {
    const EXPECTED: &str = "the len is 4 but the index is 40";
    let (at, table) = (device.upload(&[3u32, 40])?, device.upload(&[1u32; 4])?);
    let mut out = device.zeros::<u32>(2)?;
    launch!(device, 2, |i| out[i] = table[at[i] as usize])?;
    Ok(match device.sync() {
        Err(Error::Kernel(failure)) if failure.to_string().contains(EXPECTED) => Outcome::Passed,
        got => Outcome::wrong(
            "the sync",
            &format!("a panic: {EXPECTED}"),
            &format!("{got:?}"),
        ),
    })
}

#[device]
fn five(mut step: impl FnMut()) {
    step();
    step();
    step();
    step();
    step();
}

pub fn many_checks(device: &Device) -> Result<Outcome> {
    on_numbers!(device, |i, x| {
        let mut at = i as u32;
        five(|| five(|| five(|| at = x[at as usize])));
        at
    })
}
