//! Finds how far each value is the same across items, inactive ones included, and parks each exit
//! that is not uniform enough for its target.

use rustc_hash::FxHashMap;

use super::{Analysis, Level, Target};
use lanefold_ir::Builtin;
use lanefold_ir::{
    Block, Collective, CollectiveOp, Exit, Function, Id, Inst, Label, Op, Team, Value,
};

/// Runs both halves of the analysis to their fixed point.
pub(super) fn settle(analysis: &mut Analysis, function: &Function, body: &Block) {
    let mut walk = Walk {
        facts: analysis,
        function,
        frames: Vec::new(),
        loop_breaks: FxHashMap::default(),
        changed: true,
    };
    while std::mem::take(&mut walk.changed) {
        walk.facts.measure(body);
        walk.facts.masked_insts.clear();
        walk.facts.masked_exits.clear();
        walk.facts.guarded_loops.clear();
        let mut masked = false;
        for (inst, rest) in body.insts.iter().zip(walk.facts.needs_of_the_rest(body)) {
            walk.facts.needs.insert(Target::Return, rest);
            masked = walk.inst(inst, masked);
        }
    }
}

/// An enclosing construct, and how it has split the items that entered it.
#[derive(Default)]
struct Frame<'f> {
    label: Option<Label>,
    results: &'f [Value],
    params: &'f [Value],
    /// By the condition of an `If`.
    branched: Level,
    /// By the `Break`s so far, which in a loop means all of them.
    broke: Level,
    /// By the `Continue`s so far in this iteration.
    continued: Level,
}

struct Walk<'f> {
    facts: &'f mut Analysis,
    function: &'f Function,
    frames: Vec<Frame<'f>>,
    loop_breaks: FxHashMap<Label, Level>,
    changed: bool,
}

impl<'f> Walk<'f> {
    fn raise(&mut self, value: Value, level: Level) {
        let known = &mut self.facts.levels[value.index()];
        self.changed |= level > *known;
        *known = level.max(*known);
    }

    fn park(&mut self, target: Target) {
        self.changed |= self.facts.parked_targets.insert(target);
    }

    /// Whether a construct with this need may have only simple exits, however uniform others are.
    fn is_strict(&self, need: Level) -> bool {
        self.facts.machine.avoid.conditional_barriers && need != Level::Item
    }

    fn is_simple(&self, block: &Block) -> bool {
        self.facts.simple_exits.contains(&std::ptr::from_ref(block))
    }

