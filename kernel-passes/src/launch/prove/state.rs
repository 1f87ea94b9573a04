//! The abstract state: what is known of each value at one point of a kernel.
//!
//! Each value has an interval and an affine expression. Relations between several values, such as
//! `i - n < 0`, are kept apart as *facts*. An undo log takes assumptions back at the end of a
//! branch.

use super::interval::Interval;
use crate::launch::affine::Affine;
use lanefold_ir::{Scalar, Value};

/// How many of the newest facts that share a value with an affine expression are tried on it.
const FACTS_TRIED: usize = 8;

/// The longest affine expression that is kept. A longer one is seldom an index.
const MAX_TERMS: usize = 20;

/// What is known of a value.
#[derive(Clone, Debug)]
pub struct AbstractValue {
    /// The interval that the value lies in.
    pub range: Interval,
    /// The value is congruent to this, modulo 2 to the width of its type.
    pub affine: Affine,
}

/// A point to return to.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    undo_log: usize,
    facts: usize,
    pinned: usize,
}

/// What is known of every value.
#[derive(Debug)]
pub struct AbstractState {
    types: Vec<Scalar>,
    known: Vec<AbstractValue>,
    /// Affine expressions in several values, each with the interval that it lies in, without
    /// wrapping.
    facts: Vec<(Affine, Interval)>,
    /// Values, each with the interval that it had when it was first pinned.
    pinned: Vec<(Value, Interval)>,
    undo_log: Vec<(Value, AbstractValue)>,
}

impl AbstractState {
    /// Knows nothing of values with these types.
    pub fn new(types: Vec<Scalar>) -> Self {
        let unknown = |(value, &ty): (u32, &Scalar)| AbstractValue {
            range: Interval::of(ty),
            affine: Affine::of(Value(value)),
        };
        Self {
            known: (0..).zip(&types).map(unknown).collect(),
            types,
            facts: Vec::new(),
            pinned: Vec::new(),
            undo_log: Vec::new(),
        }
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.types[value.index()]
    }

    pub fn get(&self, value: Value) -> &AbstractValue {
        &self.known[value.index()]
    }

    /// Defines `value`, which is in `range` and, with `affine`, congruent to that.
    pub fn define(&mut self, value: Value, range: Interval, affine: Option<Affine>) {
        let ty = self.scalar(value);
        let affine = affine
            .map(|affine| affine.wrap(ty))
            .filter(|affine| affine.terms.len() <= MAX_TERMS);
        let bound = affine.as_ref().and_then(|affine| self.bound(affine, 0));
        self.known[value.index()] = AbstractValue {
            range: range.tighten(bound.map(|bound| bound.wrap(ty))),
            affine: affine.unwrap_or_else(|| Affine::of(value)),
        };
    }

    /// Replaces what is known of `value`, until an `undo`.
    pub fn revise(&mut self, value: Value, known: AbstractValue) {
        let old = std::mem::replace(&mut self.known[value.index()], known);
        self.undo_log.push((value, old));
    }

    /// Remembers where `values` lie now, until an `undo`, unless that was done before.
    pub fn pin(&mut self, values: &[Value]) {
        if values.first().is_some_and(|&it| self.pinned(it).is_none()) {
            let ranges: Vec<(Value, Interval)> =
                values.iter().map(|&it| (it, self.range(it))).collect();
            self.pinned.extend(ranges);
        }
    }

    /// Where `value` lay when it was pinned.
    pub fn pinned(&self, value: Value) -> Option<Interval> {
        Some(self.pinned.iter().find(|it| it.0 == value)?.1)
    }

    pub fn mark(&self) -> Mark {
        Mark {
            undo_log: self.undo_log.len(),
            facts: self.facts.len(),
            pinned: self.pinned.len(),
        }
    }

