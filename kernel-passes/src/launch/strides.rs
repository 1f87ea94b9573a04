//! How a kernel's values move with its global ids, which decides what can be merged.
//!
//! Take two neighbouring indices, `i` and a faster `j` of extent `n`. If every value that is put to
//! use moves `n` times as far with `i` as with `j`, then the kernel cannot tell the item `(i, j)`
//! from `(0, i * n + j)`. It can run over one long dimension, with no change to its code. A kernel
//! that uses an id itself, or compares it, tells them apart and is not merged there.

use rustc_hash::FxHashMap;

use super::Items;
use lanefold_ir::MAX_RANK;
use lanefold_ir::{
    Axis, BinaryOp, Constant, Function, Id, Inst, MemoryId, Op, Scalar, Value, eval,
};

/// How far a value moves with each index, modulo 2^64.
type Slopes = [u64; MAX_RANK];

const FLAT: Slopes = [0; MAX_RANK];

/// A value: its slopes, plus a part that merging leaves as it is.
#[derive(Clone, Copy, Debug, Default)]
struct Line {
    slopes: Slopes,
    /// That part, if it is the same for all items: the value at the range's start.
    base: Option<u64>,
}

/// A load or a store that is in no nested block.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What it accesses.
    pub memory: MemoryId,
    /// The type that it moves.
    pub ty: Scalar,
    /// Whether it must happen exactly once.
    pub volatile: bool,
    /// How far its index moves with each index of the range.
    pub slopes: [u64; MAX_RANK],
    /// Its index at the range's start, if the slopes tell all the rest.
    pub base: Option<u64>,
}

/// How one launch uses its global ids.
#[derive(Clone, Debug, Default)]
pub struct Strides {
    /// The slopes of the values that are put to use.
    used: Vec<Slopes>,
    /// The accesses that every item makes, in order.
    pub accesses: Vec<Access>,
}

impl Strides {
    /// Analyses a kernel that has no variables and does not see its groups.
    pub fn of(function: &Function, items: Items<'_>) -> Self {
        let mut walk = Walk {
            function,
            items,
            lines: FxHashMap::default(),
            strides: Self::default(),
        };
        function.body.visit(&mut |inst| walk.inst(inst));
        function.body.visit_blocks(&mut |block| {
            for &value in block.exit.values() {
                walk.put_to_use(value);
            }
        });
        let accesses = function.body.insts.iter().filter_map(|i| walk.access(i));
        Self {
            accesses: accesses.collect(),
            ..walk.strides
        }
    }

    /// Whether a step along `slow` is the same to the kernel as `extent` steps along `fast`.
    pub fn continues(&self, fast: usize, extent: u64, slow: usize) -> bool {
        let agrees = |slopes: &Slopes| slopes[slow] == slopes[fast].wrapping_mul(extent);
        self.used.iter().all(agrees)
    }
}

struct Walk<'a> {
    function: &'a Function,
    items: Items<'a>,
    lines: FxHashMap<Value, Line>,
    strides: Strides,
}

impl Walk<'_> {
    fn line(&self, value: Value) -> Line {
        self.lines.get(&value).copied().unwrap_or_default()
    }

    fn constant(&self, value: Value) -> Option<u64> {
        let line = self.lines.get(&value)?;
        line.base.filter(|_| line.slopes == FLAT)
    }

    fn put_to_use(&mut self, value: Value) {
        let slopes = self.line(value).slopes;
        if slopes != FLAT && !self.strides.used.contains(&slopes) {
            self.strides.used.push(slopes);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let [result] = inst.results[..] else {
            return inst.op.for_each_operand(|&value| self.put_to_use(value));
        };
        let ty = self.function.scalar(result);
        let wide = ty.is_int() && ty.bits() == 64;
        if let Some(line) = self.linear(&inst.op).filter(|_| wide) {
            self.lines.insert(result, line);
            return;
        }
        inst.op.for_each_operand(|&value| self.put_to_use(value));
        let operand = |value: Value| {
            Some(Constant::new(
                self.function.scalar(value),
                self.constant(value)?,
            ))
        };
        let base = match inst.op {
            _ if ty.is_float() => None,
            Op::Const(constant) => Some(constant.bits),
            Op::Param(param) => self.items.params[param.index()],
            Op::Id(id @ Id::GlobalRange(_)) => self.items.extent(id),
            _ => eval::op(&inst.op, ty, operand).map(|constant| constant.bits),
        };
        if base.is_some() {
            self.lines.insert(result, Line { slopes: FLAT, base });
        }
    }

    /// The result of `op` on 64-bit integers, if it is linear in them.
    fn linear(&self, op: &Op) -> Option<Line> {
        let zero = Line {
            slopes: FLAT,
            base: Some(0),
        };
        let mut line = zero;
        match *op {
            Op::Id(Id::Global(Axis::Index(axis))) => {
                line.slopes[usize::from(axis)] = 1;
                line.base = Some(self.items.start[usize::from(axis)]);
            }
            Op::Id(Id::Global(Axis::Linear)) => {
                for (axis, pitch) in self.items.pitches(|axis| self.items.extents[axis]) {
                    line.slopes[axis] = pitch;
                }
            }
            Op::Binary(BinaryOp::Add, a, b) => line = self.line(a).plus(1, self.line(b)),
            Op::Binary(BinaryOp::Sub, a, b) => line = self.line(a).plus(u64::MAX, self.line(b)),
            Op::Binary(BinaryOp::Shl, a, b) => {
                line = zero.plus(1 << (self.constant(b)? & 63), self.line(a));
            }
            Op::Binary(BinaryOp::Mul, a, b) => {
                line = match self.constant(a) {
                    Some(factor) => zero.plus(factor, self.line(b)),
                    None => zero.plus(self.constant(b)?, self.line(a)),
                };
            }
            Op::Cast(a) | Op::Bitcast(a)
                if matches!(self.function.scalar(a), Scalar::U64 | Scalar::I64) =>
            {
                line = self.line(a);
            }
            _ => return None,
        }
        Some(line)
    }

    fn access(&self, inst: &Inst) -> Option<Access> {
        let (memory, index, moved, volatile) = match inst.op {
            Op::Load {
                memory,
                index,
                volatile,
            } => (memory, index, inst.results[0], volatile),
            Op::Store {
                memory,
                index,
                ref values,
            } => (memory, index, values[0], false),
            _ => return None,
        };
        let Line { slopes, base } = self.line(index);
        Some(Access {
            memory,
            ty: self.function.scalar(moved),
            volatile,
            slopes,
            base,
        })
    }
}

impl Line {
    /// `self + factor * other`.
    fn plus(self, factor: u64, other: Self) -> Self {
        let each = |own: u64, other: u64| own.wrapping_add(factor.wrapping_mul(other));
        let bases = self.base.zip(other.base);
        Self {
            slopes: std::array::from_fn(|axis| each(self.slopes[axis], other.slopes[axis])),
            base: bases.map(|(own, other)| each(own, other)),
        }
    }
}
