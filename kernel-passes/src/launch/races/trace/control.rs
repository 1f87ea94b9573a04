//! Follows branches and loops, and joins the paths that come out of them.

use smallvec::SmallVec;

use super::{Effort, Tracer, is_barrier};
use crate::launch::races::survey::synchronizes;
use crate::launch::races::terms::{FALSE, Kind, Term};
use lanefold_ir::{Block, Exit, Inst, Label, Op, Value, Values};

/// One way in which control reaches a point, with the values that it brings.
pub(super) struct Arrival {
    predicate: Term,
    values: SmallVec<[Term; 4]>,
}

/// An enclosing loop or scope, with the paths that have jumped to it.
pub(super) struct Frame {
    label: Label,
    breaks: Vec<Arrival>,
    continues: Vec<Arrival>,
}

impl<'a> Tracer<'a> {
    fn arrival(&self, predicate: Term, values: &[Value]) -> Arrival {
        Arrival {
            predicate,
            values: values.iter().map(|&value| self.term(value)).collect(),
        }
    }

    fn frame(&mut self, label: Label) -> &mut Frame {
        let frame = self.frames.iter_mut().rfind(|it| it.label == label);
        frame.expect("a jump names an enclosing label")
    }

    fn enter(&mut self, label: Label) {
        self.frames.push(Frame {
            label,
            breaks: Vec::new(),
            continues: Vec::new(),
        });
    }

    /// Ends the innermost loop or scope, and gives the paths that break out of it.
    fn leave(&mut self) -> Vec<Arrival> {
        self.frames.pop().map_or_else(Vec::new, |it| it.breaks)
    }

    /// How many paths have gone elsewhere than on to the next instruction.
    fn departures(&self) -> usize {
        let jumps = |frame: &Frame| frame.breaks.len() + frame.continues.len();
        self.ended + self.frames.iter().map(jumps).sum::<usize>()
    }

    /// Runs `block`, and gives the path that yields.
    pub(super) fn block(&mut self, block: &'a Block, mut predicate: Term) -> Option<Arrival> {
        self.steps += block.insts.len() + 1;
        for inst in &block.insts {
            predicate = self.inst(inst, predicate);
            if predicate == FALSE {
                return None;
            }
        }
        let arrival = self.arrival(predicate, block.exit.values());
        match block.exit {
            Exit::Yield(_) => return Some(arrival),
            Exit::Break(label, _) => self.frame(label).breaks.push(arrival),
            Exit::Continue(label, _) => self.frame(label).continues.push(arrival),
            Exit::Return | Exit::Unreachable => self.ended += 1,
        }
        None
    }

    /// Runs an `If`, a `Scope` or a `Loop`, and gives the predicate of what follows it.
    pub(super) fn construct(&mut self, inst: &'a Inst, predicate: Term) -> Term {
        match &inst.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let (holds, before) = (self.term(*condition), self.departures());
                let fails = self.terms.not(holds);
                let mut arrivals = SmallVec::<[Arrival; 2]>::new();
                for (arm, taken) in [(then, holds), (otherwise, fails)] {
                    let predicate = self.terms.and(predicate, taken);
                    if predicate != FALSE {
                        arrivals.extend(self.block(arm, predicate));
                    }
                }
                self.join(arrivals, &inst.results, predicate, before)
            }
            Op::Scope { label, body } => {
                let before = self.departures();
                self.enter(*label);
                let yielded = self.block(body, predicate);
                let arrivals = self.leave().into_iter().chain(yielded);
                self.join(arrivals, &inst.results, predicate, before)
            }
            Op::Loop { label, init, body } => {
                let before = self.departures();
                self.enter(*label);
                self.assign(&body.params, &self.arrival(predicate, init).values);
                self.iterate(inst, *label, body, predicate);
                let arrivals = self.leave();
                self.join(arrivals, &inst.results, predicate, before)
            }
            _ => unreachable!("it is a construct"),
        }
    }

    /// Sets `results` to what `arrivals` bring, and gives the predicate from there on. The paths
    /// split under `entry`, when there had been `before` departures.
    fn join(
        &mut self,
        arrivals: impl IntoIterator<Item = Arrival>,
        results: &[Value],
        entry: Term,
        before: usize,
    ) -> Term {
        let mut arrivals = arrivals.into_iter();
        let Some(mut all) = arrivals.next() else {
            return FALSE;
        };
        for arrival in arrivals {
            for ((term, own), &result) in all.values.iter_mut().zip(arrival.values).zip(results) {
                let (ty, operands) = (self.kernel.scalar(result), [arrival.predicate, own, *term]);
                *term = self.terms.operation(Kind::Select, ty, operands, false);
            }
            all.predicate = self.terms.or(all.predicate, arrival.predicate);
        }
        self.assign(results, &all.values);
        match self.departures() == before {
            true => entry,
            false => all.predicate,
        }
    }

    fn iterate(&mut self, inst: &Inst, label: Label, body: &'a Block, mut predicate: Term) {
        for iterations in 1.. {
            let before = self.departures();
            self.block(body, predicate);
            let arrivals = std::mem::take(&mut self.frame(label).continues);
            predicate = self.join(arrivals, &body.params, predicate, before);
            if predicate == FALSE {
                return;
            }
            if self.terms.on_data(predicate) || !self.effort.allows(iterations, self.steps) {
                return self.skip_rest(inst, label, body, predicate);
            }
        }
    }

    /// Leaves a loop without running its remaining iterations. It is taken to end, since a launch
    /// in which it does not has no result.
    fn skip_rest(&mut self, inst: &Inst, label: Label, body: &Block, predicate: Term) {
        let (mut may_stop, mut orders, mut waits) = (false, false, false);
        let is_outer = |to: Label| to != label && self.frames.iter().any(|it| it.label == to);
        let mut exits: Option<Values> = None;
        body.visit_blocks(&mut |block| {
            match &block.exit {
                Exit::Break(to, values) if *to == label => exits = Some(values.clone()),
                Exit::Break(to, _) | Exit::Continue(to, _) => may_stop |= is_outer(*to),
                exit => may_stop |= *exit == Exit::Return,
            }
            for inst in &block.insts {
                may_stop |= matches!(inst.op, Op::Check { .. });
                orders |= synchronizes(&inst.op);
                waits |= matches!(&inst.op, Op::Collective(it) if is_barrier(it));
            }
        });
        may_stop |= exits.is_none();
        let assumes = self.effort == Effort::Sample && !self.terms.on_data(predicate);
        if orders || (may_stop && !assumes) || (waits && self.pass_barrier(false).is_none()) {
            self.end_path();
            return;
        }
        self.own_stores.clear();
        // A total that the loop carries is likely to reach its result.
        let result = |(k, &result): (usize, &Value)| {
            let carried = exits.as_ref().filter(|_| assumes).map(|values| values[k]);
            let source = carried.map_or(FALSE, |value| self.registers[value.index()]);
            (self.terms).unknown_from(source, self.kernel.scalar(result))
        };
        let values = inst.results.iter().enumerate().map(result).collect();
        self.frame(label).breaks.push(Arrival { predicate, values });
    }
}
