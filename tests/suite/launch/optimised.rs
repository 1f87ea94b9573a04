//! Kernels that each set off one of the optimisations of loops and integers, against the host.
//!
//! Only GPUs get some of those, so a CPU's Vulkan driver also runs each kernel as planned for a GPU.

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::{planned, said};
use crate::support::*;

fn each_planning(mut test: impl FnMut(&Device) -> Outcome) {
    each_driver(&mut test);
    validated(|| {
        for device in selectors().filter(|it| it.starts_with("vulkan")).map(open) {
            if device.info().kind == DeviceKind::Cpu {
                hooks::plan_as_gpu(&device);
                test(&device)?;
            }
        }
        Ok(())
    });
}

fn words(len: usize) -> Vec<u32> {
    Vec::from_iter((1..=len as u32).map(|n| n.wrapping_mul(0x9e37_79b9) >> 7))
}

/// Checks that items `0..$items` of a launch give what `$f` gives on the host.
macro_rules! agrees {
    ($device:expr, $items:expr, $f:ident($host:expr $(, $arg:ident)*)) => {{
        let host = $host;
        let (x, mut y) = ($device.upload(&host)?, $device.zeros::<u64>($items)?);
        launch!($device, $items, |i| y[i] = $f(i, x $(, $arg)*))?;
        let expected = Vec::from_iter((0..$items).map(|i| $f(i, &host $(, $arg)*)));
        assert!(y.to_vec()? == expected, "{:?}", (stringify!($f), $($arg),*));
    }};
}

#[device]
fn mix(hash: u64, word: u64) -> u64 {
    hash.wrapping_mul(0x0100_0193).wrapping_add(word)
}

#[test]
fn a_loop_of_loads_keeps_its_order_for_any_count() {
    #[device]
    fn rows(i: usize, x: &[u32], n: usize, step: usize) -> u64 {
        let mut hash = 0;
        for k in 0..n {
            hash = mix(hash, x[i * n + k] as u64);
        }
        for k in (i..=n).step_by(step) {
            hash = mix(hash, x[k] as u64);
        }
        for k in (0..n).rev() {
            hash = mix(hash, x[x[k] as usize % x.len()] as u64);
        }
        for k in x[i] as usize % 7..x[i + 1] as usize % 23 {
            hash = mix(hash, x[k] as u64);
        }
        hash
    }
    each_planning(|device| {
        for (n, step) in [(0, 1), (1, 1), (7, 2), (8, 3), (9, usize::MAX), (37, 1)] {
            agrees!(device, 50, rows(words(2000), n, step));
        }
        Ok(())
    });
}

#[test]
fn a_loop_fails_in_the_iteration_that_is_out_of_bounds() {
    #[kernel]
    fn gather(x: &[u32], at: &[u32], y: &mut [u32]) {
        for k in 0..at.len() {
            y[k] = x[at[k] as usize];
        }
    }
    each_planning(|device| {
        let x = words(20);
        for bad in [0, 3, 4, 10, 18] {
            let at = Vec::from_iter((0..19).map(|k| if k < bad { k } else { 100 + k }));
            let mut y = device.zeros(19)?;
            device.launch(1, gather(&device.upload(&x)?, &device.upload(&at)?, &mut y))?;
            assert_error(device.sync(), &[&format!("the index is {}", 100 + bad)]);
            y.clear_failure();
            let expected = (0..19).map(|k| if k < bad { x[k as usize] } else { 0 });
            assert_eq!(y.to_vec()?, Vec::from_iter(expected));
        }
        Ok(())
    });
}

