//! How many items an iterator has left, and skipping them.

use lanefold_ir::{BinaryOp, CompareOp, Scalar, Value};

use super::adaptor::Adaptor;
use super::iterate::Step;
use super::{Flow, Lowering, Place};

impl Lowering<'_> {
    /// `end - start` as a `U64`, for `start <= end`.
    pub(super) fn distance(&mut self, start: Value, end: Value) -> Value {
        let distance = self.binary(BinaryOp::Sub, end, start);
        let distance = self.cast(self.b.scalar(start).unsigned(), distance);
        self.cast(Scalar::U64, distance)
    }

    /// `value + amount` or `value - amount`, with a `U64` amount.
    pub(super) fn moved(&mut self, op: BinaryOp, value: Value, amount: Value) -> Value {
        let amount = self.cast(self.b.scalar(value), amount);
        self.binary(op, value, amount)
    }

    /// Drops items from the end that `step` takes from, until at most `len` are left.
    pub(super) fn truncate(&mut self, iterator: &Place, len: Value, step: Step) -> Flow<()> {
        let remaining = self.remaining(iterator)?;
        let surplus = self.saturating_sub(remaining, len);
        self.discard(iterator, surplus, step)
    }

    pub(crate) fn saturating_sub(&mut self, a: Value, b: Value) -> Value {
        let least = self.binary(BinaryOp::Min, a, b);
        self.binary(BinaryOp::Sub, a, least)
    }

    /// Moves the end that `step` takes from by `count`. The two ends are the first of `fields`.
    fn move_end(&mut self, fields: &[Place], count: Value, step: Step) -> Flow<()> {
        let (op, end) = match step.backwards {
            false => (BinaryOp::Add, &fields[0]),
            true => (BinaryOp::Sub, &fields[1]),
        };
        let old = self.read_scalar(end)?;
        let new = self.moved(op, old, count);
        self.set(end, new)
    }

    /// Drops `count` items, at once where no closure could tell.
    pub(super) fn discard(&mut self, iterator: &Place, count: Value, step: Step) -> Flow<()> {
        let (adaptor, fields) = self.state(iterator)?;
        match adaptor {
            Adaptor::Repeat => Ok(()),
            Adaptor::Moved | Adaptor::Copied | Adaptor::Cloned => {
                self.discard(&fields[0], count, step)
            }
            Adaptor::Rev => self.discard(
                &fields[0],
                count,
                Step {
                    backwards: !step.backwards,
                    ..step
                },
            ),
            Adaptor::Range | Adaptor::Elements | Adaptor::Windows => {
                let remaining = self.remaining(iterator)?;
                let count = self.binary(BinaryOp::Min, count, remaining);
                self.move_end(&fields, count, step)
            }
            Adaptor::Endless => self.move_end(&fields, count, step),
            Adaptor::Inclusive => {
                let (start, end) = self.ends(&fields)?;
                let distance = self.distance(start, end);
                let mut exhausted = self.read_scalar(&fields[2])?;
                for (a, b) in [(start, end), (count, distance)] {
                    let past = self.compare(CompareOp::Gt, a, b);
                    exhausted = self.binary(BinaryOp::Or, exhausted, past);
                }
                self.set(&fields[2], exhausted)?;
                let zero = self.usize(0);
                let count = self.select(exhausted, zero, count);
                self.move_end(&fields, count, step)
            }
            Adaptor::Enumerate if step.backwards => self.discard(&fields[0], count, step),
            Adaptor::Enumerate => {
                self.discard(&fields[0], count, step)?;
                self.move_end(&fields[1..], count, step)
            }
            _ => self.count(count, |cx, _| cx.advance(iterator, step).map(drop)),
        }
    }

    /// `ExactSizeIterator::len`, or `usize::MAX` if there are more.
    pub(crate) fn remaining(&mut self, iterator: &Place) -> Flow<Value> {
        let (adaptor, fields) = self.state(iterator)?;
        let zero = self.usize(0);
        let (mut len, size) = match adaptor {
            Adaptor::Endless | Adaptor::Repeat => return Ok(self.usize(usize::MAX)),
            Adaptor::Optional => {
                let present = self.is_variant(&fields[0], 1)?;
                return Ok(self.cast(Scalar::U64, present));
            }
            Adaptor::Moved
            | Adaptor::Copied
            | Adaptor::Cloned
            | Adaptor::Rev
            | Adaptor::Map
            | Adaptor::Inspect
            | Adaptor::Enumerate => {
                return self.remaining(&fields[0]);
            }
            Adaptor::Fuse => {
                let (len, finished) = (self.remaining(&fields[0])?, self.read_scalar(&fields[1])?);
                return Ok(self.select(finished, zero, len));
            }
            Adaptor::Chain => {
                let (first, second) = (self.remaining(&fields[0])?, self.remaining(&fields[1])?);
                let room = self.not(first);
                let second = self.binary(BinaryOp::Min, second, room);
                return Ok(self.binary(BinaryOp::Add, first, second));
            }
            Adaptor::Zip | Adaptor::Lockstep | Adaptor::Take => {
                let len = self.remaining(&fields[0])?;
                let most = match adaptor {
                    Adaptor::Take => self.read_scalar(&fields[1])?,
                    _ => self.remaining(&fields[1])?,
                };
                return Ok(self.binary(BinaryOp::Min, len, most));
            }
            Adaptor::Skip | Adaptor::StepBy => {
                let len = self.remaining(&fields[0])?;
                let skip = self.read_scalar(&fields[fields.len() - 1])?;
                (
                    self.saturating_sub(len, skip),
                    (adaptor == Adaptor::StepBy).then(|| &fields[1]),
                )
            }
            Adaptor::Range
            | Adaptor::Inclusive
            | Adaptor::Stride
            | Adaptor::Elements
            | Adaptor::Chunks
            | Adaptor::Windows => {
                let (start, end) = self.ends(&fields)?;
                let ordered = self.compare(CompareOp::Le, start, end);
                let mut len = self.distance(start, end);
                if adaptor == Adaptor::Inclusive {
                    len = self.binary_with(BinaryOp::Min, len, u64::MAX - 1);
                    len = self.binary_with(BinaryOp::Add, len, 1);
                }
                let stepped = matches!(adaptor, Adaptor::Stride | Adaptor::Chunks);
                (self.select(ordered, len, zero), stepped.then(|| &fields[3]))
            }
            _ => return Err(self.error("a kernel cannot tell the length of this iterator")),
        };
        if let Adaptor::Inclusive | Adaptor::Stride = adaptor {
            let exhausted = self.read_scalar(&fields[2])?;
            len = self.select(exhausted, zero, len);
        }
        let Some(size) = size else {
            return Ok(len);
        };
        let (size, empty) = (
            self.read_scalar(size)?,
            self.compare(CompareOp::Eq, len, zero),
        );
        let last = self.binary_with(BinaryOp::Sub, len, 1);
        let whole = self.binary(BinaryOp::Div, last, size);
        let steps = self.binary_with(BinaryOp::Add, whole, 1);
        Ok(self.select(empty, zero, steps))
    }
}
