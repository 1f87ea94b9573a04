//! Joins one item's accesses to neighbouring elements into wide ones, where the launch aligns them.
//!
//! Finding them takes the launch's numbers, since a stride decides both what is adjacent and what
//! is aligned. Only the list of runs reaches the variant.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::form::Form;
use super::{Items, wide_count};
use lanefold_ir::{
    BinaryOp, Binding, Block, Builder, Constant, Exit, Function, Label, MemoryId, Op, Scalar,
    Space, Value, Values,
};

/// An index is never asked to be a multiple of more than 2 to this.
const ENOUGH_ZEROS: u32 = 2;

/// The longest form that is followed.
const MAX_TERMS: usize = 16;

/// Two or four loads or stores in one block, in order of address. Each is named by its number among
/// the kernel's loads and stores.
pub type Run = SmallVec<[u32; 4]>;

/// The runs that can be joined. `address` gives that of each argument buffer, modulo 16.
pub fn find_runs(
    function: &Function,
    items: Items<'_>,
    address: &dyn Fn(usize) -> u64,
) -> Vec<Run> {
    let mut indices = Indices {
        function,
        items,
        forms: FxHashMap::default(),
        zeros: FxHashMap::default(),
        loops: FxHashMap::default(),
        lowered: true,
    };
    while std::mem::take(&mut indices.lowered) {
        indices.block(&function.body);
    }
    let mut finder = Finder {
        indices: &indices,
        address,
        accesses: 0,
        runs: Vec::new(),
    };
    finder.block(&function.body);
    finder.runs.sort_unstable();
    finder.runs
}

/// Makes each run one access: a load where its first was, and a store where its last was.
pub fn join_runs(function: &mut Function, runs: &[Run]) {
    let mut body = function.take_body();
    let mut moved = Values::new();
    body.visit(&mut |inst| match &inst.op {
        Op::Load { .. } => moved.push(inst.results[0]),
        Op::Store { values, .. } => moved.push(values[0]),
        _ => {}
    });
    let mut members = vec![None; moved.len()];
    for run in runs {
        for &number in run {
            members[number as usize] = Some(run);
        }
    }
    join(
        &mut Builder::new(function),
        &mut body,
        &moved,
        &mut (0..).zip(members),
    );
    function.body = body;
}

fn join<'a>(
    b: &mut Builder<'_>,
    block: &mut Block,
    moved: &[Value],
    accesses: &mut impl Iterator<Item = (u32, Option<&'a Run>)>,
) {
    let outer = std::mem::take(&mut b.insts);
    for mut inst in std::mem::take(&mut block.insts) {
        for nested in inst.op.blocks_mut() {
            join(b, nested, moved, accesses);
        }
        let stores = matches!(inst.op, Op::Store { .. });
        if let Op::Load { index, .. } | Op::Store { index, .. } = &mut inst.op
            && let Some((number, Some(run))) = accesses.next()
        {
            let stays = |&other: &u32| {
                if stores {
                    other <= number
                } else {
                    other >= number
                }
            };
            if !run.iter().all(stays) {
                continue;
            }
            let place = run.iter().take_while(|&&other| other != number).count();
            b.location = inst.location;
            *index = b.binary_with(BinaryOp::Sub, *index, place as u64);
            let all: Values = run.iter().map(|&n| moved[n as usize]).collect();
            match &mut inst.op {
                Op::Store { values, .. } => *values = all,
                _ => inst.results = all,
            }
        }
        b.insts.push(inst);
    }
    block.insts = std::mem::replace(&mut b.insts, outer);
}

/// Each 64-bit integer as a sum, and how many low bits of each term are known to be 0.
struct Indices<'a> {
    function: &'a Function,
    items: Items<'a>,
    forms: FxHashMap<Value, Form>,
    zeros: FxHashMap<Value, u32>,
    loops: FxHashMap<Label, &'a Values>,
    /// Whether a loop's parameter has turned out less aligned than was assumed.
    lowered: bool,
}

impl<'a> Indices<'a> {
    fn form(&self, value: Value) -> Form {
        let known = self.forms.get(&value).cloned();
        known.unwrap_or_else(|| Form::of(value))
    }

    /// The low zeros of the terms of `form`, without its constant.
    fn term_zeros(&self, form: &Form) -> u32 {
        let each = |&(value, factor): &(Value, i128)| {
            factor.trailing_zeros() + self.zeros.get(&value).unwrap_or(&0)
        };
        form.terms.iter().map(each).fold(ENOUGH_ZEROS, u32::min)
    }

    fn low_zeros(&self, value: Value) -> u32 {
        let form = self.form(value);
        self.term_zeros(&form).min(form.constant.trailing_zeros())
    }

    fn pass(&mut self, given: &[Value], params: &[Value]) {
        for (&given, &param) in given.iter().zip(params) {
            let zeros = self.low_zeros(given);
            let assumed = self.zeros.entry(param).or_insert(zeros);
            self.lowered |= zeros < *assumed;
            *assumed = zeros.min(*assumed);
        }
    }

    fn block(&mut self, block: &'a Block) {
        for inst in &block.insts {
            if let Op::Loop { label, init, body } = &inst.op {
                self.loops.insert(*label, &body.params);
                self.pass(init, &body.params);
            }
            for nested in inst.op.blocks() {
                self.block(nested);
            }
            if let [result] = inst.results[..]
                && self.function.scalar(result).is_int()
            {
                self.define(&inst.op, result);
            }
        }
        if let Exit::Continue(label, given) = &block.exit {
            self.pass(given, self.loops[label]);
        }
    }

