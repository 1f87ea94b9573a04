//! Predication: makes every item run through each construct that holds a collective.
//!
//! One variable, `active`, is the item's bit of the execution mask. A divergent `If` is
//! *if-converted*: both arms run, each with only its own items active. A predicated exit clears
//! `active` and sets a flag of its target, where the item becomes active again. After a `Return` it
//! never does. The code between collectives runs under `if active`. Once the variables are promoted
//! to values:
//!
//! ```text
//! if %c {                          =>  if %c { store @s %i %v }
//!   store @s %i %v                     native group_barrier
//!   collective work_group barrier      if %c { store @y %i %w }
//!   store @y %i %w
//! }
//! ```

mod loops;
mod masked;

use rustc_hash::FxHashMap;

use super::GroupConfig;
use super::collectives::{CollectiveLowering, Participants};
use super::divergence::{DivergenceAnalysis, ExitTarget, Uniformity};
use lanefold_ir::{
    BinaryOp, Block, Builder, Exit, Function, Inst, Label, Op, Scalar, Team, UnaryOp, Value,
    Values, Var,
};

/// A subgroup votes before it walks through an arm larger than this, in case it can skip it.
const WORTH_SKIPPING: usize = 24;

/// Rewrites a function in SSA form so that it holds no collective. The result uses variables.
pub(super) fn predicate(function: &mut Function, config: &GroupConfig) {
    let mut body = function.take_body();
    body.visit_blocks_mut(&mut lift_the_longer_arm);
    if config.avoid.conditional_barriers {
        body.visit_blocks_mut(&mut return_at_unreachable);
    }
    let analysis = DivergenceAnalysis::of(function, &body, config);
    let active = function.add_var(Scalar::Bool);
    let mut predicator = Predicator {
        analysis: &analysis,
        lowering: CollectiveLowering::new(config, &analysis, active),
        active,
        pending: FxHashMap::default(),
        uses: masked::count_uses(&body),
    };
    let mut b = Builder::new(function);
    set_flag(&mut b, active, true);
    predicator.insts(&mut b, &body.insts);
    function.body = b.finish(Exit::Return);
}

/// Turns `if c { a; exit } else { b; exit }` into `if !c { b; exit } a; exit`, so that a loop's
/// test and its collectives are side by side.
fn lift_the_longer_arm(block: &mut Block) {
    let Some(Inst {
        op: Op::If {
            then, otherwise, ..
        },
        results,
        ..
    }) = block.insts.last_mut()
    else {
        return;
    };
    if matches!(then.exit, Exit::Yield(_)) || matches!(otherwise.exit, Exit::Yield(_)) {
        return;
    }
    let weight = |arm: &Block| {
        let collective = &mut |inst: &Inst| matches!(inst.op, Op::Collective(_));
        (arm.any(collective), arm.size())
    };
    if results.is_empty() && (weight(then).0 || weight(otherwise).0) {
        let longer: &mut Block = if weight(then) >= weight(otherwise) {
            then
        } else {
            otherwise
        };
        let lifted: Block = std::mem::replace(longer, Block::empty(Exit::Yield(Values::new())));
        block.insts.extend(lifted.insts);
        block.exit = lifted.exit;
    }
}

/// No item takes the arm for a tag that cannot occur, but a driver cannot know that, and sees an
/// exit before a barrier. As a `Return`, it is predicated like any other.
fn return_at_unreachable(block: &mut Block) {
    let comes_out = |inst: &Inst| match &inst.op {
        Op::If {
            then, otherwise, ..
        } => matches!(then.exit, Exit::Yield(_)) || matches!(otherwise.exit, Exit::Yield(_)),
        Op::Loop { label, body, .. } | Op::Scope { label, body } => {
            let mut leaves = matches!(body.exit, Exit::Yield(_));
            body.visit_blocks(&mut |inner| {
                leaves |= ExitTarget::of(&inner.exit) == Some(ExitTarget::Break(*label));
            });
            leaves
        }
        _ => true,
    };
    if block.exit == Exit::Unreachable && block.insts.last().is_none_or(comes_out) {
        block.exit = Exit::Return;
    }
}

/// The state of a predicated exit's target: whether this item has taken the exit, and the values
/// that it passed.
#[derive(Clone)]
struct PendingExit {
    waiting: Var,
    values: Vec<Var>,
}

