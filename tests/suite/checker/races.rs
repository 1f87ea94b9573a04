//! Data races. Each kernel has a switch between the faulty form and the correct one.

use lanefold::prelude::*;

use super::{hazard, line_of};
use crate::support::{Outcome, assert_error, each_device, open, orders_groups};

fn at(mark: &str) -> String {
    format!("{}:{}", file!(), line_of(include_str!("races.rs"), mark))
}

#[kernel(group = [8])]
fn reverse(wait: bool, y: &mut [u32]) {
    let tile = shared::<[u32; 8]>();
    let (i, l) = (global_linear_id(), local_linear_id());
    tile[l] = y[i]; // fill
    if wait {
        barrier();
    }
    y[i] = tile[7 - l]; // drain
}

#[test]
fn a_missing_barrier_is_reported_with_both_accesses() -> Outcome {
    let device = open("checker");
    let mut y = device.upload(&Vec::from_iter(0..8))?;
    device.launch(8, reverse(true, &mut y))?;
    assert_eq!(y.to_vec()?, [7, 6, 5, 4, 3, 2, 1, 0]);

    device.launch(8, reverse(false, &mut y))?;
    let failure = hazard(&device);
    assert_eq!(
        failure.message,
        format!(
            "data race on `tile` at element 7: item [7] writes it at {} and item [0] reads it at {}, \
             with no barrier between them",
            at("fill"),
            at("drain")
        )
    );
    assert_eq!(format!("{}:{}", failure.file, failure.line), at("drain"));
    assert_eq!((&*failure.kernel, &*failure.item), ("reverse", &[0][..]));
    // As with a panic, the buffer is marked until it is cleared, and the device goes on.
    assert_error(y.to_vec(), &["data race"]);
    y.clear_failure();
    device.launch(8, reverse(true, &mut y))?;
    assert_eq!(y.to_vec()?.len(), 8);
    Ok(())
}

#[kernel]
fn leaders_write(apart: bool, y: &mut [u32]) {
    barrier();
    if local_linear_id() == 0 {
        y[if apart { group_linear_id() } else { 1 }] = 7; // leader
    }
    barrier();
}

#[test]
fn two_groups_that_write_one_element_race() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u32>(2)?;
    let range = NdRange::groups([1, 2], [2, 4]);
    device.launch(range, leaders_write(true, &mut y))?;
    assert_eq!(y.to_vec()?, [7, 7]);
    device.launch(range, leaders_write(false, &mut y))?;
    let line = at("leader");
    assert_eq!(
        hazard(&device).message,
        format!(
            "data race on `y` at byte 4: item [0, 0] writes it at {line} and item [0, 4] writes it \
             at {line}, and they are in different work-groups"
        )
    );
    Ok(())
}

#[test]
fn a_stencil_in_place_races_but_neighbouring_bytes_do_not() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<u8>(300)?;
    launch!(device, 300, |i| y[i] += i as u8)?;
    assert_eq!(y.to_vec()?[299], 43);
    // The index comes from a buffer, or the launch would be refused before it runs.
    let left = device.upload(&Vec::from_iter(0..299usize))?;
    launch!(device, 1..300, |i| y[i] += y[left[i - 1]])?;
    assert_error(
        device.sync(),
        &["data race on `y`", "reads it", "writes it"],
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, DeviceType, PartialEq)]
struct Fields {
    narrow: u8,
    wide: u64,
}

#[test]
fn items_may_write_different_fields_of_one_element() -> Outcome {
    let device = open("checker");
    let mut y = device.zeros::<Fields>(1)?;
    launch!(device, 2, |i| if i == 0 {
        y[0].narrow = 1
    } else {
        y[0].wide = 2
    })?;
    assert_eq!(y.to_vec()?, [Fields { narrow: 1, wide: 2 }]);
    Ok(())
}

#[device]
fn fill(cell: &mut u32) {
    *cell = 1;
}

#[kernel(group = 2)]
fn collide(which: u32) {
    let (plain, pairs) = (shared::<[[u16; 3]; 2]>(), shared_slice::<Fields>(4));
    match which {
        0 => plain[1][2] = 1,
        1 => pairs[3].wide = 1,
        2 => fill(shared()),
        _ => *shared::<u8>() = 1,
    }
}

#[test]
fn shared_memory_is_named_after_its_first_variable() -> Outcome {
    let device = open("checker");
    let places = [
        "`plain` at element 5",
        "`pairs.wide` at element 3",
        "`cell` at element 0",
        "`shared()` at element 0",
    ];
    for (which, place) in (0..).zip(places) {
        device.launch(2, collide(which))?;
        assert_error(device.sync(), &[place]);
    }
    Ok(())
}

#[kernel(group = [16])]
fn swap_lanes(distance: usize, y: &mut [usize]) {
    let (tile, l) = (shared::<[usize; 16]>(), local_linear_id());
    tile[l] = l;
    subgroup().barrier();
    y[l] = tile[l ^ distance];
}

#[test]
fn a_subgroup_barrier_orders_as_many_lanes_as_the_device_has() -> Outcome {
    for width in [1, 2, 4, 8, 16, 64] {
        let device = open(&format!("checker:{width}"));
        let mut y = device.zeros::<usize>(16)?;
        for distance in [1, 2, 4, 8] {
            device.launch(16, swap_lanes(distance, &mut y))?;
            assert_eq!(
                device.sync().is_ok(),
                distance < width,
                "{distance} of {width}"
            );
        }
    }
    Ok(())
}

/// Each group sums its part, and the last to finish sums those.
#[kernel(group = [16])]
fn total(ordered: bool, x: &[u32], parts: &mut [u32], done: &[Atomic<u32>], sum: &mut [u32]) {
    let part = work_group().reduce(x[global_linear_id()], |a, b| a + b);
    if local_linear_id() != 0 {
        return;
    }
    parts[group_linear_id()] = part;
    let before = if ordered {
        done[0].fetch_add(1, AcqRel)
    } else {
        done[0].fetch_add(1, Relaxed)
    };
    if before as usize + 1 == parts.len() {
        sum[0] = parts.iter().sum();
    }
}

fn sum_to_100(device: &Device, ordered: bool) -> lanefold::Result<Vec<u32>> {
    let x = device.upload(&Vec::from_iter(1..=100))?;
    let (mut parts, mut done, mut sum) = (device.zeros(7)?, device.zeros(1)?, device.zeros(1)?);
    device.launch(100, total(ordered, &x, &mut parts, &mut done, &mut sum))?;
    sum.to_vec()
}

#[test]
fn atomics_order_groups_unless_they_are_relaxed() {
    each_device(|device| {
        if orders_groups(device) {
            assert_eq!(sum_to_100(device, true)?, [5050]);
        }
        Ok(())
    });
    assert_error(
        sum_to_100(&open("checker"), false),
        &["data race on `parts`", "different work-groups"],
    );
}
