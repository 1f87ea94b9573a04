//! Transfers, fills, copies and slices. None of these runs a kernel.

use std::fmt::Debug;

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::support::{Outcome, assert_error, each_device, each_fresh_device};

fn noise(len: usize) -> Vec<u32> {
    (0..len as u32)
        .map(|i| i.wrapping_mul(0x9e37_79b9) | 1)
        .collect()
}

#[test]
fn the_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    fn error<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(
        Device,
        Buffer<f32>,
        BufferSliceMut<u8>,
        BufferViewMut<u8, 2>,
    )>();
    error::<lanefold::Error>();
    each_device(|device| {
        let clone = device.clone();
        let buffer = std::thread::spawn(move || clone.upload(&[1u8, 2]))
            .join()
            .unwrap()?;
        assert_eq!(buffer.device(), device);
        assert_eq!(buffer.to_vec()?, [1, 2]);
        Ok(())
    });
}

#[test]
fn data_comes_back_at_every_size_and_offset() {
    // The sizes lie on both sides of each change in how a back end moves data.
    let sizes = [
        0,
        1,
        3,
        4,
        16 << 10,
        (16 << 10) + 4,
        (64 << 10) + 1,
        (13 << 20) + 5,
    ];
    let words = noise(4 << 20);
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    each_device(|device| {
        for len in sizes {
            let mut buffer = device.upload(&bytes[..len + 9])?;
            assert_eq!((buffer.len(), buffer.is_empty()), (len + 9, false));
            let mut expected = bytes[..len + 9].to_vec();
            for at in [4, 7] {
                buffer
                    .slice_mut(at..at + len)?
                    .write(&bytes[at + 1..][..len])?;
                expected[at..at + len].copy_from_slice(&bytes[at + 1..][..len]);
            }
            assert!(buffer.to_vec()? == expected, "{len}");
            let mut part = vec![0; len];
            buffer.slice(3..3 + len)?.read(&mut part)?;
            assert!(part == expected[3..3 + len], "{len}");
        }
        Ok(())
    });
}

#[test]
fn queued_writes_keep_their_own_data() {
    each_device(|device| {
        let data = noise(600 * 1000);
        let mut buffer = device.zeros::<u32>(data.len())?;
        let mut scratch = [0; 1000];
        for (k, chunk) in data.chunks(1000).enumerate() {
            scratch.copy_from_slice(chunk);
            buffer
                .slice_mut(k * 1000..(k + 1) * 1000)?
                .write(&scratch)?;
        }
        assert!(buffer.to_vec()? == data);
        Ok(())
    });
}

#[test]
fn a_fill_changes_its_slice_and_nothing_else() {
    fn check<T: DeviceType + PartialEq + Debug>(device: &Device, old: T, new: T) -> Outcome {
        for (start, len) in [(0, 0), (0, 1), (1, 1), (1, 2), (3, 6), (2, 64), (5, 20_001)] {
            let mut expected = vec![old; start + len + 5];
            let mut buffer = device.upload(&expected)?;
            buffer.slice_mut(start..start + len)?.fill(new)?;
            expected[start..start + len].fill(new);
            assert!(
                buffer.to_vec()? == expected,
                "{new:?} at {start}, {len} times"
            );
        }
        Ok(())
    }
    each_device(|device| {
        check(device, 1u8, 0xa7)?;
        check(device, 1u16, 0x1234)?;
        check(device, 1.5f32, -2.25)?;
        check(device, 1u64, 0x0102_0304_0506_0708)?;
        check(device, 1i64, -1)?;
        check(device, [0u8; 3], [1, 2, 3])?;
        check(device, [0u8; 4], [1, 2, 3, 4])?;
        check(device, [9u16; 3], [1, 2, 1])?;
        check(device, (1u8, 2u64, false), (3, 4, true))?;
        check(device, (), ())
    });
}

#[test]
fn copies_go_between_buffers_and_between_halves() {
    each_device(|device| {
        let mut a = device.upload(&[1u8, 2, 3, 4, 5, 6, 7])?;
        let mut b = device.zeros::<u8>(7)?;
        b.copy_from(&a)?;
        let (front, mut back) = a.split_at_mut(3)?;
        back.slice_mut(1..)?.copy_from(&front)?;
        b.slice_mut(..=1)?.copy_from(&a.slice(5..)?)?;
        assert_eq!(a.to_vec()?, [1, 2, 3, 4, 1, 2, 3]);
        assert_eq!(b.to_vec()?, [2, 3, 3, 4, 5, 6, 7]);
        Ok(())
    });
}

#[test]
fn a_large_copy_covers_its_slice_exactly() {
    let data = noise((2 << 20) + 9);
    each_device(|device| {
        let source = device.upload(&data)?;
        for (from, to, len) in [(0, 0, 2 << 20), (1, 3, (2 << 20) + 3)] {
            let mut target = device.zeros::<u32>(data.len())?;
            target
                .slice_mut(to..to + len)?
                .copy_from(&source.slice(from..from + len)?)?;
            let mut expected = vec![0; data.len()];
            expected[to..to + len].copy_from_slice(&data[from..from + len]);
            assert!(target.to_vec()? == expected);
        }
        Ok(())
    });
}