#[test]
fn what_a_loop_never_reaches_is_not_hoisted() {
    #[kernel]
    fn accumulate(x: &[u32], counts: &[u32], far: usize, y: &mut [u32]) {
        let i = global_linear_id();
        for k in 0..counts[i] as usize {
            y[i] += x[k] % x[far] + 1000 / counts[i];
        }
    }
    each_planning(|device| {
        let host = words(16);
        let (x, mut y) = (device.upload(&host)?, device.upload(&[7; 16])?);
        device.launch(16, accumulate(&x, &device.zeros(16)?, 99, &mut y))?;
        assert_eq!(y.to_vec()?, [7; 16]);
        let counts = Vec::from_iter(0..16);
        device.launch(16, accumulate(&x, &device.upload(&counts)?, 5, &mut y))?;
        let total =
            |n: u32| (host[..n as usize].iter()).fold(7, |sum, x| sum + x % host[5] + 1000 / n);
        assert_eq!(y.to_vec()?, Vec::from_iter((0..16).map(total)));
        Ok(())
    });
}

#[test]
fn counted_loops_end_at_the_ends_of_their_types() {
    #[device]
    fn counts(i: usize, x: &[u32], step: usize) -> u64 {
        let mut hash = x[i] as u64;
        for k in (i as u8..=u8::MAX).step_by(step) {
            hash = mix(hash, k as u64);
        }
        for k in (-(i as i8)..i8::MAX).step_by(step) {
            hash = mix(hash, k as u64);
        }
        for k in u64::MAX - i as u64..=u64::MAX {
            hash = mix(hash, k);
        }
        for k in (0..=i).rev() {
            hash = mix(hash, x[i - k] as u64);
        }
        hash
    }
    each_planning(|device| {
        for step in [1usize, 2, 127, 128, 255, 256, 1 << 40] {
            agrees!(device, 100, counts(words(100), step));
        }
        Ok(())
    });
}

#[test]
fn integers_keep_their_high_halves_where_they_have_them() {
    #[device]
    fn widths(i: usize, x: &[u32], n: usize, shift: i64) -> u64 {
        let (product, signed) = (i * n, i as i64 + shift);
        let hash = mix((product / 3) as u64, (product < 1 << 31) as u64);
        let hash = mix(hash, (product as f32).to_bits() as u64);
        let hash = mix(mix(hash, (signed / 7) as u64), signed.max(-5) as u64);
        let around = (i + x.len() - 1) % x.len();
        mix(
            mix(hash, x[around] as u64),
            x[(product >> 20).min(around)] as u64,
        )
    }
    each_planning(|device| {
        for (n, shift) in [
            (3usize, -50i64),
            (1 << 25, -(1 << 31) - 50),
            (1 << 26, (1 << 31) - 50),
            (1 << 40, 1 << 32),
        ] {
            agrees!(device, 100, widths(words(100), n, shift));
        }
        Ok(())
    });
}

#[test]
fn a_division_by_an_argument_is_exact() {
    #[device]
    fn quotients(i: usize, x: &[u32], d: usize) -> u64 {
        let n = [
            0,
            1,
            u64::MAX,
            1 << 63,
            u32::MAX as u64,
            1 << 31,
            mix(x[i] as u64, 5) << 9,
        ][i % 7];
        let (low, by) = (n as u32, d as u32 | (d >> 32) as u32);
        let hash = mix(
            mix(n / d as u64, (low % by) as u64),
            (n as i64).wrapping_div(d as i64) as u64,
        );
        let at = (low / by) as usize + (n as usize) % d;
        mix(
            mix(hash, (low as i32).wrapping_rem(by as i32) as u64),
            x[at % x.len()] as u64,
        )
    }
    each_planning(|device| {
        for d in [
            1,
            2,
            3,
            641,
            (1 << 31) - 1,
            1 << 31,
            (1 << 32) - 1,
            1 << 40,
            1 << 63,
            usize::MAX - 6,
        ] {
            agrees!(device, 70, quotients(words(70), d));
        }
        Ok(())
    });
}

#[device]
fn periodic(i: usize, x: &[u32], n: usize) -> u64 {
    let (row, column, rows) = (i / n, i % n, x.len() / n);
    let above = x[(row + rows - 1) % rows * n + column];
    mix(
        mix(above as u64, x[row * n + (column + 1) % n] as u64),
        i as u64,
    )
}

