//! Every item runs once and sees the right ids, at every rank and under every mapping.

use lanefold::prelude::*;
use proptest::prelude::*;

use super::seeded;
use crate::support::*;

/// The words that an item stores: six kinds of id by index and linear, and a count of its visits.
const fn words(rank: usize) -> usize {
    6 * (rank + 1) + 1
}

#[device]
fn store_ids<const N: usize>(out: &mut [usize]) {
    let ids: [[usize; N]; 6] = [
        global_id(),
        local_id(),
        group_id(),
        global_range(),
        local_range(),
        group_range(),
    ];
    let linear = [
        global_linear_id(),
        local_linear_id(),
        group_linear_id(),
        global_linear_range(),
        local_linear_range(),
        group_linear_range(),
    ];
    let first = global_linear_id() * (6 * (N + 1) + 1);
    for kind in 0..6 {
        for axis in 0..N {
            out[first + kind * (N + 1) + axis] = ids[kind][axis];
        }
        out[first + kind * (N + 1) + N] = linear[kind];
    }
    out[first + 6 * (N + 1)] += 1;
}

#[kernel]
pub fn by_rows<const N: usize>(out: &mut [usize]) {
    store_ids::<N>(out);
}

#[kernel(column_major)]
fn by_columns<const N: usize>(out: &mut [usize]) {
    store_ids::<N>(out);
}

/// `axes` has the fastest first.
fn expected(start: &[usize], extents: &[usize], group: &[usize], axes: &[usize]) -> Vec<usize> {
    let each = |f: &dyn Fn(usize) -> usize| Vec::from_iter((0..extents.len()).map(f));
    let linear =
        |id: &[usize], range: &[usize]| axes.iter().rfold(0, |sum, &k| sum * range[k] + id[k]);
    let groups = each(&|k| extents[k].div_ceil(group[k]));
    let mut all = Vec::new();
    for item in 0..extents.iter().product() {
        let (mut at, mut rest) = (vec![0; extents.len()], item);
        for &k in axes {
            (at[k], rest) = (rest % extents[k], rest / extents[k]);
        }
        let (local, tile) = (each(&|k| at[k] % group[k]), each(&|k| at[k] / group[k]));
        all.extend(each(&|k| start[k] + at[k]).into_iter().chain([item]));
        all.extend(local.iter().chain(&[linear(&local, group)]));
        all.extend(tile.iter().chain(&[linear(&tile, &groups)]));
        for range in [extents, group, &groups] {
            all.extend(range.iter().chain(&[range.iter().product()]));
        }
        all.push(1);
    }
    all
}

fn check<const N: usize>(device: &Device) -> Outcome {
    // Each rank meets every mapping, both orders, and a given and a tuned group.
    for case in (3 * N..).take(scaled(3)) {
        let rng = &mut seeded(N * 1000 + case);
        let columns = case % 2 == 1;
        let axes = Vec::from_iter((0..N).map(|k| if columns { k } else { N - 1 - k }));
        let mapping = [None, Some(Mapping::Folded), Some(Mapping::Linear)][case % 3];
        let given = (case / 2).is_multiple_of(2);
        let most: usize = [0, 300, 20, 7, 4, 3, 2, 2, 2][N];
        let mut group = [1; N];
        for &k in &axes[..if mapping == Some(Mapping::Folded) {
            N.min(3)
        } else {
            N.min(5)
        }] {
            group[k] = rng.random_range(1..=(most / 4).max(2));
        }
        let even = rng.random_bool(0.4);
        let extents = group.map(|size| {
            rng.random_range(1..=most)
                .next_multiple_of(if even { size } else { 1 })
        });
        let offset = rng.random_bool(0.5);
        let start = [0; N].map(|_| if offset { rng.random_range(0..9) } else { 0 });
        let mut range = NdRange::new(std::array::from_fn::<_, N, _>(|k| {
            start[k]..start[k] + extents[k]
        }));
        if given {
            range = range.group(group);
        }
        if let Some(mapping) = mapping {
            range = range.mapping(mapping);
        }
        let mut out = device.zeros::<usize>(extents.iter().product::<usize>() * words(N))?;
        match columns {
            true => device.launch(range, by_columns::<N>(&mut out))?,
            false => device.launch(range, by_rows::<N>(&mut out))?,
        }
        let found = out.to_vec()?;
        let seen = &found[4 * (N + 1)..][..N];
        assert!(
            !given || seen == group,
            "{range:?} ran in groups of {seen:?}"
        );
        assert!(
            found == expected(&start, &extents, seen, &axes),
            "{range:?}, case {case}"
        );
    }
    Ok(())
}

#[test]
fn ids_are_right_at_ranks_1_to_4() {
    each_device(|device| {
        [check::<1>, check::<2>, check::<3>, check::<4>]
            .iter()
            .try_for_each(|check| check(device))
    });
}

#[test]
fn ids_are_right_at_ranks_5_to_8() {
    each_device(|device| {
        [check::<5>, check::<6>, check::<7>, check::<8>]
            .iter()
            .try_for_each(|check| check(device))
    });
}

#[test]
fn the_plan_gives_the_group_size_that_the_kernel_sees() {
    each_driver(|device| {
        let mut out = device.zeros::<usize>(40 * 70 * words(2))?;
        let plan = device.plan([40, 70], &by_rows::<2>(&mut out))?;
        device.launch([40, 70], by_rows::<2>(&mut out))?;
        assert!(
            out.to_vec()? == expected(&[0, 0], &[40, 70], plan.group_size(), &[1, 0]),
            "{plan}"
        );
        Ok(())
    });
}
