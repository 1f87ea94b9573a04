//! Packs the primes of a list together, with one atomic for each subgroup instead of each prime.
//!
//! `cargo run --release --example compact -- [NUMBERS]`

use anyhow::{Result, ensure};
use lanefold::prelude::*;

#[device]
fn is_prime(n: u32) -> bool {
    n >= 2 && (2..n.isqrt() + 1).all(|d| !n.is_multiple_of(d))
}

/// The order of the output is not fixed. `lanefold::algo::filter` keeps the input's.
#[kernel]
fn keep_primes(numbers: &[u32], primes: &mut [u32], count: &[Atomic<u32>]) {
    let n = numbers[global_linear_id()];
    let keep = is_prime(n);

    // The lanes that keep their number form one fragment, and the others form another.
    let fragment = subgroup().binary_partition(keep);
    if keep {
        // The leader takes room for all, and each member's rank is its index there.
        let mut start = 0;
        if fragment.leader() {
            start = count[0].fetch_add(fragment.local_range() as u32, Relaxed);
        }
        primes[fragment.broadcast(start, 0) as usize + fragment.local_id()] = n;
    }
}

fn main() -> Result<()> {
    let size = std::env::args().nth(1);
    let len: u32 = size.map_or(Ok(1_000_000), |text| text.parse())?;
    let numbers: Vec<u32> = (0..len).collect();

    let device = Device::best()?;
    let input = device.upload(&numbers)?;
    let mut primes = device.zeros(input.len())?;
    let mut count = device.zeros(1)?;
    device.launch(input.len(), keep_primes(&input, &mut primes, &mut count))?;

    let count = count.to_vec()?[0] as usize;
    let mut found = primes.slice(0..count)?.to_vec()?;
    found.sort_unstable();
    let expected: Vec<u32> = numbers.into_iter().filter(|&n| is_prime(n)).collect();
    ensure!(found == expected, "the primes differ from the host's");
    println!(
        "{count} primes below {len} on {}, as on the host",
        device.info().name
    );
    Ok(())
}
