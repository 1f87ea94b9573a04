//! Loops that hold collectives. One whose `Break` parks runs until no item is active.

use super::{Flow, Level, Target, assign, define, set_flag, zeros};
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Inst, Label, Op, Scalar, UnaryOp, Value, Values, Var,
};

/// A uniform loop asks this often whether any item of its work-group is left. The vote costs a
/// barrier, and only matters when every item has stopped and the bound is far off.
const GUARD_PERIOD: u64 = 64;

impl Flow<'_> {
    pub(super) fn repeat(
        &mut self,
        b: &mut Builder<'_>,
        inst: &Inst,
        label: Label,
        init: &[Value],
        body: &Block,
    ) {
        let (end, next) = (Target::Break(label), Target::Continue(label));
        let entered = b.get(self.active);
        let left = (self.facts.is_parked(end)).then(|| self.open_parking(b, end, &inst.results));
        let carried = (self.facts.is_parked(next)).then(|| self.open_parking(b, next, init));
        let results: &[Value] = if left.is_some() { &[] } else { &inst.results };
        let (params, init): (&[Value], &[Value]) = match &carried {
            Some(parking) => {
                assign(b, &parking.values, init);
                (&[], &[])
            }
            None => (&body.params, init),
        };

        let need = self.facts.need(inst);
        let votes = left.is_some() || self.facts.is_guarded(label);
        let breaks = |inst: &Inst| self.facts.leaves_to(inst, end);
        let rarely =
            votes && left.is_none() && need == Level::Group && body.insts.iter().any(breaks);
        let count = rarely.then(|| counter(b));
        // The vote comes after the loop's own test, so that no collective runs for nobody.
        let needs_items =
            |inst: &Inst| self.facts.need(inst) != Level::Item || self.facts.leaves_to(inst, next);
        let split = body.insts.iter().position(needs_items).filter(|_| votes);
        let (head, rest) = body.insts.split_at(split.unwrap_or(0));

        self.lowering.forget();
        let new_body = b.block(Values::from_slice(params), |b| {
            if let Some(parking) = &carried {
                define(b, &body.params, &parking.values);
                set_flag(b, parking.waiting, false);
            }
            self.insts(b, head);
            let stop = Exit::Break(label, zeros(b, results));
            if votes {
                self.stop_if_empty(b, need, count, stop.clone());
            }
            self.insts(b, rest);
            if need == Level::Group {
                self.lowering.end_iteration(b);
            }
            match (self.exit(b, body), &carried) {
                (Some(exit), _) => exit,
                (None, None) => stop,
                (None, Some(parking)) => {
                    let waiting = b.get(parking.waiting);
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
        if let Some(parking) = left {
            self.resume(b, inst, &parking, entered);
        }
    }

    /// Takes `stop` if no item of the group is active. With a `count`, it seldom asks.
    fn stop_if_empty(&mut self, b: &mut Builder<'_>, need: Level, count: Option<Var>, stop: Exit) {
        let active = b.get(self.active);
        let Some(count) = count else {
            let any = self.lowering.any(b, need, active);
            let none = b.unary(UnaryOp::Not, any);
            return b.exit_if(none, stop);
        };
        let trips = b.get(count);
        let trips = b.binary_with(BinaryOp::Add, trips, 1);
        b.set(count, trips);
        let phase = b.binary_with(BinaryOp::And, trips, GUARD_PERIOD - 1);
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
