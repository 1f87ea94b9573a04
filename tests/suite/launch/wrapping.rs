//! The proof against `checker`, with arguments that are huge or make an index wrap.

use lanefold::prelude::*;
use proptest::prelude::*;

use super::{planned, seeded};
use crate::support::*;

/// Each `form` is one way to index. An item stops at its first failure, so one runs at a time.
#[kernel]
fn index(#[specialize] form: u32, a: usize, b: usize, c: usize, x: &[u32], y: &mut [u32]) {
    let [i, j] = global_id();
    y[global_linear_id()] = match form {
        0 => x[i * a + j * b + c],
        1 => x[(i - a) * b - j],
        2 => x[((i as u32 * a as u32 + b as u32) as i32 as usize) + j],
        3 => x[(i * a + j) % b + c],
        4 => x[(i + a).min(j * b) + c],
        5 => x[((i << (a % 70)) >> (b % 70)) & c],
        6 if i + a < b => x[i + c],
        7 if (i * a) as u8 >= b as u8 => x[(i * a - b) as u8 as usize],
        8 => x[((i as isize - a as isize) / b as isize) as usize],
        9 => {
            let (mut k, mut sum, mut turns) = (i + a, 0, 0);
            while k < b && turns < 4 {
                sum += x[k - c];
                k += a;
                turns += 1;
            }
            sum
        }
        _ => 0,
    };
}

fn number(rng: &mut impl Rng) -> usize {
    let small = rng.random_range(0..6usize);
    match rng.random_range(0..8) {
        0 => !small,
        1 => (1usize << [8, 31, 32, 62, 63][rng.random_range(0..5)]) - 2 + small,
        _ => small,
    }
}

/// What a launch wrote, and whether it failed.
fn run(
    device: &Device,
    range: NdRange,
    form: u32,
    [a, b, c, len]: [usize; 4],
) -> anyhow::Result<(Vec<u32>, bool)> {
    let x = device.upload(&Vec::from_iter(1..=len as u32))?;
    let mut y = device.zeros::<u32>(16)?;
    device.launch(range, index(form, a, b, c, &x, &mut y))?;
    let failed = device.sync().is_err();
    assert_eq!(y.to_vec().is_err(), failed);
    y.clear_failure();
    Ok((y.to_vec()?, failed))
}

fn case(seed: usize) -> (NdRange, u32, [usize; 4]) {
    let rng = &mut seeded(seed);
    let spans = [0, 1].map(|_| {
        let start = if rng.random() {
            0
        } else {
            number(rng).min(usize::MAX - 4)
        };
        start..start + rng.random_range(1..=4)
    });
    let numbers = [
        number(rng),
        number(rng),
        number(rng),
        rng.random_range(0..40),
    ];
    (spans.into(), seed as u32 % 10, numbers)
}

#[test]
fn a_launch_that_checker_fails_keeps_a_check() {
    planned(|| {
        let (checker, target) = (open("checker"), Target::opencl());
        let (mut failed, mut proved) = (0, 0);
        for seed in 0..scaled(400) {
            let (range, form, numbers @ [a, b, c, len]) = case(seed);
            let (x, mut y) = (checker.zeros::<u32>(len)?, checker.zeros::<u32>(16)?);
            let plan = target.plan(range, &index(form, a, b, c, &x, &mut y))?;
            let can_fail = plan.dispatches()[0].variant.can_fail();
            let fails = run(&checker, range, form, numbers)?.1;
            assert!(can_fail || !fails, "form {form}, {numbers:?}: {plan}");
            failed += usize::from(fails);
            proved += usize::from(!can_fail);
        }
        assert!(
            failed.min(proved) > scaled(400) / 5,
            "{failed} failed, {proved} proved"
        );
        Ok(())
    });
}

#[test]
fn drivers_fail_the_same_items_as_checker() {
    let checker = open("checker");
    each_driver(|device| {
        for seed in 0..scaled(10) {
            let (range, form, numbers) = case(seed);
            let range = range.group([4, 4]);
            let expected = run(&checker, range, form, numbers)?;
            assert_eq!(
                run(device, range, form, numbers)?,
                expected,
                "{range:?}, form {form}, {numbers:?}"
            );
        }
        Ok(())
    });
}
