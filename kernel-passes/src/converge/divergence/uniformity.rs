//! Uniformity analysis: finds the widest group in which each value is uniform, counting the items
//! that are masked off, and predicates each exit that is not uniform enough for its target.
//!
//! Divergence spreads by data dependence, from operands to results, and by control dependence, from
//! a branch to the values that are merged after it. Every value starts as uniform and can only
//! become more divergent, so the iteration ends.
//!
//! ```text
//! %i: u32 = builtin local_id.0   ; divergent
//! %c: bool = lt %i %n            ; divergent, by data dependence
//! %v: u32 = if %c { yield %one } else { yield %two }   ; divergent, by control dependence
//! %a: bool = collective work_group any %c              ; uniform in the work-group
//! ```

use rustc_hash::FxHashMap;

use super::{DivergenceAnalysis, ExitTarget, Uniformity};
use lanefold_ir::{
    Block, Builtin, Collective, CollectiveOp, Exit, Function, Id, Inst, Label, Op, Team, Value,
};

/// Runs both halves of the analysis to their fixed point.
pub(super) fn solve(analysis: &mut DivergenceAnalysis, function: &Function, body: &Block) {
    let mut solver = UniformitySolver {
        analysis,
        function,
        frames: Vec::new(),
        loop_breaks: FxHashMap::default(),
        changed: true,
    };
    while std::mem::take(&mut solver.changed) {
        solver.analysis.measure(body);
        solver.analysis.masked_insts.clear();
        solver.analysis.masked_exits.clear();
        solver.analysis.polled_loops.clear();
        let mut masked = false;
        for (inst, rest) in body
            .insts
            .iter()
            .zip(solver.analysis.needs_of_the_rest(body))
        {
            solver.analysis.needs.insert(ExitTarget::Return, rest);
            masked = solver.inst(inst, masked);
        }
    }
}

/// An enclosing construct, and how far the items that entered it have diverged.
#[derive(Default)]
struct DivergenceFrame<'f> {
    label: Option<Label>,
    results: &'f [Value],
    params: &'f [Value],
    /// By the condition of an `If`.
    branched: Uniformity,
    /// By the `Break`s so far, which in a loop means all of them.
    broke: Uniformity,
    /// By the `Continue`s so far in this iteration.
    continued: Uniformity,
}

struct UniformitySolver<'f> {
    analysis: &'f mut DivergenceAnalysis,
    function: &'f Function,
    frames: Vec<DivergenceFrame<'f>>,
    loop_breaks: FxHashMap<Label, Uniformity>,
    changed: bool,
}

impl<'f> UniformitySolver<'f> {
    fn raise(&mut self, value: Value, level: Uniformity) {
        let known = &mut self.analysis.levels[value.index()];
        self.changed |= level > *known;
        *known = level.max(*known);
    }

    fn predicate(&mut self, target: ExitTarget) {
        self.changed |= self.analysis.predicated_targets.insert(target);
    }

    /// Whether a construct with this need may have only simple exits, however uniform others are.
    fn is_strict(&self, need: Uniformity) -> bool {
        self.analysis.config.avoid.conditional_barriers && need != Uniformity::Item
    }

    fn is_simple(&self, block: &Block) -> bool {
        self.analysis
            .simple_exits
            .contains(&std::ptr::from_ref(block))
    }

