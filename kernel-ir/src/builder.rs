//! Appending instructions to a function.

use smallvec::smallvec;

use crate::{
    BinaryOp, Block, CompareOp, Constant, Exit, Function, Id, Inst, Label, Location, MemoryId, Op,
    ParamId, Scalar, Type, UnaryOp, Value, Values, Var,
};

/// Collects instructions for a function whose tables it extends.
///
/// A nested block is built by a closure that returns its exit, so none is left open.
#[derive(Debug)]
pub struct Builder<'f> {
    /// The function. Its body is untouched until the caller assigns it.
    pub function: &'f mut Function,
    /// The line given to new instructions.
    pub location: Location,
    /// The instructions of the block being built.
    pub insts: Vec<Inst>,
}

impl<'f> Builder<'f> {
    /// Starts an empty block.
    pub fn new(function: &'f mut Function) -> Self {
        Self {
            location: function.location,
            function,
            insts: Vec::new(),
        }
    }

    /// Ends the block.
    pub fn finish(self, exit: Exit) -> Block {
        Block {
            params: Values::new(),
            insts: self.insts,
            exit,
        }
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The type of a value that is used as a number or a `bool`.
    pub fn scalar(&self, value: Value) -> Scalar {
        self.function.scalar(value)
    }

    /// The type of each of `values`.
    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// The [`scalar`](Self::scalar) of each of `values`.
    pub fn scalars(&self, values: &[Value]) -> Vec<Scalar> {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    /// A fresh value of each type.
    pub fn fresh(&mut self, types: &[Type]) -> Values {
        let fresh = |&ty: &Type| self.function.add_value(ty);
        types.iter().map(fresh).collect()
    }

    /// Appends `op` as the definition of `results`.
    pub fn define(&mut self, results: Values, op: Op) {
        self.insts.push(Inst {
            results,
            op,
            location: self.location,
        });
    }

    /// Appends `op`, with fresh results.
    pub fn push(&mut self, types: &[Type], op: Op) -> Values {
        let results = self.fresh(types);
        self.define(results.clone(), op);
        results
    }

    /// Appends `op`, with one result.
    pub fn value(&mut self, ty: impl Into<Type>, op: Op) -> Value {
        self.push(&[ty.into()], op)[0]
    }

    /// Appends `op`, with no result.
    pub fn effect(&mut self, op: Op) {
        self.define(Values::new(), op);
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.value(ty, Op::Const(Constant::new(ty, bits)))
    }

    /// The value of `ty` whose bits are all zero, for a place that needs a value but never reads it.
    pub fn zero(&mut self, ty: Type) -> Value {
        match ty {
            Type::Scalar(scalar) => self.constant(scalar, 0),
        }
    }

    /// A constant `Bool`.
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Scalar::Bool, value.into())
    }

    /// Reads a parameter.
    pub fn param(&mut self, param: ParamId) -> Value {
        self.value(self.function[param].ty, Op::Param(param))
    }

    /// Reads an id.
    pub fn id(&mut self, id: Id) -> Value {
        self.value(Scalar::U64, Op::Id(id))
    }

