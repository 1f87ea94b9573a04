//! What the launch-time proof can remove. Each kernel is planned with just enough memory, where no
//! check may stay, and with one element less, where one must.

use lanefold::prelude::*;

use super::{planned, said};
use crate::support::*;

/// `$x` is an input of `$len` elements, and `$y` an output that is large enough.
macro_rules! needs {
    ($len:expr, $range:expr, |$x:ident, $y:ident| $call:expr) => {
        planned(|| {
            let device = open("checker");
            for (len, enough) in [($len, true), ($len - 1, false)] {
                let ($x, mut $y) = (device.zeros::<u32>(len)?, device.zeros::<u32>(1 << 13)?);
                let plan = Target::vulkan().plan($range, &$call)?;
                assert_eq!(
                    said(&plan, "checks").ends_with(" 0 kept"),
                    enough,
                    "{len}: {plan}"
                );
            }
            Ok(())
        })
    };
}

#[test]
fn offsets_and_rows() {
    #[kernel]
    fn cross(n: usize, x: &[u32], y: &mut [u32]) {
        let [i, j] = global_id();
        y[i * n + j] =
            x[(i - 1) * n + j] + x[(i + 1) * n + j] + x[i * n + j - 1] + x[i * n + j + 1];
    }
    needs!(99, [1..9, 1..9], |x, y| cross(10, &x, &mut y));
}

#[test]
fn min_clamp_remainder_and_masks() {
    #[kernel]
    fn bounded(n: usize, x: &[u32], y: &mut [u32]) {
        let i = global_linear_id();
        let wild = y[i] as usize;
        let signed = (y[i] as i32).clamp(0, n as i32 - 1);
        y[i] = x[wild.min(n - 1)]
            + x[signed as usize]
            + x[wild % n]
            + x[wild & 63]
            + x[i.saturating_sub(1) / 2]
            + x[(i + n - 1) % n]
            + x[(wild as u8 >> 2) as usize];
    }
    needs!(64, 100, |x, y| bounded(64, &x, &mut y));
}

#[test]
fn the_kernels_own_conditions() {
    #[kernel]
    fn guarded(n: usize, x: &[u32], y: &mut [u32]) {
        let i = global_linear_id();
        let next = i + 1;
        if i >= n {
            return;
        }
        if i > 0 && i < n - 1 {
            y[i] = x[i - 1] + x[next];
        }
        let k = y[i] as usize;
        y[i] = if k < x.len() {
            x[k]
        } else {
            x[if i == 0 { n - 1 } else { i - 1 }]
        };
    }
    needs!(100, 1 << 20, |x, y| guarded(100, &x, &mut y));
}

#[test]
fn a_switch_that_is_off() {
    #[kernel]
    fn weighted(weigh: bool, x: &[u32], y: &mut [u32]) {
        let i = global_linear_id();
        y[i] = if weigh { x[i + 1000] } else { x[i] };
    }
    needs!(10, 10, |x, y| weighted(false, &x, &mut y));
}

#[test]
fn signed_neighbours() {
    #[kernel]
    fn blur(h: i32, w: i32, radius: i32, x: &[u32], y: &mut [u32]) {
        let [i, j] = global_id();
        for di in -radius..=radius {
            for dj in -radius..=radius {
                let (row, column) = (i as i32 + di, j as i32 + dj);
                if row < 0 || row >= h || column < 0 || column >= w {
                    continue;
                }
                y[i * w as usize + j] += x[(row * w + column) as usize];
            }
        }
    }
    needs!(600, [20, 30], |x, y| blur(20, 30, 2, &x, &mut y));
}

#[test]
fn loops() {
    #[kernel]
    fn rows(n: usize, x: &[u32], y: &mut [u32]) {
        let i = global_linear_id();
        for k in 0..n {
            y[i] += x[i * n + k];
        }
        for k in (0..=i).rev() {
            y[i] += x[i - k];
        }
        for k in (0..n).step_by(8) {
            y[i] += x[i * n + k + 7];
        }
        let mut k = i;
        while k < x.len() {
            y[i] += x[k];
            k += global_linear_range();
        }
    }
    needs!(10 * 64, 10, |x, y| rows(64, &x, &mut y));
}

