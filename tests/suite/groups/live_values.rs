//! Values that are live across a barrier, which a driver for a CPU saves for every item of a group.

use lanefold::prelude::*;

use crate::support::*;

/// The arrays are small enough to be replaced by scalars.
#[kernel]
fn hold_320(x: &mut [[[u64; 160]; 2]]) {
    let i = global_linear_id();
    let (low, high) = (x[i][0].map(|v| v + 1), x[i][1].map(|v| v + 1));
    barrier();
    let other = i ^ 1;
    (x[other][0], x[other][1]) = (high, low);
}

fn swaps(device: &Device, range: NdRange) -> lanefold::Result<()> {
    let row = |i: u64| [[i; 160], [2 * i; 160]];
    let mut x = device.upload(&Vec::from_iter((0..4096).map(row)))?;
    device.launch(range, hold_320(&mut x))?;
    let wanted = (0..4096).map(|i| [[2 * (i ^ 1) + 1; 160], [(i ^ 1) + 1; 160]]);
    assert!(x.to_vec()?.into_iter().eq(wanted));
    Ok(())
}

#[test]
fn values_that_cross_a_barrier_never_overflow_a_stack() {
    each_driver(|device| {
        let largest = device.info().limits.group_items.min(4096);
        match swaps(device, NdRange::new(4096).group(largest)) {
            Err(error) if error.to_string().contains("keeps across barriers") => {
                swaps(device, NdRange::new(4096))?
            }
            outcome => outcome?,
        }
        Ok(())
    });
}
