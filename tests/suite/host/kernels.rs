//! The few kernels that these tests share, so that drivers compile little.

use lanefold::prelude::*;

#[kernel]
pub fn add(amount: u32, y: &mut [u32]) {
    y[global_linear_id()] += amount;
}

#[kernel]
pub fn double(x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    y[i] = 2 * x[i];
}

/// The line of the store in [`store`].
pub const STORE_LINE: u32 = line!() + 5;

/// Its check cannot be proved away, whatever the index.
#[kernel]
pub fn store(at: &[usize], value: u32, y: &mut [u32]) {
    y[at[global_linear_id()]] = value;
}

/// Queues a launch that panics, and that could write `y`.
pub fn fail(device: &Device, y: &mut impl AsSliceMut<u32>) -> lanefold::Result<()> {
    device.launch(1, store(&device.upload(&[300])?, 99, y))
}

/// Keeps a device busy for about as long as `rounds` multiplications take.
#[kernel]
pub fn churn(rounds: u32, y: &mut [u32]) {
    let i = global_linear_id();
    let mut state = y[i];
    for _ in 0..rounds {
        state = (state ^ (state >> 7))
            .wrapping_mul(0x9e37_79b9)
            .wrapping_add(1);
    }
    y[i] = state;
}
