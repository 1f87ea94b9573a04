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
