//! The longer operations on integers of 128 bits: division, and conversions to and from floats.
//! `lower::wide` has the rest, and calls these.

use crate::quote::Fact;
use crate::{callee, device};

/// An operation that is written here.
#[derive(Clone, Copy)]
pub(crate) enum WideRoutine {
    /// Of two `u128`s and whether they are signed, the quotient and the remainder.
    Divide,
    /// Of the same, the high half of the product.
    HighProduct,
    /// From a `u128` and whether it is signed.
    ToF32,
    ToF64,
    /// From a float and whether the result is signed.
    FromF32,
    FromF64,
}

impl WideRoutine {
    pub fn fact(self) -> Fact {
        match self {
            Self::Divide => callee!(divide),
            Self::HighProduct => callee!(high_product),
            Self::ToF32 => callee!(to_f32),
            Self::ToF64 => callee!(to_f64),
            Self::FromF32 => callee!(from_f32),
            Self::FromF64 => callee!(from_f64),
        }
    }
}

#[device]
fn negated_if(is_negative: bool, value: u128) -> u128 {
    if is_negative {
        value.wrapping_neg()
    } else {
        value
    }
}

/// Whether `value` is negative, and its magnitude.
#[device]
fn magnitude(value: u128, is_signed: bool) -> (bool, u128) {
    let is_negative = is_signed & (value >> 127 != 0);
    (is_negative, negated_if(is_negative, value))
}

#[device]
pub(super) fn high_product(a: u128, b: u128, is_signed: bool) -> u128 {
    let (a_high, a_low, b_high, b_low) = (a >> 64, a as u64 as u128, b >> 64, b as u64 as u128);
    let first = a_high * b_low + ((a_low * b_low) >> 64);
    let second = a_low * b_high + first as u64 as u128;
    let unsigned = a_high * b_high + (first >> 64) + (second >> 64);
    // A negative factor was taken to be 2^128 more than it is.
    let excess = |factor: u128, other: u128| {
        if is_signed & (factor >> 127 != 0) {
            other
        } else {
            0
        }
    };
    unsigned
        .wrapping_sub(excess(a, b))
        .wrapping_sub(excess(b, a))
}

/// `n / d`, which fits 64 bits, by long division in digits of 32 bits.
#[device]
fn short_quotient(n: u128, d: u64) -> u64 {
    let shift = d.leading_zeros() & 63;
    let (n, d) = (n << shift, d << shift);
    let (mut rest, mut quotient) = ((n >> 64) as u64, 0u64);
    for next in [(n >> 32) as u32, n as u32] {
        let part = (rest as u128) << 32 | next as u128;
        // With the top bit of `d` set, this guess is at most 2 too large.
        let mut digit = (rest / (d >> 32).max(1)).min(u32::MAX as u64);
        digit -= (digit as u128 * d as u128 > part) as u64;
        digit -= (digit as u128 * d as u128 > part) as u64;
        rest = (part as u64).wrapping_sub(digit.wrapping_mul(d));
        quotient = quotient << 32 | digit;
    }
    quotient
}

#[device]
fn divide(n: u128, d: u128, is_signed: bool) -> (u128, u128) {
    let ((n_is_negative, n), (d_is_negative, d)) =
        (magnitude(n, is_signed), magnitude(d, is_signed));
    let (high, top) = ((n >> 64) as u64, (d >> 64) as u64);
    let quotient = if top == 0 {
        let d = (d as u64).max(1);
        let rest = ((high % d) as u128) << 64 | n as u64 as u128;
        ((high / d) as u128) << 64 | short_quotient(rest, d) as u128
    } else {
        // The top 64 bits of `d` give a guess that is right, or 1 too large.
        let shift = top.leading_zeros() & 63;
        let guess = short_quotient(n >> 1, (d << shift >> 64) as u64) >> (63 - shift);
        let low = guess.saturating_sub(1) as u128;
        low + (n - low * d >= d) as u128
    };
    (
        negated_if(n_is_negative != d_is_negative, quotient),
        negated_if(n_is_negative, n - quotient * d),
    )
}

macro_rules! floats {
    ($($float:ident $bits:ident $to:ident $from:ident;)*) => {$(
        #[device]
        fn $to(value: u128, is_signed: bool) -> $float {
            let (is_negative, value) = magnitude(value, is_signed);
            let shift = 64 - ((value >> 64) as u64).leading_zeros();
            // The lowest bit stands for all that are lost, so that the one rounding is right.
            let top = (value >> shift) as u64 | (value.trailing_zeros() < shift) as u64;
            let scale = (1.0 as $float).to_bits() + ((shift as $bits) << ($float::MANTISSA_DIGITS - 1));
            let result = top as $float * $float::from_bits(scale);
            if is_negative { -result } else { result }
        }

        #[device]
        fn $from(value: $float, is_signed: bool) -> u128 {
            let (word, is_negative) = (18446744073709551616.0 as $float, is_signed & (value < 0.0));
            let value = if is_negative { -value } else { value };
            let scaled = value * (1.0 / word);
            let high = scaled as u64;
            let low = if scaled >= word { u64::MAX } else { (value - high as $float * word) as u64 };
            let most = (u128::MAX >> is_signed as u32) + is_negative as u128;
            negated_if(is_negative, ((high as u128) << 64 | low as u128).min(most))
        }
    )*};
}

floats! {
    f32 u32 to_f32 from_f32;
    f64 u64 to_f64 from_f64;
}
