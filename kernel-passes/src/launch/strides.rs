//! Stride analysis: finds how a kernel's values change with its global ids, which decides what
//! dimensions can be merged and what accesses can be vectorised across items.
//!
//! A value's *slope* along an index is how much it grows when that index grows by 1. A value is
//! *observed* if it is used by anything but linear 64-bit arithmetic. With `$width` equal to 40:
//!
//! ```text
//! %i: u64 = id global.index.0     ; slopes [1, 0]
//! %j: u64 = id global.index.1     ; slopes [0, 1]
//! %width: u64 = param $width
//! %row: u64 = mul %i %width       ; slopes [40, 0]
//! %at: u64 = add %row %j          ; slopes [40, 1], and observed
//! store @y %at %x
//! ```
//!
//! Take two neighbouring indices, `i` and a faster `j` of extent `n`. If every observed value's
//! slope along `i` is `n` times its slope along `j`, then the kernel cannot tell the item `(i, j)`
//! from `(0, i * n + j)`. It can run over one long dimension, with no change to its code. A kernel
//! that stores an id, or compares it, does tell them apart, and those indices are not merged.

use rustc_hash::FxHashMap;

use super::Items;
use lanefold_ir::MAX_RANK;
use lanefold_ir::{
    Axis, BinaryOp, Constant, Function, Id, Inst, MemoryId, Op, Scalar, Value, eval,
};

/// How far a value moves with each index, modulo 2^64.
type Slopes = [u64; MAX_RANK];

const FLAT: Slopes = [0; MAX_RANK];

/// A value as a linear function of the ids: its slopes, plus a part that merging leaves as it is.
#[derive(Clone, Copy, Debug, Default)]
struct LinearValue {
    slopes: Slopes,
    /// That part, if it is the same for all items: the value at the range's start.
    base: Option<u64>,
    /// The bits of the base that may be wrong, since it depends on an unknown argument. They are the
    /// high ones.
    unknown: u64,
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct StridedAccess {
    /// What it accesses.
    pub memory: MemoryId,
    /// The type that it moves.
    pub ty: Scalar,
    /// Whether it must happen exactly once.
    pub volatile: bool,
    /// How far its index moves with each index of the range.
    pub slopes: [u64; MAX_RANK],
    /// Whether the slopes tell all of how its index differs between items.
    pub is_linear: bool,
    /// Its index at the range's start, if it is linear and that is known.
    pub base: Option<u64>,
    /// The same modulo 4, which may be known where some arguments are not.
    pub low_base: Option<u64>,
}

/// How one launch uses its global ids.
#[derive(Clone, Debug, Default)]
pub struct Strides {
    /// The slopes of the observed values.
    observed: Vec<Slopes>,
    /// The accesses that every item makes, in order.
    pub accesses: Vec<StridedAccess>,
}

impl Strides {
    /// Analyses a kernel that has no variables and does not see its groups.
    pub fn of(function: &Function, items: Items<'_>) -> Self {
        let mut analysis = StrideAnalysis::run(function, items);
        function.body.visit_blocks(&mut |block| {
            for &value in block.exit.values() {
                analysis.observe(value);
            }
        });
        let accesses = function
            .body
            .insts
            .iter()
            .filter_map(|i| analysis.access(i));
        Self {
            accesses: accesses.collect(),
            ..analysis.strides
        }
    }

    /// Every load and store of a kernel that has no variables, nested ones included.
    pub(super) fn all_accesses(function: &Function, items: Items<'_>) -> Vec<StridedAccess> {
        let analysis = StrideAnalysis::run(function, items);
        let mut accesses = Vec::new();
        (function.body).visit(&mut |inst| accesses.extend(analysis.access(inst)));
        accesses
    }

    /// Whether a step along `slow` is the same to the kernel as `extent` steps along `fast`.
    pub fn continues(&self, fast: usize, extent: u64, slow: usize) -> bool {
        let agrees = |slopes: &Slopes| slopes[slow] == slopes[fast].wrapping_mul(extent);
        self.observed.iter().all(agrees)
    }
}

struct StrideAnalysis<'a> {
    function: &'a Function,
    items: Items<'a>,
    lines: FxHashMap<Value, LinearValue>,
    strides: Strides,
}

impl<'a> StrideAnalysis<'a> {
    fn run(function: &'a Function, items: Items<'a>) -> Self {
        let mut analysis = Self {
            function,
            items,
            lines: FxHashMap::default(),
            strides: Strides::default(),
        };
        function.body.visit(&mut |inst| analysis.inst(inst));
        analysis
    }

    fn line(&self, value: Value) -> LinearValue {
        self.lines.get(&value).copied().unwrap_or_default()
    }

    fn constant(&self, value: Value) -> Option<u64> {
        let line = self.lines.get(&value)?;
        line.base
            .filter(|_| line.slopes == FLAT && line.unknown == 0)
    }

    fn observe(&mut self, value: Value) {
        let slopes = self.line(value).slopes;
        if slopes != FLAT && !self.strides.observed.contains(&slopes) {
            self.strides.observed.push(slopes);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let [result] = inst.results[..] else {
            return inst.op.for_each_operand(|&value| self.observe(value));
        };
        let ty = self.function.scalar(result);
        let wide = ty.is_int() && ty.bits() == 64;
        if let Some(line) = self.linear(&inst.op).filter(|_| wide) {
            self.lines.insert(result, line);
            return;
        }
        inst.op.for_each_operand(|&value| self.observe(value));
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
        let is_uniform = |value: &Value| {
            (self.lines.get(value)).is_some_and(|line| line.slopes == FLAT && line.base.is_some())
        };
        let operands = inst.op.operands();
        let is_unknown = matches!(inst.op, Op::Param(_))
            || inst.op.is_pure() && !operands.is_empty() && operands.iter().all(is_uniform);
        if base.is_some() || is_unknown {
            let line = LinearValue {
                slopes: FLAT,
                base: base.or(Some(0)),
                unknown: if base.is_some() { 0 } else { u64::MAX },
            };
            self.lines.insert(result, line);
        }
    }

    /// The result of `op` on 64-bit integers, if it is linear in them.
    fn linear(&self, op: &Op) -> Option<LinearValue> {
        let zero = LinearValue {
            slopes: FLAT,
            base: Some(0),
            unknown: 0,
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

    fn access(&self, inst: &Inst) -> Option<StridedAccess> {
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
        let LinearValue {
            slopes,
            base,
            unknown,
        } = self.line(index);
        Some(StridedAccess {
            memory,
            ty: self.function.scalar(moved),
            volatile,
            slopes,
            is_linear: base.is_some(),
            base: base.filter(|_| unknown == 0),
            low_base: base
                .filter(|_| unknown.is_multiple_of(4))
                .map(|base| base % 4),
        })
    }
}

impl LinearValue {
    /// `self + factor * other`.
    fn plus(self, factor: u64, other: Self) -> Self {
        let each = |own: u64, other: u64| own.wrapping_add(factor.wrapping_mul(other));
        let bases = self.base.zip(other.base);
        Self {
            slopes: std::array::from_fn(|axis| each(self.slopes[axis], other.slopes[axis])),
            base: bases.map(|(own, other)| each(own, other)),
            unknown: self.unknown | other.unknown.unbounded_shl(factor.trailing_zeros()),
        }
    }
}