struct Predicator<'a> {
    analysis: &'a DivergenceAnalysis,
    lowering: CollectiveLowering<'a>,
    active: Var,
    /// The targets, in the enclosing constructs, of predicated exits.
    pending: FxHashMap<ExitTarget, PendingExit>,
    uses: FxHashMap<Value, u32>,
}

impl Predicator<'_> {
    fn set_active(&mut self, b: &mut Builder<'_>, value: Value) {
        b.set(self.active, value);
        self.lowering.forget_members();
    }

    fn insts(&mut self, b: &mut Builder<'_>, insts: &[Inst]) {
        let mut run = Vec::new();
        for inst in insts {
            if self.analysis.need(inst) == Uniformity::Item {
                self.plain(b, inst, &mut run);
                continue;
            }
            self.masked_run(b, &std::mem::take(&mut run));
            b.location = inst.location;
            match &inst.op {
                Op::Collective(collective) => {
                    let participants = Participants {
                        active: self.analysis.is_masked(inst).then(|| b.get(self.active)),
                        team: match collective.team {
                            Team::Lanes(mask) if self.analysis.is_subgroup_wide(mask) => {
                                Team::Subgroup
                            }
                            team => team,
                        },
                    };
                    let values = self.lowering.collective(b, participants, &collective.op);
                    let vars = variables(b, &inst.results);
                    assign(b, &vars, &values);
                    define(b, &inst.results, &vars);
                }
                Op::If { condition, .. } if self.analysis.is_if_converted(inst) => {
                    self.if_convert(b, inst, *condition);
                }
                Op::If { condition, .. } => self.branch(b, inst, *condition),
                Op::Scope { label, body } => self.scope(b, inst, *label, body),
                Op::Loop { label, init, body } => self.repeat(b, inst, *label, init, body),
                _ => unreachable!("only constructs and collectives need a group"),
            }
            if !matches!(inst.op, Op::Collective(_)) {
                self.lowering.forget();
            }
        }
        self.masked_run(b, &run);
    }

    /// Returns the jump that ends `block`, or `None` if every item is masked off by then.
    fn exit(&mut self, b: &mut Builder<'_>, block: &Block) -> Option<Exit> {
        if block.exit == Exit::Unreachable && self.analysis.is_masked_at_exit(block) {
            return None;
        }
        match ExitTarget::of(&block.exit) {
            Some(target) if self.analysis.is_exit_predicated(block) => {
                self.mask_off(b, target, block.exit.values());
                None
            }
            _ => Some(block.exit.clone()),
        }
    }

    /// Masks off the active items until they reach `target`.
    fn mask_off(&mut self, b: &mut Builder<'_>, target: ExitTarget, values: &[Value]) {
        if let Some(pending) = self.pending.get(&target) {
            let active = b.get(self.active);
            for (&var, &value) in pending.values.iter().zip(values) {
                let old = b.get(var);
                let new = b.select(active, value, old);
                b.set(var, new);
            }
            let waiting = b.get(pending.waiting);
            let waiting = b.binary(BinaryOp::Or, waiting, active);
            b.set(pending.waiting, waiting);
        }
        let no = b.bool(false);
        self.set_active(b, no);
    }

    /// Creates the variables for items that exit to `target`, with values of the types of `like`.
    fn open_pending_exit(
        &mut self,
        b: &mut Builder<'_>,
        target: ExitTarget,
        like: &[Value],
    ) -> PendingExit {
        let pending = PendingExit {
            waiting: b.function.add_var(Scalar::Bool),
            values: variables(b, like),
        };
        set_flag(b, pending.waiting, false);
        self.pending.insert(target, pending.clone());
        pending
    }

    /// Reactivates the items that wait at the end of `inst`. If none can have exited further, they
    /// are those that `entered`, which keeps a flag that was known to be true a constant.
    fn resume(&mut self, b: &mut Builder<'_>, inst: &Inst, pending: &PendingExit, entered: Value) {
        let active = match self.analysis.masks_off(inst) {
            true => b.get(pending.waiting),
            false => entered,
        };
        self.set_active(b, active);
        define(b, &inst.results, &pending.values);
    }

    /// The body of an `If` or a `Scope` that stays a real branch, because the group takes it
    /// together.
    fn uniform_block(
        &mut self,
        b: &mut Builder<'_>,
        block: &Block,
        results: &[Value],
    ) -> Box<Block> {
        Box::new(b.block(Values::new(), |b| {
            self.insts(b, &block.insts);
            let exit = self.exit(b, block);
            exit.unwrap_or_else(|| Exit::Yield(zeros(b, results)))
        }))
    }

    fn branch(&mut self, b: &mut Builder<'_>, inst: &Inst, condition: Value) {
        let [then, otherwise] = [0, 1].map(|arm| {
            self.lowering.forget();
            self.uniform_block(b, inst.op.blocks()[arm], &inst.results)
        });
        let op = Op::If {
            condition,
            then,
            otherwise,
        };
        b.define(inst.results.clone(), op);
    }

    /// Runs both arms, each with its own items active.
    fn if_convert(&mut self, b: &mut Builder<'_>, inst: &Inst, condition: Value) {
        let entered = b.get(self.active);
        let results = variables(b, &inst.results);
        let opposite = b.unary(UnaryOp::Not, condition);
        let mut left = b.bool(false);
        for (arm, taken) in inst.op.blocks().into_iter().zip([condition, opposite]) {
            let active = b.binary(BinaryOp::And, entered, taken);
            self.set_active(b, active);
            let skips =
                self.analysis.need(inst) == Uniformity::Subgroup && arm.size() > WORTH_SKIPPING;
            let any = skips.then(|| self.lowering.any(b, Uniformity::Subgroup, active));
            let mut walk = |b: &mut Builder<'_>| {
                self.insts(b, &arm.insts);
                if let Some(Exit::Yield(values)) = self.exit(b, arm) {
                    for (&var, mut value) in results.iter().zip(values) {
                        if taken == opposite {
                            let first = b.get(var);
                            value = b.select(condition, first, value);
                        }
                        b.set(var, value);
                    }
                }
            };
            match any {
                Some(any) => b.when(any, walk),
                None => walk(b),
            }
            let active = b.get(self.active);
            left = b.binary(BinaryOp::Or, left, active);
        }
        let masks_off = self.analysis.masks_off(inst);
        self.set_active(b, if masks_off { left } else { entered });
        define(b, &inst.results, &results);
    }

    fn scope(&mut self, b: &mut Builder<'_>, inst: &Inst, label: Label, body: &Block) {
        let target = ExitTarget::Break(label);
        if !self.analysis.is_predicated(target) {
            let body = self.uniform_block(b, body, &inst.results);
            return b.define(inst.results.clone(), Op::Scope { label, body });
        }
        let entered = b.get(self.active);
        let pending = self.open_pending_exit(b, target, &inst.results);
        self.insts(b, &body.insts);
        match self.exit(b, body) {
            Some(Exit::Yield(values)) => self.mask_off(b, target, &values),
            // No item waits here yet, or this exit would be predicated too.
            Some(exit) => {
                let always = b.bool(true);
                b.exit_if(always, exit);
            }
            None => {}
        }
        self.resume(b, inst, &pending, entered);
    }
}

/// A zero of the type of each value.
fn zeros(b: &mut Builder<'_>, like: &[Value]) -> Values {
    let zero = |&value: &Value| b.zero(b.ty(value));
    like.iter().map(zero).collect()
}

/// A variable for each value. They are set here, so that an enclosing loop does not carry them.
fn variables(b: &mut Builder<'_>, like: &[Value]) -> Vec<Var> {
    let add = |&value: &Value| b.function.add_var(b.function.ty(value));
    let vars: Vec<Var> = like.iter().map(add).collect();
    let zeros = zeros(b, like);
    assign(b, &vars, &zeros);
    vars
}

fn set_flag(b: &mut Builder<'_>, flag: Var, to: bool) {
    let value = b.bool(to);
    b.set(flag, value);
}

fn assign(b: &mut Builder<'_>, vars: &[Var], values: &[Value]) {
    for (&var, &value) in vars.iter().zip(values) {
        b.set(var, value);
    }
}

/// Defines values of the old code as what variables now hold.
fn define(b: &mut Builder<'_>, values: &[Value], vars: &[Var]) {
    for (&value, &var) in values.iter().zip(vars) {
        b.define(Values::from_slice(&[value]), Op::Get(var));
    }
}
