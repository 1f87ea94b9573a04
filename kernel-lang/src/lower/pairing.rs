//! Whether `zip` takes one more item of its first iterator when the second has run out.
//!
//! std does, unless it trusts both lengths, and the program can tell: the first may be borrowed and
//! used again, or its closure may index out of bounds. These rules follow which lengths std trusts.

use super::adaptor::Adaptor;
use super::{Flow, Form, Lowering, Place, Val};

/// What std knows of an iterator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    Nothing,
    /// Its length, which only `fold` and its kin make use of.
    Length,
    /// Its length, and how to reach any item.
    Positions,
}

/// How far an iterator is trusted, and whether a program can see that it has been advanced.
type Standing = (Trust, bool);

impl Lowering<'_> {
    fn standing(&mut self, iterator: &Place) -> Flow<Standing> {
        let (adaptor, fields) = self.state(iterator)?;
        let (trust, seen) = match adaptor {
            Adaptor::Range | Adaptor::Elements | Adaptor::Chunks | Adaptor::Windows => {
                (Trust::Positions, false)
            }
            Adaptor::Inclusive
            | Adaptor::Endless
            | Adaptor::Stride
            | Adaptor::Optional
            | Adaptor::Repeat
            | Adaptor::Moved => (Trust::Length, false),
            Adaptor::FromFn | Adaptor::Own => (Trust::Nothing, true),
            _ => self.standing(&fields[0])?,
        };
        let (most, also_seen) = match adaptor {
            Adaptor::Map => (trust, true),
            Adaptor::Zip | Adaptor::Lockstep => self.standing(&fields[1])?,
            Adaptor::Chain => {
                let (second, seen) = self.standing(&fields[1])?;
                (second.min(Trust::Length), seen)
            }
            Adaptor::Skip | Adaptor::StepBy if trust < Trust::Positions => (Trust::Nothing, false),
            Adaptor::Rev | Adaptor::Take | Adaptor::StepBy => (Trust::Length, false),
            Adaptor::Inspect
            | Adaptor::Filter
            | Adaptor::FilterMap
            | Adaptor::FlatMap
            | Adaptor::TakeWhile
            | Adaptor::SkipWhile => (Trust::Nothing, true),
            _ => (trust, false),
        };
        Ok(match self.depth_of(iterator)? {
            0 => (trust.min(most), seen || also_seen),
            _ => (trust.min(most).min(Trust::Length), true),
        })
    }

    fn pair(&mut self, first: &Val, second: &Val, needed: Trust) -> Flow<Val> {
        let (trust, seen) = self.standing(&Place::of(first.clone()))?;
        let trust = trust.min(self.standing(&Place::of(second.clone()))?.0);
        let adaptor = match seen && trust >= needed {
            true => Adaptor::Lockstep,
            false => Adaptor::Zip,
        };
        Ok(Val::iterator(adaptor, [first.clone(), second.clone()]))
    }

    /// `first.zip(second)`.
    pub(crate) fn zipped(&mut self, first: &Val, second: &Val) -> Flow<Val> {
        let second = self.iterator(second)?;
        self.pair(first, &second, Trust::Positions)
    }

    /// `iterator` as `fold` runs it. Some adaptors hand the whole job to those inside.
    pub(crate) fn folded(&mut self, iterator: &Val) -> Flow<Val> {
        let Val::Record(Form::Iterator(adaptor), fields) = iterator else {
            return Ok(iterator.clone());
        };
        let inside = match adaptor {
            Adaptor::Zip => return self.pair(&fields[0], &fields[1], Trust::Length),
            Adaptor::Chain => 2,
            Adaptor::Copied
            | Adaptor::Cloned
            | Adaptor::Fuse
            | Adaptor::Map
            | Adaptor::Inspect
            | Adaptor::Filter
            | Adaptor::FilterMap
            | Adaptor::FlatMap
            | Adaptor::Enumerate
            | Adaptor::Skip
            | Adaptor::SkipWhile => 1,
            _ => 0,
        };
        let mut fields = fields.to_vec();
        for field in &mut fields[..inside] {
            *field = self.folded(field)?;
        }
        Ok(Val::iterator(*adaptor, fields))
    }
}
