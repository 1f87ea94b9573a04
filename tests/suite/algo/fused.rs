//! `reduce!`: its order, its ids, what it writes and how it fails.

use lanefold::{Error, prelude::*};

use super::{Affine, affine, compose};
use crate::support::{assert_error, each_device, each_driver};

/// Something of each id that the closure can ask for.
#[device]
fn mix(at: [usize; 3], linear: usize, extents: [usize; 3], items: usize) -> Affine {
    let id = at[0] * 1_000_003 + at[1] * 1009 + at[2] + 7 * linear + extents[1] * items;
    affine((id as u32).wrapping_mul(0x9e37_79b9))
}

#[test]
fn values_combine_in_the_order_of_their_linear_ids() {
    each_device(|device| {
        let longest = if device.info().kind == DeviceKind::Checker {
            3
        } else {
            260
        };
        for extents in [
            [2, 0, 3],
            [1, 1, 1],
            [3, 5, 7],
            [2, 32, 32],
            [longest, 37, 61],
            [5, 700, 1],
        ] {
            let (start, items) = ([1, 0, 4], extents.iter().product());
            let at = |i: usize| {
                [
                    1 + i / extents[2] / extents[1],
                    i / extents[2] % extents[1],
                    4 + i % extents[2],
                ]
            };
            let expected = (0..items)
                .map(|i| mix(at(i), i, extents, items))
                .fold((3, 5), compose);
            let range = [0, 1, 2].map(|k| start[k]..start[k] + extents[k]);
            let found = reduce!(device, range, (3, 5), |f, g| compose(f, g), |[i, j, k]| {
                mix(
                    [i, j, k],
                    global_linear_id(),
                    global_range(),
                    global_linear_range(),
                )
            })?;
            assert_eq!(found, expected, "{extents:?}");
        }
        Ok(())
    });
}

#[test]
fn an_update_and_its_norm_take_one_pass() {
    each_device(|device| {
        let [h, w] = [70, 45];
        let mut host = Vec::from_iter((0..h * w).map(|i| (i % 7) as f32));
        let mut r = device.upload(&host)?.into_shape([h, w])?;
        let q = device.upload(&vec![2.0f32; h * w])?.into_shape([h, w])?;
        let (mut runs, mut out) = (device.zeros::<u32>(1)?, device.zeros::<f32>(1)?);
        let alpha = 0.5;
        reduce_into!(
            device,
            [1..h - 1, 1..w - 1],
            &mut out,
            0.0,
            |a, b| a + b,
            |at| {
                runs[0].fetch_add(1, Relaxed);
                r[at] -= alpha * q[at];
                r[at] * r[at]
            }
        )?;
        let mut norm = 0.0;
        for i in (w..(h - 1) * w).filter(|i| (1..w - 1).contains(&(i % w))) {
            host[i] -= 1.0;
            norm += host[i] * host[i];
        }
        assert_eq!((r.to_vec()?, out.to_vec()?), (host, vec![norm]));
        assert_eq!(runs.to_vec()?, [68 * 43]);
        Ok(())
    });
}

#[test]
fn neighbours_cancel_before_they_can_overflow() {
    each_driver(|device| {
        let signs = [f32::MAX, -f32::MAX];
        let total = reduce!(device, 100_000, 1.0f32, |a, b| a + b, |i| signs[i % 2])?;
        assert_eq!(total, 1.0);
        Ok(())
    });
}

#[test]
fn a_closure_may_use_its_group_and_an_operator_may_be_a_path() {
    each_device(|device| {
        let range = NdRange::new(10).group(4);
        let most = reduce!(device, range, 0, usize::max, |i| {
            work_group().reduce(i, |a, b| a + b) + local_linear_id()
        })?;
        assert_eq!(most, 4 + 5 + 6 + 7 + 3);
        Ok(())
    });
}

#[test]
fn failures_name_the_closures_item_and_refusals_write_nothing() {
    each_device(|device| {
        let x = NdBuffer::<u32, 2>::zeros(device, [60, 50])?;
        let add = device_fn!(|a: u32, b: u32| a + b);
        let failed = reduce!(device, [1..60, 2..50], 0, add, |at| {
            assert!(x[at] > 0 || at != [47, 13]);
            x[at]
        });
        let Err(Error::Kernel(failure)) = failed else {
            panic!("{failed:?}");
        };
        assert_eq!(
            (&failure.kernel[..], &failure.item[..]),
            ("reduce!", &[47, 13][..])
        );
        assert!(failure.file.ends_with("fused.rs"));

        let (mut y, mut out) = (device.upload(&[9u32])?, device.upload(&[1u32, 2])?);
        let racing = reduce!(device, 3, 0, add, |i| {
            y[0] += i as u32 + 1;
            1
        });
        assert_error(racing, &["`reduce!`", "data race on `y`"]);
        assert_error(reduce!(device, 5, 0, add, |at| x[at]), &["rank"]);
        assert_error(
            reduce_into!(device, 5, &mut out, 0, add, || 1),
            &["expected 1", "found 2"],
        );
        assert_eq!((y.to_vec()?, out.to_vec()?), (vec![9], vec![1, 2]));
        Ok(())
    });
}
