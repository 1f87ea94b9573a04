//! What the routines are built from: the parts of a float, and arithmetic that every driver has.
//!
//! `mul_add` may round once or twice here, and `/` and `sqrt` are the driver's own.

use lanefold_ir::MathOp;

use crate::device;
use crate::lower::{Flow, Lowering, Val};
use crate::numeric::Float;
use crate::numeric::primitive::math;

/// `f32` or `f64`.
#[device]
pub trait Real: Float {
    /// Whether this is `f64`.
    const WIDE: bool;
    /// How many bits follow the leading one.
    const FRACTION: i32 = if Self::WIDE { 52 } else { 23 };
    /// The greatest exponent, which is also what the exponent field adds.
    const BIAS: i32 = if Self::WIDE { 1023 } else { 127 };

    /// The representation.
    fn bits(self) -> u64;
    /// The number with this representation.
    fn with_bits(bits: u64) -> Self;
    /// A constant.
    fn of(value: f64) -> Self;
    /// A small whole number.
    fn whole(value: i32) -> Self;
}

#[device]
impl Real for f32 {
    const WIDE: bool = false;

    fn bits(self) -> u64 {
        self.to_bits() as u64
    }

    fn with_bits(bits: u64) -> f32 {
        f32::from_bits(bits as u32)
    }

    fn of(value: f64) -> f32 {
        value as f32
    }

    fn whole(value: i32) -> f32 {
        value as f32
    }
}

#[device]
impl Real for f64 {
    const WIDE: bool = true;

    fn bits(self) -> u64 {
        self.to_bits()
    }

