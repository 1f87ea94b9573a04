//! The kinds of iterator, as records of their state, and how a value becomes one.

use super::access::Structure;
use super::value::RecordKind;
use super::{Fact, Flow, Lowering, Place, Val};
use crate::types::{TypeShape, shapes};

/// A kind of iterator, with its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adaptor {
    /// `start, end`.
    Range,
    /// `start, end, exhausted`.
    Inclusive,
    /// `start`.
    Endless,
    /// `start, end, exhausted, step`: a range with `step_by`.
    Stride,
    /// `start, end, sequence or &sequence`: references to the elements.
    Elements,
    /// `start, end, &sequence, size`.
    Chunks,
    /// `start, end, &sequence, size`, where `end` is past the last window's start.
    Windows,
    /// `Option<item>`.
    Optional,
    /// `item`.
    Repeat,
    /// `function`, which gives the next `Option`.
    FromFn,
    /// The whole value of a type with a `#[device]` impl of `Iterator`.
    Own,
    /// `inner`, which is the `Elements` of an array that is iterated by value.
    Moved,
    /// `inner, name of the item's type`.
    Copied,
    /// `inner, name of the item's type`.
    Cloned,
    /// `inner, finished`.
    Fuse,
    /// `inner`.
    Rev,
    /// `inner, function`.
    Map,
    /// `inner, function`.
    Inspect,
    /// `inner, function`.
    Filter,
    /// `inner, function`.
    FilterMap,
    /// `inner, function, finished`.
    TakeWhile,
    /// `inner, function, started`.
    SkipWhile,
    /// `inner, function, Option<current>`.
    FlatMap,
    /// `inner, count`.
    Enumerate,
    /// `inner, count`.
    Take,
    /// `inner, count`.
    Skip,
    /// `inner, step, skip`, where `skip` is 0 at first and `step - 1` after that.
    StepBy,
    /// `first, second`.
    Zip,
    /// `first, second`: a `Zip` that advances neither once one is empty.
    Lockstep,
    /// `first, second`, and for each whether it has run out.
    Chain,
}

/// An iterator's kind, and the places of its fields.
pub(super) type State = (Adaptor, Vec<Place>);

impl Val {
    pub(crate) fn iterator(adaptor: Adaptor, fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(RecordKind::Iterator(adaptor), fields.into_iter().collect())
    }
}

/// Whether an iterator may give an item after it has given `None`.
fn may_resume(iterator: &Val) -> bool {
    match iterator {
        Val::Record(RecordKind::Iterator(adaptor), fields) => match adaptor {
            Adaptor::FromFn => true,
            Adaptor::Zip | Adaptor::Lockstep | Adaptor::Chain => fields[..2].iter().any(may_resume),
            Adaptor::Optional | Adaptor::Repeat | Adaptor::Fuse => false,
            _ => may_resume(&fields[0]),
        },
        Val::Record(RecordKind::Struct(shape), _) => shape.next.is_some(),
        value => !matches!(value, Val::Scalar(_)),
    }
}

impl Lowering<'_> {
    /// `IntoIterator::into_iter`.
    pub(crate) fn iterator(&mut self, iterable: &Val) -> Flow<Val> {
        let place = self.follow(Place::of(iterable.clone()), 0)?;
        // A reference that has no `IntoIterator` of its own must have been coerced.
        if let (Val::Ref(_), Some(shape)) = (iterable, self.shape_at(&place)?)
            && shape.derefs
            && !shape.lends
        {
            let target = self.own_deref(place, shape)?;
            return self.iterator(&Val::reference(target));
        }
        let place = self.target(iterable)?;
        match self.outline(&place)? {
            Structure::Sequence => {}
            Structure::Enum(shape) if [shapes::OPTION, shapes::RESULT].contains(&shape) => {
                let variant: usize = (shape == shapes::OPTION).into();
                return self.content(&place, variant, matches!(iterable, Val::Ref(_)));
            }
            _ => return self.state(&place).map(|_| iterable.clone()),
        }
        let (start, end) = (self.usize(0), self.len(&place)?);
        // An array that is moved goes with the iterator, which may outlive the array's variable.
        let sequence = match iterable {
            Val::Ref(_) => self.borrow(place, false)?,
            Val::Stored(address) if self.storage.is_lasting(*address) => Val::reference(place),
            _ => iterable.clone(),
        };
        let fields = [Val::Scalar(start), Val::Scalar(end), sequence];
        let elements = Val::iterator(Adaptor::Elements, fields);
        Ok(match iterable {
            Val::Ref(_) => elements,
            _ => Val::iterator(Adaptor::Moved, [elements]),
        })
    }

    /// The iterator over the field of an enum's `variant`, or over a reference to it.
    fn content(&mut self, place: &Place, variant: usize, borrowed: bool) -> Flow<Val> {
        let present = self.is_variant(place, variant)?;
        let item = self.option(present, |cx| {
            let field = cx.project(place, variant, 0)?;
            match borrowed {
                true => Ok(Val::reference(field)),
                false => cx.read(&field),
            }
        })?;
        Ok(Val::iterator(Adaptor::Optional, [item]))
    }

    /// `iterator`, in a form that gives nothing more after its first `None`.
    pub(crate) fn fused(&mut self, iterator: Val) -> Val {
        match may_resume(&iterator) {
            true => Val::iterator(Adaptor::Fuse, [iterator, Val::Scalar(self.bool(false))]),
            false => iterator,
        }
    }

    pub(super) fn state(&mut self, iterator: &Place) -> Flow<State> {
        let place = self.peel(iterator.clone(), 0)?;
        let (adaptor, len) = match self.outline(&place)? {
            Structure::Record(RecordKind::Iterator(adaptor), len) => (adaptor, len),
            Structure::Record(RecordKind::Struct(shape), 2) if shape == shapes::RANGE => {
                (Adaptor::Range, 2)
            }
            Structure::Record(RecordKind::Struct(shape), 3) if shape == shapes::RANGE_INCLUSIVE => {
                (Adaptor::Inclusive, 3)
            }
            Structure::Record(RecordKind::Struct(shape), 1) if shape == shapes::RANGE_FROM => {
                (Adaptor::Endless, 1)
            }
            Structure::Record(RecordKind::Struct(shape), _) | Structure::Enum(shape) => {
                return self.own_next(shape).map(|_| (Adaptor::Own, vec![place]));
            }
            _ => return Err(self.unexpected("a range, an array, a slice, or an iterator over one")),
        };
        let fields: Vec<Place> = (0..len)
            .map(|field| self.project(&place, 0, field))
            .collect::<Flow<_>>()?;
        if let (Adaptor::Range | Adaptor::Inclusive | Adaptor::Endless, Structure::Record(..)) =
            (adaptor, self.outline(&fields[0])?)
        {
            return Err(
                self.error("a kernel cannot iterate over a range of `char` or of 128-bit integers; count in a narrower integer")
            );
        }
        Ok((adaptor, fields))
    }

    /// The `next` of a type's own impl of `Iterator`.
    pub(super) fn own_next(&self, shape: &TypeShape) -> Flow<Fact> {
        let missing = || {
            self.error(format!(
                "a kernel cannot iterate over `{0}`; mark its `impl Iterator` `#[device]`, and give \
                 `{0}` the same bounds as that impl. A type's own `IntoIterator` cannot be used",
                shape.name
            ))
        };
        let next = shape.next.ok_or_else(missing)?;
        Ok(*next().downcast().expect("`next` is a fact"))
    }
}
