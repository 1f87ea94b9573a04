//! Partial unrolling that issues the loads of several iterations together, so that a GPU waits for
//! memory once for all of them. Adjacent ones can then become one wide load.
//!
//! A new loop goes in front of the old one, and runs several iterations at a time. It first makes
//! their exit tests, their loads from read-only memory and the checks of those, and only then does
//! their work, in the original order. If a test or a check fails, nothing has been done yet. The old
//! loop then takes over from the same state, and runs the remainder or reports the failure.
//!
//! ```text
//! %k1, %sum1 = loop L1 %zero %zero (%k: u64, %sum: f32) {
//!   %few: bool = ge %k %limit       ; %n - 1, or 0
//!   if %few {
//!     break L1 %k %sum
//!   }
//!   %next: u64 = add %k %one
//!   %a: f32 = load @x %k
//!   %b: f32 = load @x %next
//!   ...
//! }
//! loop L0 %k1 %sum1 (%k: u64, %sum: f32) { ... }
//! ```
//!
//! A load may so run although a check of an earlier iteration would have failed. It is still in
//! bounds: it depends only on induction variables, and the bounds proof never bounds one by a check
//! in its loop.

use rustc_hash::{FxHashMap, FxHashSet};

use super::motion::{Mobility, contains, definitions, inputs, mobility};
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Constant, Exit, Function, Inst, Label, Op, UnaryOp, Value,
    Values,
};

/// The most iterations to run at a time.
const MOST: usize = 8;
/// The most loads to have in flight, each of which takes a register.
const LOADS: usize = 16;
/// The most instructions in the new loop.
const BUDGET: usize = 400;

/// The function must be simplified, and is left so.
pub fn batch_loads(function: &mut Function) {
    let (constants, labels) = (function.constants(), function.labels);
    function.rewrite(|b, mut inst| {
        if let Op::Loop { label, init, body } = &mut inst.op
            && let Some(schedule) = Schedule::of(b.function, &constants, *label, body)
        {
            *init = schedule.append(b, schedule.count, init);
        }
        b.insts.push(inst);
        None
    });
    if function.labels > labels {
        super::simplify(function);
    }
}

/// Where an instruction goes in the new loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    /// Ahead of the work, after so many rounds of loads.
    Early(usize),
    /// The same for a test. It passes if its condition has this value.
    Test(usize, Value, bool),
    /// In the work.
    Late,
}

/// How to unroll one loop.
struct Schedule<'a> {
    body: &'a Block,
    constants: &'a [Option<Constant>],
    /// The values that the loop defines, with the operation behind each that is not nested.
    own: FxHashSet<Value>,
    operations: FxHashMap<Value, &'a Op>,
    /// What each iteration adds to each induction variable.
    steps: FxHashMap<Value, Value>,
    slots: Vec<Slot>,
    /// How many iterations to run at a time.
    count: usize,
}

impl<'a> Schedule<'a> {
    fn of(
        function: &Function,
        constants: &'a [Option<Constant>],
        label: Label,
        body: &'a Block,
    ) -> Option<Self> {
        if !matches!(body.exit, Exit::Continue(to, _) if to == label) || body.size() > BUDGET {
            return None;
        }
        let operation = |inst: &'a Inst| Some((*inst.results.first()?, &inst.op));
        let mut schedule = Self {
            body,
            constants,
            own: definitions(body),
            operations: body.insts.iter().filter_map(operation).collect(),
            steps: FxHashMap::default(),
            slots: Vec::new(),
            count: MOST,
        };
        let inductions = schedule.find_inductions(function);
        schedule.place(function, label, &inductions)?;
        schedule.delay(&inductions);
        let (mut loads, mut has_checks) = (0, false);
        for (inst, slot) in body.insts.iter().zip(&schedule.slots) {
            loads += usize::from(*slot != Slot::Late && contains(inst, is_load));
            has_checks |= matches!(inst.op, Op::Check { .. });
        }
        // A loop with checks mostly has bounds from memory, and few iterations.
        let most = if has_checks { MOST / 2 } else { MOST };
        let most = most
            .min(LOADS.checked_div(loads)?)
            .min(BUDGET / super::cost(body));
        schedule.count = 1 << most.checked_ilog2()?;
        (schedule.count > 1).then_some(schedule)
    }

