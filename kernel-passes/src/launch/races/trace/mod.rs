//! Runs single items of a kernel without its data, and records their accesses to buffers.
//!
//! Where a condition is not known, both arms run, each under a *predicate*: a term which implies
//! that the item gets there. A predicate may be false though the item does get there, so the tracer
//! is free to drop a path that it cannot follow.

mod control;
mod memory;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::terms::{Address, FALSE, Kind, TRUE, Term, Terms};
use super::{Item, Launch, Survey, synchronizes};
use control::Frame;
use lanefold_ir::{
    BinaryOp, Collective, CollectiveOp, Constant, Function, Inst, Op, Param, Scalar, Team, Value,
};
use memory::OwnStore;

/// The most divisors to note.
const PERIODS: usize = 4;

/// How far an item's loops are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// For a few iterations. The item is then assumed to get through the rest, so what follows a
    /// longer loop is only likely.
    Sample,
    /// To their end, within a budget. Every predicate can be relied on.
    Confirm,
}

impl Effort {
    /// Whether a loop goes on after `iterations`, once the item has run `steps` instructions.
    fn allows(self, iterations: usize, steps: usize) -> bool {
        match self {
            Self::Sample => iterations < 3 && steps < 1 << 9,
            Self::Confirm => steps < 1 << 18,
        }
    }
}

/// A load or a store of a buffer that the launch writes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access<'a> {
    pub inst: &'a Inst,
    /// Its item's place in [`Tracer::items`].
    pub item: usize,
    pub address: Address,
    pub predicate: Term,
    /// How many barriers its item has passed, if that is known and all were the work-group's.
    pub barriers: Option<u32>,
    /// What a store writes.
    pub stored: Option<Term>,
    /// Whether the item goes on to store there again.
    pub overwritten: bool,
}

/// A store to any buffer, at any index.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub predicate: Term,
    pub value: Term,
}

