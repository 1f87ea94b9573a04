//! Finds loop invariants by iterating to a fixpoint.
//!
//! The first candidate for each parameter's invariant is the interval of its initial value. The
//! body is walked under the candidates, and a bound that a back edge exceeds is *widened* to the
//! limit of its type. That repeats until every back edge keeps the invariants. If a check is left
//! unproved, one step of *narrowing* then tightens the intervals to what the back edges really
//! pass.
//!
//! A parameter that steps by a constant without wrapping is an *induction variable*. Each is
//! written in terms of one count of the iterations, so a bound on one of them bounds them all. No
//! check in the loop bounds one in the next iteration, so that a pass may run the loads of later
//! iterations ahead of that check.
//!
//! A loop *ends* if some parameter grows on every back edge, or shrinks on every one, since an
//! integer has few values.
//!
//! ```text
//! loop L0 %zero (%k: u64) {       ; 0, then widened; equal to 16 * count
//!   %done: bool = ge %k %sixty_four
//!   if %done {
//!     break L0
//!   }
//!   %next: u64 = add %k %sixteen  ; here count <= 3, so %k <= 48
//!   continue L0 %next
//! }
//! ```

use std::cmp::Ordering;

use super::compute::ID_VALUES;
use super::interval::Interval;
use super::{LabelState, Prover, merge};
use crate::launch::affine::Affine;
use lanefold_ir::{Block, CompareOp, Exit, Label, Op, Scalar, Value};

/// After this many walks of one loop, every invariant is widened to the whole of its type.
const ROUNDS: u32 = 5;

/// A candidate for what holds of a parameter at the head of its loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Invariant {
    range: Interval,
    /// What each iteration adds to it, without wrapping.
    step: Option<i128>,
    /// How each iteration's value compares with the one before, if that is always the same. Only
    /// back edges give it: a walk does not assume it.
    trend: Option<Ordering>,
}

impl<'a> Prover<'a> {
    /// The value that counts the iterations before this one.
    fn counter(&self, label: Label) -> Value {
        Value((self.function.values.len() + ID_VALUES) as u32 + label.0)
    }

    /// Walks a loop, and gives the ranges of its results if it can end.
    pub(super) fn loop_op(
        &mut self,
        label: Label,
        init: &[Value],
        body: &'a Block,
    ) -> Option<Vec<Interval>> {
        let mut results = self.fixpoint(label, init, body);
        if let Some((_, given)) = flagged_exit(label, body) {
            for &param in &body.params {
                self.state
                    .define(param, Interval::of(self.state.scalar(param)), None);
            }
            merge(&mut results, self.ranges(given), Interval::join);
        }
        results
    }

    /// Walks the body until the invariants hold, and returns the ranges that its breaks pass.
    fn fixpoint(&mut self, label: Label, init: &[Value], body: &'a Block) -> Option<Vec<Interval>> {
        let start = |(&param, &init): (&Value, &Value)| Invariant {
            range: match self.tracks(param) {
                true => self.state.range(init),
                false => Interval::of(self.state.scalar(param)),
            },
            step: None,
            trend: None,
        };
        let first: Vec<Invariant> = body.params.iter().zip(init).map(start).collect();
        let before = self.may_fail.clone();
        let mut invariants = first.clone();
        let mut round: u32 = 0;
        let held = loop {
            // The last walk covers every iteration, so only the failures that it finds count.
            self.may_fail.clone_from(&before);
            let target = self.walk_body(label, init, body, &invariants);
            let Some(next) = &target.continues else {
                break target;
            };
            let old = invariants.clone();
            for ((invariant, next), &param) in invariants.iter_mut().zip(next).zip(&body.params) {
                *invariant = widen(*invariant, *next, self.state.scalar(param), round);
            }
            if invariants == old || self.fuel == 0 {
                break target;
            }
            round += 1;
        };
        if let Some(next) = &held.continues {
            self.may_not_end[label.index()] |= next.iter().all(|next| next.trend.is_none());
        }
        // Narrowing: a test at the foot of the loop bounds what the back edges pass, which may
        // prove a check that the widened invariants do not.
        let Some(next) = held.continues.filter(|_| self.may_fail != before) else {
            return held.breaks;
        };
        let narrow =
            |((invariant, first), next): ((&Invariant, &Invariant), &Invariant)| Invariant {
                range: invariant.range.tighten(Some(first.range.join(next.range))),
                ..*invariant
            };
        let narrowed: Vec<Invariant> = invariants
            .iter()
            .zip(&first)
            .zip(&next)
            .map(narrow)
            .collect();
        if narrowed == invariants {
            return held.breaks;
        }
        self.may_fail = before;
        self.walk_body(label, init, body, &narrowed).breaks
    }

