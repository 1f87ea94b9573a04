//! Visiting operands, nested blocks and instructions, so that few passes match on every operation.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::target::MAX_DISPLACEMENT;
use crate::{
    BinaryOp, Block, CollectiveOp, Constant, Exit, Function, Inst, MatrixOp, MemoryId, Native, Op,
    Scalar, Team, TileOp, Value, Values,
};

/// The shared and the mutable visitors, which differ only in how they borrow.
macro_rules! visitors {
    ($operands:ident, $blocks:ident, $visit:ident, $memory:ident, $($mut:tt)?) => {
        impl Op {
            /// Calls `f` on each operand, but not on those inside nested blocks.
            pub fn $operands(&$($mut)? self, mut f: impl FnMut(&$($mut)? Value)) {
                let mut each = |values: &$($mut)? [Value]| {
                    for value in values {
                        f(value);
                    }
                };
                macro_rules! one {
                    ($value:expr) => {
                        each(visitors!(@slice $value, $($mut)?))
                    };
                }
                match self {
                    Op::Const(_) | Op::Param(_) | Op::Id(_) | Op::Builtin(_) => {}
                    Op::Get(_) | Op::Fence(_) | Op::Scope { .. } => {}
                    Op::Unary(_, a) | Op::Cast(a) | Op::Bitcast(a) | Op::Set(_, a) => one!(a),
                    Op::Allocate { len: a, .. } | Op::Load { index: a, .. } => one!(a),
                    Op::If { condition, .. } => one!(condition),
                    Op::Binary(_, a, b) | Op::Compare(_, a, b) => {
                        one!(a);
                        one!(b);
                    }
                    Op::Select(a, b, c) => {
                        one!(a);
                        one!(b);
                        one!(c);
                    }
                    Op::Math(_, list) | Op::Native(_, list) => each(list),
                    Op::Print { args: list, .. } | Op::Loop { init: list, .. } => each(list),
                    Op::Store { index: a, values: list, .. }
                    | Op::Atomic { index: a, operands: list, .. }
                    | Op::Check { holds: a, args: list, .. } => {
                        one!(a);
                        each(list);
                    }
                    Op::Collective(collective) => {
                        if let Team::Lanes(mask) = &$($mut)? collective.team {
                            one!(mask);
                        }
                        match &$($mut)? collective.op {
                            CollectiveOp::Barrier | CollectiveOp::Leader => {}
                            CollectiveOp::Tile(_, list) | CollectiveOp::Matrix(_, list) => each(list),
                            CollectiveOp::Ballot(a) | CollectiveOp::Any(a) | CollectiveOp::All(a) => {
                                one!(a)
                            }
                            CollectiveOp::Shuffle { values, from }
                            | CollectiveOp::Broadcast { values, from } => {
                                each(values);
                                one!(from);
                            }
                            CollectiveOp::Reduce(fold) | CollectiveOp::InclusiveScan(fold) => {
                                each(&$($mut)? fold.values)
                            }
                            CollectiveOp::ExclusiveScan { fold, init } => {
                                each(&$($mut)? fold.values);
                                each(init);
                            }
                        }
                    }
                }
            }

            /// The memory that it names, by reference.
            pub fn $memory(&$($mut)? self) -> Option<&$($mut)? MemoryId> {
                let matrix = match self {
                    Op::Allocate { memory, .. }
                    | Op::Load { memory, .. }
                    | Op::Store { memory, .. }
                    | Op::Atomic { memory, .. } => return Some(memory),
                    Op::Native(Native::Matrix(op), _) => op,
                    Op::Collective(collective) => match &$($mut)? collective.op {
                        CollectiveOp::Tile(TileOp::Load(_, memory) | TileOp::Store(_, memory), _) => {
                            return Some(memory);
                        }
                        CollectiveOp::Matrix(op, _) => op,
                        _ => return None,
                    },
                    _ => return None,
                };
                match matrix {
                    MatrixOp::Load(_, memory, _)
                    | MatrixOp::Store(_, memory, _)
                    | MatrixOp::IsAligned(memory) => Some(memory),
                    _ => None,
                }
            }

            /// The blocks nested directly in this operation, a fold's included.
            pub fn $blocks(&$($mut)? self) -> SmallVec<[&$($mut)? Block; 2]> {
                match self {
                    Op::If { then, otherwise, .. } => {
                        smallvec![&$($mut)? **then, &$($mut)? **otherwise]
                    }
                    Op::Loop { body, .. } | Op::Scope { body, .. } => smallvec![&$($mut)? **body],
                    Op::Collective(collective) => match &$($mut)? collective.op {
                        CollectiveOp::Reduce(fold)
                        | CollectiveOp::InclusiveScan(fold)
                        | CollectiveOp::ExclusiveScan { fold, .. } => {
                            smallvec![&$($mut)? fold.combine]
                        }
                        _ => SmallVec::new(),
                    },
                    _ => SmallVec::new(),
                }
            }
        }

        impl Block {
            /// Calls `f` on every instruction in order, each before those nested in it.
            pub fn $visit(&$($mut)? self, f: &mut impl FnMut(&$($mut)? Inst)) {
                for inst in &$($mut)? self.insts {
                    f(inst);
                    for block in inst.op.$blocks() {
                        block.$visit(f);
                    }
                }
            }
        }
    };
    (@slice $value:expr,) => { std::slice::from_ref($value) };
    (@slice $value:expr, mut) => { std::slice::from_mut($value) };
}

