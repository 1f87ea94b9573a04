//! What is known at one point of a kernel, with a trail for taking assumptions back.

use super::interval::Interval;
use crate::launch::form::Form;
use lanefold_ir::{Scalar, Value};

/// How many of the newest facts that share a value with a form are tried on it.
const FACTS_TRIED: usize = 8;

/// The longest form that is kept. A longer one is seldom an index.
const MAX_TERMS: usize = 20;

/// What is known of a value.
#[derive(Clone, Debug)]
pub struct Known {
    /// It lies in here.
    pub range: Interval,
    /// It is congruent to this, modulo 2 to the width of its type.
    pub form: Form,
}

/// A point to return to.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    trail: usize,
    facts: usize,
}

/// What is known of every value.
#[derive(Debug)]
pub struct State {
    types: Vec<Scalar>,
    known: Vec<Known>,
    /// Forms of several values, each with the interval that it lies in, without wrapping.
    facts: Vec<(Form, Interval)>,
    trail: Vec<(Value, Known)>,
}

impl State {
    /// Knows nothing of values with these types.
    pub fn new(types: Vec<Scalar>) -> Self {
        let unknown = |(value, &ty): (u32, &Scalar)| Known {
            range: Interval::of(ty),
            form: Form::of(Value(value)),
        };
        Self {
            known: (0..).zip(&types).map(unknown).collect(),
            types,
            facts: Vec::new(),
            trail: Vec::new(),
        }
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.types[value.index()]
    }

    pub fn get(&self, value: Value) -> &Known {
        &self.known[value.index()]
    }

    /// Defines `value`, which is in `range` and, with `form`, congruent to that.
    pub fn define(&mut self, value: Value, range: Interval, form: Option<Form>) {
        let ty = self.scalar(value);
        let form = form
            .map(|form| form.wrap(ty))
            .filter(|form| form.terms.len() <= MAX_TERMS);
        let bound = form.as_ref().and_then(|form| self.bound(form, 0));
        self.known[value.index()] = Known {
            range: range.tighten(bound.map(|bound| bound.wrap(ty))),
            form: form.unwrap_or_else(|| Form::of(value)),
        };
    }

    /// Replaces what is known of `value`, until an `undo`.
    pub fn revise(&mut self, value: Value, known: Known) {
        let old = std::mem::replace(&mut self.known[value.index()], known);
        self.trail.push((value, old));
    }

    pub fn mark(&self) -> Mark {
        Mark {
            trail: self.trail.len(),
            facts: self.facts.len(),
        }
    }

    /// Takes back all that was assumed since `mark`. Definitions stay.
    pub fn undo(&mut self, mark: Mark) {
        self.facts.truncate(mark.facts);
        for (value, old) in self.trail.drain(mark.trail..).rev() {
            self.known[value.index()] = old;
        }
    }

    /// Where `form` lies, using a chain of up to `depth` facts. `None` if that overflows.
    pub fn bound(&self, form: &Form, depth: u32) -> Option<Interval> {
        let add = |sum: Interval, &(value, factor): &(Value, i128)| {
            sum.plus(self.get(value).range.times(factor)?)
        };
        let start = Interval::point(form.constant);
        let mut best = form.terms.iter().try_fold(start, add);
        if depth == 0 || form.terms.is_empty() {
            return best;
        }
        let useful = self
            .facts
            .iter()
            .rev()
            .filter_map(|fact| Some((fact, cancelling_multiple(form, &fact.0)?)));
        for ((fact, range), multiple) in useful.take(FACTS_TRIED) {
            let rest = form.clone().plus(-multiple, fact);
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
        let bound = self.bound(&known.form, 1);
        let wrap = |bound: Interval| bound.wrap(self.scalar(value));
        known.range.tighten(bound.map(wrap))
    }

    /// A form that equals `value`, with no wrapping.
    pub fn exact(&self, value: Value) -> Form {
        let form = &self.get(value).form;
        let offset = |depth: u32| self.bound(form, depth)?.wrap_offset(self.scalar(value));
        (0..=2)
            .find_map(offset)
            .map(|offset| form.clone().offset(offset))
            .filter(|form| form.can_scale(1))
            .unwrap_or_else(|| Form::of(value))
    }

    /// Assumes that `value` lies in `range`. False if it cannot.
    pub fn narrow(&mut self, value: Value, range: Interval) -> bool {
        let old = self.get(value);
        let Some(range) = old.range.meet(range) else {
            return false;
        };
        if range != old.range {
            let form = old.form.clone();
            self.revise(value, Known { range, form });
        }
        true
    }

    /// Assumes that `form` lies in `range`, with no wrapping. False if it cannot.
    pub fn constrain(&mut self, form: Form, mut range: Interval) -> bool {
        if let Some(bound) = self.bound(&form, 2) {
            match bound.meet(range) {
                None => return false,
                Some(both) if both == bound => return true,
                Some(both) => range = both,
            }
        }
        let far = Interval::new(-1 << 120, 1 << 120);
        for &(value, factor) in &form.terms {
            let others = Form::of(value).times(factor).plus(-1, &form);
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
        if form.terms.len() > 1 {
            self.facts.push((form, range));
        }
        true
    }
}

/// The multiple of `fact` that cancels the most terms of `form`, if one cancels any.
fn cancelling_multiple(form: &Form, fact: &Form) -> Option<i128> {
    let multiples = fact.terms.iter().filter_map(|&(value, own)| {
        let wanted = form.factor(value);
        (wanted != 0 && wanted % own == 0).then(|| wanted / own)
    });
    let votes = |multiple: &i128| multiples.clone().filter(|m| m == multiple).count();
    let best = multiples.clone().max_by_key(votes);
    best.filter(|&multiple| fact.can_scale(multiple))
}
