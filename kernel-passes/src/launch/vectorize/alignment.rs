//! Alignment analysis: writes each index as an affine expression, and finds how many of each term's
//! low bits are known to be zero.
//!
//! Two indices are adjacent if their expressions differ by the constant 1.
//!
//! ```text
//! %i: u64 = id global.index.0     ; no zero bits are known
//! %a: u64 = mul %i %four          ; 4 * %i, whose terms have two zero bits
//! %b: u64 = add %a %one           ; 4 * %i + 1, which is adjacent to %a
//! ```

use rustc_hash::FxHashMap;

use crate::launch::Items;
use crate::launch::affine::Affine;
use lanefold_ir::{BinaryOp, Block, Constant, Exit, Function, Label, Op, Scalar, Value, Values};

/// The most low zero bits that matter, since a pack has at most 16 elements.
const MAX_ZEROS: u32 = 4;

/// The longest affine expression that is followed.
const MAX_TERMS: usize = 16;

/// Each 64-bit integer as an affine expression, and how many low bits of each term are known to be
/// 0.
pub(super) struct Alignments<'a> {
    pub function: &'a Function,
    items: Items<'a>,
    affines: FxHashMap<Value, Affine>,
    zeros: FxHashMap<Value, u32>,
    loops: FxHashMap<Label, &'a Values>,
    /// Whether a loop's parameter has turned out less aligned than was assumed.
    changed: bool,
}

impl<'a> Alignments<'a> {
    /// Analyses `function`, iterating until the alignments of loop parameters reach a fixpoint.
    pub fn of(function: &'a Function, items: Items<'a>) -> Self {
        let mut alignments = Self {
            function,
            items,
            affines: FxHashMap::default(),
            zeros: FxHashMap::default(),
            loops: FxHashMap::default(),
            changed: true,
        };
        while std::mem::take(&mut alignments.changed) {
            alignments.block(&function.body);
        }
        alignments
    }

    /// The affine expression that `value` is congruent to.
    pub fn affine(&self, value: Value) -> Affine {
        let known = self.affines.get(&value).cloned();
        known.unwrap_or_else(|| Affine::of(value))
    }

    /// The low zeros of the terms of `affine`, without its constant.
    pub fn term_zeros(&self, affine: &Affine) -> u32 {
        let each = |&(value, factor): &(Value, i128)| {
            factor.trailing_zeros() + self.zeros.get(&value).unwrap_or(&0)
        };
        affine.terms.iter().map(each).fold(MAX_ZEROS, u32::min)
    }

    fn low_zeros(&self, value: Value) -> u32 {
        let affine = self.affine(value);
        self.term_zeros(&affine)
            .min(affine.constant.trailing_zeros())
    }

    fn pass(&mut self, given: &[Value], params: &[Value]) {
        for (&given, &param) in given.iter().zip(params) {
            let zeros = self.low_zeros(given);
            let assumed = self.zeros.entry(param).or_insert(zeros);
            self.changed |= zeros < *assumed;
            *assumed = zeros.min(*assumed);
        }
    }

    fn block(&mut self, block: &'a Block) {
        for inst in &block.insts {
            if let Op::Loop { label, init, body } = &inst.op {
                self.loops.insert(*label, &body.params);
                self.pass(init, &body.params);
            }
            for nested in inst.op.blocks() {
                self.block(nested);
            }
            if let [result] = inst.results[..]
                && self.function.scalar(result).is_int()
            {
                self.define(&inst.op, result);
            }
        }
        if let Exit::Continue(label, given) = &block.exit {
            self.pass(given, self.loops[label]);
        }
    }

    fn define(&mut self, op: &Op, result: Value) {
        let ty = self.function.scalar(result);
        let constant = |bits: u64| Affine::constant(Constant::new(ty, bits).to_int());
        let affine = match *op {
            Op::Const(value) => Some(constant(value.bits)),
            Op::Param(param) => self.items.params[param.index()].map(constant),
            Op::Id(id) => self.items.extent(id).map(constant),
            Op::Binary(op, a, b) if ty.bits() == 64 => linear(op, self.affine(a), self.affine(b)),
            _ => None,
        };
        if let Some(affine) = affine.filter(|affine| affine.terms.len() <= MAX_TERMS) {
            self.affines.insert(result, affine.wrap(Scalar::U64));
            return;
        }
        let zeros = match *op {
            Op::Binary(BinaryOp::Mul, a, b) => self.low_zeros(a) + self.low_zeros(b),
            Op::Binary(BinaryOp::And, a, b) => self.low_zeros(a).max(self.low_zeros(b)),
            Op::Binary(BinaryOp::Min | BinaryOp::Max | BinaryOp::Add | BinaryOp::Sub, a, b)
            | Op::Select(_, a, b) => self.low_zeros(a).min(self.low_zeros(b)),
            Op::Cast(a) if self.function.scalar(a).is_int() => self.low_zeros(a),
            _ => 0,
        };
        self.zeros.insert(result, zeros.min(MAX_ZEROS));
    }
}

fn linear(op: BinaryOp, a: Affine, b: Affine) -> Option<Affine> {
    match (op, a.terms.is_empty(), b.terms.is_empty()) {
        (BinaryOp::Add, ..) => Some(a.plus(1, &b)),
        (BinaryOp::Sub, ..) => Some(a.plus(-1, &b)),
        (BinaryOp::Mul, _, true) => Some(a.times(b.constant)),
        (BinaryOp::Mul, true, _) => Some(b.times(a.constant)),
        (BinaryOp::Shl, _, true) => Some(a.times(1 << (b.constant & 63))),
        _ => None,
    }
}