    /// Takes back all that was assumed since `mark`. Definitions stay.
    pub fn undo(&mut self, mark: Mark) {
        self.facts.truncate(mark.facts);
        self.pinned.truncate(mark.pinned);
        for (value, old) in self.undo_log.drain(mark.undo_log..).rev() {
            self.known[value.index()] = old;
        }
    }

    /// Where `affine` lies, using a chain of up to `depth` facts. `None` if that overflows.
    pub fn bound(&self, affine: &Affine, depth: u32) -> Option<Interval> {
        let add = |sum: Interval, &(value, factor): &(Value, i128)| {
            sum.plus(self.get(value).range.times(factor)?)
        };
        let start = Interval::point(affine.constant);
        let mut best = affine.terms.iter().try_fold(start, add);
        if depth == 0 || affine.terms.is_empty() {
            return best;
        }
        let useful = self
            .facts
            .iter()
            .rev()
            .filter_map(|fact| Some((fact, cancelling_multiple(affine, &fact.0)?)));
        for ((fact, range), multiple) in useful.take(FACTS_TRIED) {
            let rest = affine.clone().plus(-multiple, fact);
            let through = range
                .times(multiple)
                .and_then(|part| part.plus(self.bound(&rest, depth - 1)?));
            best = best.map(|best| best.tighten(through)).or(through);
        }
        best
    }

    /// Where `value` lies now.
    pub fn range(&self, value: Value) -> Interval {
        let known = self.get(value);
        let bound = self.bound(&known.affine, 1);
        let wrap = |bound: Interval| bound.wrap(self.scalar(value));
        known.range.tighten(bound.map(wrap))
    }

    /// An affine expression that equals `value`, with no wrapping.
    pub fn exact(&self, value: Value) -> Affine {
        let affine = &self.get(value).affine;
        let offset = |depth: u32| self.bound(affine, depth)?.wrap_offset(self.scalar(value));
        (0..=2)
            .find_map(offset)
            .map(|offset| affine.clone().offset(offset))
            .filter(|affine| affine.can_scale(1))
            .unwrap_or_else(|| Affine::of(value))
    }

    /// Assumes that `value` lies in `range`. Returns false if that is impossible.
    pub fn narrow(&mut self, value: Value, range: Interval) -> bool {
        let old = self.get(value);
        let Some(range) = old.range.meet(range) else {
            return false;
        };
        if range != old.range {
            let affine = old.affine.clone();
            self.revise(value, AbstractValue { range, affine });
        }
        true
    }

    /// Assumes that `affine` lies in `range`, with no wrapping. Returns false if that is
    /// impossible.
    pub fn constrain(&mut self, affine: Affine, mut range: Interval) -> bool {
        if let Some(bound) = self.bound(&affine, 2) {
            match bound.meet(range) {
                None => return false,
                Some(both) if both == bound => return true,
                Some(both) => range = both,
            }
        }
        let far = Interval::new(-1 << 120, 1 << 120);
        for &(value, factor) in &affine.terms {
            let others = Affine::of(value).times(factor).plus(-1, &affine);
            let own = self
                .bound(&others, 0)
                .and_then(|others| others.plus(range))
                .filter(|own| own.within(far));
            if let Some(own) = own
                && !own
                    .quotients(factor)
                    .is_some_and(|all| self.narrow(value, all))
            {
                return false;
            }
        }
        if affine.terms.len() > 1 {
            self.facts.push((affine, range));
        }
        true
    }
}

/// The multiple of `fact` that cancels the most terms of `affine`, if one cancels any.
fn cancelling_multiple(affine: &Affine, fact: &Affine) -> Option<i128> {
    let multiples = fact.terms.iter().filter_map(|&(value, own)| {
        let wanted = affine.factor(value);
        (wanted != 0 && wanted % own == 0).then(|| wanted / own)
    });
    let votes = |multiple: &i128| multiples.clone().filter(|m| m == multiple).count();
    let best = multiples.clone().max_by_key(votes);
    best.filter(|&multiple| fact.can_scale(multiple))
}
