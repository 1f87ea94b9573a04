//! Predicates the code between collectives.
//!
//! An item that is masked off must not store, load, trap or loop, so each *run* of such
//! instructions goes under one `if active`. Uniform values are computed outside it, because every
//! item needs them to take the same branches later.
//!
//! ```text
//! %v: u32 = load @x %i             =>  %m: u32 = add %n %n
//! %m: u32 = add %n %n   ; uniform      if %active {
//! store @y %i %v                         %v: u32 = load @x %i
//!                                        store @y %i %v
//!                                      }
//! ```

use rustc_hash::FxHashMap;

use super::{ExitTarget, Predicator, assign, define, set_flag, variables};
use lanefold_ir::{BinaryOp, Block, Builder, CompareOp, Exit, Inst, Label, Op, Value, Values};

/// How often `block` uses each value.
pub(super) fn count_uses(block: &Block) -> FxHashMap<Value, u32> {
    let mut uses: FxHashMap<Value, u32> = FxHashMap::default();
    let mut count = |value: &Value| *uses.entry(*value).or_default() += 1;
    block.visit_blocks(&mut |block| {
        for inst in &block.insts {
            inst.op.for_each_operand(&mut count);
        }
        block.exit.values().iter().for_each(&mut count);
    });
    uses
}

impl Predicator<'_> {
    /// Appends `inst` for every item, or leaves it in `run` for the active ones.
    pub(super) fn plain<'i>(
        &mut self,
        b: &mut Builder<'_>,
        inst: &'i Inst,
        run: &mut Vec<&'i Inst>,
    ) {
        if !self.analysis.is_masked(inst) && !self.analysis.masks_off(inst) {
            return b.insts.push(inst.clone());
        }
        let for_all = |value: &Value| self.analysis.is_needed_when_inactive(*value);
        let speculatable = self.analysis.is_speculatable(b.function, inst);
        if let Op::Binary(op, a, divisor) = inst.op
            && !speculatable
            && for_all(&inst.results[0])
        {
            b.location = inst.location;
            let divisor = safe_divisor(b, a, divisor);
            b.define(inst.results.clone(), Op::Binary(op, a, divisor));
        } else if speculatable && (run.is_empty() || inst.results.iter().any(for_all)) {
            if !inst.op.is_pure() {
                // Its other results may need what the run computes.
                self.masked_run(b, &std::mem::take(run));
            }
            b.insts.push(inst.clone());
        } else {
            run.push(inst);
        }
    }

    /// Appends `run` for the active items.
    pub(super) fn masked_run(&mut self, b: &mut Builder<'_>, run: &[&Inst]) {
        let Some(first) = run.first() else { return };
        b.location = first.location;
        let label = b.function.add_label();
        let mut body = Block::empty(Exit::Yield(Values::new()));
        for inst in run {
            let copy = self.with_exits_predicated(b, inst, label, &mut Vec::new());
            body.insts.push(copy);
        }
        if run.iter().any(|inst| self.analysis.masks_off(inst)) {
            self.lowering.forget_members();
        }

        let inside = count_uses(&body);
        let outlives = |value: &Value| self.uses.get(value) > inside.get(value);
        let mut kept = Vec::new();
        for inst in std::mem::take(&mut body.insts) {
            let values: Values = inst.results.iter().copied().filter(outlives).collect();
            let vars = variables(b, &values);
            let saves = b.block(Values::new(), |b| {
                assign(b, &vars, &values);
                Exit::Unreachable
            });
            body.insts.push(inst);
            body.insts.extend(saves.insts);
            kept.push((values, vars));
        }

        // The old names are defined after the run, so the run takes new ones.
        let body = Box::new(b.copy_block(&body, &mut FxHashMap::default()));
        let scope = Op::Scope { label, body };
        if self.analysis.is_masked(first) {
            let active = b.get(self.active);
            b.when(active, |b| b.effect(scope));
        } else {
            b.effect(scope);
        }
        for (values, vars) in kept {
            define(b, &values, &vars);
        }
    }

    /// A copy of `inst` in which each predicated exit masks off the item and then breaks the scope
    /// `run`. `inner` holds the labels defined within the run.
    fn with_exits_predicated(
        &self,
        b: &mut Builder<'_>,
        inst: &Inst,
        run: Label,
        inner: &mut Vec<Label>,
    ) -> Inst {
        let mut copy = inst.clone();
        if !self.analysis.masks_off(inst) {
            return copy;
        }
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
            inner.push(label);
        }
        for (old, new) in inst.op.blocks().into_iter().zip(copy.op.blocks_mut()) {
            *new = b.block(old.params.clone(), |b| {
                for inst in &old.insts {
                    let copy = self.with_exits_predicated(b, inst, run, inner);
                    b.insts.push(copy);
                }
                match (&old.exit, ExitTarget::of(&old.exit)) {
                    (Exit::Break(to, _) | Exit::Continue(to, _), _) if inner.contains(to) => {}
                    (_, Some(target)) if self.analysis.is_exit_predicated(old) => {
                        self.mask_off_active_item(b, target, old.exit.values());
                        return Exit::Break(run, Values::new());
                    }
                    _ => {}
                }
                old.exit.clone()
            });
        }
        copy
    }

    /// Masks off an item that is known to be active.
    fn mask_off_active_item(&self, b: &mut Builder<'_>, target: ExitTarget, values: &[Value]) {
        if let Some(pending) = self.pending.get(&target) {
            assign(b, &pending.values, values);
            set_flag(b, pending.waiting, true);
        }
        set_flag(b, self.active, false);
    }
}

/// `divisor`, or 1 where dividing `a` by it would trap.
fn safe_divisor(b: &mut Builder<'_>, a: Value, divisor: Value) -> Value {
    let ty = b.scalar(a);
    let mut traps = b.compare_with(CompareOp::Eq, divisor, 0);
    if ty.is_signed() {
        let least = b.compare_with(CompareOp::Eq, a, ty.range().0 as u64);
        let negates = b.compare_with(CompareOp::Eq, divisor, u64::MAX);
        let overflows = b.binary(BinaryOp::And, least, negates);
        traps = b.binary(BinaryOp::Or, traps, overflows);
    }
    let one = b.constant(ty, 1);
    b.select(traps, one, divisor)
}
