//! The meaning of the pure operations, shared by constant folding and the interpreter.

use half::f16;

use crate::{BinaryOp, CompareOp, Constant, MathOp, Op, Scalar, UnaryOp, Value};

/// The result, of type `ty`, of an operation that depends only on its operands.
///
/// It is `None` for any other operation, if `operand` knows too little, or if a division traps.
pub fn op(op: &Op, ty: Scalar, operand: impl Fn(Value) -> Option<Constant>) -> Option<Constant> {
    match *op {
        Op::Const(constant) => Some(constant),
        Op::Unary(op, a) => Some(unary(op, operand(a)?)),
        Op::Binary(op, a, b) => binary(op, operand(a)?, operand(b)?),
        Op::Compare(op, a, b) => Some(Constant::bool(compare(op, operand(a)?, operand(b)?))),
        Op::Select(c, a, b) => operand(if operand(c)?.bits != 0 { a } else { b }),
        Op::Cast(a) => Some(cast(ty, operand(a)?)),
        Op::Bitcast(a) => Some(Constant::new(ty, operand(a)?.bits)),
        Op::Math(op, ref values) => {
            let mut args = [Constant::new(ty, 0); 3];
            for (arg, &value) in args.iter_mut().zip(values) {
                *arg = operand(value)?;
            }
            Some(math(op, &args))
        }
        _ => None,
    }
}

/// Evaluates [`Op::Unary`].
pub fn unary(op: UnaryOp, a: Constant) -> Constant {
    let width = a.ty.bits();
    let count = |n: u32| Constant::new(Scalar::U32, n.into());
    match op {
        UnaryOp::Neg if a.ty.is_float() => Constant::new(a.ty, a.bits ^ (1 << (width - 1))),
        UnaryOp::Neg => Constant::new(a.ty, a.bits.wrapping_neg()),
        UnaryOp::Not => Constant::new(a.ty, !a.bits),
        UnaryOp::ReverseBits => Constant::new(a.ty, a.bits.reverse_bits() >> (64 - width)),
        UnaryOp::CountOnes => count(a.bits.count_ones()),
        UnaryOp::LeadingZeros => count(a.bits.leading_zeros() - (64 - width)),
        UnaryOp::TrailingZeros => count(a.bits.trailing_zeros().min(width)),
        UnaryOp::FromHalf => Constant::float(Scalar::F32, f16::from_bits(a.bits as u16).to_f64()),
        UnaryOp::ToHalf => count(f16::from_f32(a.to_float() as f32).to_bits().into()),
    }
}

/// Evaluates [`Op::Binary`], or gives `None` for a division that traps.
pub fn binary(op: BinaryOp, a: Constant, b: Constant) -> Option<Constant> {
    let ty = a.ty;
    if ty.is_float() {
        // Rounding an `f64` result again gives the `f32` result for each of these.
        let (x, y) = (a.to_float(), b.to_float());
        let result = match op {
            BinaryOp::Add => x + y,
            BinaryOp::Sub => x - y,
            BinaryOp::Mul => x * y,
            BinaryOp::Div => x / y,
            BinaryOp::Rem => x % y,
            BinaryOp::Min | BinaryOp::Max if x.is_nan() => y,
            BinaryOp::Min | BinaryOp::Max if y.is_nan() => x,
            BinaryOp::Min => x.min(y),
            BinaryOp::Max => x.max(y),
            _ => return None,
        };
        return Some(Constant::float(ty, result));
    }
    let (x, y) = (a.to_int(), b.to_int());
    let amount = b.bits & u64::from(ty.bits() - 1);
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::MulHigh => x.wrapping_mul(y) >> ty.bits(),
        BinaryOp::Div | BinaryOp::Rem if y == 0 || (y == -1 && x == ty.range().0) => return None,
        BinaryOp::Div => x / y,
        BinaryOp::Rem => x % y,
        BinaryOp::Min => x.min(y),
        BinaryOp::Max => x.max(y),
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => x << amount,
        BinaryOp::Shr => x >> amount,
    };
    Some(Constant::new(ty, result as u64))
}

/// Evaluates [`Op::Compare`].
pub fn compare(op: CompareOp, a: Constant, b: Constant) -> bool {
    let order = if a.ty.is_float() {
        a.to_float().partial_cmp(&b.to_float())
    } else {
        Some(a.to_int().cmp(&b.to_int()))
    };
    order.map_or(op == CompareOp::Ne, |order| match op {
        CompareOp::Eq => order.is_eq(),
        CompareOp::Ne => order.is_ne(),
        CompareOp::Lt => order.is_lt(),
        CompareOp::Le => order.is_le(),
        CompareOp::Gt => order.is_gt(),
        CompareOp::Ge => order.is_ge(),
    })
}

