//! The scoped table that value numbering keeps: which operations are *available*, meaning already
//! computed on every path to the current point, and which conditions are known there.
//!
//! Entries that are made inside a block are undone at its end, since its values are not visible
//! outside it.
//!
//! ```text
//! %c: bool = lt %i %n
//! if %c {
//!   %a: u32 = add %i %n     ; here `lt %i %n` and `add %i %n` are available, and %c is true
//! }
//! store @y %i %n            ; here only `lt %i %n` is available
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, CompareOp, Constant, Function, Id, MathOp, MemoryId, Op, ParamId, Scalar, UnaryOp,
    Value,
};

/// An operation that gives the same result wherever one item repeats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::optimize) enum PureOp {
    Const(Constant),
    Param(ParamId),
    Id(Id),
    Builtin(Builtin),
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Compare(CompareOp, Value, Value),
    Select(Value, Value, Value),
    Cast(Value),
    Bitcast(Value),
    Math(MathOp, [Value; 3]),
    /// From read-only memory.
    Load(MemoryId, Value),
}

impl PureOp {
    pub(in crate::optimize) fn of_pure(op: &Op) -> Option<Self> {
        Some(match *op {
            Op::Const(constant) => Self::Const(constant),
            Op::Param(param) => Self::Param(param),
            Op::Id(id) => Self::Id(id),
            Op::Builtin(builtin) => Self::Builtin(builtin),
            Op::Unary(op, a) => Self::Unary(op, a),
            Op::Binary(op, a, b) => Self::Binary(op, a, b),
            Op::Compare(op, a, b) => Self::Compare(op, a, b),
            Op::Select(c, a, b) => Self::Select(c, a, b),
            Op::Cast(a) => Self::Cast(a),
            Op::Bitcast(a) => Self::Bitcast(a),
            Op::Math(op, ref args) => {
                Self::Math(op, std::array::from_fn(|at| args[at % args.len()]))
            }
            _ => return None,
        })
    }

    pub(in crate::optimize) fn op(self) -> Op {
        match self {
            Self::Const(constant) => Op::Const(constant),
            Self::Param(param) => Op::Param(param),
            Self::Id(id) => Op::Id(id),
            Self::Builtin(builtin) => Op::Builtin(builtin),
            Self::Unary(op, a) => Op::Unary(op, a),
            Self::Binary(op, a, b) => Op::Binary(op, a, b),
            Self::Compare(op, a, b) => Op::Compare(op, a, b),
            Self::Select(c, a, b) => Op::Select(c, a, b),
            Self::Cast(a) => Op::Cast(a),
            Self::Bitcast(a) => Op::Bitcast(a),
            Self::Math(op, args) => Op::Math(op, args[..op.arity()].into()),
            Self::Load(memory, index) => Op::Load {
                memory,
                index,
                volatile: false,
            },
        }
    }

    /// The operand with the highest number, under which the table files this operation.
    fn anchor(self) -> Option<Value> {
        Some(match self {
            Self::Const(_) | Self::Param(_) | Self::Id(_) | Self::Builtin(_) => return None,
            Self::Unary(_, a) | Self::Cast(a) | Self::Bitcast(a) | Self::Load(_, a) => a,
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => Value(a.0.max(b.0)),
            Self::Select(a, b, c) | Self::Math(_, [a, b, c]) => Value(a.0.max(b.0).max(c.0)),
        })
    }

    /// Whether it is defined once, at the top of the function.
    pub(super) fn is_global(self) -> bool {
        matches!(self, Self::Const(_) | Self::Param(_) | Self::Id(_))
    }

    /// The opposite of a comparison of integers, in canonical form.
    pub(super) fn opposite(op: CompareOp, a: Value, b: Value) -> Self {
        match op {
            CompareOp::Eq => Self::Compare(CompareOp::Ne, a, b),
            CompareOp::Ne => Self::Compare(CompareOp::Eq, a, b),
            CompareOp::Lt => Self::Compare(CompareOp::Le, b, a),
            CompareOp::Le => Self::Compare(CompareOp::Lt, b, a),
            CompareOp::Gt => Self::Compare(CompareOp::Le, a, b),
            CompareOp::Ge => Self::Compare(CompareOp::Lt, a, b),
        }
    }
}

