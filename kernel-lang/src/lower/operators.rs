//! Arithmetic operators and casts.

use lanefold_ir::{BinaryOp, CompareOp, Scalar, UnaryOp, Value};
use lanefold_tree::{BinaryOperator, CompareOperator, Expr, UnaryOperator};

use super::expr::AccessMode;
use super::{Fact, Flow, Lowering, Place, Val};
use crate::types::{LayoutKind, TypeLayout, shapes};

/// Declares functions from the tree's operators to the IR's of the same names.
macro_rules! conversions {
    ($($name:ident: $from:ident -> $to:ident { $($variant:ident)* })*) => {$(
        pub(super) fn $name(operator: $from) -> $to {
            match operator {
                $($from::$variant => $to::$variant,)*
            }
        }
    )*};
}

conversions! {
    unary_op: UnaryOperator -> UnaryOp { Neg Not }
    binary_op: BinaryOperator -> BinaryOp { Add Sub Mul Div Rem And Or Xor Shl Shr }
    compare_op: CompareOperator -> CompareOp { Eq Ne Lt Le Gt Ge }
}

/// The messages of a division or a remainder by zero, and of one that overflows.
pub(super) fn division_failures(op: BinaryOp) -> [&'static str; 2] {
    match op {
        BinaryOp::Div => [
            "attempt to divide by zero",
            "attempt to divide with overflow",
        ],
        _ => [
            "attempt to calculate the remainder with a divisor of zero",
            "attempt to calculate the remainder with overflow",
        ],
    }
}

impl Lowering<'_> {
    pub(crate) fn unary_operator(&mut self, op: UnaryOp, fact: Fact, operand: Val) -> Flow<Val> {
        let Fact::Builtin = fact else {
            return self.own_operator(fact, vec![operand]);
        };
        if let Some(wide) = self.wide(&operand)? {
            return Ok(self.wide_unary(op, wide));
        }
        let operand = self.scalar(&operand)?;
        Ok(Val::Scalar(self.unary(op, operand)))
    }

    pub(crate) fn binary_operator(
        &mut self,
        op: BinaryOp,
        fact: Fact,
        left: Val,
        right: Val,
    ) -> Flow<Val> {
        let Fact::Builtin = fact else {
            return self.own_operator(fact, vec![left, right]);
        };
        if let Some(wide) = self.wide(&left)? {
            return self.wide_binary(op, wide, &right);
        }
        let right = match self.wide(&right)? {
            Some(amount) => amount.low,
            None => self.scalar(&right)?,
        };
        let left = self.scalar(&left)?;
        let ty = self.b.scalar(left);
        if ty.is_int() && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            self.check_division(op, left, right)?;
        }
        // Only a shift's operands differ in type, and it masks the amount.
        let right = self.cast(ty, right);
        Ok(Val::Scalar(self.binary(op, left, right)))
    }

    /// Calls a type's own operator. The macros look for no deref coercion of its result.
    fn own_operator(&mut self, fact: Fact, operands: Vec<Val>) -> Flow<Val> {
        let result = self.call_fact(fact, operands)?;
        match result {
            Val::Ref(_) if self.depth_of(&Place::of(result.clone()))? > 1 => Err(self.error(
                "in a kernel, an operator cannot give a reference to a reference; use a method",
            )),
            result => Ok(result),
        }
    }

    fn check_division(&mut self, op: BinaryOp, left: Value, right: Value) -> Flow<()> {
        let [by_zero, overflow] = division_failures(op);
        let holds = self.compare_with(CompareOp::Ne, right, 0);
        self.check(holds, by_zero)?;
        let ty = self.b.scalar(left);
        if ty.is_signed() {
            let above_min = self.compare_with(CompareOp::Ne, left, ty.range().0 as u64);
            let not_minus_one = self.compare_with(CompareOp::Ne, right, u64::MAX);
            let holds = self.binary(BinaryOp::Or, above_min, not_minus_one);
            self.check(holds, overflow)?;
        }
        Ok(())
    }

    /// Rust evaluates the right side first if it knows both sides to be numbers, and else the left.
    pub(super) fn compound_assign(
        &mut self,
        op: BinaryOp,
        fact: Fact,
        to: &'static Expr,
        value: &'static Expr,
    ) -> Flow<Val> {
        let Fact::Assignment {
            operator: &fact,
            right_is_reference,
            generic,
        } = fact
        else {
            unreachable!("an assignment's slot gives its operator");
        };
        let numbers = matches!(fact, Fact::Builtin) && !generic && !right_is_reference;
        let (place, value) = if numbers {
            let value = self.expr(value)?;
            (self.place(to, AccessMode::Write)?, value)
        } else {
            (self.place(to, AccessMode::Write)?, self.expr(value)?)
        };
        self.assign_operator(op, fact, place, value)
    }

    pub(crate) fn assign_operator(
        &mut self,
        op: BinaryOp,
        fact: Fact,
        place: Place,
        value: Val,
    ) -> Flow<Val> {
        let Fact::Builtin = fact else {
            return self.call_fact(fact, vec![Val::reference(place), value]);
        };
        let old = self.read(&place)?;
        let new = self.binary_operator(op, fact, old, value)?;
        self.write(&place, &new).map(|()| Val::unit())
    }

    /// `value as ty`.
    pub(crate) fn convert(&mut self, ty: &TypeLayout, value: &Val) -> Flow<Val> {
        if let Some(is_signed) = ty.wide_sign() {
            return self.widen(is_signed, value);
        }
        let to = match ty.kind {
            LayoutKind::Scalar(scalar) => scalar,
            _ => Scalar::U32,
        };
        let result = match value {
            Val::Enum(shape, tag, _) => self.discriminant_of(shape.variants, *tag, to),
            _ if let Some(wide) = self.wide(value)? => self.narrow(to, wide)?,
            _ => {
                let value = self.scalar(value)?;
                self.cast(to, value)
            }
        };
        Ok(match ty.is_char() {
            true => Val::record(shapes::CHAR, [Val::Scalar(result)]),
            false => Val::Scalar(result),
        })
    }
}