    fn pass(&mut self, values: &[Value], receivers: &[Value], control: Level) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            self.raise(receiver, self.facts.level(value).max(control));
        }
    }

    fn block(&mut self, block: &'f Block, frame: Frame<'f>, mut masked: bool) -> Frame<'f> {
        self.frames.push(frame);
        for inst in &block.insts {
            masked = self.inst(inst, masked);
        }
        if masked {
            self.facts.masked_exits.insert(block);
        }
        self.exit(block, masked);
        self.frames.pop().unwrap_or_default()
    }

    /// Gives whether items may be inactive after `inst`.
    fn inst(&mut self, inst: &'f Inst, masked: bool) -> bool {
        if masked {
            self.facts.masked_insts.insert(inst);
        }
        let after = masked || self.facts.parks(inst);
        let need = self.facts.need(inst);
        let mut level = match &inst.op {
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } => self.construct(inst, masked),
            Op::Collective(collective) => self.collective(inst, collective),
            _ => self.plain(inst),
        };
        // Inactive items skip the instruction, and get zeros.
        let skipped = || !inst.op.is_pure() && !self.facts.is_harmless(self.function, inst);
        if after && need == Level::Item && !inst.results.is_empty() && skipped() {
            level = Level::Item;
        }
        for &result in &inst.results {
            self.raise(result, level);
        }
        after
    }

    fn plain(&self, inst: &Inst) -> Level {
        let mut operands = Level::Group;
        let mut include = |value: &Value| operands = operands.max(self.facts.level(*value));
        inst.op.for_each_operand(&mut include);
        match inst.op {
            Op::Builtin(Builtin::SubgroupId) => Level::Subgroup,
            Op::Builtin(Builtin::GlobalId(axis) | Builtin::LocalId(axis))
                if self.facts.machine.size[usize::from(axis)] == 1 =>
            {
                Level::Group
            }
            Op::Builtin(Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::Lane) => Level::Item,
            Op::Id(Id::Global(_) | Id::Local(_) | Id::SubgroupMembers) => Level::Item,
            // Writable memory is left out: a race on it must not split a barrier.
            Op::Load { memory, .. } if self.function[memory].space.is_read_only() => operands,
            _ if !inst.op.is_pure() => Level::Item,
            _ if self.facts.lanes.ignores_lane(inst.results[0]) => operands.min(Level::Subgroup),
            _ => operands,
        }
    }

    fn collective(&mut self, inst: &'f Inst, collective: &Collective) -> Level {
        for combine in inst.op.blocks() {
            for &param in &combine.params {
                self.raise(param, Level::Item);
            }
            let frame = Frame {
                branched: Level::Item,
                ..Frame::default()
            };
            self.block(combine, frame, true);
        }
        let whole =
            (self.facts.machine.lanes).is_some_and(|lanes| lanes.native == Some(lanes.width));
        let team = match collective.team {
            Team::WorkGroup => Level::Group,
            Team::Subgroup if whole => Level::Subgroup,
            _ => Level::Item,
        };
        match collective.op {
            CollectiveOp::Ballot(_) | CollectiveOp::Any(_) | CollectiveOp::All(_) => team,
            CollectiveOp::Broadcast { from, .. } => team.max(self.facts.level(from)),
            _ => Level::Item,
        }
    }

    /// Walks an `If`, a `Scope` or a `Loop`, and gives the least level of its results.
    fn construct(&mut self, inst: &'f Inst, masked: bool) -> Level {
        let frame = |label: Option<Label>| Frame {
            label,
            results: &inst.results,
            ..Frame::default()
        };
        match &inst.op {
            Op::If { condition, .. } => {
                let (branched, masked) = match self.facts.is_flattened(inst) {
                    true => (Level::Item, true),
                    false => (self.facts.level(*condition), masked),
                };
                for arm in inst.op.blocks() {
                    let frame = Frame {
                        branched,
                        ..frame(None)
                    };
                    self.block(arm, frame, masked);
                }
                branched
            }
            Op::Scope { label, body } => self.block(body, frame(Some(*label)), masked).broke,
            Op::Loop { label, init, body } => {
                let votes = self.facts.is_parked(Target::Break(*label));
                let masked = masked || votes || self.facts.parks(inst);
                let before = self.loop_breaks.get(label).copied().unwrap_or_default();
                let frame = Frame {
                    params: &body.params,
                    broke: if votes { Level::Item } else { before },
                    ..frame(Some(*label))
                };
                self.pass(init, &body.params, Level::Group);
                let mut broke = self.block(body, frame, masked).broke;
                let need = self.facts.need(inst);
                let short = self.facts.short_loops.contains(label);
                let guarded = masked && !votes && !short && need != Level::Item;
                if self.is_strict(need) && !self.is_simple(body) {
                    self.park(Target::Continue(*label));
                }
                if self.is_strict(need) && (guarded || !self.is_simple(body)) {
                    self.park(Target::Break(*label));
                } else if guarded {
                    self.facts.guarded_loops.insert(*label);
                    broke = broke.max(need);
                }
                self.changed |= broke > before;
                self.loop_breaks.insert(*label, broke);
                broke
            }
            _ => Level::Item,
        }
    }

    fn exit(&mut self, block: &Block, masked: bool) {
        let Some(target) = Target::of(&block.exit) else {
            if let (Exit::Yield(values), Some(frame)) = (&block.exit, self.frames.last()) {
                self.pass(values, frame.results, Level::Group);
            }
            return;
        };
        let is_target = |frame: &Frame<'_>| frame.label.is_some() && frame.label == target.label();
        let depth = self.frames.iter().rposition(is_target);
        let inside = self.frames[depth.map_or(0, |depth| depth + 1)..].iter();
        let split = |frame: &Frame<'_>| frame.branched.max(frame.broke).max(frame.continued);
        let mut control = inside.map(split).max().unwrap_or_default();
        let need = self.facts.needs[&target];
        if self.is_strict(need) && !self.is_simple(block) {
            control = Level::Item;
        }
        let (Some(depth), Some(label)) = (depth, target.label()) else {
            // Once items may be inactive, one more `Return` is cheapest as one more of them.
            if control > need || masked && need != Level::Item {
                self.changed |= self.facts.parked_returns.insert(block);
            }
            return;
        };
        let breaks = target == Target::Break(label);
        if breaks {
            control = control.max(self.frames[depth].continued);
        }
        if control > need {
            self.park(target);
            self.park(Target::Break(label));
        }
        if self.facts.is_parked(target) {
            control = Level::Item;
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
