//! How a kernel's panic reaches the host: at the next `sync`, and through marks on buffers.

use std::thread;

use lanefold::Error;
use lanefold::prelude::*;
use lanefold_runtime::hooks;

use super::kernels::{STORE_LINE, add, double, fail, store};
use crate::support::{assert_error, each_device, each_driver};

const MESSAGE: &str = "index out of bounds: the len is 64 but the index is 300";

#[test]
fn sync_returns_a_failure_once_and_leaves_its_buffers_failed() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        let at = device.upload(&[0, 300, 2])?;
        device.launch(3, store(&at, 99, &mut y))?;
        let Err(Error::Kernel(failure)) = device.sync() else {
            panic!("the launch failed");
        };
        assert_eq!(
            (&*failure.kernel, failure.line, &*failure.item),
            ("store", STORE_LINE, &[1][..])
        );
        assert!(failure.file.ends_with("kernels.rs"));
        assert_eq!(failure.message, MESSAGE);
        device.sync()?;

        assert_eq!(at.to_vec()?, [0, 300, 2]);
        let mut out = [7; 64];
        assert_error(
            y.read(&mut out),
            &["`store`", &format!("kernels.rs:{STORE_LINE}"), MESSAGE],
        );
        assert_eq!(out, [7; 64]);
        y.clear_failure();
        assert_eq!(y.to_vec()?[..4], [99, 0, 99, 0]);

        fail(device, &mut y)?;
        assert_error(y.slice(5..6)?.to_vec(), &[MESSAGE]);
        y.clear_failure();
        y.to_vec()?;
        assert_error(device.time(|| Ok(())), &[MESSAGE]);
        Ok(device.sync()?)
    });
}

#[test]
fn every_read_of_every_part_fails_in_every_thread() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(8)?;
        let at = device.upload(&[0, 1, 2, 3, 4, 5, 300, 7])?;
        device.launch(8, store(&at, 7, &mut y))?;
        let read_all_ways = || {
            let (front, back) = y.split_at(4).unwrap();
            for part in [front, back, y.as_slice(), y.slice(2..2).unwrap()] {
                assert_error(part.to_vec(), &["work-item [6]"]);
                assert_error(part.read(&mut vec![0; part.len()]), &["work-item [6]"]);
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(read_all_ways))));
        read_all_ways();
        assert_error(device.sync(), &["work-item [6]"]);
        read_all_ways();
        y.clear_failure();
        assert_eq!(y.to_vec()?, [7, 7, 7, 7, 7, 7, 0, 7]);
        Ok(())
    });
}

#[test]
fn clear_failure_covers_one_buffer_and_the_launches_before_it() {
    each_device(|device| {
        let [mut y, mut before, mut after] = [(); 3].map(|()| device.zeros::<u32>(64).unwrap());
        fail(device, &mut y)?;
        before.copy_from(&y)?;
        y.clear_failure();
        device.launch(64, double(&y, &mut after))?;
        assert_eq!((y.to_vec()?, after.to_vec()?), (vec![0; 64], vec![0; 64]));
        assert_error(before.to_vec(), &[MESSAGE]);
        assert_error(device.sync(), &[MESSAGE]);

        y.clear_failure();
        fail(device, &mut y)?;
        assert_error(y.to_vec(), &[MESSAGE]);
        // A read does not keep the failure from passing on.
        device.launch(64, double(&y, &mut after))?;
        assert_error(after.to_vec(), &[MESSAGE]);
        Ok(())
    });
}

