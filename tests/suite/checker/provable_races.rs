//! Launches that are sure to race on a buffer, which every device refuses.

use lanefold::{Error, prelude::*};

use super::line_of;
use crate::support::{assert_error, each_device};

const COMBINE: &[&str] = &["data race on `y`", "`Atomic`", "`algo::sum`"];
const IN_PLACE: &[&str] = &["data race on `a`", "reads it", "a second buffer"];

fn at(mark: &str) -> String {
    let source = include_str!("provable_races.rs");
    format!("{}:{}", file!(), line_of(source, mark))
}

#[kernel]
fn total(x: &[f32], y: &mut [f32]) {
    y[0] += x[global_linear_id()]; // total
}

#[kernel]
fn shift(a: &mut [u32]) {
    let i = global_linear_id();
    let next = a[i + 1]; // load
    a[i] = next; // store
}

#[test]
fn the_error_names_the_line_the_buffer_and_two_items() {
    each_device(|device| {
        let (x, mut y) = (device.upload(&vec![1.0f32; 1 << 20])?, device.zeros(1)?);
        for _ in 0..2 {
            let Err(Error::InvalidLaunch { reason, .. }) =
                device.launch(1 << 20, total(&x, &mut y))
            else {
                panic!("the launch was not refused");
            };
            let expected = format!(
                "{}: data race on `y` at byte 0: item [0] writes the element, and item [1] updates \
                 it, in no fixed order. To combine the values of many items, use `Atomic` \
                 elements, or a reduction such as `algo::sum` or `algo::map_reduce`",
                at("total")
            );
            assert_eq!(reason, expected);
        }
        // Nothing was queued, and one item has nobody to race with.
        device.launch(1, total(&x, &mut y))?;
        assert_eq!(y.to_vec()?, [1.0]);

        let expected = format!(
            "{}: data race on `a` at byte 4: item [1] writes the element, and item [0] reads it at \
             {}, in no fixed order. Write the results to a second buffer",
            at("store"),
            at("load")
        );
        assert_error(
            device.launch(9, shift(&mut device.zeros(10)?)),
            &[&expected],
        );
        assert_error(device.plan(9, &shift(&mut device.zeros(10)?)), &[&expected]);
        Ok(())
    });
}

