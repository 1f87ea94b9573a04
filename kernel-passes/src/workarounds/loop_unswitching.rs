//! Prevents loop unswitching, and any other branch whose two arms are both bare loops.
//!
//! If such a branch is divergent, the driver's vectoriser still takes a constant that the branch
//! selects to be uniform. Its own optimiser makes such branches by *unswitching*: it copies a loop
//! for each outcome of a loop-invariant test. So a loop in a divergent branch is wrapped in a guard
//! that always holds, and a divergent invariant test is made to depend on a loop-carried sum of
//! opaque zeros:
//!
//! ```text
//! loop L0 {                        =>  loop L0 %zero (%sum: u32) {
//!   %k: u32 = select %c %one %two        %next: u32 = add %sum %zero
//!   ...                                  %never: bool = ne %sum %nought   ; a constant 0
//!   continue L0                          %d: bool = xor %c %never
//! }                                      %k: u32 = select %d %one %two
//!                                        ...
//!                                        continue L0 %next
//!                                      }
//! ```

use smallvec::smallvec;

use super::optimization_barrier::opaque_zero;
use crate::optimize;
use lanefold_ir::{
    BinaryOp, Block, Builder, Builtin, CompareOp, Exit, Function, Inst, Label, Op, Scalar, Value,
    Values,
};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn unpair_loops(function: &mut Function) {
    optimize::construct_ssa(function);
    let mut body = function.take_body();
    let mut blocker = UnswitchBlocker {
        variances: vec![Variance::default(); function.values.len()],
        loops: Vec::new(),
        guards: 0,
    };
    blocker.block(&mut Builder::new(function), &mut body, false);
    function.body = body;
}

/// How a value varies, between iterations and between items.
#[derive(Clone, Copy, Default)]
struct Variance {
    /// How many of the loops around it, from the outermost, it may change in.
    depth: usize,
    /// Whether items may differ in it.
    divergent: bool,
}

struct UnswitchBlocker {
    variances: Vec<Variance>,
    /// For each loop around the position, its added parameter, once a test needs it. That is a sum
    /// of zeros.
    loops: Vec<Option<Value>>,
    guards: u64,
}

impl UnswitchBlocker {
    fn block(&mut self, b: &mut Builder<'_>, block: &mut Block, in_branch: bool) {
        let outer = std::mem::take(&mut b.insts);
        for inst in std::mem::take(&mut block.insts) {
            b.location = inst.location;
            self.inst(b, inst, in_branch);
        }
        block.insts = std::mem::replace(&mut b.insts, outer);
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst, in_branch: bool) {
        let mut variance = self.join(Variance::default(), &inst.op.operands());
        let changing = Variance {
            depth: self.loops.len(),
            divergent: true,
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
                    self.make_variant(b, condition);
                }
                let in_branch = in_branch || variance.divergent;
                for arm in [then, otherwise] {
                    self.block(b, arm, in_branch);
                    variance = self.join(variance, arm.exit.values());
                }
            }
            Op::Scope { body, .. } => {
                self.block(b, body, in_branch);
                variance = changing;
            }
            Op::Select(condition, ..) => self.make_variant(b, condition),
            // One invariant operand of a test is enough for the driver to unswitch on.
            Op::Binary(BinaryOp::And | BinaryOp::Or, x, y)
                if b.scalar(*x) == Scalar::Bool && variance.depth == changing.depth =>
            {
                self.make_variant(b, x);
                self.make_variant(b, y);
            }
            Op::Builtin(Builtin::GroupId(_) | Builtin::GroupSize(_) | Builtin::GroupCount(_)) => {}
            Op::Builtin(_) | Op::Load { .. } => variance.divergent = true,
            op if op.is_pure() => {}
            _ => variance = changing,
        }
        self.set(&inst.results, variance);
        b.insts.push(inst);
    }

    fn join(&self, first: Variance, values: &[Value]) -> Variance {
        values.iter().fold(first, |all, value| Variance {
            depth: all.depth.max(self.variances[value.index()].depth),
            divergent: all.divergent || self.variances[value.index()].divergent,
        })
    }

    fn set(&mut self, values: &[Value], variance: Variance) {
        for value in values {
            self.variances[value.index()] = variance;
        }
    }

    /// Makes `test` seem to vary in the innermost loop, if it is invariant there and may be
    /// divergent.
    fn make_variant(&mut self, b: &mut Builder<'_>, test: &mut Value) {
        let (variance, depth) = (self.variances[test.index()], self.loops.len());
        if variance.divergent && variance.depth < depth {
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
        let carried = Variance {
            depth: self.loops.len(),
            divergent: true,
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