/// Evaluates [`Op::Cast`].
pub fn cast(to: Scalar, a: Constant) -> Constant {
    match (a.ty.is_float(), to) {
        (true, Scalar::F32 | Scalar::F64) => Constant::float(to, a.to_float()),
        (true, _) => {
            let (least, greatest) = to.range();
            Constant::new(to, (a.to_float() as i128).clamp(least, greatest) as u64)
        }
        (false, Scalar::F32) => Constant::new(to, (a.to_int() as f32).to_bits().into()),
        (false, Scalar::F64) => Constant::float(to, a.to_int() as f64),
        (false, _) => Constant::new(to, a.to_int() as u64),
    }
}

/// Evaluates [`Op::Math`] with std's own function.
pub fn math(op: MathOp, args: &[Constant]) -> Constant {
    macro_rules! in_type {
        ($float:ident) => {{
            let arg = |index: usize| $float::from_bits(args[index].bits as _);
            let x = arg(0);
            let result = match op {
                MathOp::Abs => x.abs(),
                MathOp::Floor => x.floor(),
                MathOp::Ceil => x.ceil(),
                MathOp::Trunc => x.trunc(),
                MathOp::Round => x.round(),
                MathOp::RoundTiesEven => x.round_ties_even(),
                MathOp::MulAdd => x.mul_add(arg(1), arg(2)),
                MathOp::Sqrt => x.sqrt(),
                MathOp::InverseSqrt => x.sqrt().recip(),
                MathOp::Cbrt => x.cbrt(),
                MathOp::Hypot => x.hypot(arg(1)),
                MathOp::Exp => x.exp(),
                MathOp::Exp2 => x.exp2(),
                MathOp::ExpM1 => x.exp_m1(),
                MathOp::Ln => x.ln(),
                MathOp::Log2 => x.log2(),
                MathOp::Log10 => x.log10(),
                MathOp::Ln1p => x.ln_1p(),
                MathOp::Powf => x.powf(arg(1)),
                MathOp::Sin => x.sin(),
                MathOp::Cos => x.cos(),
                MathOp::Tan => x.tan(),
                MathOp::Asin => x.asin(),
                MathOp::Acos => x.acos(),
                MathOp::Atan => x.atan(),
                MathOp::Atan2 => x.atan2(arg(1)),
                MathOp::Sinh => x.sinh(),
                MathOp::Cosh => x.cosh(),
                MathOp::Tanh => x.tanh(),
                MathOp::Asinh => x.asinh(),
                MathOp::Acosh => x.acosh(),
                MathOp::Atanh => x.atanh(),
            };
            Constant::new(args[0].ty, result.to_bits().into())
        }};
    }
    match args[0].ty {
        Scalar::F32 => in_type!(f32),
        _ => in_type!(f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_agree_with_the_host() {
        macro_rules! check {
            ($($int:ident $ty:ident),*) => {$(
                let c = |x: $int| Constant::new(Scalar::$ty, x as u64);
                let edges = [0, 1, 2, 7, 33, $int::MAX, $int::MIN, !0, !6, $int::MAX / 3];
                for x in edges {
                    assert_eq!(unary(UnaryOp::ReverseBits, c(x)), c(x.reverse_bits()));
                    assert_eq!(unary(UnaryOp::LeadingZeros, c(x)).bits, x.leading_zeros().into());
                    assert_eq!(unary(UnaryOp::TrailingZeros, c(x)).bits, x.trailing_zeros().into());
                    assert_eq!(cast(Scalar::F32, c(x)).bits, (x as f32).to_bits().into());
                    assert_eq!(cast(Scalar::U32, c(x)).bits, (x as u32).into());
                    for y in edges {
                        let run = |op| binary(op, c(x), c(y));
                        assert_eq!(run(BinaryOp::Mul), Some(c(x.wrapping_mul(y))));
                        assert_eq!(run(BinaryOp::Div), x.checked_div(y).map(c));
                        assert_eq!(run(BinaryOp::Rem), x.checked_rem(y).map(c));
                        assert_eq!(run(BinaryOp::Shl), Some(c(x.wrapping_shl(y as u32))));
                        assert_eq!(run(BinaryOp::Shr), Some(c(x.wrapping_shr(y as u32))));
                        assert_eq!(compare(CompareOp::Lt, c(x), c(y)), x < y);
                    }
                }
                for x in [f64::NAN, -1.5, 3e9, -3e30, f64::INFINITY, 200.7] {
                    assert_eq!(cast(Scalar::$ty, Constant::float(Scalar::F64, x)), c(x as $int));
                }
            )*};
        }
        check!(u8 U8, i8 I8, i16 I16, u32 U32, i32 I32, u64 U64, i64 I64);
    }

    #[test]
    fn the_high_half_of_the_largest_product() {
        let max = Constant::new(Scalar::U64, u64::MAX);
        assert_eq!(
            binary(BinaryOp::MulHigh, max, max).unwrap().bits,
            u64::MAX - 1
        );
    }
}
