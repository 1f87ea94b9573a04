//! Control-flow melding: the two arms of a branch that compute alike become one computation, whose
//! inputs are selected.
//!
//! On a GPU the lanes then do not diverge, and the loads no longer wait behind the branch. An upwind
//! scheme is the usual case. A melded instruction has the operands of the arm that is taken, so only
//! cheap arithmetic ever runs that would not have run.
//!
//! ```text
//! %v: f32 = if %c {        =>  %at: u64 = select %c %i %j
//!   %a: f32 = load @x %i       %a: f32 = load @x %at
//!   %b: f32 = sqrt %a          %v: f32 = sqrt %a
//!   yield %b
//! } else {
//!   %d: f32 = load @x %j
//!   %e: f32 = sqrt %d
//!   yield %e
//! }
//! ```

use rustc_hash::FxHashMap;

use super::cost;
use super::simplify::PureOp;
use lanefold_ir::{BinaryOp, Block, Builder, Exit, Function, Inst, Op, Value, Values};

/// The most instructions in an arm.
const LONGEST: usize = 256;

/// The function must be simplified, and is left so.
pub fn meld(function: &mut Function) {
    let mut has_melded = false;
    function.rewrite(|b, inst| {
        if let Op::If {
            condition,
            then,
            otherwise,
        } = &inst.op
            && [then, otherwise]
                .iter()
                .all(|arm| is_straight(b.function, arm))
            && let Some(melded) = Melder::run(b, *condition, [then, otherwise])
            && 4 * cost(&melded) <= 3 * (cost(then) + cost(otherwise))
        {
            has_melded = true;
            b.insts.extend(melded.insts);
            return Some(melded.exit.values().into());
        }
        b.insts.push(inst);
        None
    });
    if has_melded {
        super::simplify(function);
    }
}

/// Whether an arm only computes values.
fn is_straight(function: &Function, arm: &Block) -> bool {
    let computes = |inst: &Inst| match inst.op {
        Op::Load {
            memory, volatile, ..
        } => !volatile && function[memory].space.is_read_only(),
        _ => inst.op.is_pure(),
    };
    matches!(arm.exit, Exit::Yield(_))
        && (1..=LONGEST).contains(&arm.insts.len())
        && arm
            .insts
            .iter()
            .all(|inst| inst.results.len() == 1 && computes(inst))
}

/// An operation of a straight arm, with its operands changed by `map`.
fn mapped(op: &Op, mut map: impl FnMut(Value) -> Value) -> PureOp {
    let mut op = op.clone();
    op.for_each_operand_mut(|operand| *operand = map(*operand));
    match op {
        Op::Load { memory, index, .. } => PureOp::Load(memory, index),
        _ => PureOp::of_pure(&op).expect("the arm is straight"),
    }
}

struct Melder<'a> {
    condition: Value,
    /// The instructions of both arms, by their results.
    definitions: FxHashMap<Value, &'a Inst>,
    /// For a value of each arm, one that equals that of the arm which is taken.
    melded: FxHashMap<[Value; 2], Value>,
    /// The copies of instructions that run whichever arm is taken.
    hoisted: FxHashMap<Value, Value>,
}

