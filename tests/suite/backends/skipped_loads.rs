//! Loads that no item reaches, and that would be far outside their buffer.

use lanefold::prelude::*;

use crate::support::*;

const FAR: usize = 1_000_000_000;

#[kernel]
fn reversed(x: &[u32], y: &mut [u32]) {
    y[global_linear_id()] = x.iter().rev().sum();
}

#[kernel]
fn strided(k: usize, x: &[u32], y: &mut [u32]) {
    let mut sum = 0;
    for j in 0..x.len() {
        if j * k >= x.len() {
            break;
        }
        sum += x[j * k];
    }
    y[global_linear_id()] = sum;
}

#[kernel]
fn guarded(far: &[usize], x: &[u32], y: &mut [u32]) {
    y[global_linear_id()] = x.get(far[0]).copied().unwrap_or(5);
}

pub fn are_not_made(device: &Device) -> anyhow::Result<bool> {
    let (x, far) = (device.upload(&[1; 64])?, device.upload(&[FAR])?);
    let mut right = true;
    // In a group of one, a driver knows every id to be uniform.
    for range in [NdRange::new(64), NdRange::new(64).group(1)] {
        let mut y = device.zeros(64)?;
        device.launch(range, reversed(&x, &mut y))?;
        right &= y.to_vec()? == [64; 64];
        device.launch(range, strided(FAR, &x, &mut y))?;
        right &= y.to_vec()? == [1; 64];
        device.launch(range, guarded(&far, &x, &mut y))?;
        right &= y.to_vec()? == [5; 64];
    }
    Ok(right)
}

#[test]
fn a_load_that_no_item_reaches_is_not_made() {
    each_device(|device| {
        assert!(are_not_made(device)?);
        Ok(())
    });
}

#[kernel]
fn guarded_private(k: usize, x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    let mut local = [3; 12];
    local[i % 12] = x[0];
    if x[i] > 100 && k < 12 {
        y[i] = local[k];
    }
    y[i] += local[x[i] as usize % 12];
}

/// Every item leaves before the division.
#[kernel]
fn divided_private(k: usize, x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    let mut local = [3; 12];
    local[i % 12] = 5;
    for j in 0..x.len() {
        if local[j % 12] >= x[i] {
            break;
        }
        local[(j + k) % (x.len() / 6)] += x[j];
    }
    y[i] = local[i % 12];
}

/// Every item leaves before the remainder, which is in bounds for any counter.
#[kernel]
fn wrapped_private(x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    let mut local = [1; 5];
    local[i % 5..].fill(0);
    for (j, &e) in x.iter().enumerate() {
        if e > local[i % 5] {
            break;
        }
        y[i] -= x[0];
        local[i % 5] += local[(j + i) % 5] + local[j % 5];
    }
    y[i] += local[i % 5];
}

pub fn are_not_made_of_private_arrays(device: &Device) -> anyhow::Result<bool> {
    let (x, mut y) = (device.upload(&[1; 64])?, device.zeros(64)?);
    device.launch(64, guarded_private(FAR, &x, &mut y))?;
    let wanted = (0..64).map(|i| if i % 12 == 1 { 1 } else { 3 });
    let right = y.to_vec()?.into_iter().eq(wanted);
    device.launch(64, divided_private(FAR, &x, &mut y))?;
    device.launch(64, wrapped_private(&x, &mut y))?;
    Ok(right && y.to_vec()? == [5; 64])
}

#[test]
fn nor_is_such_a_load_from_a_private_array() {
    each_device(|device| {
        assert!(are_not_made_of_private_arrays(device)?);
        Ok(())
    });
}
