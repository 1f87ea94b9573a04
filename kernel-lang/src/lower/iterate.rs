//! Advancing an iterator.
//!
//! That leaves a given loop or scope if the iterator is exhausted. So a `for` over a range or a slice
//! is a counter, a `<` test and an increment, with no `Option` in between.

use lanefold_ir::{BinaryOp, CompareOp, Exit, Label, Value, Values};

use super::access::Structure;
use super::adaptor::Adaptor;
use super::value::RecordKind;
use super::{Flow, Jump, Lowering, Place, Stop, Val, references};
use crate::types::shapes;

/// How to advance.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// What to leave if there is no item.
    pub done: Jump,
    /// A loop that does nothing but advance again, which a filter can continue.
    pub again: Option<Label>,
    pub backwards: bool,
}

impl Lowering<'_> {
    /// Runs `body` in a loop, for each item.
    pub(crate) fn for_each(
        &mut self,
        iterable: &Val,
        mut body: impl FnMut(&mut Self, Jump, Val) -> Flow<()>,
    ) -> Flow<Val> {
        let iterator = self.iterator(iterable)?;
        let iterator = self.variable("", &iterator)?;
        self.repeat(|cx, done| {
            let step = Step {
                done,
                again: Some(done.label),
                backwards: false,
            };
            let item = cx.advance(&iterator, step)?;
            body(cx, done, item)
        })
    }

    /// `next` or `next_back`.
    pub(crate) fn next(&mut self, iterator: &Place, backwards: bool) -> Flow<Val> {
        let some = |cx: &mut Self, item: Val| Ok(cx.variant(shapes::OPTION, 1, [item]));
        self.advance_or(iterator, backwards, some, |cx| {
            Ok(cx.variant(shapes::OPTION, 0, []))
        })
    }

    fn advance_or(
        &mut self,
        iterator: &Place,
        backwards: bool,
        some: impl FnOnce(&mut Self, Val) -> Flow<Val>,
        none: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        self.scope(|cx, outer| {
            cx.scope(|cx, done| {
                let again = None;
                let item = cx.advance(
                    iterator,
                    Step {
                        done,
                        again,
                        backwards,
                    },
                )?;
                let result = some(cx, item)?;
                cx.leave(outer, &result)
            })?;
            none(cx)
        })
    }

    pub(super) fn set(&mut self, place: &Place, value: Value) -> Flow<()> {
        self.write(place, &Val::Scalar(value))
    }

    pub(super) fn ends(&mut self, fields: &[Place]) -> Flow<(Value, Value)> {
        Ok((self.read_scalar(&fields[0])?, self.read_scalar(&fields[1])?))
    }

    fn leave_if_set(&mut self, flag: &Place, done: Jump) -> Flow<()> {
        let set = self.read_scalar(flag)?;
        self.when(set, |cx| cx.leave(done, &Val::unit()))
    }

    /// Advances the counter in the first two fields.
    fn advance_counter(&mut self, adaptor: Adaptor, fields: &[Place], step: Step) -> Flow<Value> {
        if let Adaptor::Inclusive | Adaptor::Stride = adaptor {
            self.leave_if_set(&fields[2], step.done)?;
        }
        let (start, end) = self.ends(fields)?;
        let op = if adaptor == Adaptor::Inclusive {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let more = self.compare(op, start, end);
        self.leave_unless(more, step.done)?;
        if adaptor == Adaptor::Inclusive && step.backwards {
            let last = self.compare(CompareOp::Eq, start, end);
            self.set(&fields[2], last)?;
        }
        let size = match adaptor {
            Adaptor::Stride | Adaptor::Chunks => self.read_scalar(&fields[3])?,
            _ => self.usize(1),
        };
        if !step.backwards {
            // The flag is set only where the counter would wrap. A launch mostly proves that it
            // cannot, which leaves a counted loop.
            if let Adaptor::Inclusive | Adaptor::Stride = adaptor {
                let ty = self.b.scalar(start);
                let reach = self.binary_with(BinaryOp::Min, size, ty.mask());
                let greatest = self.b.constant(ty, ty.range().1 as u64);
                let limit = self.moved(BinaryOp::Sub, greatest, reach);
                let op = match adaptor {
                    Adaptor::Inclusive => CompareOp::Gt,
                    _ => CompareOp::Ge,
                };
                let last = self.compare(op, start, limit);
                self.set(&fields[2], last)?;
            }
            let next = self.moved(BinaryOp::Add, start, size);
            self.set(&fields[0], next)?;
            return Ok(start);
        }
        let mut last = self.binary_with(BinaryOp::Sub, end, 1);
        if let Adaptor::Stride | Adaptor::Chunks = adaptor {
            let span = self.distance(start, last);
            let past = self.binary(BinaryOp::Rem, span, size);
            last = self.moved(BinaryOp::Sub, last, past);
        }
        self.set(&fields[1], last)?;
        Ok(if adaptor == Adaptor::Inclusive {
            end
        } else {
            last
        })
    }

    pub(super) fn advance(&mut self, iterator: &Place, step: Step) -> Flow<Val> {
        let (adaptor, fields) = self.state(iterator)?;
        let alone = Step {
            again: None,
            ..step
        };
        match adaptor {
            Adaptor::Range | Adaptor::Inclusive | Adaptor::Stride => self
                .advance_counter(adaptor, &fields, step)
                .map(Val::Scalar),
            Adaptor::Endless => {
                let start = self.read_scalar(&fields[0])?;
                let next = self.binary_with(BinaryOp::Add, start, 1);
                self.set(&fields[0], next).map(|()| Val::Scalar(start))
            }
            Adaptor::Elements | Adaptor::Chunks | Adaptor::Windows => {
                let end = self.read_scalar(&fields[1])?;
                let index = self.advance_counter(adaptor, &fields, step)?;
                let sequence = self.peel(fields[2].clone(), 0)?;
                if adaptor == Adaptor::Elements {
                    return self.element(&sequence, index).map(Val::reference);
                }
                let mut len = self.read_scalar(&fields[3])?;
                if adaptor == Adaptor::Chunks {
                    let left = self.binary(BinaryOp::Sub, end, index);
                    len = self.binary(BinaryOp::Min, len, left);
                }
                self.subslice(&sequence, index, len).map(Val::reference)
            }
            Adaptor::Optional => {
                let item = self.read(&fields[0])?;
                let none = self.variant(shapes::OPTION, 0, []);
                self.write(&fields[0], &none)?;
                self.some_or_leave(item, step.done)
            }
            Adaptor::Repeat => self.read(&fields[0]),
            Adaptor::FromFn | Adaptor::Own => {
                let item = self.call_next(&fields[0], step)?;
                self.some_or_leave(item, step.done)
            }
            Adaptor::Moved | Adaptor::Copied | Adaptor::Cloned => {
                let item = self.advance(&fields[0], step)?;
                let mut item = self.deref(&Place::Value(item))?;
                if let Some(name) = fields.get(1)
                    && let Structure::Record(RecordKind::Text(name), _) = self.outline(name)?
                {
                    let (depth, name) = references(name);
                    item = self.peel_to(item, depth, name)?;
                }
                match adaptor {
                    Adaptor::Cloned => self.clone_of(&item),
                    _ => self.read(&item),
                }
            }
            Adaptor::Fuse => {
                self.leave_if_set(&fields[1], step.done)?;
                let (yes, no) = (self.bool(true), self.bool(false));
                self.set(&fields[1], yes)?;
                let item = self.advance(&fields[0], alone)?;
                self.set(&fields[1], no).map(|()| item)
            }
            Adaptor::Rev => self.advance(
                &fields[0],
                Step {
                    backwards: !step.backwards,
                    ..step
                },
            ),
            Adaptor::Map => {
                let item = self.advance(&fields[0], step)?;
                self.apply(fields[1].clone(), vec![item])
            }
            Adaptor::Inspect => {
                let item = self.advance(&fields[0], step)?;
                self.lend(&fields[1], &item).map(|_| item)
            }
            Adaptor::Filter | Adaptor::FilterMap | Adaptor::SkipWhile | Adaptor::FlatMap => {
                self.advance_until_kept(adaptor, &fields, step)
            }
            Adaptor::TakeWhile => {
                self.leave_if_set(&fields[2], step.done)?;
                let item = self.advance(&fields[0], step)?;
                let keep = self.predicate(&fields[1], &item)?;
                let finished = self.not(keep);
                self.set(&fields[2], finished)?;
                self.leave_unless(keep, step.done).map(|()| item)
            }
            Adaptor::Enumerate => {
                let item = self.advance(&fields[0], step)?;
                let mut index = self.read_scalar(&fields[1])?;
                if step.backwards {
                    let before = self.remaining(&fields[0])?;
                    index = self.binary(BinaryOp::Add, index, before);
                } else {
                    let next = self.binary_with(BinaryOp::Add, index, 1);
                    self.set(&fields[1], next)?;
                }
                Ok(Val::tuple([Val::Scalar(index), item]))
            }
            Adaptor::Take => {
                let count = self.read_scalar(&fields[1])?;
                let more = self.compare_with(CompareOp::Ne, count, 0);
                self.leave_unless(more, step.done)?;
                let fewer = self.binary_with(BinaryOp::Sub, count, 1);
                self.set(&fields[1], fewer)?;
                if step.backwards {
                    self.truncate(&fields[0], count, alone)?;
                }
                self.advance(&fields[0], alone)
            }
            Adaptor::Skip => {
                let count = self.read_scalar(&fields[1])?;
                if step.backwards {
                    let len = self.remaining(&fields[0])?;
                    let more = self.compare(CompareOp::Lt, count, len);
                    self.leave_unless(more, step.done)?;
                } else {
                    let zero = self.usize(0);
                    self.set(&fields[1], zero)?;
                    self.discard(&fields[0], count, alone)?;
                }
                self.advance(&fields[0], step)
            }
            Adaptor::StepBy => {
                let (size, mut skip) = self.ends(&fields[1..])?;
                if step.backwards {
                    let len = self.remaining(&fields[0])?;
                    let more = self.compare(CompareOp::Lt, skip, len);
                    self.leave_unless(more, step.done)?;
                    let last = self.binary_with(BinaryOp::Sub, len, 1);
                    let span = self.binary(BinaryOp::Sub, last, skip);
                    skip = self.binary(BinaryOp::Rem, span, size);
                } else {
                    let next = self.binary_with(BinaryOp::Sub, size, 1);
                    self.set(&fields[2], next)?;
                }
                self.discard(&fields[0], skip, alone)?;
                self.advance(&fields[0], alone)
            }
            Adaptor::Zip | Adaptor::Lockstep => {
                if adaptor == Adaptor::Lockstep {
                    let left = self.remaining(iterator)?;
                    let more = self.compare_with(CompareOp::Ne, left, 0);
                    self.leave_unless(more, step.done)?;
                }
                if step.backwards {
                    let (a, b) = (self.remaining(&fields[0])?, self.remaining(&fields[1])?);
                    self.truncate(&fields[0], b, alone)?;
                    self.truncate(&fields[1], a, alone)?;
                }
                Ok(Val::tuple([
                    self.advance(&fields[0], step)?,
                    self.advance(&fields[1], alone)?,
                ]))
            }
            Adaptor::Chain => {
                let near: usize = step.backwards.into();
                self.scope(|cx, found| {
                    let finished = cx.read_scalar(&fields[2 + near])?;
                    cx.unless(finished, |cx| {
                        let leave = |cx: &mut Self, item: Val| cx.leave(found, &item);
                        cx.advance_or(&fields[near], step.backwards, leave, |_| Ok(Val::unit()))?;
                        let finished = cx.bool(true);
                        cx.set(&fields[2 + near], finished)
                    })?;
                    cx.advance(&fields[1 - near], alone)
                })
            }
        }
    }

    /// Calls a function that stands for `next`, or the `next` of a type's own.
    fn call_next(&mut self, source: &Place, step: Step) -> Flow<Val> {
        if step.backwards {
            return Err(self.error("a kernel cannot reverse this iterator"));
        }
        match self.outline(source)? {
            Structure::Record(RecordKind::Struct(shape), _) | Structure::Enum(shape) => {
                self.call_fact(self.own_next(shape)?, vec![Val::reference(source.clone())])
            }
            _ => self.apply(source.clone(), Vec::new()),
        }
    }

    fn some_or_leave(&mut self, option: Val, done: Jump) -> Flow<Val> {
        let option = Place::of(option);
        let present = self.is_variant(&option, 1)?;
        self.leave_unless(present, done)?;
        let item = self.project(&option, 1, 0)?;
        self.read(&item)
    }

    /// `function(&item)`.
    fn lend(&mut self, function: &Place, item: &Val) -> Flow<Val> {
        let item = self.borrow(Place::of(item.clone()), false)?;
        self.apply(function.clone(), vec![item])
    }

    fn predicate(&mut self, function: &Place, item: &Val) -> Flow<Value> {
        let holds = self.lend(function, item)?;
        self.scalar(&holds)
    }

    /// Advances an adaptor that may take several items of its inner iterator to give one.
    fn advance_until_kept(&mut self, adaptor: Adaptor, fields: &[Place], step: Step) -> Flow<Val> {
        let Some(label) = step.again else {
            return self.repeat(|cx, found| {
                let again = Some(found.label);
                let item = cx.advance_until_kept(adaptor, fields, Step { again, ..step })?;
                cx.leave(found, &item)
            });
        };
        let again = || Stop::Exit(Exit::Continue(label, Values::new()));
        if adaptor == Adaptor::FlatMap {
            if step.backwards {
                return Err(self
                    .error("a kernel cannot reverse `flat_map` or `flatten`; reverse its parts"));
            }
            return self.scope(|cx, found| {
                let started = cx.is_variant(&fields[2], 1)?;
                cx.when(started, |cx| {
                    let current = cx.project(&fields[2], 1, 0)?;
                    let leave = |cx: &mut Self, item: Val| cx.leave(found, &item);
                    cx.advance_or(&current, false, leave, |_| Ok(Val::unit()))
                        .map(drop)
                })?;
                let item = cx.advance(&fields[0], step)?;
                let part = cx.apply(fields[1].clone(), vec![item])?;
                let part = cx.iterator(&part)?;
                let part = cx.fused(part);
                let part = cx.variant(shapes::OPTION, 1, [part]);
                cx.write(&fields[2], &part)?;
                Err(again())
            });
        }
        let item = self.advance(&fields[0], step)?;
        if adaptor == Adaptor::FilterMap {
            let option = Place::of(self.apply(fields[1].clone(), vec![item])?);
            let keep = self.is_variant(&option, 1)?;
            self.unless(keep, |_| Err(again()))?;
            let item = self.project(&option, 1, 0)?;
            return self.read(&item);
        }
        let keep = match adaptor {
            Adaptor::Filter => self.predicate(&fields[1], &item)?,
            _ => {
                let started = self.read_scalar(&fields[2])?;
                let skipping = self.not(started);
                let skip = self.and_then(skipping, |cx| cx.predicate(&fields[1], &item))?;
                let keep = self.not(skip);
                self.set(&fields[2], keep)?;
                keep
            }
        };
        self.unless(keep, |_| Err(again())).map(|()| item)
    }
}
