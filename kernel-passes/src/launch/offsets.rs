//! Reassociates each 32-bit index into three parts: one that varies, one that is the same for the
//! whole launch, and a constant.
//!
//! The accesses of a stencil or of an unrolled loop then share the part that varies, and a back end
//! can put the constant in the instruction. A driver cannot do this itself, since it must allow
//! for a sum that wraps.
//!
//! ```text
//! %down: u32 = add %y %one    =>  %row: u32 = mul %y %n
//! %row: u32 = mul %down %n        %here: u32 = add %row %x
//! %right: u32 = add %x %two       %below: u32 = add %here %n
//! %at: u32 = add %row %right      %at: u32 = add %below %two
//! %v: f32 = load @u %at           %v: f32 = load @u %at
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use lanefold_ir::{BinaryOp, Block, Builder, Exit, Function, Op, Scalar, Space, UnaryOp, Value};

/// A sum of `U32`s, which wraps.
#[derive(Clone, Copy, Default)]
struct Parts {
    varying: Option<Value>,
    uniform: Option<Value>,
    constant: u32,
}

/// Rewrites the indices into buffers and shared memory. The function must be simplified, and is left so.
pub fn split_offsets(function: &mut Function) {
    let mut body = function.take_body();
    let mut splitter = Splitter {
        b: Builder::new(function),
        parts: FxHashMap::default(),
    };
    splitter.block(&mut body);
    function.body = body;
    crate::optimize::simplify(function);
    speculate_indices(function);
    crate::optimize::simplify(function);
}

/// Moves the sums and products behind indices out of branches, so that several branches can share
/// them.
fn speculate_indices(function: &mut Function) {
    let mut feeds_index = FxHashSet::default();
    let mut all = Vec::new();
    function.body.visit(&mut |inst| match inst.op {
        Op::Load { index, .. } | Op::Store { index, .. } => feeds_index.extend([index]),
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) | Op::Cast(_)
            if function.scalar(inst.results[0]) == Scalar::U32 =>
        {
            all.push((inst.results[0], inst.op.operands()));
        }
        _ => {}
    });
    let mut movable = FxHashSet::default();
    for (result, operands) in all.into_iter().rev() {
        if feeds_index.contains(&result) {
            movable.insert(result);
            feeds_index.extend(operands);
        }
    }
    function.rewrite(|b, mut inst| {
        if let Op::If {
            then, otherwise, ..
        } = &mut inst.op
        {
            for arm in [then, otherwise]
                .into_iter()
                .filter(|arm| matches!(arm.exit, Exit::Yield(_)))
            {
                let mut staying = FxHashSet::default();
                b.insts.extend(arm.insts.extract_if(.., |inst| {
                    let moves = inst.results.first().is_some_and(|it| movable.contains(it))
                        && !inst.op.operands().iter().any(|it| staying.contains(it));
                    staying.extend(inst.results.iter().copied().filter(|_| !moves));
                    moves
                }));
            }
        }
        b.insts.push(inst);
        None
    });
}

struct Splitter<'f> {
    b: Builder<'f>,
    parts: FxHashMap<Value, Parts>,
}