    fn define(&mut self, op: &Op, result: Value) {
        let ty = self.function.scalar(result);
        let constant = |bits: u64| Form::constant(Constant::new(ty, bits).to_int());
        let form = match *op {
            Op::Const(value) => Some(constant(value.bits)),
            Op::Param(param) => self.items.params[param.index()].map(constant),
            Op::Id(id) => self.items.extent(id).map(constant),
            Op::Binary(op, a, b) if ty.bits() == 64 => linear(op, self.form(a), self.form(b)),
            _ => None,
        };
        if let Some(form) = form.filter(|form| form.terms.len() <= MAX_TERMS) {
            self.forms.insert(result, form.wrap(Scalar::U64));
            return;
        }
        let zeros = match *op {
            Op::Binary(BinaryOp::Mul, a, b) => self.low_zeros(a) + self.low_zeros(b),
            Op::Binary(BinaryOp::And, a, b) => self.low_zeros(a).max(self.low_zeros(b)),
            Op::Binary(BinaryOp::Min | BinaryOp::Max | BinaryOp::Add | BinaryOp::Sub, a, b)
            | Op::Select(_, a, b) => self.low_zeros(a).min(self.low_zeros(b)),
            Op::Cast(a) if self.function.scalar(a).is_int() => self.low_zeros(a),
            _ => 0,
        };
        self.zeros.insert(result, zeros.min(ENOUGH_ZEROS));
    }
}

fn linear(op: BinaryOp, a: Form, b: Form) -> Option<Form> {
    match (op, a.terms.is_empty(), b.terms.is_empty()) {
        (BinaryOp::Add, ..) => Some(a.plus(1, &b)),
        (BinaryOp::Sub, ..) => Some(a.plus(-1, &b)),
        (BinaryOp::Mul, _, true) => Some(a.times(b.constant)),
        (BinaryOp::Mul, true, _) => Some(b.times(a.constant)),
        (BinaryOp::Shl, _, true) => Some(a.times(1 << (b.constant & 63))),
        _ => None,
    }
}

/// Accesses that differ only by a constant, and that nothing keeps apart.
struct Family {
    memory: MemoryId,
    ty: Scalar,
    /// Their index, less the constant.
    base: Form,
    /// The constant and the number of each load, and of each store.
    members: [Vec<(i128, u32)>; 2],
}

struct Finder<'a> {
    indices: &'a Indices<'a>,
    address: &'a dyn Fn(usize) -> u64,
    accesses: u32,
    runs: Vec<Run>,
}

impl Finder<'_> {
    fn block(&mut self, block: &Block) {
        let mut open = Vec::new();
        for inst in &block.insts {
            match inst.op {
                Op::Load {
                    memory,
                    volatile: true,
                    ..
                } => {
                    self.accesses += 1;
                    self.close(&mut open, |family| family.memory == memory);
                }
                Op::Load { memory, index, .. } => {
                    self.access(&mut open, memory, index, inst.results[0], false);
                }
                Op::Store {
                    memory,
                    index,
                    ref values,
                } => self.access(&mut open, memory, index, values[0], true),
                ref op if op.is_pure() => {}
                ref op => {
                    self.close(&mut open, |_| true);
                    for nested in op.blocks() {
                        self.block(nested);
                    }
                }
            }
        }
        self.close(&mut open, |_| true);
    }

    fn access(
        &mut self,
        open: &mut Vec<Family>,
        memory: MemoryId,
        index: Value,
        moved: Value,
        stores: bool,
    ) {
        let function = self.indices.function;
        let number = self.accesses;
        self.accesses += 1;
        let Space::Global { writable, .. } = function[memory].space else {
            return;
        };
        let (ty, mut base) = (function.scalar(moved), self.indices.form(index));
        let constant = std::mem::take(&mut base.constant);
        base.terms.sort_unstable();
        let is_own =
            |family: &Family| (family.memory, family.ty, &family.base) == (memory, ty, &base);
        // Loads move up and stores down, but not past what may touch the same element.
        self.close(open, |family| {
            let rewrites = |store: &(i128, u32)| store.0 == constant;
            let clashes = !is_own(family) || family.members[1].iter().any(rewrites);
            writable && family.memory == memory && clashes
        });
        let family = match open.iter().position(is_own) {
            Some(place) => &mut open[place],
            None => open.push_mut(Family {
                memory,
                ty,
                base,
                members: Default::default(),
            }),
        };
        family.members[usize::from(stores)].push((constant, number));
    }

    fn close(&mut self, open: &mut Vec<Family>, which: impl Fn(&Family) -> bool) {
        for mut family in open.extract_if(.., |family| which(family)) {
            for mut members in std::mem::take(&mut family.members) {
                members.sort_unstable();
                members.dedup_by_key(|member| member.0);
                self.cut(&family, &members);
            }
        }
    }

    /// Takes the aligned runs out of `members`, which ascend.
    fn cut(&mut self, family: &Family, mut members: &[(i128, u32)]) {
        let Space::Global {
            binding: Binding::Argument(buffer),
            ..
        } = self.indices.function[family.memory].space
        else {
            return;
        };
        let size: u64 = family.ty.bytes().into();
        let zeros = self.indices.term_zeros(&family.base);
        while let [(first, _), ..] = *members {
            let start = (self.address)(buffer).wrapping_add((first as u64).wrapping_mul(size));
            let fits = |&count: &u64| {
                let last = members.get(count as usize - 1);
                last.is_some_and(|last| last.0 - first == i128::from(count) - 1)
                    && zeros >= count.ilog2()
                    && start.is_multiple_of(count * size)
            };
            let count = [wide_count(family.ty), 2]
                .into_iter()
                .find(fits)
                .unwrap_or(1);
            let [run, rest]: [&[(i128, u32)]; 2] = members.split_at(count as usize).into();
            if count > 1 {
                let numbers = run.iter().map(|member| member.1);
                self.runs.push(numbers.collect());
            }
            members = rest;
        }
    }
}
