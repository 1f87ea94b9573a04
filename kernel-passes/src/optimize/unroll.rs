//! Unrolls small loops whose trip counts are constant.
//!
//! The gain is rarely the branch. It is that indices become constants, which removes their checks
//! and lets `simplify` keep an array in registers, so loops over private arrays get more room.

use rustc_hash::FxHashMap;

use lanefold_ir::{
    Block, Builder, Constant, Exit, Function, Inst, Label, Op, Space, Value, Values, eval,
};

/// The most instructions that an ordinary loop may unroll to.
const BUDGET: usize = 256;
/// The same for a loop that indexes shared memory and holds no collective. On a GPU its offsets
/// become part of the instructions, and its loads can start early.
const SHARED_BUDGET: usize = 2048;
/// The same for a loop that indexes a private array.
const ARRAY_BUDGET: usize = 8192;
/// The longest private array that is worth keeping in registers.
const REGISTERS: u64 = 256;
/// How much a function may grow in all.
const GROWTH: usize = 32_768;
/// Each round unrolls one level of nesting.
const ROUNDS: usize = 8;

/// Takes and leaves a simplified function.
pub fn unroll(function: &mut Function) {
    let mut room = GROWTH;
    for _ in 0..ROUNDS {
        let mut constants = Known::default();
        function.body.visit(&mut |inst| {
            if let Op::Const(constant) = inst.op {
                constants.insert(inst.results[0], constant);
            }
        });
        let before = room;
        function.rewrite(|b, inst| {
            if let Op::Loop { label, init, body } = &inst.op {
                let size = body.size() + 1;
                let limit = budget(b.function, body).min(room) / size + 1;
                if let Some(trips) = trips(b.function, &constants, *label, init, body, limit) {
                    room = room.saturating_sub(size * trips);
                    let all = repeat(b, *label, init, body, trips);
                    b.bound_scope(*label, all, &[], inst.results);
                    return None;
                }
            }
            b.insts.push(inst);
            None
        });
        if room == before {
            break;
        }
        super::simplify(function);
    }
}

fn budget(function: &Function, body: &Block) -> usize {
    let cooperates = body.any(&mut |inst| matches!(inst.op, Op::Collective(_)));
    let mut budget = BUDGET;
    body.visit(&mut |inst| {
        budget = budget.max(
            match inst.op.memory().map(|memory| &function[memory].space) {
                Some(&Space::Private { len, .. }) if len <= REGISTERS => ARRAY_BUDGET,
                Some(Space::Shared { .. }) if !cooperates => SHARED_BUDGET,
                _ => BUDGET,
            },
        );
    });
    budget
}

/// One scope for each entry into the body, to go inside one that stands for the loop.
fn repeat(b: &mut Builder<'_>, label: Label, init: &[Value], body: &Block, trips: usize) -> Block {
    let carried = b.types(init);
    b.block(Values::new(), |b| {
        let mut args: Values = init.into();
        for _ in 0..trips {
            let next = b.function.add_label();
            let mut copy = b.copy_block(body, &mut FxHashMap::default());
            copy.visit_blocks_mut(&mut |block| match &mut block.exit {
                Exit::Continue(target, values) if *target == label => {
                    block.exit = Exit::Break(next, std::mem::take(values));
                }
                _ => {}
            });
            let results = b.fresh(&carried);
            b.bound_scope(next, copy, &args, results.clone());
            args = results;
        }
        Exit::Unreachable
    })
}

type Known = FxHashMap<Value, Constant>;
type State = Vec<Option<Constant>>;

/// The most times that the body can be entered, if that is known and within `limit`.
fn trips(
    function: &Function,
    constants: &Known,
    label: Label,
    init: &[Value],
    body: &Block,
    limit: usize,
) -> Option<usize> {
    let mut state: State = init
        .iter()
        .map(|value| constants.get(value).copied())
        .collect();
    for trips in 1..=limit {
        let known = |(&param, value): (&Value, &Option<Constant>)| Some((param, (*value)?));
        let mut trip = Trip {
            function,
            constants,
            label,
            known: body.params.iter().zip(&state).filter_map(known).collect(),
            next: None,
        };
        trip.block(body);
        match trip.next {
            None => return Some(trips),
            Some(next) if next == state => return None,
            Some(next) => state = next,
        }
    }
    None
}

/// One iteration, run on what is constant.
struct Trip<'a> {
    function: &'a Function,
    constants: &'a Known,
    label: Label,
    known: Known,
    /// What all the ways to the next iteration agree on, if there is any.
    next: Option<State>,
}

impl Trip<'_> {
    fn value(&self, value: Value) -> Option<Constant> {
        self.known
            .get(&value)
            .or_else(|| self.constants.get(&value))
            .copied()
    }

    /// Runs `block`, and gives what it yields if it can.
    fn block(&mut self, block: &Block) -> Option<State> {
        for inst in &block.insts {
            let results = self.inst(inst)?;
            for (&result, value) in inst.results.iter().zip(results) {
                self.known.extend(value.map(|value| (result, value)));
            }
        }
        let values: State = block.exit.values().iter().map(|&v| self.value(v)).collect();
        match block.exit {
            Exit::Yield(_) => return Some(values),
            Exit::Continue(label, _) if label == self.label => {
                self.next = meet(self.next.take(), Some(values))
            }
            _ => {}
        }
        None
    }

    fn inst(&mut self, inst: &Inst) -> Option<State> {
        if let Op::If {
            condition,
            then,
            otherwise,
        } = &inst.op
        {
            return match self.value(*condition) {
                Some(condition) => self.block(if condition.bits != 0 { then } else { otherwise }),
                None => meet(self.block(then), self.block(otherwise)),
            };
        }
        // An inner loop's parameters stay unknown, so one run stands for all its iterations.
        for block in inst.op.blocks() {
            self.block(block);
        }
        let evaluate =
            |&result: &Value| eval::op(&inst.op, self.function.scalar(result), |v| self.value(v));
        Some(inst.results.iter().map(evaluate).collect())
    }
}

fn meet(a: Option<State>, b: Option<State>) -> Option<State> {
    let agree = |(a, b): (Option<Constant>, Option<Constant>)| a.filter(|_| a == b);
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().zip(b).map(agree).collect()),
        (a, b) => a.or(b),
    }
}
