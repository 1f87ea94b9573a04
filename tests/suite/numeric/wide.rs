//! Integers of 128 bits, against the host.

use std::num::Wrapping;

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::support::{assert_error, each_device, has_f64};

/// Numbers whose words are at their edges, and some with bits all over.
fn inputs() -> Vec<(u128, u128)> {
    let mixed = |k: u128| k.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let mut all = vec![
        0,
        1,
        3,
        64,
        127,
        u128::MAX,
        1 << 127,
        (1 << 127) - 1,
        1 << 64,
        (1 << 64) - 1,
    ];
    all.extend([
        1 << 63,
        (1 << 96) + (1 << 72) + 1,
        0x8000_0000_ffff_ffff,
        0x7fff_ffff << 97,
    ]);
    all.extend([0, 31, 63, 64, 65, 95].map(|shift| mixed(shift + 1) >> shift));
    (all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b)))).collect()
}

#[device]
fn arithmetic<T: Int>(a: T, b: T) -> [T; 12] {
    let (amount, (product, overflowed)) = (b.to_u64() as u32, a.overflowing_mul(b));
    let counts = a.leading_zeros() * 65536 + a.trailing_zeros() * 256 + a.count_ones();
    [
        a.wrapping_add(b),
        a.saturating_sub(b),
        product,
        a.checked_div(b).unwrap_or(T::MAX),
        a.checked_rem(b).unwrap_or(T::MIN),
        (a & b) ^ (a | !b),
        a << (amount % 128),
        a >> (amount % 128),
        a.rotate_left(amount).reverse_bits(),
        a.min(b).wrapping_neg(),
        T::from_u64(counts as u64 * 4 + overflowed as u64 * 2 + (a <= b) as u64),
        T::from_u64(a.to_f32().to_bits() as u64),
    ]
}

#[device]
fn conversions(a: u128, b: u128) -> [u128; 7] {
    let (float, mut total) = (f32::from_bits(a as u32 ^ (b >> 96) as u32), Wrapping(a));
    total *= Wrapping(b);
    let class = match a as i128 {
        i128::MIN..=-1 => 1,
        0 | 0x1_0000_0000_0000_0000 => 2,
        _ => 340282366920938463463374607431768211455,
    };
    [
        float as u128,
        -float as i128 as u128,
        (a as i8 as u128).wrapping_add(u128::from(b as u32)),
        u64::try_from(a).map_or(7, u128::from) + (1u8 << (b % 8)) as u128,
        total.0 ^ u128::from_le_bytes(a.to_be_bytes()),
        class,
        (a as u64 as u128 * (b as u64 as u128)) >> 64,
    ]
}

#[test]
fn each_operation_gives_the_hosts_result() {
    let inputs = inputs();
    let all = |(a, b): (u128, u128)| {
        (
            arithmetic(a, b),
            arithmetic(a as i128, b as i128),
            conversions(a, b),
        )
    };
    each_device(|device| {
        let (x, mut y) = (device.upload(&inputs)?, device.zeros(inputs.len())?);
        launch!(device, inputs.len(), |i| {
            let (a, b) = x[i];
            y[i] = (
                arithmetic(a, b),
                arithmetic(a as i128, b as i128),
                conversions(a, b),
            );
        })?;
        for (&pair, found) in inputs.iter().zip(y.to_vec()?) {
            assert_eq!(found, all(pair), "{pair:x?}");
        }
        if has_f64(device) {
            let mut y = device.zeros::<(f64, i128)>(inputs.len())?;
            launch!(device, inputs.len(), |i| {
                let (a, b) = (x[i].0 as f64, x[i].1 as i128 as f64);
                y[i] = (a, (a * 0.75 + b) as i128);
            })?;
            let host =
                |&(a, b): &(u128, u128)| (a as f64, (a as f64 * 0.75 + b as i128 as f64) as i128);
            assert_eq!(y.to_vec()?, Vec::from_iter(inputs.iter().map(host)));
        }
        Ok(())
    });
}

#[test]
fn messages_show_them_and_a_bad_division_panics() {
    each_device(|device| {
        let (a, minus_one) = (i128::MIN, -1i128);
        hooks::capture_prints(device);
        launch!(device, 1, || println!(
            "{a} {:#x} {:?}",
            a as u128 + 5,
            Some(a / minus_one.abs())
        ))?;
        device.sync()?;
        let expected = format!("{a} {:#x} {:?}\n", a as u128 + 5, Some(a));
        assert_eq!(hooks::take_prints(device), expected);
        let mut y = device.zeros::<i128>(1)?;
        for (b, message) in [(0, "divide by zero"), (minus_one, "divide with overflow")] {
            launch!(device, 1, |i| y[i] = a / b)?;
            assert_error(device.sync(), &[message]);
        }
        Ok(())
    });
}
