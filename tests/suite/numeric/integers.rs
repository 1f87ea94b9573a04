//! Every integer method, for every type, against std.

use lanefold::prelude::*;

use super::inputs::Random;
use crate::support::*;

/// `d` is never zero, and `n` runs past the width.
macro_rules! methods {
    ($($ty:ident)*: |$a:ident, $b:ident, $d:ident, $n:ident| $cases:tt) => {
        $(methods!(@one $ty |$a, $b, $d, $n| $cases);)*
    };
    (@one $ty:ident |$a:ident, $b:ident, $d:ident, $n:ident| [$($case:expr,)*]) => {
        mod $ty {
            use lanefold::prelude::*;

            use super::super::table::{Code, Coded, table};

            type T = std::primitive::$ty;

            table! { |$a: T, $b: T, $d: T, $n: std::primitive::u32| $($case,)* }
        }
    };
}

macro_rules! with_common {
    ($($ty:ident)*: |$a:ident, $b:ident, $d:ident, $n:ident| $($case:expr,)*) => {
        methods! { $($ty)*: |$a, $b, $d, $n| [
            $a.min($b), $a.max($b), $a.clamp($b.min($d), $b.max($d)), $a.midpoint($b), $a.abs_diff($b),
            $a.wrapping_add($b), $a.overflowing_add($b), $a.checked_add($b), $a.saturating_add($b),
            $a.wrapping_sub($b), $a.overflowing_sub($b), $a.checked_sub($b), $a.saturating_sub($b),
            $a.wrapping_mul($b), $a.overflowing_mul($b), $a.checked_mul($b), $a.saturating_mul($b),
            $a.checked_div($b), $a.wrapping_div($d), $a.overflowing_div($d), $a.checked_rem($b),
            $a.wrapping_rem($d), $a.overflowing_rem($d), $a.checked_div_euclid($b),
            $a.wrapping_div_euclid($d), $a.overflowing_div_euclid($d), $a.checked_rem_euclid($b),
            $a.wrapping_rem_euclid($d), $a.overflowing_rem_euclid($d), $a.saturating_div($d),
            $a.wrapping_neg(), $a.overflowing_neg(), $a.checked_neg(), $a.wrapping_shl($n),
            $a.overflowing_shl($n), $a.checked_shl($n), $a.unbounded_shl($n), $a.wrapping_shr($n),
            $a.overflowing_shr($n), $a.checked_shr($n), $a.unbounded_shr($n), $a.wrapping_pow($n),
            $a.overflowing_pow($n), $a.checked_pow($n), $a.saturating_pow($n), ($a % 5).pow($n % 4),
            $a.count_ones(), $a.count_zeros(), $a.leading_zeros(), $a.trailing_zeros(),
            $a.leading_ones(), $a.trailing_ones(), $a.reverse_bits(), $a.swap_bytes(), $a.to_be(),
            $a.to_le(), $a.checked_ilog2(), $a.checked_ilog10(), $a.rotate_left($n), $a.rotate_right($n),
            $a.checked_ilog($b), $a.max(1).ilog2(), $a.max(1).ilog10(), $a.max(0).isqrt(),
            T::from_be($a), i8::try_from($a).ok(), u32::try_from($a).ok(),
            i64::try_from($a).ok(), $a.try_into().unwrap_or(7u16), T::from_le($a), $a.to_be_bytes()[0], $a.to_le_bytes()[0],
            T::from_be_bytes($a.to_ne_bytes()), T::from_ne_bytes($a.to_be_bytes()),
            $($case,)*
        ] }
    };
}

with_common! { u8 u16 u32 u64 usize: |a, b, d, n|
    a.wrapping_add_signed(b.cast_signed()), a.overflowing_add_signed(b.cast_signed()),
    a.checked_add_signed(b.cast_signed()), a.saturating_add_signed(b.cast_signed()),
    a.wrapping_sub_signed(b.cast_signed()), a.overflowing_sub_signed(b.cast_signed()),
    a.checked_sub_signed(b.cast_signed()), a.saturating_sub_signed(b.cast_signed()),
    a.div_ceil(d), a.is_power_of_two(), (a / 2).next_power_of_two(),
    a.checked_next_power_of_two(), a.is_multiple_of(b), a.checked_next_multiple_of(b),
    (a / 2).next_multiple_of(d / 2 + 1), a.carrying_add(b, n > 8), a.borrowing_sub(b, n > 8),
    a.carrying_mul(b, d).0, a.carrying_mul(b, d).1,
}

with_common! { i8 i16 i32 i64 isize: |a, b, d, n|
    a.wrapping_add_unsigned(b.cast_unsigned()), a.overflowing_add_unsigned(b.cast_unsigned()),
    a.checked_add_unsigned(b.cast_unsigned()), a.saturating_add_unsigned(b.cast_unsigned()),
    a.wrapping_sub_unsigned(b.cast_unsigned()), a.overflowing_sub_unsigned(b.cast_unsigned()),
    a.checked_sub_unsigned(b.cast_unsigned()), a.saturating_sub_unsigned(b.cast_unsigned()),
    a.signum(), a.is_positive(), a.is_negative(), a.unsigned_abs(), a.wrapping_abs(),
    a.overflowing_abs(), a.checked_abs(), a.saturating_abs(), a.saturating_neg(),
    a.checked_isqrt(), (a / 2).abs(),
}