pub(super) struct Tracer<'a> {
    kernel: &'a Function,
    survey: &'a Survey,
    launch: Launch<'a>,
    effort: Effort,
    arguments: Vec<Term>,
    pub terms: Terms,
    /// The items that have run.
    pub items: Vec<Item>,
    /// In order of their items.
    pub accesses: Vec<Access<'a>>,
    pub outputs: Vec<Output>,
    /// The divisors of the remainders that were taken, at which an index may repeat.
    pub periods: SmallVec<[u64; PERIODS]>,

    // The state of the item that is running.
    registers: Vec<Term>,
    frames: Vec<Frame>,
    own_stores: FxHashMap<Address, OwnStore>,
    barriers: Option<u32>,
    /// How many paths have ended, or have been dropped.
    ended: usize,
    steps: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(
        kernel: &'a Function,
        survey: &'a Survey,
        launch: Launch<'a>,
        effort: Effort,
    ) -> Self {
        let mut terms = Terms::default();
        let argument = |(position, param): (usize, &Param)| match launch.items.params[position] {
            Some(bits) => Term::Known(Constant::new(param.ty, bits)),
            None => terms.leaf(Kind::Param(position), param.ty),
        };
        Self {
            arguments: kernel.params.iter().enumerate().map(argument).collect(),
            kernel,
            survey,
            launch,
            effort,
            terms,
            items: Vec::new(),
            accesses: Vec::new(),
            outputs: Vec::new(),
            periods: SmallVec::new(),
            registers: vec![FALSE; kernel.values.len()],
            frames: Vec::new(),
            own_stores: FxHashMap::default(),
            barriers: Some(0),
            ended: 0,
            steps: 0,
        }
    }

    /// Runs `item`, unless it has run, and gives its place in `items`.
    pub fn run(&mut self, item: Item) -> usize {
        if let Some(place) = self.items.iter().position(|&other| other == item) {
            return place;
        }
        self.items.push(item);
        self.own_stores.clear();
        (self.barriers, self.steps) = (Some(0), 0);
        self.block(&self.kernel.body, TRUE);
        self.items.len() - 1
    }

    /// The accesses of the item at `place`, in order.
    pub fn accesses_of(&self, place: usize) -> &[Access<'a>] {
        let start = |place: usize| self.accesses.partition_point(|it| it.item < place);
        &self.accesses[start(place)..start(place + 1)]
    }

    fn term(&self, value: Value) -> Term {
        self.registers[value.index()]
    }

    fn assign(&mut self, values: &[Value], terms: &[Term]) {
        for (value, &term) in values.iter().zip(terms) {
            self.registers[value.index()] = term;
        }
    }

    fn end_path(&mut self) -> Term {
        self.ended += 1;
        FALSE
    }

    /// Runs `inst`, and gives the predicate of what follows it.
    fn inst(&mut self, inst: &'a Inst, predicate: Term) -> Term {
        let result = match inst.op {
            Op::Const(constant) => Term::Known(constant),
            Op::Param(param) => self.arguments[param.index()],
            Op::Id(id) => match self.launch.id(id, self.item()) {
                Some(bits) => Term::Known(Constant::new(Scalar::U64, bits)),
                None => self.terms.leaf(Kind::Unknown, Scalar::U64),
            },
            Op::Load { memory, index, .. } => self.load(inst, memory, index, predicate),
            ref op => match Kind::of(op) {
                Some(kind) => self.operation(inst, kind),
                None => return self.effect(inst, predicate),
            },
        };
        self.registers[inst.results[0].index()] = result;
        predicate
    }

    fn item(&self) -> &Item {
        &self.items[self.items.len() - 1]
    }

    fn operation(&mut self, inst: &Inst, kind: Kind) -> Term {
        let (mut operands, mut count, mut reads_floats) = ([FALSE; 3], 0, false);
        inst.op.for_each_operand(|&value| {
            reads_floats |= self.kernel.scalar(value).is_float();
            operands[count] = self.term(value);
            count += 1;
        });
        let period = match (kind, operands[1]) {
            (Kind::Binary(BinaryOp::Rem), Term::Known(divisor)) => divisor.bits,
            (Kind::Binary(BinaryOp::And), Term::Known(mask)) => mask.bits.wrapping_add(1),
            _ => 0,
        };
        if period > 1 && self.periods.len() < PERIODS && !self.periods.contains(&period) {
            self.periods.push(period);
        }
        let ty = self.kernel.scalar(inst.results[0]);
        (self.terms).operation(kind, ty, operands, reads_floats && !ty.is_float())
    }

    /// As [`inst`](Self::inst), for one that does more than give a value.
    fn effect(&mut self, inst: &'a Inst, predicate: Term) -> Term {
        match &inst.op {
            Op::Check { holds, .. } => match self.term(*holds) {
                TRUE => predicate,
                holds if self.terms.on_data(holds) => self.end_path(),
                holds => {
                    self.ended += 1;
                    self.terms.and(predicate, holds)
                }
            },
            Op::Store {
                memory,
                index,
                values,
            } => {
                self.store(inst, *memory, *index, values[0], predicate);
                predicate
            }
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } => self.construct(inst, predicate),
            Op::Collective(collective) => self.collective(inst, collective, predicate),
            op if synchronizes(op) => self.end_path(),
            _ => {
                self.give_unknown(inst);
                predicate
            }
        }
    }

    fn give_unknown(&mut self, inst: &Inst) {
        for &result in &inst.results {
            let ty = self.kernel.scalar(result);
            self.registers[result.index()] = self.terms.leaf(Kind::Unknown, ty);
        }
    }

    fn collective(&mut self, inst: &Inst, collective: &Collective, predicate: Term) -> Term {
        let is_counted = collective.team == Team::WorkGroup && predicate == TRUE;
        let is_check = &mut |inst: &Inst| matches!(inst.op, Op::Check { .. });
        if (is_barrier(collective) && self.pass_barrier(is_counted).is_none())
            || inst.op.blocks().iter().any(|fold| fold.any(is_check))
        {
            return self.end_path();
        }
        match collective.op {
            CollectiveOp::Leader if self.launch.is_first_in_group(self.item()) => {
                self.assign(&inst.results, &[TRUE]);
            }
            _ => self.give_unknown(inst),
        }
        predicate
    }
}

fn is_barrier(collective: &Collective) -> bool {
    matches!(collective.op, CollectiveOp::Barrier)
}