    fn pass(&mut self, values: &[Value], receivers: &[Value], control: Uniformity) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            self.raise(receiver, self.analysis.level(value).max(control));
        }
    }

    fn block(
        &mut self,
        block: &'f Block,
        frame: DivergenceFrame<'f>,
        mut masked: bool,
    ) -> DivergenceFrame<'f> {
        self.frames.push(frame);
        for inst in &block.insts {
            masked = self.inst(inst, masked);
        }
        if masked {
            self.analysis.masked_exits.insert(block);
        }
        self.exit(block, masked);
        self.frames.pop().unwrap_or_default()
    }

    /// Gives whether items may be inactive after `inst`.
    fn inst(&mut self, inst: &'f Inst, masked: bool) -> bool {
        if masked {
            self.analysis.masked_insts.insert(inst);
        }
        let after = masked || self.analysis.masks_off(inst);
        let need = self.analysis.need(inst);
        let mut level = match &inst.op {
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } => self.construct(inst, masked),
            Op::Collective(collective) => self.collective(inst, collective),
            _ => self.plain(inst),
        };
        // Inactive items skip the instruction, and get zeros.
        let skipped = || !inst.op.is_pure() && !self.analysis.is_speculatable(self.function, inst);
        if after && need == Uniformity::Item && !inst.results.is_empty() && skipped() {
            level = Uniformity::Item;
        }
        for &result in &inst.results {
            self.raise(result, level);
        }
        after
    }

    fn plain(&self, inst: &Inst) -> Uniformity {
        let mut operands = Uniformity::Group;
        let mut include = |value: &Value| operands = operands.max(self.analysis.level(*value));
        inst.op.for_each_operand(&mut include);
        match inst.op {
            Op::Builtin(Builtin::SubgroupId) => Uniformity::Subgroup,
            Op::Builtin(Builtin::GlobalId(axis) | Builtin::LocalId(axis))
                if self.analysis.config.size[usize::from(axis)] == 1 =>
            {
                Uniformity::Group
            }
            Op::Builtin(Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::Lane) => {
                Uniformity::Item
            }
            Op::Id(Id::Global(_) | Id::Local(_) | Id::SubgroupMembers) => Uniformity::Item,
            // A load from writable memory counts as divergent, so that a race on it cannot split a
            // barrier.
            Op::Load { memory, .. } if self.function[memory].space.is_read_only() => operands,
            _ if !inst.op.is_pure() => Uniformity::Item,
            _ if self.analysis.lanes.ignores_lane(inst.results[0]) => {
                operands.min(Uniformity::Subgroup)
            }
            _ => operands,
        }
    }

    fn collective(&mut self, inst: &'f Inst, collective: &Collective) -> Uniformity {
        for combine in inst.op.blocks() {
            for &param in &combine.params {
                self.raise(param, Uniformity::Item);
            }
            let frame = DivergenceFrame {
                branched: Uniformity::Item,
                ..DivergenceFrame::default()
            };
            self.block(combine, frame, true);
        }
        let whole =
            (self.analysis.config.lanes).is_some_and(|lanes| lanes.native == Some(lanes.width));
        let team = match collective.team {
            Team::WorkGroup => Uniformity::Group,
            Team::Subgroup if whole => Uniformity::Subgroup,
            _ => Uniformity::Item,
        };
        match collective.op {
            CollectiveOp::Ballot(_) | CollectiveOp::Any(_) | CollectiveOp::All(_) => team,
            CollectiveOp::Tile(op, _) if op.output().is_some() => team,
            CollectiveOp::Matrix(..) => Uniformity::Group,
            CollectiveOp::Broadcast { from, .. } => team.max(self.analysis.level(from)),
            _ => Uniformity::Item,
        }
    }

    /// Walks an `If`, a `Scope` or a `Loop`, and gives the least level of its results.
    fn construct(&mut self, inst: &'f Inst, masked: bool) -> Uniformity {
        let frame = |label: Option<Label>| DivergenceFrame {
            label,
            results: &inst.results,
            ..DivergenceFrame::default()
        };
        match &inst.op {
            Op::If { condition, .. } => {
                let (branched, masked) = match self.analysis.is_if_converted(inst) {
                    true => (Uniformity::Item, true),
                    false => (self.analysis.level(*condition), masked),
                };
                for arm in inst.op.blocks() {
                    let frame = DivergenceFrame {
                        branched,
                        ..frame(None)
                    };
                    self.block(arm, frame, masked);
                }
                branched
            }
            Op::Scope { label, body } => self.block(body, frame(Some(*label)), masked).broke,
            Op::Loop { label, init, body } => {
                let votes = self.analysis.is_predicated(ExitTarget::Break(*label));
                let masked = masked || votes || self.analysis.masks_off(inst);
                let before = self.loop_breaks.get(label).copied().unwrap_or_default();
                let frame = DivergenceFrame {
                    params: &body.params,
                    broke: if votes { Uniformity::Item } else { before },
                    ..frame(Some(*label))
                };
                self.pass(init, &body.params, Uniformity::Group);
                let mut broke = self.block(body, frame, masked).broke;
                let need = self.analysis.need(inst);
                let short = self.analysis.short_loops.contains(label);
                let polled = masked && !votes && !short && need != Uniformity::Item;
                if self.is_strict(need) && !self.is_simple(body) {
                    self.predicate(ExitTarget::Continue(*label));
                }
                if self.is_strict(need) && (polled || !self.is_simple(body)) {
                    self.predicate(ExitTarget::Break(*label));
                } else if polled {
                    self.analysis.polled_loops.insert(*label);
                    broke = broke.max(need);
                }
                self.changed |= broke > before;
                self.loop_breaks.insert(*label, broke);
                broke
            }
            _ => Uniformity::Item,
        }
    }

    fn exit(&mut self, block: &Block, masked: bool) {
        let Some(target) = ExitTarget::of(&block.exit) else {
            if let (Exit::Yield(values), Some(frame)) = (&block.exit, self.frames.last()) {
                self.pass(values, frame.results, Uniformity::Group);
            }
            return;
        };
        let is_target =
            |frame: &DivergenceFrame<'_>| frame.label.is_some() && frame.label == target.label();
        let depth = self.frames.iter().rposition(is_target);
        let inside = self.frames[depth.map_or(0, |depth| depth + 1)..].iter();
        let split =
            |frame: &DivergenceFrame<'_>| frame.branched.max(frame.broke).max(frame.continued);
        let mut control = inside.map(split).max().unwrap_or_default();
        let need = self.analysis.needs[&target];
        if self.is_strict(need) && !self.is_simple(block) {
            control = Uniformity::Item;
        }
        let (Some(depth), Some(label)) = (depth, target.label()) else {
            // Once some items may be masked off, it is cheapest to predicate every later `Return`
            // too.
            if control > need || masked && need != Uniformity::Item {
                self.changed |= self.analysis.predicated_returns.insert(block);
            }
            return;
        };
        let breaks = target == ExitTarget::Break(label);
        if breaks {
            control = control.max(self.frames[depth].continued);
        }
        if control > need {
            self.predicate(target);
            self.predicate(ExitTarget::Break(label));
        }
        if self.analysis.is_predicated(target) {
            control = Uniformity::Item;
        }
        let frame = &mut self.frames[depth];
        let (split, receivers) = if breaks {
            (&mut frame.broke, frame.results)
        } else {
            (&mut frame.continued, frame.params)
        };
        *split = control.max(*split);
        self.pass(block.exit.values(), receivers, control);
    }
}
