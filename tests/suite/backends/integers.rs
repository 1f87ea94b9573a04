//! Narrow integers, which GPUs keep in wider registers.

use lanefold::prelude::*;

use crate::support::*;

#[device]
fn narrow(a: i8, b: i16) -> [i64; 6] {
    let mut steps = 0;
    for _ in a as u8..=(a as u8).saturating_add(1) {
        steps += 1;
    }
    [
        a.wrapping_neg() as i64,
        b.wrapping_neg() as i64,
        a.wrapping_abs() as i64,
        (b as u16).swap_bytes() as i64,
        (b.wrapping_mul(3) >> 1) as i64,
        steps,
    ]
}

#[kernel]
fn apply(a: &[i8], b: &[i16], out: &mut [[i64; 6]]) {
    let i = global_linear_id();
    out[i] = narrow(a[i], b[i]);
}

/// Whether results wrap before they are widened.
pub fn wrap(device: &Device) -> anyhow::Result<bool> {
    let (a, b) = ([i8::MIN, -1, 1, i8::MAX], [i16::MIN, -1, 1, i16::MAX]);
    let mut out = device.zeros(4)?;
    device.launch(4, apply(&device.upload(&a)?, &device.upload(&b)?, &mut out))?;
    Ok(out.to_vec()? == [0, 1, 2, 3].map(|i| narrow(a[i], b[i])))
}

#[test]
fn narrow_results_wrap_before_they_are_widened() {
    each_device(|device| {
        assert!(wrap(device)?);
        Ok(())
    });
}

#[device]
fn signs(x: i32) -> [i32; 5] {
    [
        x.wrapping_neg() >> 31,
        (!x).wrapping_add(1) >> 31,
        x.wrapping_mul(-2) >> 31,
        x.saturating_mul(-1),
        if 0i32.wrapping_sub(x) < 0 { -1 } else { 0 },
    ]
}

#[kernel]
fn negate(x: &[i32], out: &mut [[i32; 5]]) {
    out[global_linear_id()] = signs(x[global_linear_id()]);
}

/// Whether the negative of `MIN` is negative.
pub fn negations_wrap(device: &Device) -> anyhow::Result<bool> {
    let x = [i32::MIN, 1 << 30, -1, 0, 1, i32::MAX];
    let mut out = device.zeros(x.len())?;
    device.launch(x.len(), negate(&device.upload(&x)?, &mut out))?;
    Ok(out.to_vec()? == x.map(signs))
}

#[test]
fn the_negative_of_min_keeps_its_sign() {
    each_device(|device| {
        assert!(negations_wrap(device)?);
        Ok(())
    });
}