#[test]
fn generic_code_reaches_everything_through_the_bounds() {
    fn rotate<T: DeviceType>(data: &mut impl AsSliceMut<T>) -> lanefold::Result<()> {
        let mut scratch = data.device().zeros::<T>(data.len())?;
        scratch.copy_from(data)?;
        let (mut head, mut tail) = data.split_at_mut(1)?;
        head.copy_from(&scratch.slice(tail.len()..)?)?;
        tail.copy_from(&scratch.slice(..tail.len())?)
    }
    each_device(|device| {
        let mut data = device.upload(&[1, 2, 3, 4])?;
        rotate(&mut data)?;
        rotate(&mut data.slice_mut(1..)?)?;
        assert_eq!(data.to_vec()?, [4, 3, 1, 2]);
        Ok(())
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_ranges_and_lengths_name_their_numbers_and_change_nothing() {
    each_device(|device| {
        let mut buffer = device.upload(&[1, 2, 3, 4])?;
        assert_error(buffer.slice(2..5), &["2..5", "len is 4"]);
        assert_error(buffer.slice_mut(3..2), &["3..2"]);
        assert_error(buffer.slice(..=usize::MAX), &["18446744073709551616"]);
        assert_error(buffer.slice(1..3)?.slice(0..3), &["0..3", "len is 2"]);
        assert_error(buffer.split_at_mut(5), &["5", "len is 4"]);
        assert_error(buffer.write(&[9; 5]), &["expected 4", "found 5"]);
        assert_error(buffer.read(&mut [0; 3]), &["expected 4", "found 3"]);
        assert_error(
            buffer.copy_from(&device.zeros(2)?),
            &["expected 4", "found 2"],
        );
        assert_error(
            device.zeros::<Result<u32, u8>>(1),
            &["cannot hold", "Result<u32, u8>"],
        );
        assert!(buffer.slice(4..)?.to_vec()?.is_empty());
        assert_eq!(buffer.to_vec()?, [1, 2, 3, 4]);
        Ok(())
    });
}

#[test]
fn freed_memory_is_reused_and_never_shows_its_old_data() {
    each_fresh_device(|device| {
        for len in [1, 63, 1000, 300_000] {
            drop(device.upload(&noise(len))?);
            let (_, pooled) = hooks::memory_held(&device);
            let fresh = device.zeros::<u8>(len * 4 - 1)?;
            assert!(fresh.to_vec()? == vec![0; len * 4 - 1]);
            if device.info().kind != DeviceKind::Checker {
                assert!(hooks::memory_held(&device).1 < pooled);
            }
        }
        assert_eq!(hooks::memory_held(&device).0, 0);
        Ok(())
    });
}

#[test]
fn a_refused_allocation_leaves_the_rest_whole() {
    each_device(|device| {
        let kept = device.upload(&[1, 2, 3])?;
        let limits = device.info().limits;
        let (over, limit) = (limits.buffer_bytes + 1, limits.buffer_bytes.to_string());
        assert_error(
            device.zeros::<u8>(over as usize),
            &["out of memory", &over.to_string(), &limit],
        );
        assert_error(
            device.zeros::<u64>(usize::MAX),
            &["out of memory", "147573952589676412920"],
        );
        assert_eq!(kept.to_vec()?, [1, 2, 3]);
        assert_eq!(device.zeros::<u8>(2)?.to_vec()?, [0, 0]);
        Ok(())
    });
}

#[test]
fn buffers_count_together_against_the_memory() {
    // The checker's untouched pages take no memory, so it can be filled.
    let device = crate::support::open("checker");
    let sixteenth = device.info().limits.memory_bytes as usize / 16;
    let mut held: Vec<_> = (0..16)
        .map(|_| device.zeros::<u8>(sixteenth).unwrap())
        .collect();
    assert_error(
        device.zeros::<u8>(1),
        &["out of memory", "68719476736 of 68719476736 in use"],
    );
    held.pop();
    assert_eq!(device.zeros::<u8>(1).unwrap().to_vec().unwrap(), [0]);
}

#[test]
fn a_buffer_past_four_gib_is_filled_indexed_copied_and_read_to_its_end() {
    const LEN: usize = (1 << 32) + 4100;
    each_device(|device| {
        let info = device.info();
        if info.kind != DeviceKind::Gpu || info.limits.buffer_bytes < 16 << 30 {
            let need = "a buffer past 4 GiB needs a GPU with 16 GiB, and is left out";
            crate::support::announce(&format!("{device}: {need}"));
            return Ok(());
        }
        let (mut x, mut y) = (device.zeros::<u8>(LEN)?, device.zeros::<u8>(LEN)?);
        x.fill(3)?;
        launch!(device, LEN, |i| x[i] += (i % 251) as u8)?;
        y.copy_from(&x)?;
        let all = y.to_vec()?;
        let period: Vec<u8> = (3..254).collect();
        assert!(all.chunks(251).all(|chunk| *chunk == period[..chunk.len()]));

        x.slice_mut(1..)?.write(&all[..LEN - 1])?;
        launch!(device, 1..LEN, |i| assert_eq!(x[i], y[i - 1]))?;
        device.sync()?;
        let (at, mut tail) = (device.upload(&[LEN - 1, LEN])?, y.slice_mut(LEN - 2..)?);
        launch!(device, 2, |i| tail[i] = x[at[i]])?;
        assert_error(tail.to_vec(), &[&format!("the index is {LEN}")]);
        y.clear_failure();
        assert_eq!(y.slice(LEN - 2..)?.to_vec()?, [all[LEN - 2], all[LEN - 1]]);
        Ok(())
    });
}