#[test]
fn a_buffer_can_be_overwritten_in_parts() {
    each_device(|device| {
        let (ones, mut bad) = (device.upload(&[1u32; 64])?, device.zeros::<u32>(64)?);
        let mut y = device.zeros::<u32>(64)?;
        fail(device, &mut bad)?;
        for reads_between in [false, true] {
            fail(device, &mut y)?;
            y.slice_mut(40..)?.fill(1)?;
            y.slice_mut(..20)?.write(&[1; 20])?;
            y.slice_mut(10..39)?.copy_from(&ones.slice(..29)?)?;
            if reads_between {
                assert_error(y.slice(..1)?.to_vec(), &[MESSAGE]);
            }
            y.slice_mut(39..40)?.fill(1)?;
            assert_eq!(y.to_vec()?, [1; 64]);
        }

        // What is overwritten counts only until failed data can reach the buffer again.
        type Spoil = fn(&mut Buffer<u32>, &Buffer<u32>) -> lanefold::Result<()>;
        let spoils: [Spoil; 4] = [
            |y, bad| fail(bad.device(), y),
            |y, bad| bad.device().launch(64, add(1, y)),
            |y, bad| y.slice_mut(..32)?.copy_from(&bad.slice(..32)?),
            |y, _| {
                let (mut front, back) = y.split_at_mut(32)?;
                front.copy_from(&back)
            },
        ];
        for spoil in spoils {
            fail(device, &mut y)?;
            y.slice_mut(..32)?.fill(1)?;
            spoil(&mut y, &bad)?;
            y.slice_mut(32..)?.fill(1)?;
            assert_error(y.to_vec(), &[MESSAGE]);
            y.slice_mut(..32)?.fill(1)?;
            assert_eq!(y.to_vec()?, [1; 64]);
        }
        y.copy_from(&bad)?;
        assert_error(y.to_vec(), &[MESSAGE]);
        Ok(())
    });
}

/// A GPU may run a copy of this size as a kernel.
#[test]
fn a_large_copy_overwrites_a_failure_or_passes_one_on() {
    const HALF: usize = 1 << 20;
    each_driver(|device| {
        let (mut x, mut y) = (device.zeros::<u32>(HALF)?, device.zeros::<u32>(2 * HALF)?);
        fail(device, &mut y.slice_mut(..64)?)?;
        y.slice_mut(HALF..)?.copy_from(&x)?;
        assert_error(y.slice(HALF..)?.to_vec(), &[MESSAGE]);
        y.slice_mut(..HALF)?.copy_from(&x)?;
        assert_eq!(y.slice(..1)?.to_vec()?, [0]);
        fail(device, &mut x.slice_mut(..64)?)?;
        y.slice_mut(HALF..)?.copy_from(&x)?;
        assert_error(y.slice(..1)?.to_vec(), &[MESSAGE]);
        Ok(())
    });
}

#[test]
fn the_failing_item_is_given_by_its_global_id() {
    #[kernel(column_major)]
    fn fail_at(at: [usize; 4]) {
        let id = global_id::<4>();
        assert!(id[0] != at[0] || id[1] != at[1] || id[2] != at[2] || id[3] != at[3]);
    }
    each_device(|device| {
        device.launch([1..5, 0..2, 7..10, 2..4], fail_at([3, 1, 9, 2]))?;
        assert_error(device.sync(), &["work-item [3, 1, 9, 2]"]);
        Ok(())
    });
}

#[test]
fn marks_pass_forwards_through_launches_and_copies() {
    each_device(|device| {
        // With a `sync` the marks are known before they pass on, and without one only afterwards.
        for sync_first in [false, true] {
            let [mut u, mut before, mut v, mut w, mut apart] =
                [(); 5].map(|()| device.zeros::<u32>(64).unwrap());
            device.launch(64, double(&u, &mut before))?;
            fail(device, &mut u)?;
            if sync_first {
                assert_error(device.sync(), &[MESSAGE]);
            }
            device.launch(64, double(&u, &mut v))?;
            device.launch(64, add(1, &mut apart))?;
            u.fill(1)?;
            w.slice_mut(..2)?.copy_from(&v.slice(3..5)?)?;
            drop(v);
            let mut reused = device.zeros::<u32>(64)?;
            device.launch(64, double(&u, &mut reused))?;

            assert_eq!(before.to_vec()?, [0; 64]);
            assert_eq!(apart.to_vec()?, [1; 64]);
            assert_eq!(reused.to_vec()?, [2; 64]);
            assert_error(w.to_vec(), &["`store`", MESSAGE]);
            w.clear_failure();
            assert_eq!(w.to_vec()?, [0; 64]);
            assert_eq!(device.sync().is_ok(), sync_first);
        }
        Ok(())
    });
}