impl Splitter<'_> {
    fn block(&mut self, block: &mut Block) {
        let outer = std::mem::take(&mut self.b.insts);
        for mut inst in std::mem::take(&mut block.insts) {
            (inst.op.blocks_mut().into_iter()).for_each(|nested| self.block(nested));
            self.b.location = inst.location;
            if let Op::Load { memory, index, .. }
            | Op::Store { memory, index, .. }
            | Op::Atomic { memory, index, .. } = &mut inst.op
                && !matches!(self.b.function[*memory].space, Space::Private { .. })
                && self.b.scalar(*index) == Scalar::U32
            {
                *index = self.sum(self.parts(*index));
            }
            let pure = inst
                .op
                .is_pure()
                .then(|| (inst.op.clone(), inst.results[0]));
            self.b.insts.push(inst);
            if let Some((op, result)) = pure
                && let Some(parts) = self.split(&op, result)
            {
                self.parts.insert(result, parts);
            }
        }
        block.insts = std::mem::replace(&mut self.b.insts, outer);
    }

    fn parts(&self, value: Value) -> Parts {
        let whole = Parts {
            varying: Some(value),
            ..Parts::default()
        };
        self.parts.get(&value).copied().unwrap_or(whole)
    }

    fn sum(&mut self, parts: Parts) -> Value {
        let constant = self.b.constant(Scalar::U32, parts.constant.into());
        match self.combine(BinaryOp::Add, parts.varying, parts.uniform) {
            Some(base) => self.b.binary(BinaryOp::Add, base, constant),
            None => constant,
        }
    }

    /// `x + y` or `x - y`, where `None` stands for 0.
    fn combine(&mut self, op: BinaryOp, x: Option<Value>, y: Option<Value>) -> Option<Value> {
        let [x, y] = [x, y].map(|value| Some(self.b.cast(Scalar::U32, value?)));
        match (x, y) {
            (Some(x), Some(y)) => Some(self.b.binary(op, x, y)),
            (None, Some(y)) if op == BinaryOp::Sub => Some(self.b.unary(UnaryOp::Neg, y)),
            _ => x.or(y),
        }
    }

    fn times(&mut self, x: Option<Value>, factor: Value) -> Option<Value> {
        let x = self.b.cast(Scalar::U32, x?);
        Some(self.b.binary(BinaryOp::Mul, x, factor))
    }

    /// `parts * factor`, for a factor that does not vary.
    fn scale(&mut self, parts: Parts, by: Parts) -> Parts {
        let factor = self.sum(by);
        let mut uniform = self.times(parts.uniform, factor);
        let mut constant = parts.constant.wrapping_mul(by.constant);
        if by.uniform.is_some() && parts.constant != 0 {
            let more = (self.b).binary_with(BinaryOp::Mul, factor, parts.constant.into());
            (uniform, constant) = (self.combine(BinaryOp::Add, uniform, Some(more)), 0);
        }
        Parts {
            varying: self.times(parts.varying, factor),
            uniform,
            constant,
        }
    }

    /// The parts of a pure operation's result, unless all of it varies.
    fn split(&mut self, op: &Op, result: Value) -> Option<Parts> {
        let is_word = |ty: Scalar| matches!(ty, Scalar::U32 | Scalar::I32);
        let is_fixed = |value: &Value| self.parts(*value).varying.is_none();
        let is_uniform =
            !matches!(op, Op::Builtin(_) | Op::Id(_)) && op.operands().iter().all(is_fixed);
        let number = |constant: u64| Parts {
            constant: constant as u32,
            ..Parts::default()
        };
        let uniform = is_uniform.then_some(Parts {
            uniform: Some(result),
            ..Parts::default()
        });
        if !is_word(self.b.scalar(result)) {
            return uniform;
        }
        Some(match *op {
            Op::Const(constant) => number(constant.bits),
            Op::Cast(a) | Op::Bitcast(a) if is_word(self.b.scalar(a)) => self.parts(a),
            Op::Binary(op, x, y) => match (op, self.parts(x), self.parts(y)) {
                (BinaryOp::Add | BinaryOp::Sub, x, y) => Parts {
                    varying: self.combine(op, x.varying, y.varying),
                    uniform: self.combine(op, x.uniform, y.uniform),
                    constant: match op {
                        BinaryOp::Add => x.constant.wrapping_add(y.constant),
                        _ => x.constant.wrapping_sub(y.constant),
                    },
                },
                (BinaryOp::Mul, x, y) if y.varying.is_none() => self.scale(x, y),
                (BinaryOp::Mul, x, y) if x.varying.is_none() => self.scale(y, x),
                (BinaryOp::Shl, x, y) if y.varying.or(y.uniform).is_none() => {
                    self.scale(x, number(1 << (y.constant % 32)))
                }
                _ => return uniform,
            },
            _ => return uniform,
        })
    }
}
