//! Constant folding and algebraic simplification of one operation, for value numbering.
//!
//! The identities hold for wrapping integers and for `Bool`. NaNs and signed zeros break them for
//! floats, whose only rule is that a division by a power of two is a product. Operands are also put in a canonical order, so that
//! equal operations look equal.
//!
//! ```text
//! %a: u32 = add %two %x    =>  %b: u32 = add %x %five
//! %b: u32 = add %a %three      %d: bool = lt %n %b
//! %c: u32 = mul %b %one
//! %d: bool = gt %c %n
//! ```

use super::value_numbering::ValueNumbering;
use super::value_table::PureOp;
use lanefold_ir::{BinaryOp, CompareOp, Constant, Scalar, Space, UnaryOp, Value, eval};

/// What an operation simplifies to: a value that exists, or another operation.
pub(super) enum Simpler {
    Value(Value),
    Op(PureOp),
}

fn constant(ty: Scalar, bits: u64) -> Option<Simpler> {
    Some(Simpler::Op(PureOp::Const(Constant::new(ty, bits))))
}

fn truth(value: bool) -> Option<Simpler> {
    constant(Scalar::Bool, value.into())
}

fn same(value: Value) -> Option<Simpler> {
    Some(Simpler::Value(value))
}

fn other(expr: PureOp) -> Option<Simpler> {
    Some(Simpler::Op(expr))
}

