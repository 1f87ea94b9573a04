//! Predicates loops that hold collectives.
//!
//! A loop whose `Break` is predicated runs until a vote finds no item active. Below, the vote and
//! the barrier are shown before they are lowered.
//!
//! ```text
//! loop L0 {                        =>  loop L0 {
//!   if %done { break L0 }                if %done { set v0 %false }   ; v0 is `active`
//!   collective work_group barrier        %active: bool = get v0
//!   continue L0                          %any: bool = collective work_group any %active
//! }                                      %none: bool = not %any
//!                                        if %none { break L0 }
//!                                        collective work_group barrier
//!                                        continue L0
//!                                      }
//!                                      set v0 %true
//! ```

use super::{ExitTarget, Predicator, Uniformity, assign, define, set_flag, zeros};
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Inst, Label, Op, Scalar, UnaryOp, Value, Values, Var,
};

/// A uniform loop asks this often whether any item of its work-group is left. The vote costs a
/// barrier, and only matters when every item has stopped and the bound is far off.
const POLL_PERIOD: u64 = 64;

impl Predicator<'_> {
    pub(super) fn repeat(
        &mut self,
        b: &mut Builder<'_>,
        inst: &Inst,
        label: Label,
        init: &[Value],
        body: &Block,
    ) {
        let (end, next) = (ExitTarget::Break(label), ExitTarget::Continue(label));
        let entered = b.get(self.active);
        let left = (self.analysis.is_predicated(end))
            .then(|| self.open_pending_exit(b, end, &inst.results));
        let carried =
            (self.analysis.is_predicated(next)).then(|| self.open_pending_exit(b, next, init));
        let results: &[Value] = if left.is_some() { &[] } else { &inst.results };
        let (params, init): (&[Value], &[Value]) = match &carried {
            Some(pending) => {
                assign(b, &pending.values, init);
                (&[], &[])
            }
            None => (&body.params, init),
        };

        let need = self.analysis.need(inst);
        let votes = left.is_some() || self.analysis.is_polled(label);
        let breaks = |inst: &Inst| self.analysis.leaves_to(inst, end);
        let rarely =
            votes && left.is_none() && need == Uniformity::Group && body.insts.iter().any(breaks);
        let count = rarely.then(|| counter(b));
        // The vote comes after the loop's own test, so that no collective runs with every item
        // masked off.
        let needs_items = |inst: &Inst| {
            self.analysis.need(inst) != Uniformity::Item || self.analysis.leaves_to(inst, next)
        };
        let split = body.insts.iter().position(needs_items).filter(|_| votes);
        let (head, rest) = body.insts.split_at(split.unwrap_or(0));

        self.lowering.forget();
        let new_body = b.block(Values::from_slice(params), |b| {
            if let Some(pending) = &carried {
                define(b, &body.params, &pending.values);
                set_flag(b, pending.waiting, false);
            }
            self.insts(b, head);
            let stop = Exit::Break(label, zeros(b, results));
            if votes {
                self.stop_if_empty(b, need, count, stop.clone());
            }
            self.insts(b, rest);
            if need == Uniformity::Group {
                self.lowering.end_iteration(b);
            }
            match (self.exit(b, body), &carried) {
                (Some(exit), _) => exit,
                (None, None) => stop,
                (None, Some(pending)) => {
                    let waiting = b.get(pending.waiting);
                    self.set_active(b, waiting);
                    Exit::Continue(label, Values::new())
                }
            }
        });
        let op = Op::Loop {
            label,
            init: Values::from_slice(init),
            body: Box::new(new_body),
        };
        b.define(Values::from_slice(results), op);
        if let Some(pending) = left {
            self.resume(b, inst, &pending, entered);
        }
    }

    /// Takes `stop` if no item of the group is active. With a `count`, it votes only once in
    /// [`POLL_PERIOD`] iterations.
    fn stop_if_empty(
        &mut self,
        b: &mut Builder<'_>,
        need: Uniformity,
        count: Option<Var>,
        stop: Exit,
    ) {
        let active = b.get(self.active);
        let Some(count) = count else {
            let any = self.lowering.any(b, need, active);
            let none = b.unary(UnaryOp::Not, any);
            return b.exit_if(none, stop);
        };
        let trips = b.get(count);
        let trips = b.binary_with(BinaryOp::Add, trips, 1);
        b.set(count, trips);
        let phase = b.binary_with(BinaryOp::And, trips, POLL_PERIOD - 1);
        let due = b.compare_with(CompareOp::Eq, phase, 0);
        b.when(due, |b| {
            self.stop_if_empty(b, need, None, stop);
        });
        self.lowering.forget();
    }
}

fn counter(b: &mut Builder<'_>) -> Var {
    let count = b.function.add_var(Scalar::U32);
    let zero = b.constant(Scalar::U32, 0);
    b.set(count, zero);
    count
}
