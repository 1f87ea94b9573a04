//! Backward refinement: learns from a condition about the values that it was computed from.
//!
//! ```text
//! %c: bool = lt %i %n     ; %i is in 0..=255, and %n is 100
//! if %c {
//!   store @y %i %x        ; here %i is in 0..=99
//! }
//! ```
//!
//! A check is proved by contradiction: its condition is assumed false, and that turns out to be
//! impossible.

use super::Prover;
use super::interval::Interval;
use super::state::AbstractValue;
use crate::launch::affine::Affine;
use lanefold_ir::{BinaryOp, Block, CompareOp, Inst, Op, Scalar, UnaryOp, Value};

/// How many definitions one assumption may look through. It bounds the time and the recursion.
const MAX_REFINEMENTS: u32 = 64;

/// Further than any two integers lie apart.
const FAR: i128 = 1 << 66;

impl Prover<'_> {
    /// Assumes that `condition` is `truth`. Returns false if it cannot be, and the caller must then
    /// undo.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) -> bool {
        self.refinements_left = MAX_REFINEMENTS;
        self.refine(condition, Interval::point(truth.into()))
    }

    /// What `ask` gives if `condition` is `truth`, or `None` if it cannot be.
    pub(super) fn supposing<T>(
        &mut self,
        condition: Value,
        truth: bool,
        ask: impl FnOnce(&Self) -> T,
    ) -> Option<T> {
        let mark = self.state.mark();
        let answer = self.assume(condition, truth).then(|| ask(self));
        self.state.undo(mark);
        answer
    }

    /// Whether `a op b` can hold.
    pub(super) fn can_relate(&mut self, op: CompareOp, a: Value, b: Value) -> bool {
        let mark = self.state.mark();
        self.refinements_left = MAX_REFINEMENTS;
        let can = self.relate(op, a, b);
        self.state.undo(mark);
        can
    }

    fn can_be(&mut self, value: Value, range: Interval) -> bool {
        let mark = self.state.mark();
        let can = self.refine(value, range);
        self.state.undo(mark);
        can
    }

    /// Assumes that `value` lies in `range`. Returns false if that is impossible.
    fn refine(&mut self, value: Value, range: Interval) -> bool {
        let old = self.state.get(value).range;
        let Some(range) = old.meet(range) else {
            return false;
        };
        if range == old || self.refinements_left == 0 {
            return true;
        }
        self.refinements_left -= 1;
        // A value outside the slice may come from a load that is repeated, and differ at each use.
        if self.slice.has(value) {
            if self.state.scalar(value).is_int()
                && !self.state.constrain(self.state.exact(value), range)
            {
                return false;
            }
            if !self.state.narrow(value, range) {
                return false;
            }
        }
        match self.definitions[value.index()] {
            Some(inst) => self.refine_operands(inst, value, range),
            None => true,
        }
    }

    fn refine_operands(&mut self, inst: &Inst, value: Value, range: Interval) -> bool {
        let truth = range
            .single()
            .filter(|_| self.state.scalar(value) == Scalar::Bool)
            .map(|bit| bit == 1);
        let is = |truth: bool| Interval::point(truth.into());
        match (&inst.op, truth) {
            (&Op::Compare(op, a, b), Some(truth)) if !self.state.scalar(a).is_float() => {
                self.relate(if truth { op } else { opposite(op) }, a, b)
            }
            (&Op::Unary(UnaryOp::Not, a), Some(truth)) => self.refine(a, is(!truth)),
            (&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b), Some(truth)) => {
                if truth == (op == BinaryOp::And) {
                    self.refine(a, range) && self.refine(b, range)
                } else if !self.can_be(a, range) {
                    self.refine(b, range)
                } else {
                    self.can_be(b, range) || self.refine(a, range)
                }
            }
            (&Op::Cast(a), _) if self.state.scalar(a) == Scalar::Bool => self.refine(a, range),
            (&Op::Select(condition, yes, no), _) => {
                let fits = |arm: Value| self.state.get(arm).range.meet(range).is_some();
                match (fits(yes), fits(no)) {
                    (true, true) => true,
                    (false, false) => false,
                    (truth, _) => {
                        let arm = if truth { yes } else { no };
                        self.refine(condition, is(truth)) && self.refine(arm, range)
                    }
                }
            }
            (Op::If { .. }, _) => self.refine_arms(inst, value, range),
            _ => true,
        }
    }

    /// If only one arm can have given `value`, that arm ran and gave the other results too.
    fn refine_arms(&mut self, inst: &Inst, value: Value, range: Interval) -> bool {
        let Op::If {
            condition,
            then,
            otherwise,
        } = &inst.op
        else {
            return true;
        };
        let fit = self.arms[&value].map(|arm| arm.and_then(|arm| arm.meet(range)).is_some());
        if fit[0] == fit[1] {
            return fit[0];
        }
        if !self.refine(*condition, Interval::point(fit[0].into())) {
            return false;
        }
        let arm: &Block = if fit[0] { then } else { otherwise };
        for (&result, &given) in inst.results.iter().zip(arm.exit.values()) {
            if result == value && !self.refine(given, range) {
                return false;
            }
            if self.slice.has(result) {
                let own = self.arms[&result][usize::from(fit[1])];
                let known = AbstractValue {
                    range: self.state.get(result).range.tighten(own),
                    affine: self.state.get(given).affine.clone(),
                };
                self.state.revise(result, known);
            }
        }
        true
    }

    /// Assumes `a op b`. Returns false if that is impossible.
    fn relate(&mut self, op: CompareOp, a: Value, b: Value) -> bool {
        let (left, right) = (self.state.range(a), self.state.range(b));
        // Where `a - b` lies.
        let gap = match op {
            CompareOp::Eq => Interval::point(0),
            CompareOp::Lt => Interval::new(-FAR, -1),
            CompareOp::Le => Interval::new(-FAR, 0),
            CompareOp::Gt => Interval::new(1, FAR),
            CompareOp::Ge => Interval::new(0, FAR),
            CompareOp::Ne if left.hi <= right.lo => Interval::new(-FAR, -1),
            CompareOp::Ne if left.lo >= right.hi => Interval::new(1, FAR),
            CompareOp::Ne => match self.state.bound(&self.difference(a, b), 1) {
                Some(Interval { hi: 0, .. }) => Interval::new(-FAR, -1),
                Some(Interval { lo: 0, .. }) => Interval::new(1, FAR),
                _ => return true,
            },
        };
        let new_left = left.meet(Interval::new(right.lo + gap.lo, right.hi + gap.hi));
        let new_right = right.meet(Interval::new(left.lo - gap.hi, left.hi - gap.lo));
        let (Some(new_left), Some(new_right)) = (new_left, new_right) else {
            return false;
        };
        if !self.refine(a, new_left) || !self.refine(b, new_right) {
            return false;
        }
        if !self.state.scalar(a).is_int() || left.single().is_some() || right.single().is_some() {
            return true;
        }
        self.state.constrain(self.difference(a, b), gap)
    }

    pub(super) fn difference(&self, a: Value, b: Value) -> Affine {
        self.state.exact(a).plus(-1, &self.state.exact(b))
    }
}

/// The comparison of integers that holds where `op` does not.
pub(super) fn opposite(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Eq => CompareOp::Ne,
        CompareOp::Ne => CompareOp::Eq,
        CompareOp::Lt => CompareOp::Ge,
        CompareOp::Le => CompareOp::Gt,
        CompareOp::Gt => CompareOp::Le,
        CompareOp::Ge => CompareOp::Lt,
    }
}
