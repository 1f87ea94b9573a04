//! Kinds of fault that other kernel compilers have shipped. Inputs come through arguments, so that
//! nothing is folded away.

use lanefold::prelude::*;

use crate::support::{assert_error, each_device};

#[device]
fn changed(mut n: i32) -> i32 {
    n += 1;
    n
}

#[kernel]
fn scalars(n: [i32; 6], big: u32, f: [f32; 5], out: &mut [i64]) {
    let [seven, three, two, zero, ten, large] = n;
    let [huge, nan, minus_one, a, c] = f;
    let mut sum = 0;
    for i in 0..ten {
        if i % three == 0 {
            continue;
        }
        sum += i;
    }
    let x = seven;
    {
        let x = x * two;
        out[0] = x.into();
    }
    let results: [i64; 14] = [
        (-seven % three).into(),
        (seven % -three).into(),
        (-seven / two).into(),
        (big as i32).into(),
        ((two - three) as i8 as u32).into(),
        (large as u8 as i32).into(),
        (huge as i32).into(),
        (nan as i32).into(),
        (minus_one as u32).into(),
        (a * a + c == 0.0).into(),
        (zero != 0 && seven / zero > 1).into(),
        sum.into(),
        x.into(),
        (changed(x) * 100 + x).into(),
    ];
    out[1..].copy_from_slice(&results);
}

#[test]
fn scalars_follow_rust() {
    each_device(|device| {
        let mut out = device.zeros(15)?;
        let floats = [
            3e9,
            f32::NAN,
            -1.0,
            1.0 + 2f32.powi(-12),
            -(1.0 + 2f32.powi(-11)),
        ];
        device.launch(
            1,
            scalars([7, 3, 2, 0, 10, 300], u32::MAX, floats, &mut out),
        )?;
        let (signed, unsigned) = (i32::MAX.into(), u32::MAX.into());
        assert_eq!(
            out.to_vec()?,
            [
                14, -1, 1, -3, -1, unsigned, 44, signed, 0, 0, 1, 0, 27, 7, 807
            ]
        );
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Three(f32, f32, f32);

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Padded(u8, u64, u16);

#[test]
fn layouts_are_the_hosts_and_narrow_stores_survive() {
    assert_eq!((size_of::<Three>(), size_of::<Padded>()), (12, 24));
    each_device(|device| {
        let three = device.upload(
            &(0..257)
                .map(|i| Three(i as f32, 0.5, -1.0))
                .collect::<Vec<_>>(),
        )?;
        let (mut padded, mut flags, mut bytes) =
            (device.zeros(257)?, device.zeros(257)?, device.zeros(257)?);
        launch!(device, 257, |i| {
            padded[i] = Padded(i as u8, three[i].0 as u64 * 3, (three[i].1 * 8.0) as u16);
            flags[i] = i % 3 != 0;
            bytes[i] = !(i as u8);
        })?;
        let (padded, flags, bytes): (Vec<Padded>, Vec<bool>, Vec<u8>) =
            (padded.to_vec()?, flags.to_vec()?, bytes.to_vec()?);
        for i in 0..257 {
            assert_eq!(
                (padded[i], flags[i], bytes[i]),
                (Padded(i as u8, i as u64 * 3, 4), i % 3 != 0, !(i as u8))
            );
        }
        Ok(())
    });
}

#[test]
fn a_write_out_of_bounds_changes_nothing_and_is_passed_on() {
    each_device(|device| {
        let (mut y, mut v, at) = (
            device.upload(&[1u32, 2, 3, 4])?,
            device.zeros::<u32>(4)?,
            300usize,
        );
        let line = line!() + 1;
        launch!(device, 1, |_| y[at] = 99)?;
        launch!(device, 4, |i| v[i] = y[i] + 1)?;
        let place = format!("{}:{line}", file!());
        let parts = [
            "index out of bounds: the len is 4 but the index is 300",
            &place,
        ];
        assert_error(v.to_vec(), &parts);
        assert_error(y.to_vec(), &parts);
        assert_error(device.sync(), &parts);
        y.clear_failure();
        assert_eq!(y.to_vec()?, [1, 2, 3, 4]);
        Ok(())
    });
}
