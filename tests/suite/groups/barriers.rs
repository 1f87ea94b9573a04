//! Shared memory and barriers: in loops, helpers and edge groups, and after returns and panics.

use lanefold::prelude::*;

use crate::support::*;

#[device]
fn tree_sum(value: u32) -> u32 {
    let (cells, l) = (shared_slice::<u32>(local_linear_range()), local_linear_id());
    cells[l] = value;
    barrier();
    let mut step = local_linear_range() / 2;
    while step > 0 {
        if l < step {
            cells[l] += cells[l + step];
        }
        barrier();
        step /= 2;
    }
    cells[0]
}

#[kernel]
fn sum_groups(x: &[u32], sums: &mut [u32]) {
    let v = x[global_linear_id()];
    let (once, twice) = (tree_sum(v), tree_sum(2 * v));
    if local_linear_id() == 0 {
        sums[group_linear_id()] = twice - once;
    }
}

#[test]
fn an_edge_group_sums_only_its_items() {
    each_device(|device| {
        let x = device.upload(&(1..=100).collect::<Vec<u32>>())?;
        let mut sums = device.zeros::<u32>(2)?;
        device.launch(NdRange::new(100).group(64), sum_groups(&x, &mut sums))?;
        assert_eq!(sums.to_vec()?, [2080, 2970]);
        Ok(())
    });
}

#[kernel]
fn checked_store(index: &[u32], scratch: &mut [u32], out: &mut [u32]) {
    let g = global_linear_id();
    scratch[index[g] as usize] = 1;
    barrier();
    out[g] = g as u32 + 1;
}

#[test]
fn a_check_before_a_barrier_stops_only_its_item() {
    each_device(|device| {
        let range = NdRange::groups(2, 4);
        let (mut scratch, mut out) = (device.zeros::<u32>(8)?, device.zeros::<u32>(8)?);
        let index = device.upload(&[7, 6, 5, 4, 3, 2, 1, 0])?;
        device.launch(range, checked_store(&index, &mut scratch, &mut out))?;
        assert_eq!(out.to_vec()?, [1, 2, 3, 4, 5, 6, 7, 8]);

        out.fill(0)?;
        let index = device.upload(&[300, 6, 5, 4, 3, 2, 300, 0])?;
        device.launch(range, checked_store(&index, &mut scratch, &mut out))?;
        assert_error(device.sync(), &["the len is 8 but the index is 300"]);
        assert!(out.to_vec().is_err());
        out.clear_failure();
        assert_eq!(out.to_vec()?, [0, 2, 3, 4, 5, 6, 0, 8]);
        Ok(())
    });
}

#[kernel(group = 64)]
fn reverse(global: &mut [u32], out: &mut [u32]) {
    let (cells, l) = (shared::<[u32; 64]>(), local_linear_id());
    cells[l] = l as u32;
    barrier();
    let (from_shared, from_global) = (cells[63 - l], global[63 - l]);
    barrier();
    cells[l] = from_shared;
    global[l] = from_global;
    barrier();
    out[l] = cells[l];
}

/// Whether 64 values are reversed in place, in shared and in global memory.
pub fn reverses(device: &Device) -> anyhow::Result<bool> {
    let mut global = device.upload(&(0..64).collect::<Vec<u32>>())?;
    let mut out = device.zeros::<u32>(64)?;
    device.launch(64, reverse(&mut global, &mut out))?;
    let expected: Vec<u32> = (0..64).rev().collect();
    Ok(global.to_vec()? == expected && out.to_vec()? == expected)
}