#[test]
fn only_a_full_overwrite_clears_a_mark() {
    type Change = fn(&mut BufferSliceMut<u32>) -> lanefold::Result<()>;
    let changes: [Change; 3] = [
        |y| y.fill(1),
        |y| y.write(&vec![1; y.len()]),
        |y| y.copy_from(&y.device().upload(&vec![1; y.len()])?),
    ];
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        for change in changes {
            fail(device, &mut y)?;
            change(&mut y.slice_mut(1..)?)?;
            device.launch(64, add(1, &mut y))?;
            assert_error(y.to_vec(), &[MESSAGE]);
            fail(device, &mut y)?;
            change(&mut y.slice_mut(..)?)?;
            assert_eq!(y.to_vec()?, [1; 64]);
        }
        assert_error(device.sync(), &[MESSAGE, "5 later launches failed too"]);
        Ok(device.sync()?)
    });
}

#[test]
fn a_failure_survives_more_launches_than_there_are_records() {
    each_device(|device| {
        let (mut bad, mut good) = (device.zeros::<u32>(64)?, device.zeros::<u32>(64)?);
        let at = device.upload(&[5])?;
        fail(device, &mut bad)?;
        (0..4200).try_for_each(|k| device.launch(1, store(&at, k, &mut good)))?;
        assert_eq!(good.to_vec()?[5], 4199);
        assert_error(bad.to_vec(), &[MESSAGE]);
        assert!(!assert_error(device.sync(), &[MESSAGE]).contains("later"));
        Ok(())
    });
}

#[test]
fn another_threads_sync_does_not_hide_a_failure() {
    each_device(|device| {
        let mut y = device.zeros::<u32>(64)?;
        fail(device, &mut y)?;
        let synced = thread::scope(|scope| scope.spawn(|| device.sync()).join().unwrap());
        assert_error(synced, &[MESSAGE]);
        device.sync()?;
        assert_error(y.to_vec(), &[MESSAGE]);
        Ok(())
    });
}

#[test]
fn bytes_that_are_no_value_never_reach_the_host() {
    each_device(|device| {
        let mut flags = hooks::reinterpret::<u8, bool>(device.upload(&[1, 0, 2])?);
        assert_error(flags.to_vec(), &["element 2", "`bool`", "0x2"]);
        let mut out = [false; 3];
        assert_error(flags.read(&mut out), &["element 2"]);
        assert_eq!(out, [false; 3]);
        assert_eq!(flags.slice(..2)?.to_vec()?, [true, false]);
        flags.fill(true)?;
        assert_eq!(flags.to_vec()?, [true; 3]);

        let padded = device.upload(&[(0xffu8, u32::MAX)])?;
        let bytes = hooks::reinterpret::<_, [u8; 8]>(padded).to_vec()?[0];
        assert_eq!(bytes.iter().filter(|&&byte| byte == 0).count(), 3);
        Ok(())
    });
}

#[test]
fn lines_of_several_kernels_are_printed_in_order_at_the_next_sync() {
    #[kernel]
    fn first(n: u32) {
        println!("first {}", n);
    }
    #[kernel]
    fn second(n: u32) {
        println!("second {}", n);
    }
    each_device(|device| {
        hooks::capture_prints(device);
        device.launch(1, first(1))?;
        device.launch(1, second(2))?;
        device.launch(1, first(3))?;
        assert_eq!(hooks::take_prints(device), "");
        hooks::capture_prints(device);
        device.sync()?;
        device.sync()?;
        assert_eq!(hooks::take_prints(device), "first 1\nsecond 2\nfirst 3\n");

        hooks::capture_prints(device);
        device.launch(140_000, first(0))?;
        device.sync()?;
        let text = hooks::take_prints(device);
        let dropped = 140_000 - text.matches("first 0\n").count();
        assert!(text.contains(&format!("{dropped} lines were dropped")));
        Ok(())
    });
}
