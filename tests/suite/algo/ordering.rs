//! Scans in place, sorts by a function, and searches, against std.

use lanefold::{algo, prelude::*};

use super::{Affine, affine, compose, rng};
use crate::support::{assert_error, each_device};
use proptest::prelude::Rng;

fn random(len: usize) -> Vec<u32> {
    let mut rng = rng();
    (0..len).map(|_| rng.next_u32()).collect()
}

#[test]
fn a_scan_in_place_keeps_the_order() {
    each_device(|device| {
        for len in [0, 1, 9001] {
            let mut host = Vec::from_iter(random(len).into_iter().map(affine));
            let mut x = device.upload(&host)?;
            algo::inclusive_scan_in_place(
                &mut x,
                device_fn!(|f: Affine, g: Affine| compose(f, g)),
            )?;
            (1..len).for_each(|i| host[i] = compose(host[i - 1], host[i]));
            assert!(x.to_vec()? == host, "{len}");
        }
        Ok(())
    });
}

#[test]
fn a_sort_by_a_function_is_stable_and_loses_nothing_to_nans() {
    each_device(|device| {
        let less = device_fn!(|a: (f32, u32), b: (f32, u32)| a.0 < b.0);
        let longest = if device.info().kind == DeviceKind::Checker {
            300
        } else {
            20_001
        };
        for len in [0, 1, 16, 17, 100, longest] {
            let mut host = Vec::from_iter(
                random(len)
                    .into_iter()
                    .map(|it| (it % 50) as f32)
                    .zip(0u32..),
            );
            let mut x = device.upload(&host)?;
            algo::sort_by(&mut x, less)?;
            host.sort_by(|a, b| a.0.total_cmp(&b.0));
            assert!(x.to_vec()? == host, "{len}");

            host.sort_by_key(|it| it.1);
            host.iter_mut().step_by(3).for_each(|it| it.0 = f32::NAN);
            x.write(&host)?;
            algo::sort_by(&mut x, less)?;
            let mut found = Vec::from_iter(x.to_vec()?.into_iter().map(|it| it.1));
            found.sort_unstable();
            assert!(found.into_iter().eq(0..len as u32), "{len}");
        }
        Ok(())
    });
}

#[test]
fn indices_sort_stably_and_a_search_finds_the_first_place() {
    each_device(|device| {
        for len in [0, 700] {
            let mut host = Vec::from_iter(random(len).into_iter().map(|it| it as u8));
            let x = device.upload(&host)?;
            let mut expected = Vec::from_iter(0..len as u64);
            expected.sort_by_key(|&i| host[i as usize]);
            assert_eq!(
                (algo::argsort(&x)?.to_vec()?, x.to_vec()?),
                (expected, host.clone())
            );

            host.sort_unstable();
            let (wanted, mut out) = (Vec::from_iter(0..=255), device.zeros(256)?);
            let sorted = device.upload(&host)?;
            algo::search_sorted(&sorted, &device.upload(&wanted)?, &mut out)?;
            let place = |wanted: &u8| host.partition_point(|it| it < wanted) as u64;
            assert_eq!(out.to_vec()?, Vec::from_iter(wanted.iter().map(place)));
            assert_error(algo::search_sorted(&sorted, &x, &mut out), &["found 256"]);
        }
        Ok(())
    });
}
