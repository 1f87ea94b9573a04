//! Faults with numbers that other kernel compilers shipped. Every operand comes from an argument.

use lanefold::prelude::*;

use crate::support::*;

#[kernel]
fn integers(seven: i32, one: u32, out: &mut [[i64; 15]]) {
    let (three, zero) = (seven - 4, one as u64 - 1);
    let (huge, nan) = (seven as f32 * 4.3e8, zero as f32 * f32::INFINITY);
    out[0] = [
        (-seven % three) as i64,
        (seven % -three) as i64,
        (-seven / (three - 1)) as i64,
        (-seven).rem_euclid(three) as i64,
        one.wrapping_shl(one + 32) as i64,
        (one as u8).wrapping_shl(one + 8) as i64,
        ((one as u64) << 40).trailing_zeros() as i64,
        zero.leading_zeros() as i64,
        (one as u8).leading_zeros() as i64,
        one.wrapping_neg() as i32 as i64,
        -(one as i8) as u32 as i64,
        (three * 100) as u8 as i32 as i64,
        huge as i32 as i64,
        nan as i32 as i64,
        -(one as f32) as u32 as i64,
    ];
}

#[test]
fn remainders_shifts_counts_and_casts() {
    let (unsigned, signed) = (u32::MAX.into(), i32::MAX.into());
    let expected = [
        -1, 1, -3, 2, 2, 2, 40, 64, 7, -1, unsigned, 44, signed, 0, 0,
    ];
    each_device(|device| {
        let mut out = device.zeros::<[i64; 15]>(1)?;
        device.launch(1, integers(7, 1, &mut out))?;
        assert_eq!(out.to_vec()?, [expected]);
        Ok(())
    });
}

#[kernel]
fn floats([nan, two, a, c]: [f32; 4], out: &mut [[f32; 7]]) {
    out[0] = [
        nan.max(two),
        two.max(nan),
        nan.min(two),
        two.min(nan),
        a * a + c,
        a.mul_add(a, c),
        (-two).powf(two + 1.0),
    ];
}

#[test]
fn nan_in_max_fusing_and_a_negative_base() {
    let step = 2f32.powi(-12);
    each_device(|device| {
        let mut out = device.zeros::<[f32; 7]>(1)?;
        device.launch(
            1,
            floats([f32::NAN, 2.0, 1.0 + step, -1.0 - 2.0 * step], &mut out),
        )?;
        assert_eq!(
            out.to_vec()?,
            [[2.0, 2.0, 2.0, 2.0, 0.0, step * step, -8.0]]
        );
        Ok(())
    });
}
