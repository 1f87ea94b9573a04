//! Launches large enough for every pass to apply, with the passes and without.

use lanefold::prelude::*;

use super::plans::{scale, stencil};
use super::{planned, said};
use crate::support::*;

#[kernel]
fn gather(x: &[f32], idx: &[u32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] += x[idx[i] as usize];
}

#[kernel]
fn accumulate(x: &View<f32, 2>, y: &mut View<f32, 2>) {
    let i: [usize; 2] = global_id();
    y[i] += x[i];
}

#[kernel]
fn reverse_fours(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    for k in 0..4 {
        y[4 * i + k] = x[4 * i + 3 - k];
    }
}

const LEN: usize = 600_000;

fn results_are_the_hosts(device: &Device) -> Outcome {
    let values = Vec::from_iter((0..LEN).map(|n| (n % 4099) as f32));
    let x = device.upload(&values)?;
    let mut y = device.zeros::<f32>(LEN)?;
    let check = |y: &mut Buffer<f32>, what: &str, expected: &dyn Fn(usize) -> f32| -> Outcome {
        let wrong = y
            .to_vec()?
            .into_iter()
            .enumerate()
            .find(|&(n, found)| found != expected(n));
        assert_eq!(wrong, None, "{what}");
        Ok(y.fill(0.0)?)
    };

    for (skip, shape) in [
        (0, [9, 15, 33, 127]),
        (1, [9, 15, 33, 127]),
        (0, [590_001, 1, 1, 1]),
    ] {
        let len = shape.iter().product();
        device.launch(
            shape,
            scale(
                2.0,
                &x.slice(skip..LEN)?.view(shape)?,
                &mut y.view_mut(shape)?,
            ),
        )?;
        check(&mut y, "scale", &|n| {
            if n < len { 2.0 * values[n + skip] } else { 0.0 }
        })?;
    }

    let [h, w, c] = [403, 461, 3];
    device.launch(
        [1..h - 1, 1..w - 1, 0..c],
        stencil(&x.view([h, w, c])?, &mut y.view_mut([h, w, c])?),
    )?;
    check(
        &mut y,
        "stencil",
        &|n| match (1..h - 1).contains(&(n / c / w)) && (1..w - 1).contains(&(n / c % w)) {
            true => values[n - w * c] + values[n + w * c] + values[n - c] + values[n + c],
            false => 0.0,
        },
    )?;

    // Rows of every kind: too short for a vector, of whole ones, with a tail, and very long.
    for [h, w] in [
        [150_000, 3],
        [9, 7],
        [9, 8],
        [9, 31],
        [9, 33],
        [9, 44],
        [9, 95],
        [3, 40_020],
    ] {
        let (from, mut to) = (x.view([h, w + 1])?, y.view_mut([h, w + 1])?);
        device.launch([h, w], scale(2.0, &from, &mut to))?;
        if w > 3 {
            device.launch([h, w], accumulate(&from, &mut to))?;
        }
        let factor = if w > 3 { 3.0 } else { 2.0 };
        let inside = |n: usize| n < h * (w + 1) && n % (w + 1) < w;
        check(&mut y, "rows", &|n| {
            if inside(n) { factor * values[n] } else { 0.0 }
        })?;
    }

    device.launch(LEN / 4, reverse_fours(&x, &mut y))?;
    check(&mut y, "fours", &|n| values[n ^ 3])?;

    // One item fails, and its neighbours in the same hardware item must run exactly once.
    let mut indices = Vec::from_iter((0..LEN as u32).rev());
    indices[1001] = 700_000;
    let few = Vec::from_iter(
        indices
            .iter()
            .map(|&index| if index < 700_000 { index % 4096 } else { index }),
    );
    device.launch(
        LEN,
        gather(&x.slice(0..4096)?, &device.upload(&few)?, &mut y),
    )?;
    assert_error(
        device.sync(),
        &["1001", "the len is 4096 but the index is 700000"],
    );
    assert!(y.to_vec().is_err());
    y.clear_failure();
    check(&mut y, "lookup", &|n| {
        if n == 1001 {
            0.0
        } else {
            values[(LEN - 1 - n) % 4096]
        }
    })?;
    device.launch(LEN, gather(&x, &device.upload(&indices)?, &mut y))?;
    assert_error(
        device.sync(),
        &["1001", "the len is 600000 but the index is 700000"],
    );
    assert!(y.to_vec().is_err());
    y.clear_failure();
    check(&mut y, "gather", &|n| {
        if n == 1001 { 0.0 } else { values[LEN - 1 - n] }
    })
}

#[test]
fn large_launches_are_right_with_every_pass() {
    each_driver(results_are_the_hosts);
}

#[test]
fn large_launches_are_right_with_no_pass() {
    in_child("off", &[("LANEFOLD_DISABLE", "all")], || {
        each_driver(|device| {
            let (x, mut y) = (device.zeros::<f32>(4)?, device.zeros::<f32>(4)?);
            let plan = device.plan(1, &reverse_fours(&x, &mut y))?;
            assert_eq!(said(&plan, "checks"), "0 proved, 2 kept");
            results_are_the_hosts(device)
        });
        Ok(())
    });
}

#[test]
fn an_unknown_cpu_driver_gets_loops_only_around_a_light_kernel() {
    #[kernel]
    fn spread(x: &[f32], y: &mut [[f32; 32]]) {
        let i = global_linear_id();
        for k in 0..32 {
            y[i][k] = x[i] / (k as f32 + 1.0);
        }
    }
    planned(|| {
        let device = open("checker");
        let (x, mut y) = (device.zeros::<f32>(20)?, device.zeros::<[f32; 32]>(20)?);
        let plan = Target::opencl().plan(20, &spread(&x, &mut y))?;
        assert_eq!(said(&plan, "work"), "1 item for each hardware item");
        let mut y = device.zeros::<f32>(300)?;
        let (x, field) = (device.zeros::<f32>(300)?, [10, 10, 3]);
        let plan = Target::opencl().plan(
            [1..9, 1..9, 0..3],
            &stencil(&x.view(field)?, &mut y.view_mut(field)?),
        );
        assert!(said(&plan?, "work").contains("loops"));
        Ok(())
    });
}
