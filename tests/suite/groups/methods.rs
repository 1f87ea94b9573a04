//! Every method of every kind of group, against the host model, in uniform and divergent code.

use lanefold::prelude::*;

use super::model::{self, Case};
use crate::support::*;

pub const KINDS: usize = 9;
pub const ROUNDS: usize = 3;

/// What an item does in one round.
pub const CALL: u8 = 0;
pub const SKIP: u8 = 1;
pub const CONTINUE: u8 = 2;
pub const BREAK: u8 = 3;
pub const RETURN: u8 = 4;

/// The map `x -> m * x + c`. Composing them is associative, and does not commute.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
pub struct Affine(pub u32, pub u32);

#[device]
pub fn compose(first: Affine, then: Affine) -> Affine {
    Affine(first.0 * then.0, first.1 * then.0 + then.1)
}

/// What one item learnt in one round.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
pub struct Seen {
    /// `local_id`, `local_range`, `group_id` and `group_range`.
    pub ids: [usize; 4],
    /// `leader`, `any`, `all` and `none`.
    pub votes: [bool; 4],
    /// `broadcast`, `shuffle`, and the shuffles by xor, up and down.
    pub moved: (u32, u32, u32, u32, u32),
    /// `reduce` and both scans.
    pub folded: [Affine; 3],
    /// The same by operators that drivers have instructions for.
    pub simple: [u32; 3],
    /// A ballot's `count`, `contains` and `bits`.
    pub ballot: (usize, bool, u64),
}

#[device]
fn probe<G: Group>(g: G, v: u32) -> Seen {
    let (map, k) = (Affine(v | 1, v), v as usize);
    Seen {
        ids: [g.local_id(), g.local_range(), g.group_id(), g.group_range()],
        votes: [
            g.leader(),
            g.any(v.is_multiple_of(7)),
            g.all(v % 7 != 1),
            g.none(v % 7 == 2),
        ],
        moved: (
            g.broadcast(v, 1),
            g.shuffle(v, k % (g.local_range() + 2)),
            g.shuffle_xor(v, 3),
            g.shuffle_up(v, if k % 11 == 0 { usize::MAX } else { k % 3 }),
            g.shuffle_down(v, if k % 11 == 1 { usize::MAX } else { 2 }),
        ),
        folded: [
            g.reduce(map, compose),
            g.inclusive_scan(map, compose),
            g.exclusive_scan(map, Affine(3, v), compose),
        ],
        simple: [
            g.reduce(v, u32::max),
            g.inclusive_scan(v, |a, b| a ^ b),
            g.exclusive_scan(v, 5, |a, b| a + b),
        ],
        ballot: (0, false, 0),
    }
}

#[device]
fn probe_lanes<G: LaneGroup>(g: G, v: u32) -> Seen {
    g.barrier();
    let (mut seen, mask) = (probe(g, v), g.ballot(v.is_multiple_of(3)));
    seen.ballot = (mask.count(), mask.contains(v as usize % 6), mask.bits());
    seen
}

/// Calls `call` in each round that the script says so, and gives whether the item goes on.
#[device]
fn follow(script: [u8; ROUNDS], out: &mut [Seen], call: impl Fn(usize) -> Seen) -> bool {
    let first = global_linear_id() * ROUNDS;
    // The compiler does not know the count, so the loop stays one.
    for round in 0..(out.len() / global_linear_range()).min(ROUNDS) {
        let action = script[round];
        if action == CONTINUE {
            continue;
        } else if action == BREAK {
            break;
        } else if action == RETURN {
            return false;
        }
        if action == CALL {
            out[first + round] = call(round);
        }
    }
    true
}

