//! `a * b + c` with one rounding, for drivers whose own instruction rounds twice.

use super::pair::{self};
use super::real::{Real, is_ordinary, split};
use crate::device;
use crate::numeric::mul_high;

/// A 128-bit integer, high word first.
type Long = (u64, u64);

/// Through `f64`, where the product is exact. Rounding the sum to an odd last bit keeps the second
/// rounding, to `f32`, from seeing a false tie.
#[device]
pub fn mul_add_through_f64(a: f32, b: f32, c: f32) -> f32 {
    let (sum, error) = pair::sum(a as f64 * b as f64, c as f64);
    let bits = sum.to_bits();
    let odd = bits.wrapping_sub((bits ^ error.to_bits()) >> 63) | 1;
    f64::from_bits(if error.abs() > 0.0 { odd } else { bits }) as f32
}

/// In integers, as hardware does it.
#[device]
pub fn mul_add<T: Real>(a: T, b: T, c: T) -> T {
    if !(is_ordinary(a) & is_ordinary(b)) {
        return a * b + c;
    }
    if !is_ordinary(c) {
        return if c == T::ZERO { a * b } else { c };
    }
    let ((x, x_scale), (y, y_scale)) = (digits(a), digits(b));
    let (z, z_scale) = digits(c);

    // In both terms, bit 124 stands for 2^scale.
    let scale = (x_scale + y_scale).max(z_scale);
    let product = shift_down(
        (mul_high(x, y), x.wrapping_mul(y)),
        scale - x_scale - y_scale,
    );
    let addend = shift_down((z >> 2, 0), scale - z_scale);
    let negative = (a < T::ZERO) != (b < T::ZERO);
    let addend = negate_if(addend, negative != (c < T::ZERO));
    let low = product.1.wrapping_add(addend.1);
    let high = product
        .0
        .wrapping_add(addend.0)
        .wrapping_add((low < addend.1) as u64);
    let flips = (high as i64) < 0;
    let total = negate_if((high, low), flips);
    if total.0 | total.1 == 0 {
        return T::ZERO;
    }

    let zeros = if total.0 == 0 {
        64 + total.1.leading_zeros()
    } else {
        total.0.leading_zeros()
    };
    let field = (scale + 3 - zeros as i32 + T::BIAS).max(1);
    // Keeps the result's digits, the rounding bit and the sticky bit.
    let excess = 122 - T::FRACTION + field - T::BIAS - scale;
    let kept = if excess < 0 {
        total.1 << -excess
    } else {
        shift_down(total, excess).1
    };
    let rounded = (kept + 1 + (kept >> 2 & 1)) >> 2;
    let bits = (((field - 1) as u64) << T::FRACTION) + rounded;
    let size = if field > 2 * T::BIAS {
        T::INFINITY
    } else {
        T::with_bits(bits)
    };
    if negative != flips { -size } else { size }
}

/// The digits of `x` with the leading one at bit 62, and its exponent.
#[device]
fn digits<T: Real>(x: T) -> (u64, i32) {
    let (m, e) = split(x);
    ((m.bits() << (63 - T::FRACTION) | 1 << 63) >> 1, e)
}

/// `x >> n`, with the last bit set if any one was shifted out.
#[device]
fn shift_down(x: Long, n: i32) -> Long {
    let n = n.min(127);
    let (high, low, lost) = if n >= 64 {
        (0, x.0, x.1)
    } else {
        (x.0, x.1, 0)
    };
    let n = n & 63;
    let lost = lost | low << 1 << (63 - n);
    (
        high >> n,
        high << 1 << (63 - n) | low >> n | (lost != 0) as u64,
    )
}

#[device]
fn negate_if(x: Long, negate: bool) -> Long {
    if negate {
        ((!x.0).wrapping_add((x.1 == 0) as u64), x.1.wrapping_neg())
    } else {
        x
    }
}