#[test]
fn items_that_update_one_element_are_refused() {
    each_device(|device| {
        let n = 1000usize;
        let (x, mut y) = (device.zeros::<f32>(n * n)?, device.zeros::<f32>(n)?);
        let halves = device.zeros::<half::f16>(n)?;
        let results = [
            launch!(device, n, |i| y[i / 2] += x[i]),
            launch!(device, n * n, |i| y[i % n] += x[i]),
            launch!(device, n, |i| y[i & 63] -= x[i]),
            launch!(device, [n, n], |[row, k]| y[row] += x[row * n + k]),
            launch!(device, [n, n], |[k, column]| y[column] += x[k * n + column]),
            launch!(device, 5..7, |i| y[0] = y[0].max(x[i])),
            launch!(device, n, |i| y[0] += halves[i].to_f32()),
            launch!(device, n, |i| y[0] += if x[i] > 0.0 { 1.0 } else { 0.0 }),
            launch!(device, n, |i| y.swap(i, n - 1 - i)),
            launch!(device, n, |i| y[0] += x[i * n..][..n].iter().sum::<f32>()),
            launch!(device, n, |i| {
                if x[i] > 0.0 {
                    y[i] = 0.0;
                }
                y[7] += 1.0;
            }),
            launch!(device, n, |i| y[0] = i as f32),
            launch!(device, n, |i| y[i / 2] = x[i]),
            launch!(device, n - 100, |i| {
                y[i] = 1.0;
                y[i + 100] = 2.0;
            }),
        ];
        for (case, result) in results.into_iter().enumerate() {
            println!("case {case}");
            assert_error(result, &[COMBINE, &[file!()]].concat());
        }
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Body {
    position: f32,
    speed: f32,
}

#[test]
fn stencils_in_place_are_refused() {
    each_device(|device| {
        let n = 1000usize;
        let mut a = device.zeros::<f32>(n)?;
        let mut results = vec![
            launch!(device, 1..n - 1, |i| a[i] = a[i - 1] + a[i + 1]),
            // Most of these items fail the guard.
            launch!(device, 8 * n, |i| if i > 0 && i < n - 1 {
                a[i] = a[i - 1] + a[i + 1];
            }),
            launch!(device, n, |i| a[i] = a[(i + 1) % n]),
            launch!(device, n, |i| a[i] = a[n - 1 - i]),
            launch!(device, n, |i| a[i] /= a[0]),
            launch!(device, 600, |i| a[i] = a[i + 377]),
            launch!(device, 600, |i| a[i + 377] = a[i]),
            launch!(device, n, |i| a[i] = a[..=i].iter().sum()),
            launch!(device, n, |i| a[i] = a.iter().sum()),
        ];
        let mut a = a.view_mut([30, 30])?;
        results.extend([
            launch!(device, [1..29, 1..29], |[i, j]| a[[i, j]] =
                a[[i - 1, j]] + a[[i + 1, j]]),
            launch!(device, [30, 30], |[i, j]| a[[i, j]] = a[[j, i]]),
            // Diagonal neighbours have one colour.
            launch!(device, [1..29, 1..29], |[i, j]| if (i + j) % 2 == 0 {
                a[[i, j]] = a[[i - 1, j - 1]] + a[[i, j + 1]];
            }),
        ]);
        let mut a = device.zeros::<Body>(n)?;
        results.push(launch!(device, n, |i| {
            let mut body = a[i];
            for other in a.iter() {
                body.speed += other.position - body.position;
            }
            body.position += body.speed;
            a[i] = body;
        }));
        for (case, result) in results.into_iter().enumerate() {
            println!("case {case}");
            assert_error(result, IN_PLACE);
        }
        Ok(())
    });
}

#[kernel(group = [16])]
fn add_group_totals(x: &[u32], y: &mut [u32]) {
    let total = work_group().reduce(x[global_linear_id()], |a, b| a + b);
    if work_group().leader() {
        y[0] += total;
    }
}

#[kernel(group = [16])]
fn rotate(wait: bool, a: &mut [u32]) {
    let i = global_linear_id();
    let next = a[(i + 1) % a.len()];
    if wait {
        barrier();
    }
    a[i] = next;
}

#[test]
fn a_barrier_orders_only_its_own_group() {
    each_device(|device| {
        let (x, mut y) = (device.upload(&Vec::from_iter(0..48))?, device.zeros(1)?);
        assert_error(device.launch(48, add_group_totals(&x, &mut y)), COMBINE);
        device.launch(16, add_group_totals(&x, &mut y))?;
        assert_eq!(y.to_vec()?, [120]);

        let mut a = x;
        assert_error(device.launch(48, rotate(true, &mut a)), IN_PLACE);
        let mut a = a.slice_mut(..16)?;
        assert_error(device.launch(16, rotate(false, &mut a)), IN_PLACE);
        device.launch(16, rotate(true, &mut a))?;
        assert!(a.to_vec()?.into_iter().eq((1..=16).map(|i| i % 16)));
        Ok(())
    });
}

/// Only `stride` is part of an index, and so of the key of a plan.
#[kernel]
fn by_scalars(stride: usize, items: u32, rounds: u32, step: u32, y: &mut [u32]) {
    let i = global_linear_id();
    y[1 + i * stride] += 1;
    if i.count_ones() < items {
        for _ in 0..rounds {
            y[0] += step;
        }
    }
}

#[test]
fn each_launch_is_judged_by_its_own_scalars() {
    each_device(|device| {
        let mut y = device.zeros(9)?;
        for _ in 0..2 {
            for (stride, items, rounds, step, races) in [
                (1, 1, 2, 5, false),
                (1, 2, 2, 5, true),
                (1, 2, 0, 5, false),
                (1, 2, 2, 0, false),
                (1, 2, 1, 1, true),
                (0, 0, 0, 0, true),
            ] {
                // Adding 0 stores what was there, which only `checker` objects to.
                if step == 0 && !races && device.info().kind == DeviceKind::Checker {
                    continue;
                }
                let result = device.launch(8, by_scalars(stride, items, rounds, step, &mut y));
                println!("{stride} {items} {rounds} {step}");
                match races {
                    true => drop(assert_error(result, COMBINE)),
                    false => result?,
                }
            }
        }
        assert_eq!(y.to_vec()?[0], 20);
        Ok(())
    });
}