/// Most partitions are made before the rounds, so that some of their members take no part.
#[device]
fn exercise<const W: usize, const HALF: usize>(
    kind: usize,
    v: u32,
    script: [u8; ROUNDS],
    out: &mut [Seen],
) -> bool {
    let (sg, value) = (subgroup(), |round: usize| v + round as u32);
    if kind == 0 {
        follow(script, out, |round| probe(work_group(), value(round)))
    } else if kind == 1 {
        follow(script, out, |round| probe_lanes(sg, value(round)))
    } else if kind == 2 {
        let g = sg.chunked_partition::<HALF>();
        follow(script, out, |round| probe_lanes(g, value(round)))
    } else if kind == 3 {
        let quad = sg.chunked_partition::<W>().chunked_partition::<4>();
        let g = quad.chunked_partition::<2>();
        follow(script, out, |round| probe_lanes(g, value(round)))
    } else if kind == 4 {
        let g = sg
            .binary_partition(!v.is_multiple_of(3))
            .binary_partition(v % 5 < 3);
        follow(script, out, |round| probe_lanes(g, value(round)))
    } else if kind == 5 {
        let g = Fragment::from(sg.chunked_partition::<HALF>());
        follow(script, out, |round| probe_lanes(g, value(round)))
    } else if kind == 6 {
        follow(script, out, |round| {
            probe_lanes(sg.entangle(), value(round))
        })
    } else if kind == 7 {
        let g = sg.chunked_partition::<4>();
        follow(script, out, |round| {
            probe_lanes(g.binary_partition(value(round) % 4 != 0), value(round))
        })
    } else {
        follow(script, out, |round| {
            let g = sg.entangle().binary_partition(value(round) % 4 != 0);
            probe_lanes(g, value(round))
        })
    }
}

/// After the rounds, those that have not returned meet again and count one another.
#[kernel(subgroup_size = W)]
fn methods<const W: usize, const HALF: usize>(
    #[specialize] kind: usize,
    #[specialize] diverges: bool,
    x: &[u32],
    scripts: &[[u8; ROUNDS]],
    out: &mut [Seen],
    left: &mut [usize],
) {
    let i = global_linear_id();
    let script = if diverges { scripts[i] } else { [CALL; ROUNDS] };
    if !exercise::<W, HALF>(kind, x[i], script, out) {
        return;
    }
    left[i] = match kind {
        0 => work_group().reduce(1, |a, b| a + b),
        _ => subgroup().ballot(true).count(),
    };
}

fn run(device: &Device, case: &Case) -> lanefold::Result<(Vec<Seen>, Vec<usize>)> {
    let (x, scripts) = (device.upload(&case.values)?, device.upload(&case.scripts)?);
    let (mut out, mut left) = (device.zeros(x.len() * ROUNDS)?, device.zeros(x.len())?);
    macro_rules! at_width {
        ($($width:literal)*) => {
            match case.width {
                $($width => methods::<$width, { $width / 2 }>(case.kind, case.diverges, &x, &scripts, &mut out, &mut left),)*
                _ => unreachable!(),
            }
        };
    }
    device.launch(case.range, at_width!(4 8 16 32 64))?;
    Ok((out.to_vec()?, left.to_vec()?))
}

/// Runs the cases with these numbers, and describes each that differs from the model.
pub fn check(device: &Device, numbers: impl IntoIterator<Item = usize>) -> Outcome {
    let mut faults = Vec::new();
    for number in numbers {
        let case = Case::new(number);
        let (found, left) = run(device, &case)?;
        let expected = model::expected(&case);
        if let Some(k) = (0..found.len()).find(|&k| found[k] != expected[k]) {
            let (item, round, found, expected) = (k / ROUNDS, k % ROUNDS, found[k], expected[k]);
            faults.push(format!(
                "{number}: {case}: item {item}, round {round}:\n{found:?}, not\n{expected:?}"
            ));
        } else if left != model::left(&case) {
            faults.push(format!("{number}: {case}: those left count {left:?}"));
        }
    }
    anyhow::ensure!(faults.is_empty(), faults.join("\n"));
    Ok(())
}

