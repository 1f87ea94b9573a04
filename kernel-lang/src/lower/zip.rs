//! Whether `zip` takes one more item of its first iterator when the second has run out.
//!
//! std does, unless it trusts both lengths, and the program can tell: the first may be borrowed and
//! used again, or its closure may index out of bounds. These rules follow which lengths std trusts.
//! std does not promise them, so `assumptions` tries them on the host before they are relied on.

use super::adaptor::Adaptor;
use super::{Flow, Lowering, Place, RecordKind, Val};

/// What std knows of an iterator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TrustLevel {
    Nothing,
    /// Its length, which only `fold` and its kin make use of.
    Length,
    /// Its length, and how to reach any item.
    Positions,
}

/// How far an iterator is trusted, and whether a program can see that it has been advanced.
type Trust = (TrustLevel, bool);

impl Lowering<'_> {
    fn trust_in(&mut self, iterator: &Place) -> Flow<Trust> {
        let (adaptor, fields) = self.state(iterator)?;
        let (trust, seen) = match adaptor {
            Adaptor::Range | Adaptor::Elements | Adaptor::Chunks | Adaptor::Windows => {
                (TrustLevel::Positions, false)
            }
            Adaptor::Inclusive
            | Adaptor::Endless
            | Adaptor::Stride
            | Adaptor::Optional
            | Adaptor::Repeat
            | Adaptor::Moved => (TrustLevel::Length, false),
            Adaptor::FromFn | Adaptor::Own => (TrustLevel::Nothing, true),
            _ => self.trust_in(&fields[0])?,
        };
        let (most, also_seen) = match adaptor {
            Adaptor::Map => (trust, true),
            Adaptor::Zip | Adaptor::Lockstep => self.trust_in(&fields[1])?,
            Adaptor::Chain => {
                let (second, seen) = self.trust_in(&fields[1])?;
                (second.min(TrustLevel::Length), seen)
            }
            Adaptor::Skip | Adaptor::StepBy if trust < TrustLevel::Positions => {
                (TrustLevel::Nothing, false)
            }
            Adaptor::Rev | Adaptor::Take | Adaptor::StepBy => (TrustLevel::Length, false),
            Adaptor::Inspect
            | Adaptor::Filter
            | Adaptor::FilterMap
            | Adaptor::FlatMap
            | Adaptor::TakeWhile
            | Adaptor::SkipWhile => (TrustLevel::Nothing, true),
            _ => (trust, false),
        };
        Ok(match self.depth_of(iterator)? {
            0 => (trust.min(most), seen || also_seen),
            _ => (trust.min(most).min(TrustLevel::Length), true),
        })
    }

    fn pair(&mut self, first: &Val, second: &Val, needed: TrustLevel) -> Flow<Val> {
        let (trust, seen) = self.trust_in(&Place::of(first.clone()))?;
        let trust = trust.min(self.trust_in(&Place::of(second.clone()))?.0);
        if seen {
            super::assumptions::check_zip().map_err(|message| self.error(message))?;
        }
        let adaptor = match seen && trust >= needed {
            true => Adaptor::Lockstep,
            false => Adaptor::Zip,
        };
        Ok(Val::iterator(adaptor, [first.clone(), second.clone()]))
    }

    /// `first.zip(second)`.
    pub(crate) fn zipped(&mut self, first: &Val, second: &Val) -> Flow<Val> {
        let second = self.iterator(second)?;
        self.pair(first, &second, TrustLevel::Positions)
    }

    /// `iterator` as `fold` runs it. Some adaptors hand the whole job to those inside.
    pub(crate) fn folded(&mut self, iterator: &Val) -> Flow<Val> {
        let Val::Record(RecordKind::Iterator(adaptor), fields) = iterator else {
            return Ok(iterator.clone());
        };
        let inside = match adaptor {
            Adaptor::Zip => return self.pair(&fields[0], &fields[1], TrustLevel::Length),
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
