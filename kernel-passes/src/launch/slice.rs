//! The backward program slice of a kernel's indices and checks: the values that decide where it
//! accesses memory and whether it fails.
//!
//! ```text
//! %i: u64 = id global.index.0     ; in the slice
//! %n: u64 = param $n              ; in the slice
//! %scale: f32 = param $scale
//! %c: bool = lt %i %n             ; in the slice, as it bounds %i; it is a guard
//! if %c {
//!   store @y %i %scale
//! }
//! ```
//!
//! The bounds proof looks only at this slice, and a plan depends only on the parameters in it, so a
//! new scale factor or seed costs no planning.
//!
//! A driver may repeat a plain load, and another item may write in between. The slice's loads from
//! writable memory are therefore made volatile, so that the value that was checked is the value
//! that is used.

use lanefold_ir::{
    BinaryOp, Block, CompareOp, Exit, Function, Inst, Label, MemoryId, Op, Role, Scalar, Space,
    Value, Values,
};

/// A comparison of an item's value with a bound of the launch, such as the kernel's own `i < n`. A
/// test of strides alone, which says whether a driver can load a tile itself, is one too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// Its result.
    pub value: Value,
    /// The value of that result for an item below the bound.
    pub inside: bool,
}

/// The values that indices and checks depend on, and the comparisons that bound them.
#[derive(Clone, Debug)]
pub struct Slice {
    members: Vec<bool>,
    /// The guards in it, which a launch may prove needless.
    pub guards: Vec<Guard>,
}

impl Slice {
    /// Analyses a function that has no variables.
    pub fn of(function: &Function) -> Self {
        let mut graph = DataFlowGraph::new(function);
        graph.block(&function.body, &Values::new());
        let members = graph.closure();
        let is_guard = |guard: &Guard| {
            members[guard.value.index()] && graph.nodes[guard.value.index()].used_beyond_checks
        };
        let guards: Vec<Guard> = graph.guards.iter().copied().filter(is_guard).collect();
        Self { members, guards }
    }

    /// The slice that holds every value, and no guard.
    pub fn whole(function: &Function) -> Self {
        Self {
            members: vec![true; function.values.len()],
            guards: Vec::new(),
        }
    }

    /// Whether `value` is in it.
    pub fn has(&self, value: Value) -> bool {
        self.members[value.index()]
    }

    /// The positions of the integer and `Bool` parameters in it.
    pub fn params(&self, function: &Function) -> Vec<usize> {
        let mut params = Vec::new();
        function.body.visit(&mut |inst| {
            if let Op::Param(param) = inst.op
                && self.has(inst.results[0])
                && !function[param].ty.is_float()
            {
                params.push(param.index());
            }
        });
        params.sort_unstable();
        params.dedup();
        params
    }

    /// Makes the slice's loads volatile, where another item could write to the memory.
    pub fn make_loads_volatile(&self, function: &mut Function) {
        let mut body = function.take_body();
        body.visit_mut(&mut |inst| {
            if let Op::Load {
                memory, volatile, ..
            } = &mut inst.op
            {
                let space = &function[*memory].space;
                let shared = !space.is_read_only() && !matches!(space, Space::Private { .. });
                *volatile |= shared && inst.results.iter().any(|&value| self.has(value));
            }
        });
        function.body = body;
    }
}

/// A node of the data-flow graph. There is one for each value, followed by one for each memory,
/// which stands for the contents of a private array.
#[derive(Clone, Default)]
struct SliceNode {
    /// What it is computed from.
    inputs: Values,
    /// The values that are derived from it, such that a bound on one of them may bound it too.
    derived: Values,
    /// The comparisons that read it.
    comparisons: Values,
    constant: bool,
    uniform: bool,
    /// It is computed from strides and constants alone.
    of_strides: bool,
    /// It is used other than as the condition of a check.
    used_beyond_checks: bool,
}

/// An enclosing label, with its results and its loop's parameters.
type EnclosingLabel<'a> = (Label, &'a Values, &'a Values);

struct DataFlowGraph<'a> {
    function: &'a Function,
    nodes: Vec<SliceNode>,
    roots: Vec<Value>,
    guards: Vec<Guard>,
    targets: Vec<EnclosingLabel<'a>>,
}

