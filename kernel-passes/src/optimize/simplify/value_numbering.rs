//! Value numbering with constant folding, in one walk in program order.
//!
//! Each pure operation is simplified (see `algebra.rs`) and then looked up in the [`ValueTable`].
//! If an equal one is available, its value is reused. The same walk also does the following:
//!
//! - It folds a branch or a check whose condition is known, from a constant or from an earlier
//!   branch or check.
//! - It turns an `If` with short, pure arms into a `Select` (if-conversion).
//! - It inlines a scope that no `break` names, and drops unreachable code.
//! - It replaces a loop parameter that never changes with its initial value.
//!
//! ```text
//! %a: u32 = add %i %one    =>  %a: u32 = add %i %one
//! %c: bool = lt %a %n          %c: bool = lt %a %n
//! if %c {                      if %c {
//!   %b: u32 = add %i %one        store @y %a %x
//!   %d: bool = lt %b %n        }
//!   check site0 %d
//!   store @y %b %x
//! }
//! ```

use std::ops::ControlFlow::{self, Break, Continue};

use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::Simpler;
use super::scopes::has_exit;
use super::value_table::{PureOp, ValueTable};
use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Exit, Function, Inst, Label, Op, Scalar, UnaryOp, Value,
    Values,
};

/// The most instructions in the two arms of an `If` that becomes a `Select`.
const MAX_SPECULATED: usize = 8;

/// Runs the pass. `size` is about the number of instructions, and only sizes the table.
pub(super) fn run(function: &mut Function, size: usize) {
    let body = function.take_body();
    let mut numbering = ValueNumbering {
        replaced: (0..function.values.len() as u32).map(Value).collect(),
        table: ValueTable::with_capacity(function.values.len(), size),
        b: Builder::new(function),
        top: Vec::new(),
        breaks: FxHashMap::default(),
    };
    let mut body = numbering.block(body, None);
    body.insts.splice(0..0, numbering.top);
    function.body = body;
}

/// `Break` holds the exit of a block that ends before its last instruction.
type Flow = ControlFlow<Exit>;

pub(super) struct ValueNumbering<'f> {
    pub(super) b: Builder<'f>,
    pub(super) table: ValueTable,
    /// For each value of the input, the value that takes its place.
    replaced: Vec<Value>,
    /// The constants, parameters and ids, which are hoisted to the top of the function.
    top: Vec<Inst>,
    /// For each label that a `Break` names, the value of each result that all those breaks agree
    /// on.
    breaks: FxHashMap<Label, Vec<Option<Value>>>,
}