    /// Walks the body once, assuming that `invariants` hold at its head.
    fn walk_body(
        &mut self,
        label: Label,
        init: &[Value],
        body: &'a Block,
        invariants: &[Invariant],
    ) -> LabelState<'a> {
        let mark = self.state.mark();
        let counter = self.counter(label);
        self.state.define(counter, Interval::of(Scalar::U64), None);
        for ((&param, &init), invariant) in body.params.iter().zip(init).zip(invariants) {
            let affine = invariant
                .step
                .map(|step| self.state.exact(init).plus(step, &Affine::of(counter)));
            if let Some(affine) = &affine {
                self.state.constrain(affine.clone(), invariant.range);
            }
            self.state.define(param, invariant.range, affine);
        }
        let target = self.labelled(label, body).0;
        self.state.undo(mark);
        target
    }

    /// Records a `Continue` to the target at `place`, which passes `values`.
    pub(super) fn back_edge(&mut self, place: usize, values: &[Value]) {
        let LabelState { label, body, .. } = self.targets[place];
        let flag = flagged_exit(label, body).map(|(flag, _)| values[flag]);
        let last = flag.and_then(|flag| self.last_value(flag));
        let invariant = |this: &Self| {
            let each = |(&param, &next): (&Value, &Value)| this.next(param, next, last);
            body.params.iter().zip(values).map(each).collect()
        };
        let next = match flag {
            Some(flag) => self.supposing(flag, false, invariant),
            None => Some(invariant(self)),
        };
        if let Some(next) = next {
            merge(&mut self.targets[place].continues, next, Invariant::join);
        }
    }

    /// If `flag` is set when a counter equals a known number, gives the two. The invariants may then
    /// rest on that comparison, so it is never removed.
    fn last_value(&mut self, flag: Value) -> Option<(Value, i128)> {
        let inst = self.definitions[flag.index()]?;
        let Op::Compare(CompareOp::Eq, a, b) = inst.op else {
            return None;
        };
        let number = |value: Value| match self.definitions[value.index()]?.op {
            Op::Param(param) if self.items.params[param.index()].is_none() => None,
            Op::Const(_) | Op::Param(_) => self.state.range(value).single(),
            _ => None,
        };
        let last = (number(b).map(|it| (a, it))).or_else(|| Some((b, number(a)?)))?;
        if let Some(guard) = self.obligations.guard(inst) {
            self.may_fail[self.obligations.sites.len() + guard] = true;
        }
        Some(last)
    }

    /// What a `Continue` gives a parameter. `last` is a counter's value that ends the loop.
    fn next(&self, param: Value, next: Value, last: Option<(Value, i128)>) -> Invariant {
        let ty = self.state.scalar(param);
        if !self.tracks(param) {
            return Invariant {
                range: Interval::of(ty),
                step: None,
                trend: None,
            };
        }
        let affine = self.state.get(next).affine.clone();
        let step = affine.plus(-1, &self.state.get(param).affine).wrap(ty);
        let mut unchecked = self.state.pinned(param).filter(|_| step.terms.is_empty());
        if let Some(range) = unchecked.as_mut().filter(|it| last == Some((param, it.lo))) {
            range.lo = range.hi.min(range.lo + 1);
        }
        let moved = (unchecked.unwrap_or_else(|| self.state.range(param)))
            .plus(Interval::point(step.constant));
        let steady = ty.is_int()
            && step.terms.is_empty()
            && moved.is_some_and(|moved| moved.within(Interval::of(ty)));
        let change = match steady {
            true => Some(Interval::point(step.constant)),
            false => self.state.bound(&self.difference(next, param), 2),
        };
        let trend = |change: Interval| {
            Some(change.lo.cmp(&0)).filter(|&sign| sign.is_ne() && sign == change.hi.cmp(&0))
        };
        Invariant {
            range: match unchecked {
                Some(_) => moved.map_or(Interval::of(ty), |moved| moved.wrap(ty)),
                None => self.state.range(next),
            },
            step: steady.then_some(step.constant),
            trend: change.and_then(trend),
        }
    }
}

impl Invariant {
    /// What holds if either does.
    fn join(self, other: Self) -> Self {
        Self {
            range: self.range.join(other.range),
            step: self.step.filter(|_| self.step == other.step),
            trend: self.trend.filter(|_| self.trend == other.trend),
        }
    }
}

/// If a loop starts by leaving when a `Bool` parameter is set, returns the position of that
/// parameter and the results. The invariants need not hold in that last iteration, since the
/// counter of `(0..=n).rev()` has wrapped by then.
fn flagged_exit(label: Label, body: &Block) -> Option<(usize, &[Value])> {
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

/// The widening operator: the invariant to try after a walk under `invariant` passed `next` along
/// its back edges.
fn widen(invariant: Invariant, next: Invariant, ty: Scalar, round: u32) -> Invariant {
    let all = Interval::of(ty);
    let mut range = invariant.range;
    if next.range.lo < range.lo || round >= ROUNDS {
        range.lo = all.lo;
    }
    if next.range.hi > range.hi || round >= ROUNDS {
        range.hi = all.hi;
    }
    let step = match round {
        0 => next.step,
        1..ROUNDS => invariant.join(next).step,
        _ => None,
    };
    Invariant {
        range,
        step,
        trend: None,
    }
}