/// Every pair of edge values, and then random ones of every length.
fn inputs<T: Int>() -> Vec<(T, T, T, u32)> {
    let small = [0, 1, 2, 10, -1, -2, -7].map(|x: i64| T::from_u64(x as u64));
    let ends = [
        T::MIN,
        T::MAX,
        T::MAX >> 1,
        (T::MAX >> 1) + T::ONE,
        T::ONE << (T::BITS / 2),
    ];
    let edges = [&small[..], &ends].concat();
    let mut pairs: Vec<_> = edges
        .iter()
        .flat_map(|&a| edges.iter().map(move |&b| (a, b)))
        .collect();
    let mut random = Random::new();
    let mut any = || T::from_u64(random.bits()) >> (random.bits() as u32 % T::BITS);
    pairs.extend((0..scaled(50)).map(|_| (any(), any())));
    let amounts = [
        0,
        1,
        2,
        3,
        7,
        T::BITS - 1,
        T::BITS,
        T::BITS + 1,
        200,
        5,
        u32::MAX,
    ];
    let rows = pairs.into_iter().zip(amounts.into_iter().cycle());
    rows.map(|((a, b), n)| (a, b, if b == T::ZERO { T::ONE } else { b }, n))
        .collect()
}

pub fn check_u64(device: &Device) -> Outcome {
    u64::check(device, &inputs())
}

#[test]
fn unsigned_methods_agree_with_std() {
    each_device(|device| {
        u8::check(device, &inputs())?;
        u16::check(device, &inputs())?;
        u32::check(device, &inputs())?;
        check_u64(device)
    });
}

#[test]
fn signed_methods_agree_with_std() {
    each_device(|device| {
        i8::check(device, &inputs())?;
        i16::check(device, &inputs())?;
        i32::check(device, &inputs())?;
        i64::check(device, &inputs())
    });
}

/// Their IR is that of `u64` and `i64`, so drivers have nothing to add.
#[test]
fn pointer_sized_methods_agree_with_std() -> Outcome {
    let device = open("checker");
    usize::check(&device, &inputs())?;
    isize::check(&device, &inputs())
}

/// Through the bound, the host runs lanefold's bodies instead of std's.
#[test]
fn the_int_bound_agrees_with_std_on_the_host() {
    macro_rules! compare {
        ($($ty:ident)*) => {$(
            for (a, b, d, n) in inputs::<std::primitive::$ty>() {
                compare!(a; count_ones() count_zeros() leading_zeros() trailing_zeros() reverse_bits()
                    wrapping_neg() wrapping_add(b) wrapping_sub(b) wrapping_mul(b) wrapping_shl(n)
                    wrapping_shr(n) rotate_left(n) rotate_right(n) overflowing_add(b)
                    overflowing_sub(b) overflowing_mul(b) checked_div(b) checked_rem(b)
                    saturating_add(b) saturating_sub(b) saturating_mul(b));
                assert_eq!(Int::pow(a, n), a.wrapping_pow(n));
                assert_eq!((Int::to_f32(a), Int::to_f64(a)), (a as f32, a as f64));
                if a.checked_div(d).is_some() {
                    compare!(a; div_euclid(d) rem_euclid(d));
                    let (top, bottom) = (a as i128 * (d as i128).signum(), (d as i128).abs());
                    assert_eq!(Int::div_ceil(a, d) as i128, -(-top).div_euclid(bottom));
                }
            }
        )*};
        ($a:ident; $($method:ident($($arg:ident)?))*) => {$(
            assert_eq!(Int::$method($a, $($arg)?), $a.$method($($arg)?), stringify!($method));
        )*};
    }
    compare!(u8 u32 u64 i8 i16 i64);
}

#[kernel]
fn fail(which: u32, x: i32, out: &mut [i32]) {
    out[0] = match which {
        0 => 5.clamp(3, x),
        1 => x.ilog2() as i32,
        2 => x.isqrt(),
        3 => 7i32.rem_euclid(x + 1),
        4 => i32::MIN.div_euclid(x),
        5 => 7i32.wrapping_div(x + 1),
        6 => u8::try_from(x).unwrap() as i32,
        _ => 0.5f32.clamp(1.0, x as f32) as i32,
    };
}

#[test]
fn methods_panic_with_the_words_of_std_at_the_line_of_the_call() {
    let messages = [
        "min > max. min = 3, max = -1",
        "argument of integer logarithm must be positive",
        "argument of integer square root cannot be negative",
        "attempt to calculate the remainder with a divisor of zero",
        "attempt to divide with overflow",
        "attempt to divide by zero",
        "called `Result::unwrap()` on an `Err` value: TryFromIntError(())",
        "min > max, or either was NaN. min = 1.0, max = -1.0",
    ];
    each_device(|device| {
        for (which, message) in (0..).zip(messages) {
            device.launch(1, fail(which, -1, &mut device.zeros::<i32>(1)?))?;
            assert_error(device.sync(), &[message, "numeric/integers.rs"]);
        }
        Ok(())
    });
}