#[test]
fn an_id_that_is_divided_into_rows_keeps_its_meaning() {
    each_planning(|device| {
        for (n, rows, items) in [(100, 333, 33_300), (100, 333, 33_299), (7, 5000, 35_000)] {
            agrees!(device, items, periodic(words(n * rows), n));
        }
        Ok(())
    });
    #[kernel]
    fn step(x: &[u32], n: usize, y: &mut [u64]) {
        y[global_linear_id()] = periodic(global_linear_id(), x, n);
    }
    planned(|| {
        let device = open("checker");
        let (x, mut y) = (device.zeros(1 << 19)?, device.zeros(1 << 19)?);
        let plan = Target::vulkan().plan(1 << 19, &step(&x, 1024, &mut y))?;
        assert!(
            said(&plan, "split").starts_with("into [512, 1024]"),
            "{plan}"
        );
        Ok(())
    });
}

#[test]
fn items_that_share_a_loop_keep_their_own_results() {
    #[kernel]
    fn product(a: &[u32], b: &[u32], inner: usize, columns: usize, c: &mut [u64]) {
        let [i, j] = global_id();
        c[i * columns + j] = element(a, b, inner, columns, [i, j]);
    }
    #[device]
    fn element(a: &[u32], b: &[u32], inner: usize, columns: usize, at: [usize; 2]) -> u64 {
        let term = |k: usize| a[at[0] * inner + k] as u64 * b[k * columns + at[1]] as u64;
        (0..inner).fold(0, |hash, k| mix(hash, term(k)))
    }
    each_planning(|device| {
        for [rows, inner, columns] in [[128, 16, 64], [131, 13, 67], [131, 0, 67]] {
            let (host, mut c) = (words(4096), device.zeros(rows * columns)?);
            let x = device.upload(&host)?;
            device.launch([rows, columns], product(&x, &x, inner, columns, &mut c))?;
            let own =
                |at: usize| element(&host, &host, inner, columns, [at / columns, at % columns]);
            assert!(c.to_vec()? == Vec::from_iter((0..rows * columns).map(own)));
        }
        Ok(())
    });
    planned(|| {
        let device = open("checker");
        let (x, mut c) = (device.zeros(1 << 20)?, device.zeros(1 << 20)?);
        let plan = Target::vulkan().plan([1024, 1024], &product(&x, &x, 1024, 1024, &mut c))?;
        assert!(said(&plan, "work").starts_with("4 "), "{plan}");
        Ok(())
    });
}

#[test]
fn a_plan_for_a_range_of_arguments_still_fails_outside_it() {
    #[kernel]
    fn shifted(x: &[u32], by: usize, y: &mut [u32]) {
        y[global_linear_id()] = x[global_linear_id() + by];
    }
    each_planning(|device| {
        let host = words(100);
        let (x, mut y) = (device.upload(&host)?, device.zeros(30)?);
        for by in 0..=70 {
            device.launch(30, shifted(&x, by, &mut y))?;
            assert_eq!(y.to_vec()?, host[by..by + 30]);
        }
        device.launch(30, shifted(&x, 71, &mut y))?;
        assert_error(device.sync(), &["the len is 100 but the index is 100"]);
        Ok(())
    });
}

#[test]
fn a_race_is_refused_whatever_was_launched_before() {
    #[kernel]
    fn slide(by: usize, x: &mut [u32]) {
        x[global_linear_id()] = x[global_linear_id() + by] + 1;
    }
    each_driver(|device| {
        let mut x = device.zeros(4096)?;
        for by in (100..120).rev() {
            device.launch(100, slide(by, &mut x))?;
        }
        assert_error(device.launch(100, slide(1, &mut x)), &["data race on `x`"]);
        Ok(())
    });
}