/// The first 9 cases have each kind, width and shape, and `LANEFOLD_TEST_SCALE=50` runs all 450.
/// `LANEFOLD_TEST_SEED` is the number of the first.
#[test]
fn every_method_matches_the_model() {
    let first = std::env::var("LANEFOLD_TEST_SEED").map_or(0, |text| text.parse().unwrap());
    each_device(|device| check(device, (first..).take(scaled(KINDS).min(model::CASES))));
}

/// A work-group and a subgroup of 32 lanes, whose kernels keep many conditions in registers.
pub const CROWDED: [usize; 2] = [63, 163];

#[test]
fn integers_reduce_among_many_conditions() {
    each_device(|device| check(device, CROWDED));
}

/// The modulus differs between chunks, so no item may apply the operator for another chunk.
#[kernel(group = 128, subgroup_size = 64)]
fn modular_sums(moduli: &[u32], out: &mut [[u32; 2]]) {
    let (g, l) = (subgroup().chunked_partition::<8>(), local_linear_id());
    let (own, common) = (moduli[l / 8], moduli[0]);
    let wrap = |sum: u32, modulus: u32| if sum < modulus { sum } else { sum - modulus };
    if l != 0 {
        out[l] = [
            g.reduce(5, |a, b| wrap(a + b, own)),
            g.reduce(5, |a, b| wrap(a + b, common)),
        ];
    }
}

#[test]
fn an_operator_may_capture_its_own_groups_values() {
    each_device(|device| {
        let moduli: Vec<u32> = (11..27).collect();
        let mut out = device.zeros(128)?;
        device.launch(128, modular_sums(&device.upload(&moduli)?, &mut out))?;
        let total = |l: usize| if l < 8 { 35 } else { 40 };
        let sums = (1..128).map(|l| [total(l) % moduli[l / 8], total(l) % moduli[0]]);
        assert_eq!(out.to_vec()?[1..], sums.collect::<Vec<_>>());
        Ok(())
    });
}

/// Each fragment's leader reserves room for all of it.
#[kernel]
fn compact(x: &[u32], len: &[Atomic<u32>], out: &mut [u32]) {
    let v = x[global_linear_id()];
    if !v.is_multiple_of(3) {
        return;
    }
    let g = opportunistic_group();
    assert!(g.group_id() == 0 && g.group_range() == 1);
    let start = if g.leader() {
        len[0].fetch_add(g.local_range() as u32, Relaxed)
    } else {
        0
    };
    out[g.broadcast(start, 0) as usize + g.local_id()] = v;
}

#[test]
fn an_opportunistic_group_shares_one_atomic() {
    each_device(|device| {
        let x = device.upload(&(0..1000).collect::<Vec<u32>>())?;
        let (mut len, mut out) = (device.zeros::<u32>(1)?, device.zeros::<u32>(334)?);
        device.launch(1000, compact(&x, &mut len, &mut out))?;
        let mut found = out.to_vec()?;
        found.sort_unstable();
        assert_eq!(found, (0..1000).step_by(3).collect::<Vec<u32>>());
        Ok(())
    });
}

#[kernel(group = 16, subgroup_size = 8)]
fn checked_sum(x: &[u8], out: &mut [u8]) {
    let i = global_linear_id();
    out[i] = subgroup().reduce(x[i], |a, b| a.checked_add(b).expect("the sum overflows"));
}

#[test]
fn an_operator_may_panic() {
    each_device(|device| {
        let mut out = device.zeros::<u8>(13)?;
        device.launch(13, checked_sum(&device.upload(&[30; 13])?, &mut out))?;
        assert_eq!(out.to_vec()?, [[240; 8].as_slice(), &[150; 5]].concat());
        device.launch(13, checked_sum(&device.upload(&[40; 13])?, &mut out))?;
        assert_error(device.sync(), &["the sum overflows"]);
        Ok(())
    });
}
