//! Interval arithmetic on integers, with wrapping.

use lanefold_ir::{BinaryOp, Scalar};

/// The integers from `lo` to `hi`, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

impl Interval {
    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// All the values of a type.
    pub const fn of(ty: Scalar) -> Self {
        let (lo, hi) = ty.range();
        Self::new(lo, hi)
    }

    /// Its one member, if it has no other.
    pub fn single(self) -> Option<i128> {
        (self.lo == self.hi).then_some(self.lo)
    }

    pub fn within(self, other: Self) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// The members of both, if there are any.
    pub fn meet(self, other: Self) -> Option<Self> {
        let both = Self::new(self.lo.max(other.lo), self.hi.min(other.hi));
        (both.lo <= both.hi).then_some(both)
    }

    /// Tightens one true bound with another. They are disjoint only where control cannot reach.
    pub fn tighten(self, other: Option<Self>) -> Self {
        other.and_then(|other| self.meet(other)).unwrap_or(self)
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// The sums, unless they overflow.
    pub fn plus(self, other: Self) -> Option<Self> {
        let lo = self.lo.checked_add(other.lo)?;
        Some(Self::new(lo, self.hi.checked_add(other.hi)?))
    }

    /// The multiples, unless they overflow.
    pub fn times(self, factor: i128) -> Option<Self> {
        let (a, b) = (self.lo.checked_mul(factor)?, self.hi.checked_mul(factor)?);
        Some(Self::new(a.min(b), a.max(b)))
    }

    /// The members that `factor` divides, divided by it. The caller keeps the bounds far from
    /// overflow.
    pub fn quotients(self, factor: i128) -> Option<Self> {
        let (lo, hi) = match factor < 0 {
            true => (-self.hi, -self.lo),
            false => (self.lo, self.hi),
        };
        let factor = factor.abs();
        let all = Self::new(-(-lo).div_euclid(factor), hi.div_euclid(factor));
        (all.lo <= all.hi).then_some(all)
    }

    /// What wrapping to `ty` adds to every member, if it adds the same to all.
    pub fn wrap_offset(self, ty: Scalar) -> Option<i128> {
        let all = Self::of(ty);
        let turns = self.lo.checked_sub(all.lo)? >> ty.bits();
        let offset = turns.checked_mul(-1 << ty.bits())?;
        (self.hi.checked_add(offset)? <= all.hi).then_some(offset)
    }

    /// The members, wrapped to `ty`.
    pub fn wrap(self, ty: Scalar) -> Self {
        self.wrap_offset(ty)
            .and_then(|offset| self.plus(Self::point(offset)))
            .unwrap_or(Self::of(ty))
    }

    /// The results of `a op b` for an integer type or `Bool`.
    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        unwrapped(op, ty, a, b).map_or(Self::of(ty), |all| all.wrap(ty))
    }
}

fn unwrapped(op: BinaryOp, ty: Scalar, a: Interval, b: Interval) -> Option<Interval> {
    let natural = a.lo >= 0 && b.lo >= 0;
    // Every bit that either operand may have.
    let ones = || (a.hi.max(b.hi) as u128 + 1).next_power_of_two() as i128 - 1;
    let amounts = Interval::new(0, i128::from(ty.bits()) - 1);
    let shift = if b.within(amounts) { b } else { amounts };
    Some(match op {
        BinaryOp::Add => a.plus(b)?,
        BinaryOp::Sub => a.plus(b.times(-1)?)?,
        BinaryOp::Mul => a.times(b.lo)?.join(a.times(b.hi)?),
        BinaryOp::MulHigh if natural => {
            let high = |a: i128, b: i128| ((a as u128 * b as u128) >> ty.bits()) as i128;
            Interval::new(high(a.lo, b.lo), high(a.hi, b.hi))
        }
        BinaryOp::Div if b.lo >= 0 && b.hi > 0 => {
            let by = |divisor: i128| Interval::new(a.lo / divisor, a.hi / divisor);
            by(b.lo.max(1)).join(by(b.hi))
        }
        BinaryOp::Rem if natural && a.hi < b.lo => a,
        BinaryOp::Rem => {
            let most = (b.lo.abs().max(b.hi.abs()) - 1).max(0);
            Interval::new(a.lo.clamp(-most, 0), a.hi.clamp(0, most))
        }
        BinaryOp::Min => Interval::new(a.lo.min(b.lo), a.hi.min(b.hi)),
        BinaryOp::Max => Interval::new(a.lo.max(b.lo), a.hi.max(b.hi)),
        BinaryOp::And if natural => Interval::new(0, a.hi.min(b.hi)),
        BinaryOp::And if a.lo >= 0 => Interval::new(0, a.hi),
        BinaryOp::And if b.lo >= 0 => Interval::new(0, b.hi),
        BinaryOp::Or if natural => Interval::new(a.lo.max(b.lo), ones().min(a.hi + b.hi)),
        BinaryOp::Xor if natural => Interval::new(0, ones().min(a.hi + b.hi)),
        BinaryOp::Shl => a.times(1 << shift.lo)?.join(a.times(1 << shift.hi)?),
        BinaryOp::Shr => {
            let by = |amount: i128| Interval::new(a.lo >> amount, a.hi >> amount);
            by(shift.lo).join(by(shift.hi))
        }
        BinaryOp::MulHigh | BinaryOp::Div | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
            return None;
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Interval;
    use lanefold_ir::{BinaryOp as B, Constant, Scalar, eval};

    fn bits() -> impl Strategy<Value = u64> {
        let near = (0..64u32, -2..3i64).prop_map(|(at, by)| (1u64 << at).wrapping_add_signed(by));
        prop_oneof![0..70u64, near, (0..70u64).prop_map(|n| !n), any::<u64>()]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(1500))]
        #[test]
        fn every_result_lies_in_the_interval(a in [bits(), bits(), bits()], b in [bits(), bits(), bits()]) {
            let ops = [
                B::Add, B::Sub, B::Mul, B::MulHigh, B::Div, B::Rem, B::Min, B::Max, B::And, B::Or,
                B::Xor, B::Shl, B::Shr,
            ];
            for ty in Scalar::ALL.into_iter().filter(|ty| ty.is_int()) {
                let [a, b] = [a, b].map(|all| all.map(|bits| Constant::new(ty, bits)));
                let [xs, ys] = [a, b].map(|all| {
                    all.map(|c| Interval::point(c.to_int())).into_iter().reduce(Interval::join).unwrap()
                });
                for op in ops {
                    let all = Interval::binary(op, ty, xs, ys);
                    for result in a.iter().flat_map(|&x| b.map(|y| eval::binary(op, x, y))).flatten() {
                        let inside = Interval::point(result.to_int()).within(all);
                        prop_assert!(inside, "{op:?} {ty} {xs:?} {ys:?} gives {result}");
                    }
                }
            }
        }
    }
}
