//! What a device cannot hold is an error with both numbers, and a tuned size avoids it.

use lanefold::prelude::*;

use super::workarounds::has;
use crate::support::*;

#[kernel]
fn share(#[specialize] each: usize, out: &mut [u32]) {
    let (cells, l) = (
        shared_slice::<u32>(each * local_linear_range()),
        local_linear_id(),
    );
    cells[l * each + out[global_linear_id()] as usize] = 1;
    barrier();
    out[global_linear_id()] = cells[l * each] + cells[each];
}

#[test]
fn shared_memory_is_limited() {
    each_device(|device| {
        let limit = device.info().limits.shared_bytes;
        let mut out = device.zeros::<u32>(1024)?;
        // Eight items fill it.
        let each = limit / 32;
        let result = device.launch(NdRange::groups(64, 16), share(each, &mut out));
        assert_error(
            result,
            &[
                "shared memory",
                &(2 * limit).to_string(),
                &limit.to_string(),
            ],
        );
        assert_eq!(out.to_vec()?, [0; 1024]);
        device.launch(1024, share(each, &mut out))?;
        assert_eq!(out.to_vec()?, [2; 1024]);
        Ok(())
    });
}

#[kernel]
fn count_lanes(out: &mut [usize]) {
    out[global_linear_id()] = work_group().reduce(subgroup().leader() as usize, |a, b| a + b)
        * subgroup().max_local_range();
}

#[test]
fn a_kernel_with_subgroups_takes_the_largest_group_and_no_more() {
    each_device(|device| {
        let limit = device.info().limits.group_items;
        let mut out = device.zeros::<usize>(limit)?;
        let result = device.launch(NdRange::new(limit).group(limit + 1), count_lanes(&mut out));
        assert_error(result, &[&(limit + 1).to_string(), &limit.to_string()]);
        let items = limit.min(1024);
        device.launch(NdRange::groups(1, items), count_lanes(&mut out))?;
        assert_eq!(out.to_vec()?[..items], vec![items; items]);
        Ok(())
    });
}

/// A local array in each item, kept across a barrier.
#[kernel]
fn large_locals<const N: usize>(x: &mut [u32]) {
    let i = global_linear_id();
    let mut table = [0u32; N];
    table[x[i] as usize % N] = 5;
    barrier();
    x[i] = table[i % N] + 1;
}

pub fn run_large_locals<const N: usize>(device: &Device, range: NdRange) -> lanefold::Result<()> {
    let mut x = device.upload(&(0..1024).collect::<Vec<u32>>())?;
    device.launch(range, large_locals::<N>(&mut x))?;
    assert_eq!(x.to_vec()?, [6; 1024]);
    Ok(())
}

/// The same with no barrier.
#[kernel]
fn stacked_locals<const N: usize>(x: &mut [u32]) {
    let i = global_linear_id();
    let mut table = [0u32; N];
    for step in 0..=x[i] as usize {
        table[step * step % N] = 5;
    }
    x[i] = table[i * i % N] + 1;
}

/// It waits on a thread with a stack of 1 MiB, which is what a program's main thread has on Windows.
pub fn run_stacked_locals<const N: usize>(device: &Device) -> lanefold::Result<()> {
    let mut x = device.upload(&(0..1024).collect::<Vec<u32>>())?;
    let found = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        let waiter = thread.spawn_scoped(scope, || {
            device.launch(1024, stacked_locals::<N>(&mut x))?;
            x.to_vec()
        });
        waiter.unwrap().join().unwrap()
    });
    assert_eq!(found?, [6; 1024]);
    Ok(())
}

/// The `u32`s in 1 MiB, which is more than any driver with a limit takes for one item.
pub const HUGE: usize = 1 << 18;

#[test]
fn local_arrays_never_overflow_a_stack() {
    each_driver(|device| {
        if has(device, "SmallLocals") {
            let result = run_large_locals::<HUGE>(device, NdRange::new(1024));
            let text = assert_error(result, &["each item needs 1048576 bytes"]);
            let limit: usize = text.rsplit(' ').next().unwrap().parse()?;
            assert!((4096..4 * HUGE).contains(&limit), "{text}");
            run_stacked_locals::<3072>(device)?;
            return Ok(run_large_locals::<1024>(device, NdRange::new(1024))?);
        }
        let result = run_large_locals::<8192>(device, NdRange::groups(1, 1024));
        if has(device, "SmallStack") {
            // 32 MiB of arrays, and 16 bytes that each item keeps across the barrier.
            assert_error(result, &["33570816", "4194304"]);
        } else {
            result?;
        }
        Ok(run_large_locals::<8192>(device, NdRange::new(1024))?)
    });
}

#[kernel]
fn shares_in_a_loop(out: &mut [u32]) {
    for _ in 0..out.len() {
        out[0] += *shared::<u32>();
    }
}

#[kernel]
fn shares_a_run_time_length(out: &mut [u32]) {
    out[0] = shared_slice::<u32>(out.len())[0];
}

#[device]
fn first_of_16(value: u32) -> u32 {
    subgroup().chunked_partition::<16>().shuffle(value, 0)
}

#[kernel(subgroup_size = 8)]
fn chunk_too_wide(out: &mut [u32]) {
    out[0] = first_of_16(1);
}

#[kernel]
fn nested_collective(out: &mut [u32]) {
    out[0] = subgroup().reduce(1, |a, b| subgroup().shuffle(a, 0) + b);
}

#[kernel]
fn wrong_ordering(out: &[Atomic<u32>]) {
    out[0].store(1, Acquire);
}

#[test]
fn misuse_is_an_error_at_its_line() {
    each_device(|device| {
        let mut out = device.zeros::<u32>(4)?;
        let results = [
            (
                device.launch(1, shares_in_a_loop(&mut out)),
                "inside a loop",
            ),
            (
                device.launch(1, shares_a_run_time_length(&mut out)),
                "specialised values",
            ),
            (
                device.launch(1, chunk_too_wide(&mut out)),
                "16 lanes does not fit",
            ),
            (
                device.launch(1, nested_collective(&mut out)),
                "another group operation",
            ),
            (
                device.launch(1, wrong_ordering(&mut out)),
                "cannot be `Acquire`",
            ),
        ];
        for (result, cause) in results {
            assert_error(result, &[cause, "limits.rs:"]);
        }
        Ok(())
    });
}