#[test]
fn sub_slices_and_iterators() {
    #[kernel]
    fn windows(n: usize, x: &[u32], y: &mut [u32]) {
        let i = global_linear_id();
        let row = &x[i * n..(i + 1) * n];
        for (k, value) in row.iter().enumerate() {
            y[i * n + k] += *value + row[k];
        }
    }
    needs!(500, 10, |x, y| windows(50, &x, &mut y));
}

#[test]
fn tiles_in_shared_memory() {
    #[kernel(group = [8, 8])]
    fn tiled(n: usize, x: &[u32], y: &mut [u32]) {
        let ([row, column], [gi, gj]) = (local_id(), group_id());
        let tile = shared::<[[u32; 9]; 8]>();
        let mut sum = 0;
        for first in (0..n).step_by(8) {
            let (i, k) = (gi * 8 + row, first + column);
            tile[row][column] = if i < n && k < n { x[i * n + k] } else { 0 };
            barrier();
            for k in 0..(n - first).min(8) {
                sum += tile[k][row];
            }
            barrier();
        }
        y[(gi * 8 + row) * 24 + gj * 8 + column] = sum;
    }
    needs!(21 * 21, NdRange::groups([3, 3], [8, 8]), |x, y| tiled(
        21, &x, &mut y
    ));
}

#[test]
fn trees_private_arrays_and_divisors() {
    #[kernel]
    fn tree(d: u32, x: &[u32], y: &mut [u32]) {
        let (l, size) = (local_linear_id(), local_linear_range());
        let sums = shared_slice::<u32>(size);
        let mut own = [0u32; 300];
        own[l] = x[group_linear_id() * size + l] / d;
        sums[l] = own[l ^ 1];
        let mut half = y[0] as usize % 129;
        while half > 0 {
            barrier();
            if l < half {
                sums[l] += sums[l + half];
            }
            if l >= half {
                own[l - half] += sums[l - half];
            }
            half /= 2;
        }
        y[1 + l] = sums[0] + own[3];
    }
    needs!(1000, NdRange::new(1000).group(256), |x, y| tree(
        3, &x, &mut y
    ));
}

#[test]
fn a_guard_that_every_item_passes_is_removed() {
    #[kernel]
    fn fill(h: usize, w: usize, y: &mut [u32]) {
        let [i, j] = global_id();
        if i < h && j < w {
            y[i * w + j] = 1;
        }
    }
    planned(|| {
        let mut y = open("checker").zeros::<u32>(60)?;
        let plan = Target::opencl().plan([6, 10], &fill(6, 10, &mut y))?;
        assert!(said(&plan, "guards").starts_with("2 comparisons"), "{plan}");
        assert!(said(&plan, "merged").starts_with("into [1, 60]"), "{plan}");
        let plan = Target::opencl().plan([6, 16], &fill(6, 10, &mut y))?;
        assert!(said(&plan, "guards").starts_with("1 comparison"), "{plan}");
        assert!(
            said(&plan, "checks").starts_with("1 proved, 0 kept"),
            "{plan}"
        );
        Ok(())
    });
}

#[test]
fn a_loop_that_no_item_reaches_keeps_its_exit() {
    #[kernel]
    fn idle(busy: bool, y: &mut [u32]) {
        if busy {
            for k in 0..y.len() {
                y[k] = 1;
            }
        }
    }
    planned(|| {
        let mut y = open("checker").zeros::<u32>(60)?;
        let plan = Target::opencl().plan(1, &idle(false, &mut y))?;
        assert!(!plan.to_string().contains("guards"), "{plan}");
        Ok(())
    });
}

#[test]
fn a_kept_check_is_given_by_its_line_and_its_index_is_loaded_once() {
    #[kernel]
    fn chase(next: &mut [u32]) {
        let k = next[global_linear_id()];
        next[k as usize] = 0;
    }
    let line = line!() - 2;
    validated(|| {
        let mut next = open("checker").zeros::<u32>(8)?;
        for target in [Target::opencl(), Target::vulkan()] {
            let plan = target.plan(8, &chase(&mut next))?;
            assert!(
                plan.to_string()
                    .contains(&format!("proof.rs:{line}: 0 proved, 1 kept")),
                "{plan}"
            );
            assert!(
                plan.disassemble().contains("Volatile"),
                "{}",
                plan.disassemble()
            );
        }
        Ok(())
    });
}
