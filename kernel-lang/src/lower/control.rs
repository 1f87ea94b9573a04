//! Branches, loops and jumps, as IR blocks. Values cross them in variables.

use lanefold_ir::{BinaryOp, Block, CompareOp, Exit, Inst, Label, Op, Scalar, Value, Values};

use super::{Flow, Jump, Lowering, MAX_NESTING, Stop, UNREACHABLE, Val};
use crate::types::shapes;

/// How often a loop is lowered before its variables must have stopped growing.
const MAX_PASSES: usize = 64;

/// Instructions, and the result or the exit that follows them.
pub(super) type LoweredArm<T> = (Vec<Inst>, Result<T, Exit>);

fn block(insts: Vec<Inst>, exit: Exit) -> Block {
    Block {
        params: Values::new(),
        insts,
        exit,
    }
}

impl Lowering<'_> {
    /// Continues `insts`, apart from the current block.
    pub(super) fn apart<T>(
        &mut self,
        insts: Vec<Inst>,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<LoweredArm<T>> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!(
                "branches and loops nest more than {MAX_NESTING} deep here, once all calls are inlined"
            )));
        }
        let outer = std::mem::replace(&mut self.b.insts, insts);
        let location = self.b.location;
        self.nesting += 1;
        let result = lower(self);
        self.nesting -= 1;
        self.b.location = location;
        let insts = std::mem::replace(&mut self.b.insts, outer);
        match result {
            Ok(value) => Ok((insts, Ok(value))),
            Err(Stop::Exit(exit)) => Ok((insts, Err(exit))),
            Err(error) => Err(error),
        }
    }

    /// Builds a block that yields what `lower` gives.
    pub(crate) fn block(
        &mut self,
        params: Values,
        lower: impl FnOnce(&mut Self) -> Flow<Values>,
    ) -> Flow<Block> {
        let (insts, result) = self.apart(Vec::new(), lower)?;
        Ok(Block {
            params,
            insts,
            exit: result.map_or_else(|exit| exit, Exit::Yield),
        })
    }

    /// `if condition { yes } else { no }`.
    pub(crate) fn branch(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> Flow<Val>,
        no: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        match self.known_bits(condition) {
            Some(0) => no(self),
            Some(_) => yes(self),
            None => {
                let arms = [self.apart(Vec::new(), yes)?, self.apart(Vec::new(), no)?];
                self.merge(condition, arms)
            }
        }
    }

    /// As [`branch`](Self::branch), with one closure that is told which arm it lowers.
    pub(super) fn fork(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Flow<Val>,
    ) -> Flow<Val> {
        if let Some(bits) = self.known_bits(condition) {
            return arm(self, bits != 0);
        }
        let yes = self.apart(Vec::new(), |cx| arm(cx, true))?;
        let no = self.apart(Vec::new(), |cx| arm(cx, false))?;
        self.merge(condition, [yes, no])
    }

    fn merge(&mut self, condition: Value, arms: [LoweredArm<Val>; 2]) -> Flow<Val> {
        let results = || arms.iter().filter_map(|(_, result)| result.as_ref().ok());
        let first = results().next().cloned();
        let direct = results().all(|value| value.is_unit() || matches!(value, Val::Scalar(_)));
        let node = (!direct).then(|| self.node(""));
        let [then, otherwise] = arms.map(|(insts, result)| {
            let (insts, result) =
                self.apart(insts, |cx| match (result.map_err(Stop::Exit)?, node) {
                    (value, Some(node)) => {
                        cx.write_node(node, None, &value).map(|()| Values::new())
                    }
                    (Val::Scalar(value), None) => Ok(Values::from_slice(&[value])),
                    (_, None) => Ok(Values::new()),
                })?;
            Ok(Box::new(block(
                insts,
                result.map_or_else(|exit| exit, Exit::Yield),
            )))
        });
        let op = Op::If {
            condition,
            then: then?,
            otherwise: otherwise?,
        };
        if let (Some(Val::Scalar(value)), None) = (&first, node) {
            return Ok(Val::Scalar(self.b.value(self.b.scalar(*value), op)));
        }
        self.b.effect(op);
        match node {
            Some(node) => self.result(node),
            None => first.ok_or(UNREACHABLE),
        }
    }

    /// `if condition { then }`.
    pub(crate) fn when(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let then = |cx: &mut Self| then(cx).map(|()| Val::unit());
        self.branch(condition, then, |_| Ok(Val::unit())).map(drop)
    }

    /// `if !condition { otherwise }`.
    pub(crate) fn unless(
        &mut self,
        condition: Value,
        otherwise: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let otherwise = |cx: &mut Self| otherwise(cx).map(|()| Val::unit());
        self.branch(condition, |_| Ok(Val::unit()), otherwise)
            .map(drop)
    }

    /// `condition.then(value)`.
    pub(crate) fn option(
        &mut self,
        condition: Value,
        value: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let some = |cx: &mut Self| value(cx).map(|value| cx.variant(shapes::OPTION, 1, [value]));
        self.branch(condition, some, |cx| Ok(cx.variant(shapes::OPTION, 0, [])))
    }

    /// `first && second`.
    pub(crate) fn and_then(
        &mut self,
        first: Value,
        second: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let yes = |cx: &mut Self| second(cx).map(Val::Scalar);
        let both = self.branch(first, yes, |cx| Ok(Val::Scalar(cx.bool(false))))?;
        self.scalar(&both)
    }

    fn jump(&mut self) -> Jump {
        Jump {
            label: self.b.function.add_label(),
            result: self.node(""),
        }
    }

    fn is_left(&self, label: Label) -> bool {
        self.left.get(label.index()) == Some(&true)
    }

    /// Leaves a loop or a scope with `value`.
    pub(crate) fn leave<T>(&mut self, jump: Jump, value: &Val) -> Flow<T> {
        self.write_node(jump.result, None, value)?;
        self.left
            .resize(self.left.len().max(jump.label.index() + 1), false);
        self.left[jump.label.index()] = true;
        Err(Stop::Exit(Exit::Break(jump.label, Values::new())))
    }

    /// Leaves a loop or a scope with `()`, unless `condition` holds.
    pub(crate) fn leave_unless(&mut self, condition: Value, jump: Jump) -> Flow<()> {
        self.unless(condition, |cx| cx.leave(jump, &Val::unit()))
    }

    /// A block that `body` may leave early.
    pub(crate) fn scope(&mut self, body: impl FnOnce(&mut Self, Jump) -> Flow<Val>) -> Flow<Val> {
        let jump = self.jump();
        let (insts, result) = self.apart(Vec::new(), |cx| body(cx, jump))?;
        if !self.is_left(jump.label) {
            self.b.insts.extend(insts);
            return result.map_err(Stop::Exit);
        }
        let (insts, result) = self.apart(insts, |cx| {
            cx.write_node(jump.result, None, &result.map_err(Stop::Exit)?)
        })?;
        let exit = result.err().unwrap_or(Exit::Yield(Values::new()));
        self.b.effect(Op::Scope {
            label: jump.label,
            body: Box::new(block(insts, exit)),
        });
        self.result(jump.result)
    }

    /// A loop, which runs `body` until that leaves it. `body` may be lowered more than once.
    pub(crate) fn repeat(
        &mut self,
        mut body: impl FnMut(&mut Self, Jump) -> Flow<()>,
    ) -> Flow<Val> {
        for _ in 0..MAX_PASSES {
            let jump = self.jump();
            self.storage.begin_pass();
            let (insts, result) = self.apart(Vec::new(), |cx| body(cx, jump))?;
            if self.storage.end_pass() {
                let exit = result
                    .err()
                    .unwrap_or(Exit::Continue(jump.label, Values::new()));
                self.b.effect(Op::Loop {
                    label: jump.label,
                    init: Values::new(),
                    body: Box::new(block(insts, exit)),
                });
                return self.result(jump.result);
            }
        }
        Err(self.error(
            "this loop keeps making new kinds of reference; write `&*r` in place of `&r` for a reference `r`",
        ))
    }

    /// `for index in 0..count`.
    pub(crate) fn count(
        &mut self,
        count: Value,
        mut body: impl FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let zero = self.constant(Scalar::U64, 0);
        let counter = self.variable("", &Val::Scalar(zero))?;
        self.repeat(|cx, jump| {
            let index = cx.read_scalar(&counter)?;
            let more = cx.compare(CompareOp::Lt, index, count);
            cx.leave_unless(more, jump)?;
            let next = cx.binary_with(BinaryOp::Add, index, 1);
            cx.write(&counter, &Val::Scalar(next))?;
            body(cx, index)
        })
        .map(drop)
    }
}
