//! Private arrays that start filled with one value.

use lanefold::prelude::*;

use crate::support::*;

#[kernel]
fn fill_and_set<T: Int, const N: usize, const FILL: u64>(v: T, y: &mut [T]) {
    let i = global_linear_id();
    let mut local = [T::from_u64(FILL); N];
    local[0] = v;
    y[i] = local[i % N];
}

/// The fill is a byte that only the launch knows, and is made by a loop.
#[kernel]
fn fill_a_part(byte: u8, len: usize, y: &mut [u8]) {
    let i = global_linear_id();
    let mut local = [1; 48];
    local[..len].fill(byte);
    y[i] = local[i % 48];
}

fn keeps<T: Int, const N: usize, const FILL: u64>(device: &Device) -> anyhow::Result<bool> {
    let (v, mut y) = (T::from_u64(7), device.zeros(64)?);
    device.launch(64, fill_and_set::<T, N, FILL>(v, &mut y))?;
    let wanted = (0..64).map(|i| if i % N == 0 { v } else { T::from_u64(FILL) });
    Ok(y.to_vec()?.into_iter().eq(wanted))
}

pub fn fills_are_kept(device: &Device) -> anyhow::Result<bool> {
    let mut y = device.zeros(64)?;
    device.launch(64, fill_a_part(9, 40, &mut y))?;
    let wanted = (0..64).map(|i| if i % 48 < 40 { 9 } else { 1 });
    Ok(y.to_vec()?.into_iter().eq(wanted)
        && keeps::<u32, 16, 0>(device)?
        && keeps::<u32, 16, 0x0101_0101>(device)?
        && keeps::<i64, 8, { u64::MAX }>(device)?
        && keeps::<u16, 400, 0>(device)?)
}

#[test]
fn an_array_keeps_what_it_was_filled_with() {
    each_device(|device| {
        assert!(fills_are_kept(device)?);
        Ok(())
    });
}

/// Which items take each branch, and what else is in it, decides whether a driver's fault shows.
#[device]
fn edit(i: usize, n: usize, x: &[i32], at: &[u32], out: &mut [i32; 8]) {
    let mut counts = [0; 16];
    for &element in x {
        counts[element as usize % 16] += 1;
    }
    if counts[i.min(15)] < 2 {
        counts[i % 16] += x[at[i] as usize / 4];
        counts[n % 16] = counts[i % 16];
    } else {
        if x[0] <= n as i32 {
            for sorted in 1..16 {
                let mut place = sorted;
                while place > 0 && counts[place - 1] > counts[place] {
                    counts.swap(place - 1, place);
                    place -= 1;
                }
            }
            out[(i * 3 + n) % 8] += x[i % x.len()].max(1);
        }
        counts[at[0] as usize % 16] += counts[(i * 3 + n) % 16].max(x[i % x.len()]);
    }
    out[4] += counts[(i + 7) % 16];
}

#[kernel]
fn editing(n: usize, x: &[i32], at: &[u32], out: &mut [[i32; 8]]) {
    let i = global_linear_id();
    edit(i, n, x, at, &mut out[i]);
}

/// Whether a store at an index that all items share reaches only the items that make it.
pub fn uniform_stores_are_masked(device: &Device) -> anyhow::Result<bool> {
    let x = [2, 2, 1, 0, 2, 1, 1, 0, 0, 3, 0, 2, 3, 0, 0, 2];
    let mut are_right = true;
    for first in 0..16 {
        let at = Vec::from_iter((0..64).map(|i| (first + i * 7) % 16));
        let (input, places, mut out) = (device.upload(&x)?, device.upload(&at)?, device.zeros(64)?);
        device.launch(
            NdRange::new(64).group(16),
            editing(23, &input, &places, &mut out),
        )?;
        let mut expected = [[0; 8]; 64];
        for (i, row) in expected.iter_mut().enumerate() {
            edit(i, 23, &x, &at, row);
        }
        are_right &= out.to_vec()? == expected;
    }
    Ok(are_right)
}

#[test]
fn a_store_at_a_uniform_index_obeys_its_branch() {
    each_device(|device| {
        assert!(uniform_stores_are_masked(device)?);
        Ok(())
    });
}

static SAMPLES: [f32; 50] = {
    let (mut samples, mut at) = ([0.0; 50], 0);
    while at < samples.len() {
        samples[at] = (at * at % 19) as f32;
        at += 1;
    }
    samples
};

#[device]
fn moving_sum(start: usize) -> f32 {
    let (mut ring, mut head, mut sum) = ([0.0; 5], start % 5, 0.0);
    for &element in &SAMPLES[..] {
        sum += element - ring[head];
        ring[head] = element;
        head = (head + 1) % 5;
    }
    sum
}

pub fn rings_turn(device: &Device) -> anyhow::Result<bool> {
    let mut y = device.zeros::<f32>(8)?;
    launch!(device, 8, |i| y[i] = moving_sum(i))?;
    Ok(y.to_vec()? == [moving_sum(0); 8])
}

#[test]
fn a_ring_buffer_compiles() {
    each_device(|device| {
        assert!(rings_turn(device)?);
        Ok(())
    });
}
