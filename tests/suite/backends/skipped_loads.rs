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
