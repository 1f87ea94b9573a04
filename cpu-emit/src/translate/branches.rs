//! Branches. A uniform one is a jump. A divergent one runs each arm under a mask, and skips an arm
//! that no lane takes.

use cranelift_codegen::ir::{InstBuilder, types};
use lanefold_ir::{BinaryOp, Binding, Block, Exit, Inst, MathOp, Op, Space, UnaryOp, Value};
use smallvec::smallvec;

use super::blocks::Edge;
use super::{Reg, Regs, Translator};
use crate::analysis::leaving_arm;

/// The most instructions in an arm that is run whether or not a lane takes it.
const MAX_SPECULATED: usize = 12;

impl<'a> Translator<'a> {
    pub(super) fn branch(
        &mut self,
        results: &[Value],
        condition: Value,
        [then, otherwise]: [&'a Block; 2],
    ) -> Option<()> {
        if self.analysis.shape(condition).is_uniform() {
            return self.uniform_branch(results, condition, [then, otherwise]);
        }
        let Some(then_leaves) = leaving_arm(then, otherwise) else {
            return self.divergent_branch(results, condition, [then, otherwise]);
        };
        let (leaving, staying) = if then_leaves {
            (then, otherwise)
        } else {
            (otherwise, then)
        };
        self.guard(condition, then_leaves, leaving);
        let given = self.block(staying)?;
        for (&value, &result) in given.iter().zip(results) {
            self.values[result.index()] = self.shaped_as(value, result);
        }
        Some(())
    }

    fn uniform_branch(
        &mut self,
        results: &[Value],
        condition: Value,
        arms: [&'a Block; 2],
    ) -> Option<()> {
        if let Some(&Op::Unary(UnaryOp::Not, opposite)) = self.definitions[condition.index()]
            && self.analysis.shape(opposite).is_uniform()
        {
            return self.uniform_branch(results, opposite, [arms[1], arms[0]]);
        }
        let (condition, mask, mut edges) = (self.first(condition), self.mask, Vec::new());
        let otherwise = self.fork(condition);
        for (start, arm) in [self.current(), otherwise].into_iter().zip(arms) {
            self.mask = mask;
            edges.extend(self.within(start, self.reports_failure(arm), |this| {
                let given = this.block(arm)?;
                Some(this.edge(given, results))
            }));
        }
        self.arrive(edges, results)
    }

    /// Runs an arm that never comes back, in the lanes where `condition` is `wanted`, and goes on
    /// with the others.
    fn guard(&mut self, condition: Value, wanted: bool, arm: &'a Block) {
        let (before, leaving) = (self.mask, self.lanes_where(condition, wanted));
        let mut edges = vec![Edge {
            block: self.fork(leaving),
            values: smallvec![before],
        }];
        self.within(self.current(), self.reports_failure(arm), |this| {
            this.mask = leaving;
            this.idle.push(Vec::new());
            this.block(arm);
            let ends = this.idle.pop().expect("it was pushed");
            if this.gather(ends).is_some() {
                let staying = this.pos.ins().bxor(before, leaving);
                this.go_on_with(staying);
                edges.push(this.open(smallvec![staying]));
            }
        });
        self.arrive(edges, &[]);
    }

    /// Makes `mask` the active lanes. If it is empty, control goes to where other lanes wait.
    pub(super) fn go_on_with(&mut self, mask: Reg) {
        let empty = self.fork(mask);
        self.idle
            .last_mut()
            .expect("the kernel has a list")
            .push(empty);
        self.mask = mask;
    }

    fn divergent_branch(
        &mut self,
        results: &[Value],
        condition: Value,
        arms: [&'a Block; 2],
    ) -> Option<()> {
        let mut arms = [(arms[0], true), (arms[1], false)]
            .map(|(arm, is_then)| (arm, is_then, self.can_speculate(arm)));
        // An arm that is run anyway comes first, so that skipping the other also skips the blends.
        arms.sort_by_key(|arm| !arm.2);
        let before = self.mask;
        let taken = (!arms[1].2).then(|| self.lanes_where(condition, true));
        let (mut so_far, mut survivors, mut loses_lanes) = (None, Regs::new(), false);
        for (arm, is_then, speculates) in arms {
            let lanes = taken.map(|taken| match is_then {
                true => taken,
                false => self.pos.ins().bxor(before, taken),
            });
            let blended = |this: &mut Self, given: &[Value], so_far: &Option<Regs>| {
                this.blend_results(given, so_far.as_deref(), condition, is_then)
            };
            let Some(lanes) = lanes.filter(|_| !speculates) else {
                let given = self.block(arm)?;
                so_far = Some(blended(self, given, &so_far));
                survivors.extend(lanes);
                continue;
            };
            let mut unchanged: Regs = smallvec![self.int(types::I32, 0)];
            match &so_far {
                Some(values) => unchanged.extend_from_slice(values),
                None => unchanged.extend(self.placeholders(results)),
            }
            let skipped = self.fork(lanes);
            self.mask = lanes;
            self.idle.push(vec![skipped]);
            let end = self.block(arm).map(|given| {
                let mut values = blended(self, given, &so_far);
                values.insert(0, self.mask);
                self.open(values)
            });
            let idle = self.idle.pop().expect("it was pushed");
            let keeps_lanes = idle.len() == 1 && end.is_some() && self.mask == lanes;
            loses_lanes |= !keeps_lanes;
            let skip = |block| Edge {
                block,
                values: unchanged.clone(),
            };
            let mut edges: Vec<Edge> = end.into_iter().chain(idle.into_iter().map(skip)).collect();
            if keeps_lanes {
                edges.iter_mut().for_each(|edge| edge.values[0] = lanes);
            }
            let mut values = self.merge(edges)?;
            survivors.push(values.remove(0));
            so_far = Some(values);
        }
        self.mask = before;
        if loses_lanes {
            let mask = self.pos.ins().bor(survivors[0], survivors[1]);
            self.go_on_with(mask);
        }
        self.bind(results, &so_far?);
        Some(())
    }

    /// The registers of an arm's results, in its own lanes, with those of the other arm if it has run.
    fn blend_results(
        &mut self,
        given: &[Value],
        other: Option<&[Reg]>,
        condition: Value,
        is_then: bool,
    ) -> Regs {
        let mut all = Regs::new();
        for &value in given {
            let mut own = self.vector(value);
            if let Some(other) = other {
                let (mask, other) = (self.vector(condition), &other[all.len()..][..own.len()]);
                own = match is_then {
                    true => self.blend(&mask, &own, other),
                    false => self.blend(&mask, other, &own),
                };
            }
            all.extend(own);
        }
        all
    }

    /// Registers for `values`, in lanes that will not read them.
    fn placeholders(&mut self, values: &[Value]) -> Regs {
        let types: Vec<_> = values.iter().flat_map(|&it| self.types_of(it)).collect();
        types.into_iter().map(|ty| self.int(ty, 0)).collect()
    }

    fn can_speculate(&self, arm: &Block) -> bool {
        let is_cheap = |inst: &Inst| match inst.op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Op::Math(MathOp::Sqrt, _) => false,
            ref op => op.is_pure(),
        };
        let counts = |inst: &&Inst| !matches!(inst.op, Op::Const(_) | Op::Bitcast(_));
        arm.insts.iter().all(is_cheap) && arm.insts.iter().filter(counts).count() <= MAX_SPECULATED
    }

    /// Whether `arm` fills the failure record, or goes to the code at the kernel's end that does.
    fn reports_failure(&self, arm: &Block) -> bool {
        let reports = |inst: &Inst| {
            let space = inst.op.memory().map(|memory| &self.function[memory].space);
            matches!(
                space,
                Some(Space::Global {
                    binding: Binding::Failure,
                    ..
                })
            )
        };
        let Exit::Break(label, _) = arm.exit else {
            return arm.insts.iter().any(reports);
        };
        let is_target =
            |inst: &&Inst| matches!(inst.op, Op::Scope { label: own, .. } if own == label);
        let from_target = self
            .function
            .body
            .insts
            .iter()
            .skip_while(|it| !is_target(it));
        from_target.take(16).any(reports)
    }
}