#[test]
fn a_large_array_is_read_where_it_lies_until_its_copy_is_changed() {
    #[device]
    fn copies(i: usize, x: &[[u32; 40]]) -> u64 {
        let (kept, mut changed) = (x[i % 3], x[i % 3]);
        changed[i % 40] += 1;
        let other = if i < 20 { kept } else { x[0] };
        let hash = mix(kept[i % 40] as u64, changed[i % 40] as u64);
        mix(mix(hash, other[i % 7] as u64), x[i % 3][i % 40] as u64)
    }
    each_planning(|device| {
        agrees!(device, 50, copies(words(120).as_chunks::<40>().0.to_vec()));
        Ok(())
    });
    #[kernel]
    fn pick(x: &[[u32; 1024]], y: &mut [u32]) {
        let table = x[0];
        y[global_linear_id()] = table[global_linear_id()];
    }
    planned(|| {
        let device = open("checker");
        let (x, mut y) = (device.zeros(1)?, device.zeros(1024)?);
        let module = Target::vulkan()
            .plan(1024, &pick(&x, &mut y))?
            .disassemble();
        assert!(module.contains("OpLoad") && !module.contains("OpLoopMerge"));
        Ok(())
    });
}

#[test]
fn a_melded_branch_reads_and_divides_only_as_the_arm_that_is_taken() {
    #[device]
    fn upwind(i: usize, x: &[u32], by: u32) -> u64 {
        let blend =
            |far: u32, near: u32| mix(mix(far as u64, near as u64), (near / (far | by)) as u64);
        let (last, here) = (x.len() - 1, x[i]);
        let inward = if i < 25 {
            blend(x[i + 25], here)
        } else {
            blend(x[i - 25], x[i])
        };
        let lopsided = if here % 2 == 0 {
            mix(mix(3, x[last - i] as u64), 5)
        } else {
            mix(mix(here as u64, 7), 9)
        };
        mix(inward, lopsided)
    }
    each_planning(|device| {
        let by = 1;
        agrees!(device, 50, upwind(words(50), by));
        Ok(())
    });
}

#[test]
fn a_point_that_is_indexed_by_an_argument_keeps_no_check() {
    #[kernel]
    fn slope(fields: [&View<u32, 3>; 3], axis: usize, y: &mut View<u32, 3>) {
        let (at, mut next) = (global_id(), global_id());
        next[axis] += 1;
        y[at] = fields.iter().map(|field| field[next] - field[at]).sum();
    }
    each_planning(|device| {
        let x = device
            .upload(&Vec::from_iter(0..4 * 5 * 6))?
            .into_shape([4, 5, 6])?;
        let turned = device
            .upload(&Vec::from_iter(0..4 * 5 * 6))?
            .into_shape([6, 5, 4])?;
        let (x, turned) = (x.view(), turned.view().permuted([2, 1, 0])?);
        for (axis, step) in [2 * 30 + 1, 2 * 6 + 4, 2 + 20].into_iter().enumerate() {
            let mut y = NdBuffer::zeros(device, [3, 4, 5])?;
            let call = slope([&x, &turned, &x], axis, &mut y);
            let plan = device.plan([3, 4, 5], &call)?.to_string();
            assert!(
                plan.contains("proved, 0 kept\n") && !plan.contains("must be below"),
                "{plan}"
            );
            device.launch([3, 4, 5], call)?;
            assert_eq!(y.to_vec()?, [step; 60]);
        }
        Ok(())
    });
}

#[test]
fn an_array_of_options_with_one_payload_is_indexed_at_run_time() {
    #[device]
    fn pick(i: usize, x: &[u32], small: u32, large: u64) -> u64 {
        let (mut first, mut second) =
            ([None; 6], [None, None, None, None, None, Some(large), None]);
        first[2] = Some(small);
        second.swap(0, 1);
        let at = |k: usize| x[k] as usize;
        mix(
            first[at(i) % 6].map_or(1, u64::from),
            second[at(i) % 7].unwrap_or(2),
        ) + first[at(0) % 4].unwrap_or(3) as u64
    }
    each_planning(|device| {
        let (small, large) = (77, 1 << 40);
        agrees!(device, 50, pick(Vec::from_iter(2..52), small, large));
        Ok(())
    });
}