/// `1 / divisor`, if that is exact and neither is denormal.
fn exact_reciprocal(divisor: Constant) -> Option<Constant> {
    let (ty, size) = (divisor.ty, divisor.to_float().abs());
    let least = match ty {
        Scalar::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    let is_power_of_two = size.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    (is_power_of_two && (least..=1.0 / least).contains(&size))
        .then(|| Constant::float(ty, 1.0 / divisor.to_float()))
}

impl ValueNumbering<'_> {
    /// One step towards the simplest form of `expr`, which has type `ty`.
    pub(super) fn simpler(&mut self, expr: PureOp, ty: Scalar) -> Option<Simpler> {
        if expr.is_global() {
            return None;
        }
        if let Some(result) = eval::op(&expr.op(), ty, |value| self.table.constant(value)) {
            self.b.function.folded_functions +=
                u32::from(matches!(expr, PureOp::Math(op, _) if !op.is_exact()));
            return other(PureOp::Const(result));
        }
        match expr {
            PureOp::Unary(UnaryOp::Not, a) => match self.table.definition(a)? {
                PureOp::Unary(UnaryOp::Not, inner) => same(inner),
                PureOp::Compare(op, x, y) if !self.b.scalar(x).is_float() => {
                    other(PureOp::opposite(op, x, y))
                }
                _ => None,
            },
            PureOp::Binary(op, a, b) if !ty.is_float() => self.binary(op, a, b, ty),
            PureOp::Binary(BinaryOp::Div, a, b) => {
                let reciprocal = exact_reciprocal(self.table.constant(b)?)?;
                other(PureOp::Binary(BinaryOp::Mul, a, self.constant(reciprocal)))
            }
            PureOp::Compare(CompareOp::Gt, a, b) => other(PureOp::Compare(CompareOp::Lt, b, a)),
            PureOp::Compare(CompareOp::Ge, a, b) => other(PureOp::Compare(CompareOp::Le, b, a)),
            PureOp::Compare(op, a, b) if !self.b.scalar(a).is_float() => self.compare(op, a, b),
            PureOp::Select(condition, a, b) => self.select(condition, a, b, ty),
            PureOp::Cast(a) | PureOp::Bitcast(a) if self.b.scalar(a) == ty => same(a),
            PureOp::Cast(a) => self.cast(a, ty),
            PureOp::Bitcast(a) => match self.table.definition(a)? {
                PureOp::Bitcast(inner) => other(PureOp::Bitcast(inner)),
                _ => None,
            },
            PureOp::Load(memory, index) => match &self.b.function[memory].space {
                Space::Constant { data, .. } => {
                    constant(ty, *data.get(self.bits(index)? as usize)?)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.table.constant(value).map(|constant| constant.bits)
    }

    /// Whether the operands of a commutative operation should change places.
    fn out_of_order(&self, a: Value, b: Value) -> bool {
        (self.bits(a).is_some(), a) > (self.bits(b).is_some(), b)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value, ty: Scalar) -> Option<Simpler> {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let commutes = matches!(op, Add | Mul | Min | Max | And | Or | Xor);
        if commutes && self.out_of_order(a, b) {
            return other(PureOp::Binary(op, b, a));
        }
        let ones = Some(ty.mask());
        match (op, self.bits(b)) {
            (Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => same(a),
            (Mul | And, Some(0)) | (Rem, Some(1)) => constant(ty, 0),
            (And, bits) if bits == ones => same(a),
            (Or, bits) if bits == ones => constant(ty, u64::MAX),
            (Xor, bits) if bits == ones => other(PureOp::Unary(UnaryOp::Not, a)),
            (Sub | Xor, _) if a == b => constant(ty, 0),
            (And | Or | Min | Max, _) if a == b => same(a),
            (Sub, None) => match self.table.definition(a)? {
                PureOp::Binary(Add, x, y) if x == b => same(y),
                PureOp::Binary(Add, x, y) if y == b => same(x),
                _ => None,
            },
            (_, Some(_)) if commutes => match self.table.definition(a)? {
                PureOp::Binary(inner, x, y) if inner == op => {
                    let both = eval::binary(op, self.table.constant(y)?, self.table.constant(b)?)?;
                    other(PureOp::Binary(op, x, self.constant(both)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Simpler> {
        let is_equality = matches!(op, CompareOp::Eq | CompareOp::Ne);
        if a == b {
            return truth(matches!(op, CompareOp::Eq | CompareOp::Le));
        } else if is_equality && self.out_of_order(a, b) {
            return other(PureOp::Compare(op, b, a));
        }
        let opposite = self.table.find(PureOp::opposite(op, a, b), Scalar::Bool);
        if let Some(known) = opposite.and_then(|value| self.table.truth(value)) {
            return truth(!known);
        }
        let ((a_least, a_greatest), (b_least, b_greatest)) = (self.range(a), self.range(b));
        match op {
            CompareOp::Lt if a_least >= b_greatest => return truth(false),
            CompareOp::Le if a_greatest <= b_least => return truth(true),
            CompareOp::Lt | CompareOp::Le if a_greatest < b_least => return truth(true),
            CompareOp::Lt | CompareOp::Le if a_least > b_greatest => return truth(false),
            _ => {}
        }
        // A test of an enum's tag becomes the condition that chose the tag.
        let limit = self.table.constant(b)?;
        let (condition, yes, no) = self.two_valued(a)?;
        match (eval::compare(op, yes, limit), eval::compare(op, no, limit)) {
            (true, false) => same(condition),
            (false, true) => other(PureOp::Unary(UnaryOp::Not, condition)),
            (both, _) => truth(both),
        }
    }

    /// The least and the greatest that an integer can be, from the types alone.
    fn range(&self, value: Value) -> (i128, i128) {
        let own = self.b.scalar(value).range();
        match (self.table.constant(value), self.table.definition(value)) {
            (Some(constant), _) => (constant.to_int(), constant.to_int()),
            (_, Some(PureOp::Cast(from))) if self.b.scalar(from).is_int() => {
                let from = self.b.scalar(from).range();
                if own.0 <= from.0 && from.1 <= own.1 {
                    from
                } else {
                    own
                }
            }
            _ => own,
        }
    }

    /// The condition and the two constants that `value` chooses between.
    fn two_valued(&self, value: Value) -> Option<(Value, Constant, Constant)> {
        let ty = self.b.scalar(value);
        let flag = |flag: Value| (flag, Constant::new(ty, 1), Constant::new(ty, 0));
        match self.table.definition(value) {
            _ if ty == Scalar::Bool => Some(flag(value)),
            Some(PureOp::Select(c, a, b)) => {
                Some((c, self.table.constant(a)?, self.table.constant(b)?))
            }
            Some(PureOp::Cast(from)) if self.b.scalar(from) == Scalar::Bool => Some(flag(from)),
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, a: Value, b: Value, ty: Scalar) -> Option<Simpler> {
        if let Some(known) = self.table.truth(condition) {
            return same(if known { a } else { b });
        } else if a == b {
            return same(a);
        }
        match [condition, a, b].map(|value| self.table.definition(value)) {
            [Some(PureOp::Unary(UnaryOp::Not, c)), ..] => return other(PureOp::Select(c, b, a)),
            [_, Some(PureOp::Select(c, a, _)), _] if c == condition => {
                return other(PureOp::Select(c, a, b));
            }
            [_, _, Some(PureOp::Select(c, _, b))] if c == condition => {
                return other(PureOp::Select(c, a, b));
            }
            _ if ty != Scalar::Bool => return None,
            _ => {}
        }
        let truths = (self.table.truth(a), self.table.truth(b));
        let mut not = || self.compute(PureOp::Unary(UnaryOp::Not, condition), ty, None);
        other(match truths {
            (Some(true), _) => PureOp::Binary(BinaryOp::Or, condition, b),
            (_, Some(false)) => PureOp::Binary(BinaryOp::And, condition, a),
            (Some(false), _) => PureOp::Binary(BinaryOp::And, not(), b),
            (_, Some(true)) => PureOp::Binary(BinaryOp::Or, not(), a),
            (None, None) => return None,
        })
    }

    /// Skips the first of two integer casts, if it loses nothing that the second would keep.
    fn cast(&self, a: Value, to: Scalar) -> Option<Simpler> {
        let PureOp::Cast(inner) = self.table.definition(a)? else {
            return None;
        };
        let (from, via) = (self.b.scalar(inner), self.b.scalar(a));
        if from.is_float() || via.is_float() {
            return None;
        }
        let keeps_value = via.range().0 <= from.range().0 && from.range().1 <= via.range().1;
        let keeps_bits = to.is_int() && to.bits() <= via.bits();
        (keeps_value || keeps_bits).then_some(Simpler::Op(PureOp::Cast(inner)))
    }
}