impl<'a> Melder<'a> {
    /// The block that gives what the branch does, if there is one.
    fn run(b: &mut Builder<'_>, condition: Value, arms: [&'a Block; 2]) -> Option<Block> {
        let insts = arms.iter().flat_map(|arm| &arm.insts);
        let mut melder = Self {
            condition,
            definitions: insts.map(|inst| (inst.results[0], inst)).collect(),
            melded: FxHashMap::default(),
            hoisted: FxHashMap::default(),
        };
        let block = b.block(Values::new(), |b| {
            melder.hoist_common(b, arms);
            let pairs = arms[0].exit.values().iter().zip(arms[1].exit.values());
            let values: Option<Values> = pairs
                .map(|(&yes, &no)| melder.either(b, [yes, no]))
                .collect();
            values.map_or(Exit::Unreachable, Exit::Yield)
        });
        (block.exit != Exit::Unreachable).then_some(block)
    }

    /// Hoists what both arms compute from the same operands.
    fn hoist_common(&mut self, b: &mut Builder<'_>, [then, otherwise]: [&Block; 2]) {
        for inst in &then.insts {
            let op = self.with_hoisted(&inst.op);
            let is_twin = |other: &&Inst| {
                b.ty(other.results[0]) == b.ty(inst.results[0])
                    && self.with_hoisted(&other.op) == op
            };
            if let Some(twin) = otherwise.insts.iter().find(is_twin) {
                b.location = inst.location;
                let copy = b.value(b.ty(inst.results[0]), op.op());
                self.hoisted
                    .extend([(inst.results[0], copy), (twin.results[0], copy)]);
            }
        }
    }

    fn with_hoisted(&self, op: &Op) -> PureOp {
        mapped(op, |it| *self.hoisted.get(&it).unwrap_or(&it))
    }

    fn are_alike(&self, b: &Builder<'_>, ops: [&Op; 2]) -> bool {
        // A constant or an argument is a cheaper divisor than a choice of two.
        let kept = |op: &Op| match *op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)
                if !self.definitions.contains_key(&by) =>
            {
                Some(by)
            }
            _ => None,
        };
        let [yes, no] = ops.map(|op| (mapped(op, |_| Value(0)), b.types(&op.operands()), kept(op)));
        yes == no
    }

    /// The instruction of `value`, if only one arm runs it so far.
    fn in_one_arm(&self, value: Value) -> Option<&'a Inst> {
        let inst = self.definitions.get(&value).copied();
        inst.filter(|_| !self.hoisted.contains_key(&value))
    }

    fn either(&mut self, b: &mut Builder<'_>, pair: [Value; 2]) -> Option<Value> {
        if let Some(&known) = self.melded.get(&pair) {
            return Some(known);
        }
        // Two values can pair in many ways, which must not take long.
        if self.melded.len() > 2 * LONGEST {
            return None;
        }
        let value = match pair.map(|value| self.in_one_arm(value)) {
            [Some(yes), Some(no)] if self.are_alike(b, [&yes.op, &no.op]) => {
                let pairs = yes.op.operands().into_iter().zip(no.op.operands());
                let operands: Values = pairs
                    .map(|(yes, no)| self.either(b, [yes, no]))
                    .collect::<Option<_>>()?;
                copy(b, yes, &operands)
            }
            _ => match [self.speculate(b, pair[0])?, self.speculate(b, pair[1])?] {
                [yes, no] if yes == no => yes,
                [yes, no] => b.select(self.condition, yes, no),
            },
        };
        self.melded.insert(pair, value);
        Some(value)
    }

    /// Computes `value` whichever arm is taken, if that is safe.
    fn speculate(&mut self, b: &mut Builder<'_>, value: Value) -> Option<Value> {
        let Some(inst) = self.in_one_arm(value) else {
            return Some(*self.hoisted.get(&value).unwrap_or(&value));
        };
        if matches!(
            inst.op,
            Op::Load { .. } | Op::Math(..) | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
        ) {
            return None;
        }
        let operands = inst
            .op
            .operands()
            .into_iter()
            .map(|it| self.speculate(b, it));
        let operands: Values = operands.collect::<Option<_>>()?;
        let copy = copy(b, inst, &operands);
        self.hoisted.insert(value, copy);
        Some(copy)
    }
}

/// Appends `inst` with other operands.
fn copy(b: &mut Builder<'_>, inst: &Inst, operands: &[Value]) -> Value {
    let mut operands = operands.iter();
    let op = mapped(&inst.op, |_| *operands.next().expect("one for each")).op();
    b.location = inst.location;
    b.value(b.ty(inst.results[0]), op)
}
