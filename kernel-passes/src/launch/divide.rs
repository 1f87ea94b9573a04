//! Strength reduction of a division by a number that is fixed for a launch.
//!
//! Splitting a linear id into indices divides by the range's extents, and kernels divide by their
//! arguments. The host computes a [`Reciprocal`] of each and passes it as parameters, so one module
//! serves every divisor. The method is that of Granlund and Montgomery.
//!
//! ```text
//! %q: u32 = div %n %d  =>  %high: u32 = mul_high %n %multiplier
//!                          %sum: u32 = add %high %n
//!                          %q: u32 = shr %sum %shift
//! ```

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Divisor, Items, LaunchParam};
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Function, Op, ParamId, Role, Scalar, UnaryOp, Value,
    eval,
};

/// The most divisors of one kernel that get a multiplier, since each takes two parameters.
const MAX_DIVISORS: usize = 8;

/// Divides by one number: `n / d == (mul_high(n, multiplier) + n) >> shift`.
///
/// The sum has one bit more than the type, unless the dividend leaves its top bit clear.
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

/// Rewrites each division by a number that [`uniform_values`] gives, if it has the parameters in
/// `known`. Returns what each added parameter holds.
pub fn divide_by_multiplying(function: &mut Function, known: &[usize]) -> Vec<LaunchParam> {
    let is_uniform = uniform_integers(function, known);
    let constants = function.constants();
    let (mut inputs, mut params) = (Vec::new(), FxHashMap::<Value, [ParamId; 2]>::default());
    function.rewrite(|b, inst| {
        if let Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), n, d) = inst.op
            && is_uniform[d.index()]
            && constants[d.index()].is_none()
            && b.scalar(d).bits() >= 32
            && (params.len() < MAX_DIVISORS || params.contains_key(&d))
        {
            let (ty, number) = (b.scalar(d).unsigned(), params.len());
            let own = *params.entry(d).or_insert_with(|| {
                inputs.extend(
                    [LaunchParam::Multiplier, LaunchParam::Shift].map(|it| it(Divisor::Kernel(d))),
                );
                ["multiplier", "shift"].map(|part| {
                    b.function
                        .add_param(format!("divisor.{number}.{part}"), ty, Role::Value)
                })
            });
            let reciprocal = own.map(|param| b.param(param));
            return Some(smallvec![divide_any(b, op, n, d, reciprocal)]);
        }
        b.insts.push(inst);
        None
    });
    inputs
}

/// Rewrites each division of integers by a constant, for a target whose compiler would not.
pub fn divide_by_constants(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, inst| {
        if let Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), n, d) = inst.op
            && let Some(by) = constants[d.index()].filter(|by| by.ty.is_int() && by.bits != 0)
        {
            let size = by.to_int().unsigned_abs() as u64;
            if by.ty.is_unsigned() && size.is_power_of_two() {
                return Some(smallvec![match op {
                    BinaryOp::Div => b.binary_with(BinaryOp::Shr, n, size.ilog2().into()),
                    _ => b.binary_with(BinaryOp::And, n, size - 1),
                }]);
            }
            let ty = match by.ty.bits() {
                32.. => by.ty,
                _ if by.ty.is_signed() => Scalar::I32,
                _ => Scalar::U32,
            };
            let Reciprocal { multiplier, shift } = Reciprocal::new(size, ty.unsigned());
            let reciprocal = [multiplier, shift].map(|bits| b.constant(ty.unsigned(), bits));
            let (n, d) = (b.cast(ty, n), b.cast(ty, d));
            let result = divide_any(b, op, n, d, reciprocal);
            return Some(smallvec![b.cast(by.ty, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Whether each value is one that [`uniform_values`] gives, if it has the parameters in `known`.
pub(super) fn uniform_integers(function: &Function, known: &[usize]) -> Vec<bool> {
    let mut is_uniform = vec![false; function.values.len()];
    function.body.visit(&mut |inst| {
        if inst.op.is_pure() && !function.scalar(inst.results[0]).is_float() {
            is_uniform[inst.results[0].index()] = match inst.op {
                Op::Param(param) => known.contains(&param.index()),
                Op::Id(id) => id.is_uniform(),
                ref op => op.operands().iter().all(|it| is_uniform[it.index()]),
            };
        }
    });
    is_uniform
}

/// The value of each integer that depends only on the launch and on its known parameters. One that
/// would divide by zero has none.
pub fn uniform_values(function: &Function, items: Items<'_>) -> FxHashMap<Value, Constant> {
    let mut values = FxHashMap::default();
    function.body.visit(&mut |inst| {
        let [result] = inst.results[..] else { return };
        let ty = function.scalar(result);
        let value = match inst.op {
            _ if ty.is_float() => None,
            Op::Const(constant) => Some(constant),
            Op::Param(param) => items.params[param.index()].map(|bits| Constant::new(ty, bits)),
            Op::Id(id) => items.extent(id).map(|extent| Constant::new(ty, extent)),
            _ => eval::op(&inst.op, ty, |operand| values.get(&operand).copied()),
        };
        values.extend(value.map(|value| (result, value)));
    });
    values
}

/// `n / d` or `n % d` for any `n`, given the multiplier and the shift of the size of `d`.
fn divide_any(
    b: &mut Builder<'_>,
    op: BinaryOp,
    n: Value,
    d: Value,
    reciprocal: [Value; 2],
) -> Value {
    let ty = b.scalar(n);
    let negate_if = |b: &mut Builder<'_>, sign: Value, value: Value| {
        if !ty.is_signed() {
            return value;
        }
        let (is_negative, negated) = (
            b.compare_with(CompareOp::Lt, sign, 0),
            b.unary(UnaryOp::Neg, value),
        );
        b.select(is_negative, negated, value)
    };
    let size = negate_if(b, n, n);
    let size = b.cast(ty.unsigned(), size);
    // Halving before the sum keeps it from wrapping. Only the divisor 1 has no shift to spare.
    let first = b.binary_with(BinaryOp::Min, reciprocal[1], 1);
    let second = b.binary(BinaryOp::Sub, reciprocal[1], first);
    let high = b.binary(BinaryOp::MulHigh, size, reciprocal[0]);
    let rest = b.binary(BinaryOp::Sub, size, high);
    let half = b.binary(BinaryOp::Shr, rest, first);
    let sum = b.binary(BinaryOp::Add, half, high);
    let quotient = b.binary(BinaryOp::Shr, sum, second);
    let (quotient, signs) = (b.cast(ty, quotient), b.binary(BinaryOp::Xor, n, d));
    let quotient = negate_if(b, signs, quotient);
    if op == BinaryOp::Div {
        return quotient;
    }
    let whole = b.binary(BinaryOp::Mul, quotient, d);
    b.binary(BinaryOp::Sub, n, whole)
}

/// The quotient and the remainder of an `n` whose top bit is clear, given a divisor, its multiplier and its shift.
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