#[test]
fn a_load_is_not_repeated_after_a_barrier() {
    each_device(|device| {
        assert!(reverses(device)?);
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Cell<T> {
    flag: bool,
    small: u8,
    wide: [T; 2],
}

#[kernel]
fn read_first<T: Float>(#[specialize] n: usize, out: &mut [Cell<T>]) {
    let (cells, counts) = (
        shared_slice::<Cell<T>>(n),
        shared::<[[Atomic<u32>; 5]; 3]>(),
    );
    let l = local_linear_id();
    let mut seen = cells[n - 1 - l];
    seen.small += counts[l % 3][l % 5].load(Relaxed) as u8;
    out[global_linear_id()] = seen;
    barrier();
    cells[n - 1 - l] = Cell {
        flag: true,
        small: 7,
        wide: [T::ONE; 2],
    };
    counts[l % 3][l % 5].store(9, Relaxed);
    barrier();
    assert!(cells[n - 1].flag && counts[0][0].load(Relaxed) == 9);
}

#[test]
fn shared_memory_starts_zeroed_in_every_launch() {
    fn check<T: Float>(device: &Device) -> Outcome {
        let zeroed = Cell {
            flag: false,
            small: 0,
            wide: [T::ZERO; 2],
        };
        let mut out = device.zeros::<Cell<T>>(160)?;
        for _ in 0..2 {
            device.launch(NdRange::groups(10, 16), read_first(37, &mut out))?;
            assert_eq!(out.to_vec()?, [zeroed; 160]);
        }
        Ok(())
    }
    each_device(|device| with_widest_float!(check(device)));
}

#[kernel(group = 64)]
fn scan(rounds: &[u32], x: &mut [u32]) {
    let (cells, l) = (shared::<[u32; 64]>(), local_linear_id());
    cells[l] = x[l];
    for round in 0..rounds[0] {
        barrier();
        let left = if l >= 1 << round {
            cells[l - (1 << round)]
        } else {
            0
        };
        barrier();
        cells[l] += left;
    }
    x[l] = cells[l];
}

#[test]
fn a_barrier_works_in_a_loop() {
    each_device(|device| {
        let mut x = device.upload(&[1u32; 64])?;
        device.launch(64, scan(&device.upload(&[6])?, &mut x))?;
        assert_eq!(x.to_vec()?, (1..=64).collect::<Vec<u32>>());
        Ok(())
    });
}

/// Item l passes tokens to its left for `lives[l]` rounds, and then returns or panics.
#[kernel(group = 8)]
fn relay(rounds: usize, lives: &[u32], out: &mut [u32]) {
    let (cells, l) = (shared::<[u32; 9]>(), local_linear_id());
    for round in 0..rounds {
        if round == lives[l] as usize {
            assert!(l != 3, "item three");
            return;
        }
        cells[l] += 1;
        barrier();
        out[l] += cells[l + 1];
        barrier();
    }
}

#[test]
fn a_loop_with_barriers_ends_when_its_last_item_has() {
    let lives = [5, 0, 200, 2, 70, 1, 130, 3];
    let expected: Vec<u32> = (0..8)
        .map(|l| {
            (1..=lives[l])
                .map(|round: u32| round.min(*lives.get(l + 1).unwrap_or(&0)))
                .sum()
        })
        .collect();
    each_device(|device| {
        let mut out = device.zeros::<u32>(8)?;
        device.launch(8, relay(usize::MAX, &device.upload(&lives)?, &mut out))?;
        assert_error(device.sync(), &["item three"]);
        assert!(out.to_vec().is_err());
        out.clear_failure();
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    });
}

#[kernel(group = [8, 8])]
fn transpose(a: &View<u32, 2>, b: &mut View<u32, 2>) {
    let tile = shared::<[[u32; 9]; 8]>();
    let ([y, x], [gy, gx], [h, w]) = (local_id(), group_id(), a.shape());
    if gy * 8 + y < h && gx * 8 + x < w {
        tile[y][x] = a[[gy * 8 + y, gx * 8 + x]];
    }
    barrier();
    if gx * 8 + y < w && gy * 8 + x < h {
        b[[gx * 8 + y, gy * 8 + x]] = tile[x][y];
    }
}

#[test]
fn whole_groups_load_and_store_for_one_another() {
    each_device(|device| {
        let a = device.upload(&(0..11 * 19).collect::<Vec<u32>>())?;
        let mut b = device.zeros::<u32>(11 * 19)?;
        let range = NdRange::groups([2, 3], [8, 8]);
        device.launch(
            range,
            transpose(&a.view([11, 19])?, &mut b.view_mut([19, 11])?),
        )?;
        let expected: Vec<u32> = (0..11 * 19).map(|k| k % 11 * 19 + k / 11).collect();
        assert_eq!(b.to_vec()?, expected);
        Ok(())
    });
}

#[kernel(group = 16)]
fn wait_in_even_groups(x: &[u32], out: &mut [u32]) {
    let i = global_linear_id();
    if x[i] % 5 == 3 {
        return;
    }
    if group_linear_id().is_multiple_of(2) {
        barrier();
        out[i] = 7;
    } else {
        out[i] = 9;
    }
}

/// Whether a branch that whole groups take may have a barrier in one arm.
pub fn branches_as_a_group(device: &Device) -> anyhow::Result<bool> {
    let x = device.upload(&(0..64).collect::<Vec<u32>>())?;
    let mut out = device.zeros::<u32>(64)?;
    device.launch(64, wait_in_even_groups(&x, &mut out))?;
    let expected = (0..64).map(|i| if i % 5 == 3 { 0 } else { [7, 9][i / 16 % 2] });
    Ok(out.to_vec()?.into_iter().eq(expected))
}

#[test]
fn whole_groups_may_branch_around_a_barrier() {
    each_device(|device| {
        assert!(branches_as_a_group(device)?);
        Ok(())
    });
}

#[kernel]
fn neighbours(rounds: u32, x: &mut [u32]) {
    let (cells, l) = (shared_slice::<u32>(local_linear_range()), local_linear_id());
    let mut v = x[global_linear_id()];
    for _ in 0..rounds {
        cells[l] = v;
        barrier();
        v += cells[(l + 1) % local_linear_range()];
        if work_group().all(v > 100) {
            break;
        }
        barrier();
    }
    x[global_linear_id()] = v;
}

#[test]
fn a_group_may_be_one_item_wide() {
    each_device(|device| {
        for (group, expected) in [
            ([1, 1], [128, 128, 192, 128]),
            ([2, 1], [128, 192, 128, 192]),
        ] {
            let mut x = device.upload(&[1, 2, 3, 4])?;
            device.launch(NdRange::new([2, 2]).group(group), neighbours(9, &mut x))?;
            assert_eq!(x.to_vec()?, expected);
        }
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy)]
enum Step {
    Keep,
    Add(u32),
    Scale(u8),
    #[allow(dead_code)]
    Set(u32),
}

/// The tag comes from memory, and is never that of the last arm, which becomes a dead end.
#[kernel(group = 12, subgroup_size = 4)]
fn match_then_wait(x: &[u32], out: &mut [[u32; 2]]) {
    let (cells, l) = (shared::<[u32; 12]>(), local_linear_id());
    let v = x[l];
    let steps = [
        Step::Keep,
        Step::Add(v),
        Step::Scale(3),
        Step::Add(1),
        Step::Keep,
    ];
    let mut total = v;
    for round in 0..x[2] {
        total = match steps[(v + round) as usize % 5] {
            Step::Keep => total,
            Step::Add(n) => total + n,
            Step::Scale(n) => total * n as u32,
            Step::Set(n) => n,
        };
        cells[l] = total;
        barrier();
        out[l] = [
            cells[11 - l],
            subgroup().ballot(total.is_multiple_of(2)).count() as u32,
        ];
        barrier();
    }
}

#[test]
fn a_barrier_may_follow_a_match_on_a_stored_enum() {
    let step = |total: u32, v: u32, k: u32| {
        [total, total + v, total * 3, total + 1, total][k as usize % 5]
    };
    let totals: Vec<u32> = (0..12).map(|v| step(step(v, v, v), v, v + 1)).collect();
    let even = |l: usize| {
        totals[l / 4 * 4..][..4]
            .iter()
            .filter(|&t| t % 2 == 0)
            .count() as u32
    };
    each_device(|device| {
        let mut out = device.zeros(12)?;
        device.launch(
            12,
            match_then_wait(&device.upload(&Vec::from_iter(0..12))?, &mut out),
        )?;
        assert_eq!(
            out.to_vec()?,
            Vec::from_iter((0..12).map(|l| [totals[11 - l], even(l)]))
        );
        Ok(())
    });
}
