//! Divergence analysis for a gang: the shape of each value, and the loops and scopes in which lanes part.
//!
//! A branch is *divergent* if its condition is not uniform. An exit is divergent if some lanes may
//! take it while others are still inside its target. Those that took it then wait, and what they
//! pass on is no longer uniform, which can make more branches divergent. So the walk repeats until
//! nothing changes.
//!
//! If one arm of a divergent branch never comes back, the other is not divergent: its lanes are all
//! that are left. So a bounds check in a loop leaves the loop's counter uniform.

mod pressure;
pub(crate) mod reductions;
mod shape;
mod width;

use lanefold_ir::{
    AtomicOp, Block, Constant, Exit, Function, Inst, Label, MemoryId, Op, Space, Value,
};
use rustc_hash::FxHashMap;

use reductions::Update;
pub(crate) use shape::{Shape, signed};

/// How lanes pass through one loop or scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flow {
    /// Some lanes may wait at its end for others.
    pub breaks_diverge: bool,
    /// Some lanes may wait for others to start the next iteration.
    pub continues_diverge: bool,
    /// An iteration may have fewer lanes than the one before.
    pub loses_lanes: bool,
    /// Some lanes may leave it for somewhere other than its end.
    pub leaks: bool,
}

/// What is known of one kernel at one width.
pub(crate) struct Analysis {
    /// The lanes in a gang: 1, 4, 8 or 16.
    pub width: u32,
    pub group: [u32; 3],
    pub constants: Vec<Option<Constant>>,
    pub reductions: FxHashMap<MemoryId, Update>,
    /// A value that nothing has reached has none.
    shapes: Vec<Option<Shape>>,
    flows: Vec<Flow>,
}

impl Analysis {
    pub fn of(function: &Function, group: [u32; 3], width: u32) -> Self {
        let mut analysis = Self {
            width,
            group,
            constants: function.constants(),
            reductions: reductions::find(function),
            shapes: vec![None; function.values.len()],
            flows: vec![Flow::default(); function.labels as usize],
        };
        let mut walk = Walk {
            function,
            analysis: &mut analysis,
            targets: Vec::new(),
            parted: 0,
            changed: width > 1,
        };
        while std::mem::take(&mut walk.changed) {
            walk.block(&function.body, &[], Shape::UNIFORM);
        }
        analysis
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value.index()].unwrap_or(Shape::UNIFORM)
    }

    pub fn flow(&self, label: Label) -> Flow {
        self.flows[label.0 as usize]
    }
}

/// For a branch with an arm that never comes back, whether that arm is `then`. If neither does, it
/// is the one that returns, or else the shorter.
pub(crate) fn leaving_arm(then: &Block, otherwise: &Block) -> Option<bool> {
    let rank = |arm: &Block| match arm.exit {
        Exit::Yield(_) => None,
        ref exit => Some((*exit != Exit::Return, arm.insts.len())),
    };
    match (rank(then), rank(otherwise)) {
        (None, None) => None,
        (Some(a), Some(b)) => Some(a <= b),
        (then, _) => Some(then.is_some()),
    }
}

/// An enclosing loop or scope.
struct Target<'f> {
    label: Label,
    params: &'f [Value],
    results: &'f [Value],
}

struct Walk<'f, 'a> {
    function: &'f Function,
    analysis: &'a mut Analysis,
    /// The outermost comes first.
    targets: Vec<Target<'f>>,
    /// Other lanes may be waiting inside this many constructs, of which the kernel is the first and
    /// `targets` are the rest.
    parted: usize,
    changed: bool,
}