    fn with_bits(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn of(value: f64) -> f64 {
        value
    }

    fn whole(value: i32) -> f64 {
        value as f64
    }
}

/// `(0..count).fold(start, step)`, as straight code, so that every table index is a constant.
#[device]
#[intrinsic(lower_unrolled)]
pub fn unrolled<A>(count: usize, start: A, step: impl Fn(A, usize) -> A) -> A {
    (0..count).fold(start, step)
}

fn lower_unrolled(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let count = cx.scalar(&args[0])?;
    let count = cx.known_bits(count).expect("the count is a constant");
    (0..count as usize).try_fold(args[1].clone(), |value, i| {
        let index = Val::Scalar(cx.usize(i));
        cx.call(&args[2], vec![value, index])
    })
}

/// `T`'s polynomial of the pair, at `x`.
#[device]
pub fn polynomial<T: Real, const M: usize, const N: usize>(x: T, pair: ([f64; M], [f64; N])) -> T {
    let term = |i: usize| T::of(if T::WIDE { pair.1[i] } else { pair.0[i] });
    let degree = if T::WIDE { N - 1 } else { M - 1 };
    unrolled(degree, term(0), |sum, i| sum.mul_add(x, term(i + 1)))
}

/// `x + x^3 P(x^2)`.
#[device]
pub fn odd_series<T: Real, const M: usize, const N: usize>(x: T, pair: ([f64; M], [f64; N])) -> T {
    let square = x * x;
    (square * polynomial(square, pair)).mul_add(x, x)
}

/// Entry `i` of `T`'s table of the pair.
#[device]
pub fn part<T: Real, const N: usize>(pair: ([f64; N], [f64; N]), i: usize) -> T {
    T::of(if T::WIDE { pair.1[i] } else { pair.0[i] })
}

/// 2^n, for the exponent of a normal number.
#[device]
pub fn power_of_two<T: Real>(n: i32) -> T {
    T::with_bits(((n + T::BIAS) as u64) << T::FRACTION)
}

/// `x` times 2^n, rounded once, for `x` near 1 and `n` within twice the normal exponents.
#[device]
pub fn scale<T: Real>(x: T, n: i32) -> T {
    x * power_of_two::<T>(n >> 1) * power_of_two::<T>(n - (n >> 1))
}

/// The exponent field of a number that is not negative, without its bias.
#[device]
pub fn exponent<T: Real>(x: T) -> i32 {
    (x.bits() >> T::FRACTION) as i32 - T::BIAS
}

/// The `m` in [1, 2) and the `e` with |x| = m 2^e, for a finite `x` other than zero.
#[device]
pub fn split<T: Real>(x: T) -> (T, i32) {
    let lift = if x.abs() < T::MIN_POSITIVE { 64 } else { 0 };
    let normal = x.abs() * power_of_two::<T>(lift);
    let fraction = normal.bits() & ((1 << T::FRACTION) - 1);
    let one = T::ONE.bits();
    (T::with_bits(fraction | one), exponent(normal) - lift)
}

/// The integer nearest to a small `x`, without the cost of a saturating cast.
#[device]
pub fn nearest<T: Real>(x: T) -> i32 {
    ((x + anchor()).bits() as i32).wrapping_sub(anchor::<T>().bits() as i32)
}

/// [`nearest`] of `x * factor`.
#[device]
pub fn nearest_product<T: Real>(x: T, factor: f64) -> i32 {
    (x.mul_add(T::of(factor), anchor()).bits() as i32).wrapping_sub(anchor::<T>().bits() as i32)
}

/// A number whose last place is 1, as is that of its sum with any small number.
#[device]
fn anchor<T: Real>() -> T {
    T::of(1.5) * power_of_two::<T>(T::FRACTION)
}

/// Whether `x` is finite and not zero.
#[device]
pub fn is_ordinary<T: Real>(x: T) -> bool {
    (x.abs() > T::ZERO) & (x.abs() < T::INFINITY)
}

/// `x` held to `[low, high]`. A NaN passes.
#[device]
pub fn limit<T: Real>(x: T, low: T, high: T) -> T {
    at_most(if x < low { low } else { x }, high)
}

/// The lesser of two. A NaN in `x` passes.
#[device]
pub fn at_most<T: Real>(x: T, high: T) -> T {
    if x > high { high } else { x }
}

/// `x`, negated if the sign bit of `sign` is set.
#[device]
pub fn times_sign<T: Real>(x: T, sign: T) -> T {
    T::with_bits(x.bits() ^ (sign.bits() & T::of(-0.0).bits()))
}

/// `1 / x` within 2.5 ULP, for a moderate `x`. Vulkan promises an `f64` only an `f32`'s digits.
#[device]
pub fn reciprocal<T: Real>(x: T) -> T {
    let y = T::ONE / x;
    if T::WIDE {
        let y = (-x).mul_add(y, T::ONE).mul_add(y, y);
        (-x).mul_add(y, T::ONE).mul_add(y, y)
    } else {
        y
    }
}

/// `1 / x` within 1 ULP, for a moderate `x`, on a driver that fuses.
#[device]
pub fn reciprocal_by_root(x: f32) -> f32 {
    let root = inverse_root(x.abs());
    let size = root * root;
    let y = x * size * size;
    (-x).mul_add(y, 1.0).mul_add(y, y)
}

/// `a / b` within 1.5 ULP, or hardly over half of one with fusing, for a moderate `b`.
#[device]
pub fn quotient<T: Real>(a: T, b: T) -> T {
    let y = reciprocal(b);
    let q = a * y;
    (-q).mul_add(b, a).mul_add(y, q)
}

/// The driver's `1 / sqrt(x)`, for a positive `x`.
#[device]
#[intrinsic(|cx, args| math::<T>(cx, MathOp::InverseSqrt, args))]
pub fn inverse_root<T: Real>(x: T) -> T {
    T::ONE / x.sqrt()
}

/// The square root within 1 ULP, of zero or a moderate `x`.
#[device]
pub fn root<T: Real>(x: T) -> T {
    let mut s = x.sqrt();
    let slope = T::of(0.5) * inverse_root(x);
    if T::WIDE {
        s = (-s).mul_add(s, x).mul_add(slope, s);
    }
    s = (-s).mul_add(s, x).mul_add(slope, s);
    if x == T::ZERO { x } else { s }
}
