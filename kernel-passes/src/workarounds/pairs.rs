//! Keeps a driver from meeting a branch whose two arms are both bare loops.
//!
//! If items differ in which arm they take, its vectoriser still takes a constant that the branch
//! chooses to be the same for all. Its own optimiser makes such a branch, by copying a loop for each
//! outcome of a test that does not change inside it. So a loop in a branch gets a guard that always
//! holds, and such a test is made to look as if it changed.

use smallvec::smallvec;

use super::opaque::opaque_zero;
use crate::optimize;
use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Label, Op, Scalar, Value, Values,
};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn unpair_loops(function: &mut Function) {
    optimize::construct_ssa(function);
    let mut body = function.take_body();
    let mut walk = Walk {
        facts: vec![Fact::default(); function.values.len()],
        loops: Vec::new(),
        guards: 0,
    };
    walk.block(&mut Builder::new(function), &mut body, false);
    function.body = body;
}

#[derive(Clone, Copy, Default)]
struct Fact {
    /// How many of the loops around it, from the outermost, it may change in.
    depth: usize,
    /// Whether items may differ in it.
    differs: bool,
}

struct Walk {
    facts: Vec<Fact>,
    /// For each loop around the position, its added parameter, once a test needs it. That is a sum
    /// of zeros.
    loops: Vec<Option<Value>>,
    guards: u64,
}

impl Walk {
    fn block(&mut self, b: &mut Builder<'_>, block: &mut Block, in_branch: bool) {
        let outer = std::mem::take(&mut b.insts);
        for inst in std::mem::take(&mut block.insts) {
            b.location = inst.location;
            self.inst(b, inst, in_branch);
        }
        block.insts = std::mem::replace(&mut b.insts, outer);
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst, in_branch: bool) {
        let mut fact = self.join(Fact::default(), &inst.op.operands());
        let changing = Fact {
            depth: self.loops.len(),
            differs: true,
        };
        match &mut inst.op {
            Op::Loop { .. } => {
                self.set(&inst.results, changing);
                self.repeat(b, &mut inst, in_branch);
                return match in_branch {
                    true => self.guard(b, inst),
                    false => b.insts.push(inst),
                };
            }
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                // A copy of the loop for an arm that returns would not be a loop.
                if !matches!(then.exit, Exit::Return) && !matches!(otherwise.exit, Exit::Return) {
                    self.unsettle(b, condition);
                }
                let in_branch = in_branch || fact.differs;
                for arm in [then, otherwise] {
                    self.block(b, arm, in_branch);
                    fact = self.join(fact, arm.exit.values());
                }
            }
            Op::Scope { body, .. } => {
                self.block(b, body, in_branch);
                fact = changing;
            }
            Op::Select(condition, ..) => self.unsettle(b, condition),
            // One settled part of a test is enough to copy the loop for.
            Op::Binary(BinaryOp::And | BinaryOp::Or, x, y)
                if b.scalar(*x) == Scalar::Bool && fact.depth == changing.depth =>
            {
                self.unsettle(b, x);
                self.unsettle(b, y);
            }
            Op::Builtin(Builtin::GroupId(_) | Builtin::GroupSize(_) | Builtin::GroupCount(_)) => {}
            Op::Builtin(_) | Op::Load { .. } => fact.differs = true,
            op if op.is_pure() => {}
            _ => fact = changing,
        }
        self.set(&inst.results, fact);
        b.insts.push(inst);
    }

    fn join(&self, first: Fact, values: &[Value]) -> Fact {
        values.iter().fold(first, |all, value| Fact {
            depth: all.depth.max(self.facts[value.index()].depth),
            differs: all.differs || self.facts[value.index()].differs,
        })
    }

    fn set(&mut self, values: &[Value], fact: Fact) {
        for value in values {
            self.facts[value.index()] = fact;
        }
    }

    /// Makes `test` seem to change in the innermost loop, if it does not and items may differ in it.
    fn unsettle(&mut self, b: &mut Builder<'_>, test: &mut Value) {
        let (fact, depth) = (self.facts[test.index()], self.loops.len());
        if fact.differs && fact.depth < depth {
            let sum =
                *self.loops[depth - 1].get_or_insert_with(|| b.function.add_value(Scalar::U32));
            let never = b.compare_with(CompareOp::Ne, sum, 0);
            *test = b.binary(BinaryOp::Xor, *test, never);
        }
    }

    fn repeat(&mut self, b: &mut Builder<'_>, inst: &mut Inst, in_branch: bool) {
        let Op::Loop { label, init, body } = &mut inst.op else {
            unreachable!("only loops come here")
        };
        self.loops.push(None);
        let carried = Fact {
            depth: self.loops.len(),
            differs: true,
        };
        self.set(&body.params, carried);
        self.block(b, body, in_branch);
        if let Some(sum) = self.loops.pop().flatten() {
            let zero = opaque_zero(b);
            init.push(zero);
            carry(b, *label, body, sum, zero);
        }
    }

    /// Each guard tests another number, so that none can be merged with another.
    fn guard(&mut self, b: &mut Builder<'_>, inst: Inst) {
        self.guards += 1;
        let types = b.types(&inst.results);
        let zero = opaque_zero(b);
        let condition = b.compare_with(CompareOp::Ne, zero, self.guards);
        let then = b.block(Values::new(), |b| Exit::Yield(b.push(&types, inst.op)));
        let otherwise = b.block(Values::new(), |b| {
            Exit::Yield(types.iter().map(|&ty| b.zero(ty)).collect())
        });
        let op = Op::If {
            condition,
            then: Box::new(then),
            otherwise: Box::new(otherwise),
        };
        b.define(inst.results, op);
    }
}

/// Makes `sum` a parameter of the loop's `body`, which adds `step` to it in each iteration.
fn carry(b: &mut Builder<'_>, label: Label, body: &mut Block, sum: Value, step: Value) {
    let next = b.function.add_value(Scalar::U32);
    body.params.push(sum);
    let add = Inst {
        results: smallvec![next],
        op: Op::Binary(BinaryOp::Add, sum, step),
        location: b.location,
    };
    body.insts.insert(0, add);
    body.visit_blocks_mut(&mut |block| match &mut block.exit {
        Exit::Continue(target, values) if *target == label => values.push(next),
        _ => {}
    });
}