impl<'f> Walk<'f, '_> {
    fn meet(&mut self, value: Value, shape: Shape) {
        let slot = &mut self.analysis.shapes[value.index()];
        let joined = Some(slot.map_or(shape, |old| old.join(shape)));
        self.changed |= std::mem::replace(slot, joined) != joined;
    }

    fn pass(&mut self, given: &[Value], receivers: &[Value], condition: Shape) {
        for (&value, &receiver) in given.iter().zip(receivers) {
            self.meet(receiver, self.analysis.shape(value).chosen_by(condition));
        }
    }

    fn update(&mut self, label: Label, change: impl FnOnce(&mut Flow)) {
        let flow = &mut self.analysis.flows[label.0 as usize];
        let before = *flow;
        change(flow);
        self.changed |= *flow != before;
    }

    /// A `Yield` gives `results`, in the lanes that `condition` chose.
    fn block(&mut self, block: &'f Block, results: &[Value], condition: Shape) {
        block.insts.iter().for_each(|inst| self.inst(inst));
        match &block.exit {
            Exit::Yield(values) => self.pass(values, results, condition),
            Exit::Break(label, values) => self.exit(*label, values, false),
            Exit::Continue(label, values) => self.exit(*label, values, true),
            Exit::Return => self.leave(0),
            Exit::Unreachable => {}
        }
    }

    /// Notes an exit to the construct at `depth`, from those inside it.
    fn leave(&mut self, depth: usize) {
        let diverges = depth < self.parted;
        for at in depth..self.targets.len() {
            self.update(self.targets[at].label, |flow| {
                flow.leaks = true;
                flow.loses_lanes |= diverges;
            });
        }
    }

    fn exit(&mut self, label: Label, values: &[Value], continues: bool) {
        let at = self.targets.iter().rposition(|it| it.label == label);
        let at = at.expect("an exit names an enclosing label");
        self.leave(at + 1);
        if at + 1 < self.parted {
            self.update(label, |flow| {
                flow.breaks_diverge = true;
                flow.continues_diverge |= continues;
                flow.loses_lanes = true;
            });
        }
        let (flow, target) = (self.analysis.flow(label), &self.targets[at]);
        let (receivers, diverges) = match continues {
            true => (target.params, flow.continues_diverge),
            false => (target.results, flow.breaks_diverge),
        };
        let condition = if diverges {
            Shape::VARYING
        } else {
            Shape::UNIFORM
        };
        self.pass(values, receivers, condition);
    }

    fn inst(&mut self, inst: &'f Inst) {
        let shape = match &inst.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => return self.branch(inst, *condition, then, otherwise),
            Op::Loop { label, init, body } => {
                self.pass(init, &body.params, Shape::UNIFORM);
                return self.construct(inst, *label, body);
            }
            Op::Scope { label, body } => return self.construct(inst, *label, body),
            Op::Load { memory, index, .. }
            | Op::Atomic {
                op: AtomicOp::Load,
                memory,
                index,
                ..
            } => match self.analysis.shape(*index) {
                _ if matches!(self.function[*memory].space, Space::Private { .. }) => {
                    Shape::VARYING
                }
                index if index.is_uniform() => Shape::UNIFORM,
                index => Shape::Varying {
                    guess: index.guess().filter(|&stride| stride == 0),
                },
            },
            op if op.is_pure() => {
                let ty = self.function.scalar(inst.results[0]);
                self.analysis.derive(self.function, op, ty)
            }
            _ => Shape::VARYING,
        };
        inst.results.iter().for_each(|&it| self.meet(it, shape));
    }

    fn branch(&mut self, inst: &'f Inst, condition: Value, then: &'f Block, otherwise: &'f Block) {
        let (condition, outer) = (self.analysis.shape(condition), self.parted);
        let leaving = leaving_arm(then, otherwise);
        for (arm, is_then) in [(then, true), (otherwise, false)] {
            if condition.is_uniform() || leaving == Some(!is_then) {
                self.block(arm, &inst.results, Shape::UNIFORM);
            } else {
                self.parted = self.targets.len() + 1;
                self.block(arm, &inst.results, condition);
                self.parted = outer;
            }
        }
    }

    fn construct(&mut self, inst: &'f Inst, label: Label, body: &'f Block) {
        let outer = self.parted;
        self.targets.push(Target {
            label,
            params: &body.params,
            results: &inst.results,
        });
        if self.analysis.flow(label).breaks_diverge {
            self.parted = self.targets.len();
        }
        self.block(body, &[], Shape::UNIFORM);
        if let Exit::Yield(values) = &body.exit {
            self.exit(label, values, false);
        }
        self.targets.pop();
        self.parted = outer;
    }
}
