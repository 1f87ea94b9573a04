//! Items that work together.

use lanefold::{Result, algo, prelude::*};

use super::{Outcome, element};

const ITEMS: u32 = 64;

/// Runs `kernel` in place on the numbers from 0, and compares each with what `expected` makes of it.
macro_rules! in_place {
    ($device:ident, $kernel:ident, $expected:expr) => {{
        let mut x = $device.upload(&Vec::from_iter(0..ITEMS))?;
        $device.launch(ITEMS as usize, $kernel(&mut x))?;
        let expected: Vec<u32> = (0..ITEMS).map($expected).collect();
        Ok(Outcome::compare(&expected, &x.to_vec()?, element))
    }};
}

pub fn shared_memory(device: &Device) -> Result<Outcome> {
    #[kernel(group = 32)]
    fn reverse(x: &mut [u32]) {
        let (cells, i, l) = (shared::<[u32; 32]>(), global_linear_id(), local_linear_id());
        cells[l] = x[i];
        barrier();
        x[i] = cells[31 - l];
    }
    in_place!(device, reverse, |i| i ^ 31)
}

pub fn barrier_in_a_branch(device: &Device) -> Result<Outcome> {
    #[kernel(group = 16)]
    fn wait_if_even(x: &mut [u32]) {
        let i = global_linear_id();
        if x[i] % 5 == 3 {
            return;
        }
        if group_linear_id().is_multiple_of(2) {
            barrier();
            x[i] += 100;
        } else {
            x[i] += 200;
        }
    }
    in_place!(device, wait_if_even, |i| match i % 5 {
        3 => i,
        _ => i + 100 + i / 16 % 2 * 100,
    })
}

pub fn atomics(device: &Device) -> Result<Outcome> {
    #[kernel]
    fn count(counts: &[Atomic<u32>], total: &[Atomic<f32>]) {
        let i = global_linear_id();
        counts[i % 2].fetch_add(1, Relaxed);
        counts[2].fetch_max(i as u32, Relaxed);
        total[0].fetch_add(0.5, Relaxed);
    }
    let (mut counts, mut total) = (device.zeros(3)?, device.zeros(1)?);
    device.launch(1001, count(&mut counts, &mut total))?;
    let got = (counts.to_vec()?, total.to_vec()?);
    let expected = (vec![501, 500, 1000], vec![500.5]);
    Ok(Outcome::compare(&[expected], &[got], |_| {
        "the counts and the total".to_owned()
    }))
}

/// A vectoriser may give up on a loop with no exit, even one that no item enters.
pub fn collectives(device: &Device) -> Result<Outcome> {
    #[kernel(group = 32, subgroup_size = 8)]
    fn combine(spins: &[Atomic<u32>], x: &mut [u32]) {
        let (lanes, i) = (subgroup(), global_linear_id());
        let own = x[i];
        if own == u32::MAX {
            loop {
                spins[0].fetch_add(1, Relaxed);
            }
        }
        let odd = lanes.ballot(own % 2 == 1).count() as u32;
        x[i] = lanes.reduce(own, |a, b| a + b) * 1000 + lanes.shuffle(own, 3) * 10 + odd;
    }
    let mut spins = device.zeros(1)?;
    let mut x = device.upload(&Vec::from_iter(0..ITEMS))?;
    device.launch(ITEMS as usize, combine(&mut spins, &mut x))?;
    let expected = (0..ITEMS).map(|i| (i / 8 * 64 + 28) * 1000 + (i / 8 * 8 + 3) * 10 + 4);
    Ok(Outcome::compare(
        &Vec::from_iter(expected),
        &x.to_vec()?,
        element,
    ))
}

/// Each subgroup passes its own number of barriers, and rotates its values at each.
pub fn subgroup_barriers(device: &Device) -> Result<Outcome> {
    #[kernel(group = 32, subgroup_size = 8)]
    fn rotate(x: &mut [u32]) {
        let (cells, i, l) = (shared::<[u32; 32]>(), global_linear_id(), local_linear_id());
        let mut held = x[i];
        for _ in 0..held / 8 % 3 {
            cells[l] = held;
            subgroup().barrier();
            held = cells[l / 8 * 8 + (l + 1) % 8];
            subgroup().barrier();
        }
        x[i] = held;
    }
    in_place!(device, rotate, |i| i / 8 * 8 + (i + i / 8 % 3) % 8)
}

pub fn algorithms(device: &Device) -> Result<Outcome> {
    let x = device.upload(&Vec::from_iter(1..=5000u32))?;
    let mut sums = device.zeros(5000)?;
    algo::inclusive_scan(&x, &mut sums, device_fn!(|a: u32, b: u32| a + b))?;
    let got = [sums.to_vec()?, vec![algo::sum(&x)?]].concat();
    let expected = Vec::from_iter((1..=5000).chain([5000]).map(|n| n * (n + 1) / 2));
    Ok(Outcome::compare(&expected, &got, element))
}