    /// The parameters that take the same step in every iteration.
    fn find_inductions(&mut self, function: &Function) -> Values {
        let has_checks = (self.body).any(&mut |inst| matches!(inst.op, Op::Check { .. }));
        // The proof knows an induction variable by its constant step.
        let is_step = |step: Value| match has_checks {
            true => self.constant(step).is_some(),
            false => !self.own.contains(&step),
        };
        let (mut inductions, mut steps) = (Values::new(), FxHashMap::default());
        for (&param, next) in self.body.params.iter().zip(self.body.exit.values()) {
            match self.operations.get(next) {
                _ if !function.scalar(param).is_int() => continue,
                Some(&&Op::Binary(BinaryOp::Add, x, y)) if x == param && is_step(y) => {
                    steps.insert(param, y);
                }
                Some(&&Op::Binary(BinaryOp::Add, x, y)) if y == param && is_step(x) => {
                    steps.insert(param, x);
                }
                Some(&&Op::Binary(BinaryOp::Sub, x, y)) if x == param && is_step(y) => {}
                _ => continue,
            }
            inductions.push(param);
        }
        self.steps = steps;
        inductions
    }

    fn constant(&self, value: Value) -> Option<Constant> {
        *self.constants.get(value.index())?
    }

    /// Gives each instruction its earliest slot. `None` if the loop can end in a way that cannot be
    /// foreseen.
    fn place(&mut self, function: &Function, label: Label, inductions: &[Value]) -> Option<()> {
        let mut rounds: FxHashMap<Value, usize> = inductions.iter().map(|&it| (it, 0)).collect();
        // The round of the latest check so far, unless that is part of the work.
        let mut checked = Some(0);
        for inst in &self.body.insts {
            let round = |value: Value| match self.own.contains(&value) {
                true => rounds.get(&value).copied(),
                false => Some(0),
            };
            let ready =
                || (inputs(inst).into_iter()).try_fold(0, |most, it| Some(round(it)?.max(most)));
            let slot = match mobility(function, self.constants, label, inst) {
                Mobility::Free => ready().map(Slot::Early),
                Mobility::Guarded => ready().zip(checked).map(|(a, b)| Slot::Early(a.max(b) + 1)),
                Mobility::Exit(leaves) if round(leaves) == Some(0) => {
                    Some(Slot::Test(0, leaves, false))
                }
                Mobility::Check(holds) => {
                    checked = checked.zip(round(holds)).map(|(a, b)| a.max(b));
                    checked
                        .and(round(holds))
                        .map(|it| Slot::Test(it, holds, true))
                }
                Mobility::Fixed => None,
                Mobility::MayFail => {
                    checked = None;
                    None
                }
                Mobility::Exit(_) | Mobility::Barrier => return None,
            };
            if let Some(Slot::Early(round)) = slot {
                rounds.extend(inst.results.iter().map(|&result| (result, round)));
            }
            self.slots.push(slot.unwrap_or(Slot::Late));
        }
        let is_exit = |slot: &Slot| matches!(slot, Slot::Test(_, _, false));
        self.slots.iter().any(is_exit).then_some(())
    }

    /// Leaves in the work whatever no load, test or step needs.
    fn delay(&mut self, inductions: &[Value]) {
        let nexts = self.body.params.iter().zip(self.body.exit.values());
        let nexts = nexts.filter(|(param, _)| inductions.contains(param));
        let mut needed: FxHashSet<Value> = nexts.map(|(_, &next)| next).collect();
        for (inst, slot) in self.body.insts.iter().zip(&mut self.slots).rev() {
            let is_needed = |result: &Value| needed.contains(result);
            match *slot {
                Slot::Test(_, condition, _) => needed.extend([condition]),
                Slot::Early(_) if contains(inst, is_load) || inst.results.iter().any(is_needed) => {
                    needed.extend(inputs(inst));
                }
                _ => *slot = Slot::Late,
            }
        }
    }

    /// What each iteration adds to `value`, before it is truncated to that value's type.
    fn step(&self, function: &Function, value: Value) -> Option<Value> {
        match self.operations.get(&value) {
            None => self.steps.get(&value).copied(),
            Some(&&Op::Cast(a)) if function.scalar(a).bits() >= function.scalar(value).bits() => {
                self.step(function, a)
            }
            Some(&&Op::Binary(BinaryOp::Add, x, y)) if !self.own.contains(&y) => {
                self.step(function, x)
            }
            Some(&&Op::Binary(BinaryOp::Add, x, y)) if !self.own.contains(&x) => {
                self.step(function, y)
            }
            _ => None,
        }
    }

