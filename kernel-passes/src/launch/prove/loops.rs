//! Loops, by induction: guess what holds at the head, walk the body, and weaken the guess until
//! every way round keeps it.
//!
//! Parameters that step by a constant without wrapping are written in terms of one count of the
//! iterations. A bound on one then bounds all, and `k < 64` with a step of 16 gives `k <= 48`.

use super::compute::ID_VALUES;
use super::interval::Interval;
use super::{Prover, Target, merge};
use crate::launch::form::Form;
use lanefold_ir::{Block, Exit, Label, Op, Scalar, Value};

/// After this many walks of one loop, nothing more is guessed.
const ROUNDS: u32 = 5;

/// What holds of a parameter at the head of its loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Guess {
    range: Interval,
    /// What each iteration adds to it, without wrapping.
    step: Option<i128>,
}

impl<'a> Prover<'a> {
    /// The value that counts the iterations before this one.
    fn counter(&self, label: Label) -> Value {
        Value((self.function.values.len() + ID_VALUES) as u32 + label.0)
    }

    /// Walks a loop, and gives the ranges of its results if it can end.
    pub(super) fn repeat(
        &mut self,
        label: Label,
        init: &[Value],
        body: &'a Block,
    ) -> Option<Vec<Interval>> {
        let mut results = self.induce(label, init, body);
        if let Some((_, given)) = last_turn(label, body) {
            for &param in &body.params {
                self.state
                    .define(param, Interval::of(self.state.scalar(param)), None);
            }
            merge(&mut results, self.ranges(given), Interval::join);
        }
        results
    }

    fn induce(&mut self, label: Label, init: &[Value], body: &'a Block) -> Option<Vec<Interval>> {
        let start = |(&param, &init): (&Value, &Value)| Guess {
            range: match self.tracks(param) {
                true => self.state.range(init),
                false => Interval::of(self.state.scalar(param)),
            },
            step: None,
        };
        let first: Vec<Guess> = body.params.iter().zip(init).map(start).collect();
        let before = self.doubted.clone();
        let mut guesses = first.clone();
        let mut round: u32 = 0;
        let held = loop {
            // The last walk covers every iteration, so only its doubts count.
            self.doubted.clone_from(&before);
            let target = self.round(label, init, body, &guesses);
            let Some(next) = &target.continues else {
                break target;
            };
            let old = guesses.clone();
            for ((guess, next), &param) in guesses.iter_mut().zip(next).zip(&body.params) {
                *guess = weaken(*guess, *next, self.state.scalar(param), round);
            }
            if guesses == old || self.fuel == 0 {
                break target;
            }
            round += 1;
        };
        // A test at the foot of the loop bounds what comes round, which may settle a doubt.
        let Some(next) = held.continues.filter(|_| self.doubted != before) else {
            return held.breaks;
        };
        let narrow = |((guess, first), next): ((&Guess, &Guess), &Guess)| Guess {
            range: guess.range.tighten(Some(first.range.join(next.range))),
            step: guess.step,
        };
        let narrowed: Vec<Guess> = guesses.iter().zip(&first).zip(&next).map(narrow).collect();
        if narrowed == guesses {
            return held.breaks;
        }
        self.doubted = before;
        self.round(label, init, body, &narrowed).breaks
    }

    fn round(
        &mut self,
        label: Label,
        init: &[Value],
        body: &'a Block,
        guesses: &[Guess],
    ) -> Target<'a> {
        let mark = self.state.mark();
        let counter = self.counter(label);
        self.state.define(counter, Interval::of(Scalar::U64), None);
        for ((&param, &init), guess) in body.params.iter().zip(init).zip(guesses) {
            let form = guess
                .step
                .map(|step| self.state.exact(init).plus(step, &Form::of(counter)));
            if let Some(form) = &form {
                self.state.constrain(form.clone(), guess.range);
            }
            self.state.define(param, guess.range, form);
        }
        let target = self.labelled(label, body).0;
        self.state.undo(mark);
        target
    }

    /// Records a `Continue` to the target at `place`, which passes `values`.
    pub(super) fn come_round(&mut self, place: usize, values: &[Value]) {
        let Target { label, body, .. } = self.targets[place];
        let guess = |this: &Self| {
            let each = |(&param, &next): (&Value, &Value)| this.next(param, next);
            body.params.iter().zip(values).map(each).collect()
        };
        let next = match last_turn(label, body) {
            Some((flag, _)) => self.supposing(values[flag], false, guess),
            None => Some(guess(self)),
        };
        if let Some(next) = next {
            merge(&mut self.targets[place].continues, next, Guess::join);
        }
    }

    /// What a `Continue` gives a parameter.
    fn next(&self, param: Value, next: Value) -> Guess {
        let ty = self.state.scalar(param);
        if !self.tracks(param) {
            return Guess {
                range: Interval::of(ty),
                step: None,
            };
        }
        let form = self.state.get(next).form.clone();
        let step = form.plus(-1, &self.state.get(param).form).wrap(ty);
        let moved = self.state.range(param).plus(Interval::point(step.constant));
        let steady = ty.is_int()
            && step.terms.is_empty()
            && moved.is_some_and(|moved| moved.within(Interval::of(ty)));
        Guess {
            range: self.state.range(next),
            step: steady.then_some(step.constant),
        }
    }
}

impl Guess {
    /// What holds if either does.
    fn join(self, other: Self) -> Self {
        Self {
            range: self.range.join(other.range),
            step: self.step.filter(|_| self.step == other.step),
        }
    }
}

/// If a loop starts by leaving when a parameter is set: which that is, and the results. Nothing is
/// guessed of that turn, since the counter of `(0..=n).rev()` has wrapped by then.
fn last_turn(label: Label, body: &Block) -> Option<(usize, &[Value])> {
    let Op::If {
        condition, then, ..
    } = &body.insts.first()?.op
    else {
        return None;
    };
    let flag = body.params.iter().position(|own| own == condition)?;
    let leaves = then.insts.is_empty() && matches!(then.exit, Exit::Break(to, _) if to == label);
    leaves.then(|| (flag, then.exit.values()))
}

/// The guess to try after a walk with `guess` came round with `next`.
fn weaken(guess: Guess, next: Guess, ty: Scalar, round: u32) -> Guess {
    let all = Interval::of(ty);
    let mut range = guess.range;
    if next.range.lo < range.lo || round >= ROUNDS {
        range.lo = all.lo;
    }
    if next.range.hi > range.hi || round >= ROUNDS {
        range.hi = all.hi;
    }
    let step = match round {
        0 => next.step,
        1..ROUNDS => guess.join(next).step,
        _ => None,
    };
    Guess { range, step }
}