    /// Appends [`Op::Unary`].
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let ty = match op {
            UnaryOp::Neg | UnaryOp::Not | UnaryOp::ReverseBits => self.scalar(a),
            UnaryOp::CountOnes
            | UnaryOp::LeadingZeros
            | UnaryOp::TrailingZeros
            | UnaryOp::ToHalf => Scalar::U32,
            UnaryOp::FromHalf => Scalar::F32,
        };
        self.value(ty, Op::Unary(op, a))
    }

    /// Appends [`Op::Binary`].
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value(self.scalar(a), Op::Binary(op, a, b))
    }

    /// Appends [`Op::Binary`] with a constant on the right.
    pub fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.scalar(a), bits);
        self.binary(op, a, b)
    }

    /// Appends [`Op::Compare`].
    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.value(Scalar::Bool, Op::Compare(op, a, b))
    }

    /// Appends [`Op::Compare`] with a constant on the right.
    pub fn compare_with(&mut self, op: CompareOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.scalar(a), bits);
        self.compare(op, a, b)
    }

    /// Appends [`Op::Select`].
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.value(self.ty(yes), Op::Select(condition, yes, no))
    }

    /// `a as ty`, which is `a` itself if it has that type.
    pub fn cast(&mut self, ty: Scalar, a: Value) -> Value {
        if self.scalar(a) == ty {
            return a;
        }
        self.value(ty, Op::Cast(a))
    }

    /// The bits of `a` as `ty`, which is `a` itself if it has that type.
    pub fn bitcast(&mut self, ty: Scalar, a: Value) -> Value {
        if self.scalar(a) == ty {
            return a;
        }
        self.value(ty, Op::Bitcast(a))
    }

    /// Reads a variable.
    pub fn get(&mut self, var: Var) -> Value {
        self.value(self.function[var].ty, Op::Get(var))
    }

    /// Writes a variable.
    pub fn set(&mut self, var: Var, value: Value) {
        self.effect(Op::Set(var, value));
    }

    /// Reads one element.
    pub fn load(&mut self, ty: Scalar, memory: MemoryId, index: Value) -> Value {
        let op = Op::Load {
            memory,
            index,
            volatile: false,
        };
        self.value(ty, op)
    }

    /// Writes one element.
    pub fn store(&mut self, memory: MemoryId, index: Value, value: Value) {
        self.effect(Op::Store {
            memory,
            index,
            values: smallvec![value],
        });
    }

    /// Builds a block apart from the current one, to put in an operation.
    pub fn block(&mut self, params: Values, build: impl FnOnce(&mut Self) -> Exit) -> Block {
        let outer = std::mem::take(&mut self.insts);
        let location = self.location;
        let exit = build(self);
        self.location = location;
        Block {
            params,
            insts: std::mem::replace(&mut self.insts, outer),
            exit,
        }
    }

    /// Appends [`Op::If`], with results of the types that an arm yields.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Exit,
        otherwise: impl FnOnce(&mut Self) -> Exit,
    ) -> Values {
        let then = Box::new(self.block(Values::new(), then));
        let otherwise = Box::new(self.block(Values::new(), otherwise));
        let types = match (&then.exit, &otherwise.exit) {
            (Exit::Yield(values), _) | (_, Exit::Yield(values)) => self.types(values),
            _ => Vec::new(),
        };
        let op = Op::If {
            condition,
            then,
            otherwise,
        };
        self.push(&types, op)
    }

    /// Appends an [`Op::If`] with one arm and no results.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |b: &mut Self| {
            then(b);
            Exit::Yield(Values::new())
        };
        self.if_else(condition, then, |_| Exit::Yield(Values::new()));
    }

    /// Takes `exit` if `condition` holds.
    pub fn exit_if(&mut self, condition: Value, exit: Exit) {
        let stay = |_: &mut Self| Exit::Yield(Values::new());
        self.if_else(condition, |_| exit, stay);
    }

    /// Appends [`Op::Loop`]. `body` gets the label and the loop's parameters.
    pub fn repeat(
        &mut self,
        init: &[Value],
        results: &[Type],
        body: impl FnOnce(&mut Self, Label, &[Value]) -> Exit,
    ) -> Values {
        let label = self.function.add_label();
        let params = self.fresh(&self.types(init));
        let body = self.block(params.clone(), |b| body(b, label, &params));
        let op = Op::Loop {
            label,
            init: Values::from_slice(init),
            body: Box::new(body),
        };
        self.push(results, op)
    }

    /// Appends a loop whose counter, an unsigned `ty`, goes from 0 by `step` while it is below `end`.
    pub fn count(&mut self, ty: Scalar, end: u64, step: u64, body: impl FnOnce(&mut Self, Value)) {
        let start = self.constant(ty, 0);
        self.repeat(&[start], &[], |b, label, counter| {
            let done = b.compare_with(CompareOp::Ge, counter[0], end);
            b.exit_if(done, Exit::Break(label, Values::new()));
            body(b, counter[0]);
            let next = b.binary_with(BinaryOp::Add, counter[0], step);
            Exit::Continue(label, smallvec![next])
        });
    }

    /// Appends [`Op::Scope`]. `body` gets the label.
    pub fn scope(
        &mut self,
        results: &[Type],
        body: impl FnOnce(&mut Self, Label) -> Exit,
    ) -> Values {
        let label = self.function.add_label();
        let body = Box::new(self.block(Values::new(), |b| body(b, label)));
        self.push(results, Op::Scope { label, body })
    }
}

impl Function {
    /// Rebuilds the body. `rewrite` gets each instruction, after those nested in it, and appends it
    /// or its replacement. It may return values to use in place of the instruction's results.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&mut Builder<'_>, Inst) -> Option<Values>) {
        let mut body = self.take_body();
        let mut replaced: Vec<Value> = (0..self.values.len() as u32).map(Value).collect();
        body.visit_blocks_mut(&mut |block| {
            let mut builder = Builder::new(self);
            builder.insts.reserve(block.insts.len());
            for inst in std::mem::take(&mut block.insts) {
                builder.location = inst.location;
                let results = inst.results.clone();
                let values = rewrite(&mut builder, inst).unwrap_or_default();
                for (result, value) in results.into_iter().zip(values) {
                    replaced[result.index()] = value;
                }
            }
            block.insts = builder.insts;
        });
        body.map_uses(&mut |mut value| {
            while let Some(&next) = replaced.get(value.index()).filter(|&&v| v != value) {
                value = next;
            }
            value
        });
        self.body = body;
    }
}
