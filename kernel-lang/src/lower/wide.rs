//! Integers of 128 bits, which no device has. Each is a record of its high and its low word.

use lanefold_ir::{BinaryOp, CompareOp, Scalar, UnaryOp, Value};

use super::access::{Structure, reachable};
use super::value::RecordKind;
use super::{Flow, Lowering, Place, Val};
use crate::numeric::wide::WideRoutine;
use crate::types::shapes;

/// The words of an integer, both as `U64`s.
#[derive(Clone, Copy)]
pub(crate) struct Wide {
    pub high: Value,
    pub low: Value,
    pub is_signed: bool,
}

impl Lowering<'_> {
    /// The words of what `value` is or refers to, if that is an integer of 128 bits.
    pub(crate) fn wide(&mut self, value: &Val) -> Flow<Option<Wide>> {
        match value {
            Val::Scalar(_) => Ok(None),
            _ => self.wide_at(&Place::of(value.clone())),
        }
    }

    pub(super) fn wide_at(&mut self, place: &Place) -> Flow<Option<Wide>> {
        let place = self.through_derefs(place.clone())?;
        let Some(Structure::Record(RecordKind::Struct(shape), _)) =
            reachable(self.outline(&place))?
        else {
            return Ok(None);
        };
        let Some(is_signed) = shape.wide_sign() else {
            return Ok(None);
        };
        let mut word = |field: usize| {
            let field = self.project(&place, 0, field)?;
            let word = self.read_scalar(&field)?;
            Ok(self.cast(Scalar::U64, word))
        };
        Ok(Some(Wide {
            high: word(0)?,
            low: word(1)?,
            is_signed,
        }))
    }

    fn wide_value(&mut self, is_signed: bool, high: Value, low: Value) -> Val {
        let (shape, ty) = match is_signed {
            true => (shapes::I128, Scalar::I64),
            false => (shapes::U128, Scalar::U64),
        };
        Val::record(shape, [self.cast(ty, high), low].map(Val::Scalar))
    }

    pub(super) fn wide_constant(&mut self, is_signed: bool, value: i128) -> Val {
        let [high, low] = [value >> 64, value].map(|word| self.constant(Scalar::U64, word as u64));
        self.wide_value(is_signed, high, low)
    }

    /// Calls a routine with `operands` as `u128`s, and then their sign.
    fn routine(&mut self, routine: WideRoutine, operands: &[Wide]) -> Flow<Val> {
        let unsigned = |it: &Wide| self.wide_value(false, it.high, it.low);
        let mut args: Vec<Val> = operands.iter().map(unsigned).collect();
        args.push(Val::Scalar(self.bool(operands[0].is_signed)));
        self.call_fact(routine.fact(), args)
    }

    /// `value as u128` or `value as i128`, from any number.
    pub(super) fn widen(&mut self, is_signed: bool, value: &Val) -> Flow<Val> {
        let wide = self.words(is_signed, value)?;
        Ok(self.wide_value(is_signed, wide.high, wide.low))
    }

    fn words(&mut self, is_signed: bool, value: &Val) -> Flow<Wide> {
        if let Some(wide) = self.wide(value)? {
            return Ok(Wide { is_signed, ..wide });
        }
        let narrow = match value {
            Val::Enum(shape, tag, _) => {
                let is_negative = shape.variants.iter().any(|it| it.discriminant < 0);
                let ty = if is_negative {
                    Scalar::I64
                } else {
                    Scalar::U64
                };
                self.discriminant_of(shape.variants, *tag, ty)
            }
            _ => self.scalar(value)?,
        };
        let ty = self.b.scalar(narrow);
        if ty.is_float() {
            let routine = match ty {
                Scalar::F32 => WideRoutine::FromF32,
                _ => WideRoutine::FromF64,
            };
            let args = [narrow, self.bool(is_signed)].map(Val::Scalar);
            let converted = self.call_fact(routine.fact(), args.into())?;
            return self.words(is_signed, &converted);
        }
        let low = self.cast(Scalar::U64, narrow);
        let high = self.extension(ty.is_signed(), low);
        Ok(Wide {
            high,
            low,
            is_signed,
        })
    }

    /// The word that extends `word` upwards.
    fn extension(&mut self, is_signed: bool, word: Value) -> Value {
        match is_signed {
            true => {
                let top = self.usize(63);
                self.shift_right(true, word, top)
            }
            false => self.usize(0),
        }
    }

    fn shift_right(&mut self, is_signed: bool, word: Value, amount: Value) -> Value {
        let ty = if is_signed { Scalar::I64 } else { Scalar::U64 };
        let (word, amount) = (self.cast(ty, word), self.cast(ty, amount));
        let shifted = self.binary(BinaryOp::Shr, word, amount);
        self.cast(Scalar::U64, shifted)
    }

    /// `wide as ty`.
    pub(super) fn narrow(&mut self, ty: Scalar, wide: Wide) -> Flow<Value> {
        let float = match ty {
            Scalar::F32 => self.routine(WideRoutine::ToF32, &[wide])?,
            Scalar::F64 => self.routine(WideRoutine::ToF64, &[wide])?,
            _ => return Ok(self.cast(ty, wide.low)),
        };
        self.scalar(&float)
    }

    pub(crate) fn wide_unary(&mut self, op: UnaryOp, a: Wide) -> Val {
        let [high, low] = [a.high, a.low].map(|word| match op {
            UnaryOp::Neg | UnaryOp::Not | UnaryOp::ReverseBits => self.unary(op, word),
            _ => self.b.unary(op, word),
        });
        let (first, word, second) = match op {
            UnaryOp::Not => return self.wide_value(a.is_signed, high, low),
            UnaryOp::ReverseBits => return self.wide_value(a.is_signed, low, high),
            UnaryOp::Neg => {
                let borrows = self.compare_with(CompareOp::Ne, a.low, 0);
                let high = self.adjusted(BinaryOp::Sub, high, borrows);
                return self.wide_value(a.is_signed, high, low);
            }
            UnaryOp::LeadingZeros => (high, a.high, low),
            UnaryOp::TrailingZeros => (low, a.low, high),
            _ => return Val::Scalar(self.binary(BinaryOp::Add, high, low)),
        };
        let (goes_on, both) = (
            self.compare_with(CompareOp::Eq, word, 0),
            self.binary(BinaryOp::Add, first, second),
        );
        Val::Scalar(self.select(goes_on, both, first))
    }

    /// Adds or subtracts the `bool` `carry`.
    fn adjusted(&mut self, op: BinaryOp, word: Value, carry: Value) -> Value {
        let carry = self.cast(Scalar::U64, carry);
        self.binary(op, word, carry)
    }

    /// `a op right`, where a shift's amount may have any type.
    pub(crate) fn wide_binary(&mut self, op: BinaryOp, a: Wide, right: &Val) -> Flow<Val> {
        let b = self.words(a.is_signed, right)?;
        let (high, low) = match op {
            BinaryOp::Shl | BinaryOp::Shr => self.wide_shift(op, a, b.low),
            BinaryOp::Div | BinaryOp::Rem => {
                self.check_wide_division(op, a, b)?;
                let both = self.routine(WideRoutine::Divide, &[a, b])?;
                let result = self.field(&both, usize::from(op == BinaryOp::Rem))?;
                return self.widen(a.is_signed, &result);
            }
            BinaryOp::MulHigh => {
                let product = self.routine(WideRoutine::HighProduct, &[a, b])?;
                return self.widen(a.is_signed, &product);
            }
            BinaryOp::Mul => {
                let mut high = self.binary(BinaryOp::MulHigh, a.low, b.low);
                for (x, y) in [(a.high, b.low), (a.low, b.high)] {
                    let product = self.binary(BinaryOp::Mul, x, y);
                    high = self.binary(BinaryOp::Add, high, product);
                }
                (high, self.binary(op, a.low, b.low))
            }
            BinaryOp::Add | BinaryOp::Sub => {
                let (high, low) = (
                    self.binary(op, a.high, b.high),
                    self.binary(op, a.low, b.low),
                );
                let lesser = if op == BinaryOp::Add { low } else { a.low };
                let carry = self.compare(CompareOp::Lt, lesser, b.low);
                (self.adjusted(op, high, carry), low)
            }
            _ => (
                self.binary(op, a.high, b.high),
                self.binary(op, a.low, b.low),
            ),
        };
        Ok(self.wide_value(a.is_signed, high, low))
    }

    fn wide_shift(&mut self, op: BinaryOp, a: Wide, amount: Value) -> (Value, Value) {
        let (words, bits) = (
            self.binary_with(BinaryOp::And, amount, 64),
            self.binary_with(BinaryOp::And, amount, 63),
        );
        let is_far = self.compare_with(CompareOp::Ne, words, 0);
        let (is_left, rest) = (
            op == BinaryOp::Shl,
            self.binary_with(BinaryOp::Xor, bits, 63),
        );
        // The bits leave one word and enter the other. They take two shifts, since 64 would be masked.
        let (from, into, back) = match is_left {
            true => (a.low, a.high, BinaryOp::Shr),
            false => (a.high, a.low, BinaryOp::Shl),
        };
        let leaving = self.binary_with(back, from, 1);
        let (leaving, stays) = (
            self.binary(back, leaving, rest),
            self.binary(op, into, bits),
        );
        let into = self.binary(BinaryOp::Or, stays, leaving);
        let (from, fill) = match is_left {
            true => (self.binary(op, from, bits), self.usize(0)),
            false => (
                self.shift_right(a.is_signed, from, bits),
                self.extension(a.is_signed, from),
            ),
        };
        let (into, from) = (
            self.select(is_far, from, into),
            self.select(is_far, fill, from),
        );
        if is_left { (into, from) } else { (from, into) }
    }

    fn check_wide_division(&mut self, op: BinaryOp, a: Wide, b: Wide) -> Flow<()> {
        let [by_zero, overflow] = super::operators::division_failures(op);
        let holds = self.differs(b, 0);
        self.check(holds, by_zero)?;
        if a.is_signed {
            let (above_min, not_minus_one) = (self.differs(a, i128::MIN), self.differs(b, -1));
            let holds = self.binary(BinaryOp::Or, above_min, not_minus_one);
            self.check(holds, overflow)?;
        }
        Ok(())
    }

    fn differs(&mut self, a: Wide, constant: i128) -> Value {
        let high = self.compare_with(CompareOp::Ne, a.high, (constant >> 64) as u64);
        let low = self.compare_with(CompareOp::Ne, a.low, constant as u64);
        self.binary(BinaryOp::Or, high, low)
    }
}