#[test]
fn conditions_that_all_items_share_are_combined_in_two_ways() {
    #[device]
    fn join(i: usize, x: &[u32], scale: u32) -> u64 {
        let (mut has_total, mut total) = (x[0] != 0, x[1] * scale);
        for k in 1..4 {
            let (has_part, part) = (x[2 * k] != 0, x[2 * k + 1]);
            let either = if has_total { total } else { part };
            total = if has_total & has_part {
                total * part + 1
            } else {
                either
            };
            has_total |= has_part;
        }
        mix(total as u64, i as u64 + has_total as u64)
    }
    each_planning(|device| {
        for (present, scale) in (0..16).zip(1..) {
            let parts = Vec::from_iter((0..4).flat_map(|k| [present >> k & 1, 3 + 2 * k]));
            agrees!(device, 50, join(parts, scale));
        }
        Ok(())
    });
}

#[test]
fn a_loop_that_a_group_shares_runs_each_iteration_once() {
    #[device]
    fn strided(first: usize, x: &[u32], n: usize, step: usize) -> u64 {
        let digest = |hash: u64, j: usize| mix(hash, (x[j] / 3 % (x[j] >> 9 | 1)) as u64);
        (first..n).step_by(step).fold(0, digest)
    }

    #[kernel]
    fn in_groups(x: &[u32], n: usize, #[specialize] step: usize, y: &mut [u64]) {
        let own = strided(local_linear_id(), x, n, step);
        y[global_linear_id()] = own ^ work_group().reduce(own, |a, b| a | b) << 32;
    }

    each_driver(|device| {
        let host = words(700);
        let x = device.upload(&host)?;
        for (items, step) in [(128, 64), (100, 64), (128, 16), (128, 200)] {
            let mut y = device.zeros(items)?;
            for n in [700, 0, 63, 64, 65, 128, 263, 264] {
                device.launch(
                    NdRange::new(items).group(64),
                    in_groups(&x, n, step, &mut y),
                )?;
                let own = Vec::from_iter((0..items).map(|i| strided(i % 64, &host, n, step)));
                let expected = own.chunks(64).flat_map(|group| {
                    let all = group.iter().fold(0, |a, b| a | b);
                    group.iter().map(move |own| own ^ all << 32)
                });
                assert!(y.to_vec()?.into_iter().eq(expected), "{items} {step} {n}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_shared_loop_with_many_sums_runs_in_the_largest_group() {
    #[kernel]
    fn moments(x: &[u32], y: &mut [u64]) {
        let mut sums = [0; 32];
        for k in (local_linear_id()..x.len()).step_by(local_linear_range()) {
            for j in 0..32 {
                sums[j] = mix(sums[j], x[k] as u64 + j as u64);
            }
        }
        let own = sums.into_iter().fold(0, mix);
        y[local_linear_id()] = work_group().reduce(own, |a, b| a ^ b);
    }

    each_driver(|device| {
        let (host, size) = (words(9000), device.info().limits.group_items.min(4096));
        let (x, mut y) = (device.upload(&host)?, device.zeros(size)?);
        device.launch(NdRange::groups(1, size), moments(&x, &mut y))?;
        let own = |item: usize| {
            let sum =
                |j| (host[item..].iter().step_by(size)).fold(0, |sum, &x| mix(sum, x as u64 + j));
            (0..32).map(sum).fold(0, mix)
        };
        assert_eq!(y.to_vec()?[0], (0..size).map(own).fold(0, |a, b| a ^ b));
        Ok(())
    });
}
