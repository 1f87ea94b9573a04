//! Arithmetic on 64-bit integers, in kernels that also use `f64`. NVIDIA's Vulkan driver compiles
//! those in another way, which has more faults.

use lanefold::prelude::*;

use crate::support::*;

const WORDS: [u64; 11] = [
    0,
    1,
    2,
    7,
    0xffff_ffff,
    0x8_0000_0000,
    0x026d_cb0d_8b77_d3b2,
    0x3fd1_0783_28f0_8f40,
    1 << 63,
    u64::MAX - 37,
    u64::MAX,
];

/// Defines `$holds`, which says whether a device gives the host's result for every pair of words.
macro_rules! case {
    ($holds:ident, |$x:ident, $y:ident| $body:expr) => {
        pub fn $holds(device: &Device) -> anyhow::Result<bool> {
            #[device]
            fn compute<T: Float>($x: u64, $y: u64) -> (u64, T) {
                ($body, T::from_f32($x as f32))
            }

            #[kernel]
            fn apply<T: Float>(pairs: &[[u64; 2]], out: &mut [(u64, T)]) {
                let i = global_linear_id();
                out[i] = compute(pairs[i][0], pairs[i][1]);
            }

            fn holds<T: Float>(device: &Device) -> anyhow::Result<bool> {
                let pairs = WORDS.map(|x| WORDS.map(|y| [x, y])).concat();
                let mut out = device.zeros::<(u64, T)>(pairs.len())?;
                device.launch(pairs.len(), apply(&device.upload(&pairs)?, &mut out))?;
                Ok(out.to_vec()? == Vec::from_iter(pairs.iter().map(|&[x, y]| compute::<T>(x, y))))
            }

            with_widest_float!(holds(device))
        }
    };
}

#[device]
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ hash >> 29) * 0x0100_0193 + word + 1
}

case!(remainders_differ, |x, _y| {
    mix(mix(0, (x * 3) % ((x * 3) | 2)), x % 3)
});

case!(quotients_differ, |x, _y| {
    let first = (x as i64).max(1) / 8;
    let second = first.max(1) / 8;
    mix(first as u64 * 3 + 3, second as u64 * 3 + 3)
});

case!(divisions_are_exact, |x, y| {
    let (a, b) = (x as i64, y as i64);
    let unsigned = [x / (y | 1), x % (y | 1), x / 7, x % 1000, x % 32];
    let signed = [a.wrapping_div(b | 1), a.wrapping_rem(b | 1), a / -7, a % 8];
    let hash = unsigned.into_iter().fold(0, mix);
    signed.into_iter().fold(hash, |hash, n| mix(hash, n as u64))
});

case!(wrapping_indices_pick_their_element, |x, y| {
    let mut rows = [[y as i16, 5], [3, 1], [1, 24500], [1, 9], [2, 2], [4, 4]];
    let k = (-57_192_030 - x as i32) as usize;
    rows[k - ((k + (y == 3) as usize) & !3)][0] = 77;
    rows[0][0] as u64
});

case!(short_indices_pick_their_element, |x, y| {
    let mut flat = [y as i16, 5, 3, 1, 1, 24500, 1, 9, 2, 2, 4, 4];
    let k = (-57_192_030 - x as i32) as u32;
    flat[((k - ((k + (y == 3) as u32) & !3)) * 2) as usize] = 77;
    flat[0] as u64
});

case!(saturations_hold, |x, y| {
    mix(x.saturating_sub(y), x.max(3) - 3)
});

case!(parities_hold, |x, y| {
    let picked = [4i8, 38][(x % 2) as usize] as u64;
    let even = (x & 1 == 0) as u64;
    if y > 7 {
        mix(picked, 1)
    } else {
        ((even + 2) ^ 1) * 0x0100_0193 + 101
    }
});

case!(overflows_are_seen, |x, y| {
    let (a, b) = (x as u32, y as u32 | 1);
    let mut total = (a * b / b != a) as u64;
    for _ in 0..y % 3 {
        total = mix(total, x.saturating_add(1));
    }
    total
});

case!(the_least_stays_negative, |x, y| {
    let x = x as i64;
    let low = (if x < 0 { -x } else { x }).min(0);
    if low >= 0 { low as u64 } else { y }
});

case!(doubles_keep_their_sign, |x, y| {
    let x = x as i64;
    (y as i64 - (x + x <= 5) as i64) as u64
});

case!(other_doubles_keep_their_sign, |x, y| {
    let (a, b) = (x as i64, y as i64);
    let signs = [2 * a <= 5, b << 1 < 63, ((x + y) as i64) < 7];
    signs.into_iter().fold(0, |all, sign| all * 2 + sign as u64)
});

case!(carries_are_one_or_none, |x, _y| {
    let carry = (x + 4 <= x) as u64;
    if carry == 1 { x + 4 } else { carry }
});

#[test]
fn sums_are_compared_at_full_width() {
    each_device(|device| {
        assert!(doubles_keep_their_sign(device)? && carries_are_one_or_none(device)?);
        assert!(other_doubles_keep_their_sign(device)?);
        Ok(())
    });
}

#[test]
fn each_division_keeps_its_result() {
    each_device(|device| {
        assert!(remainders_differ(device)? && quotients_differ(device)?);
        assert!(divisions_are_exact(device)?);
        Ok(())
    });
}

#[test]
fn an_index_may_wrap_on_its_way() {
    each_device(|device| {
        assert!(wrapping_indices_pick_their_element(device)?);
        assert!(short_indices_pick_their_element(device)?);
        Ok(())
    });
}

#[test]
fn low_bits_and_overflows_are_tested_at_full_width() {
    each_device(|device| {
        assert!(parities_hold(device)? && overflows_are_seen(device)?);
        assert!(saturations_hold(device)?);
        Ok(())
    });
}

/// A driver that knows the item's id knows that of its group too.
#[test]
fn a_lone_item_saturates() {
    each_device(|device| {
        let (x, mut out) = (device.upload(&WORDS)?, device.zeros::<[u64; 2]>(1)?);
        launch!(device, 440, |i| if i == 5 {
            out[0] = [x[7].saturating_add(1), x[8].saturating_sub(x[6])];
        })?;
        assert_eq!(out.to_vec()?, [[WORDS[7] + 1, WORDS[8] - WORDS[6]]]);
        Ok(())
    });
}