impl ValueNumbering<'_> {
    pub(super) fn constant(&mut self, constant: Constant) -> Value {
        self.compute(PureOp::Const(constant), constant.ty, None)
    }

    /// Returns a value that holds `expr`. If none is available, it appends an instruction that
    /// defines `result`, or a fresh value if that is `None`.
    pub(super) fn compute(&mut self, mut expr: PureOp, ty: Scalar, result: Option<Value>) -> Value {
        loop {
            match self.simpler(expr, ty) {
                Some(Simpler::Value(value)) => return value,
                Some(Simpler::Op(simpler)) => expr = simpler,
                None => break,
            }
        }
        if let Some(value) = self.table.find(expr, ty) {
            return value;
        }
        let value = result.unwrap_or_else(|| self.b.function.add_value(ty));
        self.table.define(value, expr, ty);
        self.b.define(Values::from_slice(&[value]), expr.op());
        if expr.is_global() {
            self.top.extend(self.b.insts.pop());
        }
        if let PureOp::Const(_) = expr {
            self.b.function[value].name = None;
        }
        value
    }

    /// The simplest value that equals `value` at this point.
    fn resolve(&mut self, value: Value) -> Value {
        let mut value = self.replaced[value.index()];
        while let Some(PureOp::Select(condition, a, b)) = self.table.definition(value)
            && let Some(truth) = self.table.truth(condition)
        {
            value = if truth { a } else { b };
        }
        match self.table.constant(value) {
            Some(constant) if constant.ty == Scalar::Bool => self.constant(constant),
            _ => value,
        }
    }

    fn replace(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.replaced[old.index()] = new;
            if self.b.function[new].name.is_none() && self.table.constant(new).is_none() {
                self.b.function[new].name = self.b.function[old].name.clone();
            }
        }
    }

    fn block(&mut self, mut block: Block, given: Option<(Value, bool)>) -> Block {
        let mark = self.table.mark();
        let outer = std::mem::take(&mut self.b.insts);
        if let Some((condition, truth)) = given {
            self.table.assume(self.b.function, condition, truth);
        }
        let params = std::mem::take(&mut block.params);
        let exit = self.contents(block);
        if let Exit::Break(label, values) = &exit {
            let first = || values.iter().copied().map(Some).collect();
            for (agreed, value) in self
                .breaks
                .entry(*label)
                .or_insert_with(first)
                .iter_mut()
                .zip(values)
            {
                agreed.take_if(|agreed| agreed != value);
            }
        }
        self.table.forget_since(mark);
        let insts = std::mem::replace(&mut self.b.insts, outer);
        Block {
            params,
            insts,
            exit,
        }
    }

    /// Appends the instructions of `block` to the current block, and gives its exit.
    fn contents(&mut self, block: Block) -> Exit {
        let Block {
            insts, mut exit, ..
        } = block;
        self.b.insts.reserve(insts.len());
        if let Break(exit) = insts.into_iter().try_for_each(|inst| self.inst(inst)) {
            return exit;
        }
        for value in exit.values_mut() {
            *value = self.resolve(*value);
        }
        exit
    }

    /// Puts `block` in the place of an instruction with these results.
    fn splice(&mut self, block: Block, results: &[Value]) -> Flow {
        match self.contents(block) {
            Exit::Yield(values) => self.replace(results, &values),
            exit => return Break(exit),
        }
        Continue(())
    }

    fn inst(&mut self, inst: Inst) -> Flow {
        let Inst {
            results,
            mut op,
            location,
        } = inst;
        self.b.location = location;
        op.for_each_operand_mut(|value| *value = self.resolve(*value));
        let expr = match op {
            Op::If {
                condition,
                then,
                otherwise,
            } => return self.branch(results, condition, *then, *otherwise),
            Op::Loop { label, init, body } => return self.loop_op(results, label, init, *body),
            Op::Scope { label, body } => return self.scope(results, label, *body),
            Op::Check { holds, .. } => return self.check(holds, op),
            Op::Load {
                memory,
                index,
                volatile: false,
            } if results.len() == 1 && self.b.function[memory].space.is_read_only() => {
                Some(PureOp::Load(memory, index))
            }
            _ => PureOp::of_pure(&op),
        };
        if let Some(expr) = expr {
            let value = self.compute(expr, self.b.scalar(results[0]), Some(results[0]));
            self.replace(&results, &[value]);
            return Continue(());
        }
        for combine in op.blocks_mut() {
            *combine = self.block(std::mem::replace(combine, Block::empty(Exit::Return)), None);
        }
        self.b.insts.push(Inst {
            results,
            op,
            location,
        });
        Continue(())
    }

    fn check(&mut self, holds: Value, check: Op) -> Flow {
        let known = self.table.truth(holds);
        if known != Some(true) {
            self.b.effect(check);
            self.table.assume(self.b.function, holds, true);
        }
        if known == Some(false) {
            Break(Exit::Return)
        } else {
            Continue(())
        }
    }

    fn branch(
        &mut self,
        results: Values,
        mut condition: Value,
        mut then: Block,
        mut otherwise: Block,
    ) -> Flow {
        if let Some(truth) = self.table.truth(condition) {
            return self.splice(if truth { then } else { otherwise }, &results);
        }
        let location = self.b.location;
        if yields(&then) && !yields(&otherwise) {
            condition = self.compute(PureOp::Unary(UnaryOp::Not, condition), Scalar::Bool, None);
            std::mem::swap(&mut then, &mut otherwise);
        }
        let mut then = self.block(then, Some((condition, true)));
        if !yields(&then) {
            self.b.location = location;
            self.push_if(
                Values::new(),
                condition,
                then,
                Block::empty(Exit::Yield(Values::new())),
            );
            self.table.assume(self.b.function, condition, false);
            return self.splice(otherwise, &results);
        }
        let mut otherwise = self.block(otherwise, Some((condition, false)));
        self.b.location = location;
        if !yields(&otherwise) {
            self.push_if(results, condition, then, otherwise);
            return Continue(());
        }
        if then.insts.len() + otherwise.insts.len() <= MAX_SPECULATED
            && then
                .insts
                .iter()
                .chain(&otherwise.insts)
                .all(|inst| self.is_cheap(inst))
        {
            self.b.insts.append(&mut then.insts);
            self.b.insts.append(&mut otherwise.insts);
        }
        // A result that neither arm computes is chosen outside. `dead_code` then drops the old one.
        let computed = then.insts.iter().chain(&otherwise.insts);
        let computed = match results.is_empty() {
            true => FxHashSet::default(),
            false => computed
                .flat_map(|inst| inst.results.iter().copied())
                .collect(),
        };
        let (yes, no): (Values, Values) =
            (then.exit.values().into(), otherwise.exit.values().into());
        if !then.insts.is_empty() || !otherwise.insts.is_empty() {
            self.push_if(results.clone(), condition, then, otherwise);
        }
        for ((result, a), b) in results.into_iter().zip(yes).zip(no) {
            if !computed.contains(&a) && !computed.contains(&b) {
                let value = self.compute(PureOp::Select(condition, a, b), self.b.scalar(a), None);
                self.replace(&[result], &[value]);
            }
        }
        Continue(())
    }

    fn push_if(&mut self, results: Values, condition: Value, then: Block, otherwise: Block) {
        let (then, otherwise) = (Box::new(then), Box::new(otherwise));
        self.b.define(
            results,
            Op::If {
                condition,
                then,
                otherwise,
            },
        );
    }

    /// Whether `inst` is safe and cheap to execute speculatively.
    fn is_cheap(&self, inst: &Inst) -> bool {
        inst.op.is_pure()
            && !matches!(
                inst.op,
                Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Op::Math(..)
            )
    }

    fn scope(&mut self, results: Values, label: Label, mut body: Block) -> Flow {
        let names = |exit: &Exit| matches!(exit, Exit::Break(target, _) if *target == label);
        if names(&body.exit) {
            body.exit = Exit::Yield(body.exit.values().into());
        }
        if !has_exit(&body, &names) {
            return self.splice(body, &results);
        }
        let location = self.b.location;
        let body = Box::new(self.block(body, None));
        let falls_through = self.breaks.remove(&label).is_some() || yields(&body);
        let op = Op::Scope { label, body };
        self.b.insts.push(Inst {
            results,
            op,
            location,
        });
        if falls_through {
            Continue(())
        } else {
            Break(Exit::Unreachable)
        }
    }

    fn loop_op(&mut self, results: Values, label: Label, init: Values, body: Block) -> Flow {
        let mut unchanged = vec![true; init.len()];
        body.visit_blocks(&mut |block| match &block.exit {
            Exit::Continue(target, values) if *target == label => {
                for (at, &value) in values.iter().enumerate() {
                    unchanged[at] &=
                        value == body.params[at] || self.replaced[value.index()] == init[at];
                }
            }
            _ => {}
        });
        for at in (0..init.len()).filter(|&at| unchanged[at]) {
            self.replace(&[body.params[at]], &[init[at]]);
        }
        let location = self.b.location;
        let body = Box::new(self.block(body, None));
        let agreed = self.breaks.remove(&label);
        for (&result, &value) in results.iter().zip(agreed.iter().flatten()) {
            let is_outside = |value: &Value| {
                init.contains(value) || self.table.definition(*value).is_some_and(PureOp::is_global)
            };
            if let Some(value) = value.filter(is_outside) {
                self.replace(&[result], &[value]);
            }
        }
        let op = Op::Loop { label, init, body };
        self.b.insts.push(Inst {
            results,
            op,
            location,
        });
        if agreed.is_some() {
            Continue(())
        } else {
            Break(Exit::Unreachable)
        }
    }
}

fn yields(block: &Block) -> bool {
    matches!(block.exit, Exit::Yield(_))
}