    /// If a test passes while a counter is below a bound, gives the counter and appends the limit
    /// below which the test passes `count` times in a row.
    fn limit(&self, b: &mut Builder<'_>, count: usize, test: (Value, bool)) -> Option<[Value; 2]> {
        let &&Op::Compare(CompareOp::Lt | CompareOp::Le, x, y) = self.operations.get(&test.0)?
        else {
            return None;
        };
        let (counter, bound) = if test.1 { (x, y) } else { (y, x) };
        let (ty, step) = (b.scalar(counter), self.step(b.function, counter)?);
        let rises = match self.constant(step) {
            Some(step) => step.bits & ty.mask() <= ty.mask() / 2,
            None => ty.is_unsigned(),
        };
        let mut limit = match self.operations.get(&bound) {
            _ if !rises || !ty.is_int() => return None,
            Some(&&Op::Cast(whole)) if !self.own.contains(&whole) => b.cast(ty, whole),
            _ if self.own.contains(&bound) => return None,
            _ => bound,
        };
        // It stops at the type's least value.
        let reach =
            (self.constant(step)).map(|it| i128::from(it.bits & ty.mask()) * (count as i128 - 1));
        if let Some(reach) = reach.filter(|&reach| reach <= ty.range().1) {
            limit = b.binary_with(BinaryOp::Max, limit, (ty.range().0 + reach) as u64);
            return Some([counter, b.binary_with(BinaryOp::Sub, limit, reach as u64)]);
        }
        let step = b.cast(ty, step);
        let floor = b.binary_with(BinaryOp::Add, step, ty.range().0 as u64);
        for _ in 1..count {
            limit = b.binary(BinaryOp::Max, limit, floor);
            limit = b.binary(BinaryOp::Sub, limit, step);
        }
        Some([counter, limit])
    }

    /// Appends the loop that runs `count` iterations at a time, and gives the state that it leaves.
    fn append(&self, b: &mut Builder<'_>, count: usize, init: &[Value]) -> Values {
        let limit = |slot: &Slot| match *slot {
            Slot::Test(0, condition, passes) => self.limit(b, count, (condition, passes)),
            _ => None,
        };
        let limits: Vec<Option<[Value; 2]>> = self.slots.iter().map(limit).collect();
        b.repeat(init, &b.types(init), |b, label, params| {
            let mut state: Values = params.into();
            let mut copies = Vec::new();
            for _ in 0..count {
                let mut map = FxHashMap::default();
                let mut copy = b.copy_block(self.body, &mut map);
                let given: FxHashMap<Value, Value> = copy.params.drain(..).zip(state).collect();
                copy.map_uses(&mut |value| *given.get(&value).unwrap_or(&value));
                map.values_mut()
                    .for_each(|it| *it = *given.get(it).unwrap_or(it));
                state = copy.exit.values().into();
                copies.push((copy.insts, map));
            }
            let append_all = |b: &mut Builder<'_>, slot: Slot| {
                for (insts, _) in &copies {
                    let own = insts.iter().zip(&self.slots).filter(|it| *it.1 == slot);
                    b.insts.extend(own.map(|(inst, _)| inst.clone()));
                }
            };
            let round = |slot: &Slot| match *slot {
                Slot::Early(round) | Slot::Test(round, ..) => round,
                Slot::Late => 0,
            };
            for now in 0..=self.slots.iter().map(round).max().unwrap_or(0) {
                append_all(b, Slot::Early(now));
                let mut fails = b.bool(false);
                for (slot, limit) in self.slots.iter().zip(&limits) {
                    let (&Slot::Test(_, condition, passes), true) = (slot, round(slot) == now)
                    else {
                        continue;
                    };
                    for (_, map) in &copies[..if limit.is_some() { 1 } else { count }] {
                        let copy = |value: Value| *map.get(&value).unwrap_or(&value);
                        let own = match *limit {
                            Some([counter, limit]) => {
                                b.compare(CompareOp::Ge, copy(counter), limit)
                            }
                            None if passes => b.unary(UnaryOp::Not, copy(condition)),
                            None => copy(condition),
                        };
                        fails = b.binary(BinaryOp::Or, fails, own);
                    }
                }
                b.exit_if(fails, Exit::Break(label, params.into()));
            }
            append_all(b, Slot::Late);
            Exit::Continue(label, state)
        })
    }
}

fn is_load(op: &Op) -> bool {
    matches!(op, Op::Load { .. })
}