impl<'a> DataFlowGraph<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            nodes: vec![SliceNode::default(); function.values.len() + function.memories.len()],
            roots: Vec::new(),
            guards: Vec::new(),
            targets: Vec::new(),
        }
    }

    fn node(&mut self, value: Value) -> &mut SliceNode {
        &mut self.nodes[value.index()]
    }

    fn array(&self, memory: MemoryId) -> Option<Value> {
        let private = matches!(self.function[memory].space, Space::Private { .. });
        private.then_some(Value(self.function.values.len() as u32 + memory.0))
    }

    fn flow(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.node(to).inputs.push(from);
            self.node(from).used_beyond_checks = true;
        }
    }

    fn block(&mut self, block: &'a Block, results: &Values) {
        for inst in &block.insts {
            self.inst(inst);
        }
        let target = |label: Label| {
            let is_named = |target: &EnclosingLabel<'a>| target.0 == label;
            self.targets.iter().copied().rfind(is_named)
        };
        let to: &[Value] = match block.exit {
            Exit::Yield(_) => results,
            Exit::Break(label, _) => target(label).map_or(&[], |found: EnclosingLabel<'a>| found.1),
            Exit::Continue(label, _) => target(label).map_or(&[], |found| found.2),
            Exit::Return | Exit::Unreachable => &[],
        };
        self.flow(block.exit.values(), to);
    }

    fn inst(&mut self, inst: &'a Inst) {
        let operands = inst.op.operands();
        if !matches!(inst.op, Op::Check { .. }) {
            for &operand in &operands {
                self.node(operand).used_beyond_checks = true;
            }
        }
        if inst.op.matrix().is_some() && inst.op.memory().is_some() {
            self.roots.extend(&operands);
        }
        match &inst.op {
            Op::Check { holds: root, .. }
            | Op::Allocate { len: root, .. }
            | Op::Atomic { index: root, .. } => self.roots.push(*root),
            Op::Load { memory, index, .. } => {
                self.roots.push(*index);
                self.flow(self.array(*memory).as_slice(), &inst.results);
            }
            Op::Store {
                memory,
                index,
                values,
            } => {
                self.roots.push(*index);
                self.flow(values, self.array(*memory).as_slice());
            }
            Op::Loop { label, body, .. } | Op::Scope { label, body } => {
                self.flow(&operands, &body.params);
                self.targets.push((*label, &inst.results, &body.params));
                self.block(body, &inst.results);
                self.targets.pop();
            }
            op => {
                for &result in &inst.results {
                    self.node(result).inputs.extend_from_slice(&operands);
                }
                for block in op.blocks() {
                    for &param in &block.params {
                        self.node(param).inputs.extend_from_slice(&operands);
                    }
                    self.block(block, &inst.results);
                }
                match op {
                    Op::If { .. } => self.tags(&inst.results),
                    _ if op.is_pure() => self.pure(op, &operands, inst.results[0]),
                    _ => {}
                }
            }
        }
    }

    /// A result that is constant in an arm may tell which arm gave the others, as the tag of an
    /// `Option` does.
    fn tags(&mut self, results: &[Value]) {
        for &tag in results {
            let inputs = &self.nodes[tag.index()].inputs;
            let constant = |input: &Value| self.nodes[input.index()].constant;
            if !self.function.scalar(tag).is_float() && inputs.iter().any(constant) {
                for &result in results {
                    self.node(result).derived.push(tag);
                }
            }
        }
    }

    fn pure(&mut self, op: &Op, operands: &[Value], result: Value) {
        use BinaryOp as B;
        let uniform = |value: &Value| self.nodes[value.index()].uniform;
        let is_uniform = match op {
            Op::Id(id) => id.is_uniform(),
            Op::Builtin(_) => false,
            _ => operands.iter().all(uniform),
        };
        let of_strides = match *op {
            Op::Param(param) => self.function[param].role == Role::Stride,
            Op::Id(_) | Op::Builtin(_) => false,
            _ => operands.iter().all(|it| self.nodes[it.index()].of_strides),
        };
        let on_ints = operands
            .first()
            .is_some_and(|&first| self.function.scalar(first).is_int());
        match *op {
            Op::Compare(..) if of_strides => {
                self.roots.push(result);
                self.guards.push(Guard {
                    value: result,
                    inside: true,
                });
            }
            Op::Compare(op, a, b) if on_ints => {
                let below = match op {
                    CompareOp::Lt | CompareOp::Le => Some(true),
                    CompareOp::Gt | CompareOp::Ge => Some(false),
                    CompareOp::Eq | CompareOp::Ne => None,
                };
                if let Some(below) = below.filter(|_| uniform(&a) != uniform(&b)) {
                    self.guards.push(Guard {
                        value: result,
                        inside: below == uniform(&b),
                    });
                }
                self.node(a).comparisons.push(result);
                self.node(b).comparisons.push(result);
            }
            Op::Binary(B::Add | B::Sub | B::Mul | B::Shl, ..) | Op::Cast(_)
                if self.function.scalar(result).is_int() =>
            {
                for &operand in operands {
                    self.node(operand).derived.push(result);
                }
            }
            // A `Bool` parameter may keep an item from an index, and has too few values to crowd
            // the cache of plans.
            Op::Param(_) if self.function.scalar(result) == Scalar::Bool => self.roots.push(result),
            Op::Binary(B::Div | B::Rem, _, divisor) if on_ints => self.roots.push(divisor),
            _ => {}
        }
        self.node(result).uniform = is_uniform;
        self.node(result).of_strides = of_strides;
        self.node(result).constant = matches!(op, Op::Const(_));
    }

    /// The transitive closure: all that the roots depend on, and the comparisons of the values that
    /// are derived from those.
    fn closure(&mut self) -> Vec<bool> {
        let mut members = vec![false; self.nodes.len()];
        let mut followed = members.clone();
        let mut needed = std::mem::take(&mut self.roots);
        let mut moving = Vec::new();
        while let Some(value) = needed.pop() {
            if std::mem::replace(&mut members[value.index()], true) {
                continue;
            }
            needed.extend(&self.nodes[value.index()].inputs);
            moving.push(value);
            while let Some(value) = moving.pop() {
                let node = &self.nodes[value.index()];
                if !node.constant && !std::mem::replace(&mut followed[value.index()], true) {
                    needed.extend(&node.comparisons);
                    moving.extend(&node.derived);
                }
            }
        }
        members
    }
}
