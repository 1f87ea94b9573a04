//! Strength reduction of a division by a number that is fixed for a launch.
//!
//! Splitting a linear id into indices divides by the range's extents. The host computes a
//! [`Reciprocal`] of each and passes it as parameters, so one module serves every extent.
//!
//! ```text
//! %q: u32 = div %n %d  =>  %high: u32 = mul_high %n %multiplier
//!                          %sum: u32 = add %high %n
//!                          %q: u32 = shr %sum %shift
//! ```

use lanefold_ir::{BinaryOp, Builder, Scalar, Value};

/// Divides by one number: `n / d == (mul_high(n, multiplier) + n) >> shift`.
///
/// The divisor and the dividends must leave the type's top bit clear, so that the sum cannot wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reciprocal {
    /// `2^(bits + shift) / d`, rounded up, less its top bit.
    pub multiplier: u64,
    /// The logarithm of the divisor, rounded up.
    pub shift: u64,
}

impl Reciprocal {
    /// For a `divisor` that is not 0, and dividends of the unsigned type `ty`.
    pub fn new(divisor: u64, ty: Scalar) -> Self {
        let above = u128::from(divisor).next_power_of_two();
        let excess = (above - u128::from(divisor)) << ty.bits();
        Self {
            multiplier: (excess / u128::from(divisor)) as u64 + 1,
            shift: above.ilog2().into(),
        }
    }
}

/// The quotient and the remainder of `n`, given a divisor, its multiplier and its shift.
pub(super) fn divide(
    b: &mut Builder<'_>,
    n: Value,
    [divisor, multiplier, shift]: [Value; 3],
) -> (Value, Value) {
    let high = b.binary(BinaryOp::MulHigh, n, multiplier);
    let sum = b.binary(BinaryOp::Add, high, n);
    let quotient = b.binary(BinaryOp::Shr, sum, shift);
    let whole = b.binary(BinaryOp::Mul, quotient, divisor);
    (quotient, b.binary(BinaryOp::Sub, n, whole))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Reciprocal;
    use lanefold_ir::Scalar;

    proptest! {
        #[test]
        fn a_reciprocal_divides_exactly(divisor: u64, size in 0..63u32, n: u64) {
            for ty in [Scalar::U32, Scalar::U64] {
                let most = ty.mask() >> 1;
                let divisor = ((divisor & most) >> (size % ty.bits())).max(1);
                let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, ty);
                prop_assert!(multiplier <= ty.mask());
                let last = most / divisor * divisor;
                for n in [0, divisor - 1, divisor, n & most, last - 1, last, most] {
                    let high = ((u128::from(n) * u128::from(multiplier)) >> ty.bits()) as u64;
                    prop_assert_eq!(((high + n) & ty.mask()) >> shift, n / divisor);
                }
            }
        }
    }
}