/// An entry of the undo log.
enum Change {
    First(Value),
    Available(Value, Scalar),
    Truth(Value),
}

/// The available operations and the known conditions at one point of a function.
pub(super) struct ValueTable {
    definitions: Vec<Option<PureOp>>,
    /// For each anchor, the first available operation that has it. Most anchors have only one, and
    /// in a long function this vector stays in the processor's cache where a hash table does not.
    first: Vec<Option<(Value, Scalar)>>,
    /// The other available operations.
    available: FxHashMap<(PureOp, Scalar), Value>,
    truths: Vec<Option<bool>>,
    undo_log: Vec<Change>,
}

fn slot<T>(table: &mut Vec<Option<T>>, value: Value) -> &mut Option<T> {
    if table.len() <= value.index() {
        table.resize_with(value.index() + 1, || None);
    }
    &mut table[value.index()]
}

impl ValueTable {
    /// An empty table, for a function with so many values and instructions.
    pub(super) fn with_capacity(values: usize, size: usize) -> Self {
        Self {
            definitions: vec![None; values],
            first: vec![None; values],
            available: FxHashMap::default(),
            truths: Vec::new(),
            undo_log: Vec::with_capacity(size),
        }
    }

    pub(super) fn definition(&self, value: Value) -> Option<PureOp> {
        *self.definitions.get(value.index())?
    }

    pub(super) fn constant(&self, value: Value) -> Option<Constant> {
        match self.definition(value) {
            Some(PureOp::Const(constant)) => Some(constant),
            _ => (*self.truths.get(value.index())?).map(Constant::bool),
        }
    }

    pub(super) fn truth(&self, value: Value) -> Option<bool> {
        self.constant(value).map(|constant| constant.bits != 0)
    }

    pub(super) fn find(&self, expr: PureOp, ty: Scalar) -> Option<Value> {
        if let Some(anchor) = expr.anchor() {
            let (first, first_ty) = (*self.first.get(anchor.index())?)?;
            if first_ty == ty && self.definition(first) == Some(expr) {
                return Some(first);
            }
        }
        self.available.get(&(expr, ty)).copied()
    }

    pub(super) fn define(&mut self, value: Value, expr: PureOp, ty: Scalar) {
        *slot(&mut self.definitions, value) = Some(expr);
        if let Some(anchor) = expr.anchor()
            && let first @ None = slot(&mut self.first, anchor)
        {
            *first = Some((value, ty));
            self.undo_log.push(Change::First(anchor));
            return;
        }
        self.available.insert((expr, ty), value);
        if !expr.is_global() {
            self.undo_log.push(Change::Available(value, ty));
        }
    }

    /// Records the value of a condition, and of the conditions that it is made of.
    pub(super) fn assume(&mut self, function: &Function, condition: Value, truth: bool) {
        let mut pending = vec![(condition, truth)];
        while let Some((condition, truth)) = pending.pop() {
            if self.truth(condition).is_some() {
                continue;
            }
            *slot(&mut self.truths, condition) = Some(truth);
            self.undo_log.push(Change::Truth(condition));
            match (self.definition(condition), truth) {
                (Some(PureOp::Unary(UnaryOp::Not, a)), _) => pending.push((a, !truth)),
                (Some(PureOp::Binary(BinaryOp::And, a, b)), true)
                | (Some(PureOp::Binary(BinaryOp::Or, a, b)), false) => {
                    pending.extend([(a, truth), (b, truth)]);
                }
                (Some(PureOp::Compare(op, a, b)), _) if !function.scalar(a).is_float() => {
                    let opposite = self.find(PureOp::opposite(op, a, b), Scalar::Bool);
                    pending.extend(opposite.map(|opposite| (opposite, !truth)));
                }
                _ => {}
            }
        }
    }

    /// The state to go back to at the end of a block.
    pub(super) fn mark(&self) -> usize {
        self.undo_log.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for change in self.undo_log.drain(mark..) {
            match change {
                Change::First(anchor) => self.first[anchor.index()] = None,
                Change::Available(value, ty) => {
                    if let Some(expr) = self.definitions[value.index()] {
                        self.available.remove(&(expr, ty));
                    }
                }
                Change::Truth(value) => self.truths[value.index()] = None,
            }
        }
    }
}
