//! Equality and order: of numbers, of types with their own impl, and part by part.
//!
//! A [`Fact::Parts`] has a fact for each field, variant after variant, or one for all the elements.
//! [`Fact::Builtin`] compares by structure all the way down.

use lanefold_ir::{BinaryOp, CompareOp, Scalar, Value};

use super::access::{Structure, reachable};
use super::value::{Parts, RecordKind};
use super::{Fact, Flow, Lowering, Place, Val};
use crate::types::{TypeShape, shapes};

/// The positions of `Ordering`'s variants, and a fourth for values that have no order.
const LESS: u64 = 0;
const EQUAL: u64 = 1;
const GREATER: u64 = 2;
const UNORDERED: u64 = 3;

/// What is asked of two values.
#[derive(Clone, Copy, PartialEq)]
enum Question {
    /// A `bool`.
    Equal,
    /// One of the four positions, as a `U32`.
    Order,
}

fn part(fact: Fact, position: usize) -> Fact {
    match fact {
        Fact::Parts(parts) => parts[position],
        _ => fact,
    }
}

impl Lowering<'_> {
    /// `left op right`.
    pub(crate) fn comparison(
        &mut self,
        op: CompareOp,
        fact: Fact,
        left: &Place,
        right: &Place,
    ) -> Flow<Value> {
        if let (Fact::Builtin, Some((a, b))) = (fact, self.numbers(fact, left, right)?) {
            return Ok(self.compare(op, a, b));
        }
        if let CompareOp::Eq | CompareOp::Ne = op {
            let equal = self.ask(Question::Equal, fact, left, right)?;
            return Ok(if op == CompareOp::Eq {
                equal
            } else {
                self.not(equal)
            });
        }
        let order = self.ask(Question::Order, fact, left, right)?;
        let strict = if let CompareOp::Lt | CompareOp::Le = op {
            LESS
        } else {
            GREATER
        };
        let strictly = self.compare_with(CompareOp::Eq, order, strict);
        if let CompareOp::Lt | CompareOp::Gt = op {
            return Ok(strictly);
        }
        let equal = self.compare_with(CompareOp::Eq, order, EQUAL);
        Ok(self.binary(BinaryOp::Or, strictly, equal))
    }

    /// `left.cmp(right)`, and whether the two have an order at all.
    pub(crate) fn ordering(
        &mut self,
        fact: Fact,
        left: &Place,
        right: &Place,
    ) -> Flow<(Val, Value)> {
        let order = self.ask(Question::Order, fact, left, right)?;
        let ordered = self.compare_with(CompareOp::Ne, order, UNORDERED);
        let variants = (0..3).map(|_| Some([].into()));
        Ok((
            Val::Enum(shapes::ORDERING, order, variants.collect()),
            ordered,
        ))
    }

    fn numbers(&mut self, fact: Fact, left: &Place, right: &Place) -> Flow<Option<(Value, Value)>> {
        if !matches!(fact, Fact::Builtin) {
            return Ok(None);
        }
        let left = self.follow(left.clone(), 0)?;
        Ok(match self.outline(&left)? {
            Structure::Scalar => Some((self.read_scalar(&left)?, self.read_scalar(right)?)),
            _ => None,
        })
    }

    fn ask(&mut self, question: Question, fact: Fact, left: &Place, right: &Place) -> Flow<Value> {
        if let Some((a, b)) = self.numbers(fact, left, right)? {
            return Ok(self.ask_numbers(question, a, b));
        }
        let (left, right) = (self.peel(left.clone(), 0)?, self.peel(right.clone(), 0)?);
        if let Fact::Callee(_) = fact {
            let answer = self.call_fact(fact, vec![Val::reference(left), Val::reference(right)])?;
            return self.answer(answer);
        }
        match self.outline(&left)? {
            Structure::Record(RecordKind::Tuple | RecordKind::Struct(_), len) => {
                self.ask_fields(question, fact, [&left, &right], (0, 0, len))
            }
            Structure::Enum(shape) => self.ask_variants(question, fact, shape, [&left, &right]),
            Structure::Sequence => self.ask_elements(question, part(fact, 0), [&left, &right]),
            _ => Err(self.error("a kernel cannot compare strings, closures or iterators")),
        }
    }

    fn ask_numbers(&mut self, question: Question, a: Value, b: Value) -> Value {
        if question == Question::Equal {
            return self.compare(CompareOp::Eq, a, b);
        }
        let mut order = self.constant(Scalar::U32, GREATER);
        if self.b.scalar(a).is_float() {
            let (greater, unordered) = (
                self.compare(CompareOp::Gt, a, b),
                self.constant(Scalar::U32, UNORDERED),
            );
            order = self.select(greater, order, unordered);
        }
        for (op, position) in [(CompareOp::Eq, EQUAL), (CompareOp::Lt, LESS)] {
            let (holds, position) = (self.compare(op, a, b), self.constant(Scalar::U32, position));
            order = self.select(holds, position, order);
        }
        order
    }

    /// What a type's own `eq`, `partial_cmp` or `cmp` returned.
    fn answer(&mut self, answer: Val) -> Flow<Value> {
        let (is_some, variants): (&Value, &[Option<Parts>]) = match &answer {
            Val::Enum(shape, order, _) if *shape == shapes::ORDERING => return Ok(*order),
            Val::Enum(_, is_some, variants) => (is_some, variants),
            _ => return self.scalar(&answer),
        };
        let unordered = self.constant(Scalar::U32, UNORDERED);
        let Some(fields) = &variants[1] else {
            return Ok(unordered);
        };
        let order = self.tag(&Place::of(fields[0].clone()))?;
        let is_some = self.compare_with(CompareOp::Eq, *is_some, 1);
        Ok(self.select(is_some, order, unordered))
    }

    fn tie(&mut self, question: Question) -> Value {
        match question {
            Question::Equal => self.bool(true),
            Question::Order => self.constant(Scalar::U32, EQUAL),
        }
    }

    fn is_tie(&mut self, question: Question, answer: Value) -> Value {
        match question {
            Question::Equal => answer,
            Question::Order => self.compare_with(CompareOp::Eq, answer, EQUAL),
        }
    }

    /// `first`, unless that is a tie.
    fn or_else(
        &mut self,
        question: Question,
        first: Value,
        second: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let tied = self.is_tie(question, first);
        let second = |cx: &mut Self| second(cx).map(Val::Scalar);
        let answer = self.branch(tied, second, |_| Ok(Val::Scalar(first)))?;
        self.scalar(&answer)
    }

    /// Compares the `len` fields of one variant, whose facts start at `first`.
    fn ask_fields(
        &mut self,
        question: Question,
        fact: Fact,
        [left, right]: [&Place; 2],
        (variant, first, len): (usize, usize, usize),
    ) -> Flow<Value> {
        let mut answer = self.tie(question);
        for field in 0..len {
            let a = reachable(self.project(left, variant, field))?;
            let b = reachable(self.project(right, variant, field))?;
            let Some((a, b)) = a.zip(b) else { break };
            let ask = |cx: &mut Self| cx.ask(question, part(fact, first + field), &a, &b);
            answer = self.or_else(question, answer, ask)?;
        }
        Ok(answer)
    }

    fn ask_variants(
        &mut self,
        question: Question,
        fact: Fact,
        shape: &TypeShape,
        sides: [&Place; 2],
    ) -> Flow<Value> {
        let (a, b) = (self.tag(sides[0])?, self.tag(sides[1])?);
        let ty = match shape
            .variants
            .iter()
            .any(|variant| variant.discriminant < 0)
        {
            true => Scalar::I64,
            false => Scalar::U64,
        };
        let [x, y] = [a, b].map(|tag| match question {
            Question::Equal => tag,
            Question::Order => self.discriminant_of(shape.variants, tag, ty),
        });
        let mut answer = self.ask_numbers(question, x, y);
        let mut first = 0;
        for (position, variant) in shape.variants.iter().enumerate() {
            let fields = (position, first, variant.fields.len());
            first += variant.fields.len();
            if !variant.fields.is_empty() {
                answer = self.or_else(question, answer, |cx| {
                    let is = cx.compare_with(CompareOp::Eq, a, position as u64);
                    let ask = |cx: &mut Self| {
                        cx.ask_fields(question, fact, sides, fields)
                            .map(Val::Scalar)
                    };
                    let answer = cx.branch(is, ask, |cx| Ok(Val::Scalar(cx.tie(question))))?;
                    cx.scalar(&answer)
                })?;
            }
        }
        Ok(answer)
    }

    fn ask_elements(
        &mut self,
        question: Question,
        fact: Fact,
        [left, right]: [&Place; 2],
    ) -> Flow<Value> {
        let (a, b) = (self.len(left)?, self.len(right)?);
        let by_length = self.ask_numbers(question, a, b);
        let mut common = self.binary(BinaryOp::Min, a, b);
        if question == Question::Equal {
            let none = self.usize(0);
            common = self.select(by_length, common, none);
        }
        let ask = |cx: &mut Self, index: Value| {
            let (a, b) = (cx.element(left, index)?, cx.element(right, index)?);
            cx.ask(question, fact, &a, &b)
        };
        let mut answer = self.tie(question);
        if let Some(len @ ..=8) = self.known_bits(common) {
            for index in 0..len as usize {
                let index = self.usize(index);
                answer = self.or_else(question, answer, |cx| ask(cx, index))?;
            }
        } else {
            let found = self.scope(|cx, done| {
                cx.count(common, |cx, index| {
                    let answer = ask(cx, index)?;
                    let tied = cx.is_tie(question, answer);
                    cx.unless(tied, |cx| cx.leave(done, &Val::Scalar(answer)))
                })?;
                Ok(Val::Scalar(answer))
            })?;
            answer = self.scalar(&found)?;
        }
        self.or_else(question, answer, |_| Ok(by_length))
    }
}
