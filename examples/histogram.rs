//! Counts bytes. Each work-group counts in shared memory, so few atomics reach the buffer.
//!
//! `cargo run --release --example histogram -- [BYTES]`

use anyhow::{Result, ensure};
use lanefold::prelude::*;

const BINS: usize = 256;
const BYTES_PER_ITEM: usize = 64;

/// A group has one item for each bin.
#[kernel(group = [256])]
fn histogram(bytes: &[u8], counts: &[Atomic<u32>]) {
    let group_counts: &mut [Atomic<u32>; BINS] = shared();
    let bin = local_linear_id();

    // Neighbouring items read neighbouring bytes.
    let first = group_linear_id() * BINS * BYTES_PER_ITEM + bin;
    for step in 0..BYTES_PER_ITEM {
        let i = first + step * BINS;
        if i < bytes.len() {
            group_counts[bytes[i] as usize].fetch_add(1, Relaxed);
        }
    }
    barrier();
    counts[bin].fetch_add(group_counts[bin].load(Relaxed), Relaxed);
}

fn main() -> Result<()> {
    let size = std::env::args().nth(1);
    let len: usize = size.map_or(Ok(1 << 26), |text| text.parse())?;
    // The mean of two scrambled bytes, so that the middle bins are the fullest.
    let noise = |i: usize| (i as u32).wrapping_pow(3).wrapping_mul(0x9e37_79b1);
    let byte = |i: usize| (((noise(i) >> 24) + (noise(i) >> 16 & 255)) / 2) as u8;
    let bytes: Vec<u8> = (0..len).map(byte).collect();

    let device = Device::best()?;
    let input = device.upload(&bytes)?;
    let mut counts = device.zeros(BINS)?;
    // Whole groups, because each item adds up a bin for the others.
    let range = NdRange::groups(len.div_ceil(BINS * BYTES_PER_ITEM), BINS);
    device.launch(range, histogram(&input, &mut counts))?;

    let mut expected = [0; BINS];
    for &byte in &bytes {
        expected[byte as usize] += 1;
    }
    ensure!(
        counts.to_vec()? == expected,
        "the counts differ from the host's"
    );

    // The first launch compiled the kernel, so this one shows its speed.
    let time = device.time(|| device.launch(range, histogram(&input, &mut counts)))?;
    println!(
        "{len} bytes counted in {time:.2?} on {}, as on the host",
        device.info().name
    );
    Ok(())
}