visitors!(for_each_operand, blocks, visit, memory_ref,);
visitors!(for_each_operand_mut, blocks_mut, visit_mut, memory_mut, mut);

impl Op {
    /// The operands, but not those inside nested blocks.
    pub fn operands(&self) -> Values {
        let mut operands = Values::new();
        self.for_each_operand(|value| operands.push(*value));
        operands
    }

    /// Whether the result depends only on the operands and the item, and nothing else happens. An
    /// integer division is pure, but must stay behind the check of its divisor.
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Op::Const(_)
                | Op::Param(_)
                | Op::Id(_)
                | Op::Builtin(_)
                | Op::Unary(..)
                | Op::Binary(..)
                | Op::Compare(..)
                | Op::Select(..)
                | Op::Cast(_)
                | Op::Bitcast(_)
                | Op::Math(..)
        )
    }

    /// The memory that it names.
    pub fn memory(&self) -> Option<MemoryId> {
        self.memory_ref().copied()
    }

    /// The instruction on cooperative matrices that it is or will become, with its operands.
    pub fn matrix(&self) -> Option<(MatrixOp, &[Value])> {
        match self {
            Op::Native(Native::Matrix(op), operands) => Some((*op, operands)),
            Op::Collective(collective) => match &collective.op {
                CollectiveOp::Matrix(op, operands) => Some((*op, operands)),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Exit {
    /// The values that it passes on.
    pub fn values(&self) -> &[Value] {
        match self {
            Exit::Yield(values) | Exit::Break(_, values) | Exit::Continue(_, values) => values,
            Exit::Return | Exit::Unreachable => &[],
        }
    }

    /// The values that it passes on, to change.
    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Yield(values) | Exit::Break(_, values) | Exit::Continue(_, values) => values,
            Exit::Return | Exit::Unreachable => &mut [],
        }
    }
}

impl Function {
    /// For each value, the constant that it is, if it is one.
    pub fn constants(&self) -> Vec<Option<Constant>> {
        let mut constants = vec![None; self.values.len()];
        self.body.visit(&mut |inst| {
            if let Op::Const(constant) = inst.op {
                constants[inst.results[0].index()] = Some(constant);
            }
        });
        constants
    }
}

impl Function {
    /// The sums of a `U32` and a small constant, each with those two.
    pub fn displacements(&self) -> FxHashMap<Value, (Value, i32)> {
        let (constants, mut sums) = (self.constants(), FxHashMap::default());
        self.body.visit(&mut |inst| {
            if let Op::Binary(BinaryOp::Add, base, by) = inst.op
                && let Some(by) = constants[by.index()].filter(|by| by.ty == Scalar::U32)
                && (by.bits as i32).unsigned_abs() < MAX_DISPLACEMENT
            {
                sums.insert(inst.results[0], (base, by.bits as i32));
            }
        });
        sums
    }
}

impl Block {
    /// Whether `test` holds for any instruction, nested ones included.
    pub fn any(&self, test: &mut impl FnMut(&Inst) -> bool) -> bool {
        self.insts
            .iter()
            .any(|inst| test(inst) || inst.op.blocks().iter().any(|block| block.any(test)))
    }

    /// How many instructions it holds, nested ones included.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.visit(&mut |_| size += 1);
        size
    }

    /// Calls `f` on this block and every nested one, outer ones first.
    pub fn visit_blocks(&self, f: &mut impl FnMut(&Block)) {
        f(self);
        for inst in &self.insts {
            for block in inst.op.blocks() {
                block.visit_blocks(f);
            }
        }
    }

    /// Calls `f` on every nested block and then on this one, so `f` never sees what it has added.
    pub fn visit_blocks_mut(&mut self, f: &mut impl FnMut(&mut Block)) {
        for inst in &mut self.insts {
            for block in inst.op.blocks_mut() {
                block.visit_blocks_mut(f);
            }
        }
        f(self);
    }

    /// Replaces every use of a value, nested ones and exits included.
    pub fn map_uses(&mut self, map: &mut impl FnMut(Value) -> Value) {
        self.visit_blocks_mut(&mut |block| {
            for inst in &mut block.insts {
                inst.op.for_each_operand_mut(|value| *value = map(*value));
            }
            for value in block.exit.values_mut() {
                *value = map(*value);
            }
        });
    }
}
