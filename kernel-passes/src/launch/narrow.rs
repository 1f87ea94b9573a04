//! Integer narrowing: computes in 32 bits, which is what a GPU's registers hold, whatever needs
//! only the low half of a 64-bit integer. It is a demanded-bits analysis with two widths.
//!
//! An index that is used is in bounds. In a memory of at most 2^32 elements it therefore equals its
//! own low half, and the low half of a sum or a product needs only the low halves of the operands.
//! The same goes for a value that is truncated, as the proof does where it fits. So this is exact
//! whatever wraps on the way. It follows values through branches and round loops.
//!
//! ```text
//! %a: u64 = mul %i %n   =>  %i32: u32 = cast %i
//! %b: u64 = add %a %j       %n32: u32 = cast %n
//! %x: f32 = load @x %b      %a: u32 = mul %i32 %n32
//!                           %j32: u32 = cast %j
//!                           %b: u32 = add %a %j32
//!                           %x: f32 = load @x %b
//! ```

use rustc_hash::FxHashMap;

use crate::optimize;
use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Exit, Function, Inst, Label, Op, Scalar, Space, UnaryOp,
    Value, Values,
};

/// Narrows every value whose high half has no use. An index into a buffer needs its high half,
/// unless `buffers`.
pub fn narrow_integers(function: &mut Function, buffers: bool) {
    optimize::construct_ssa(function);
    let mut demand = Demand {
        function,
        buffers,
        constants: function.constants(),
        inputs: vec![Values::new(); function.values.len()],
        narrow: vec![false; function.values.len()],
        whole: Vec::new(),
        labels: FxHashMap::default(),
    };
    demand.block(&function.body, &[]);
    while let Some(value) = demand.whole.pop() {
        if std::mem::take(&mut demand.narrow[value.index()]) {
            demand.whole.extend(&demand.inputs[value.index()]);
        }
    }
    let Demand { narrow, labels, .. } = demand;
    for (info, _) in function.values.iter_mut().zip(&narrow).filter(|it| *it.1) {
        info.ty = Scalar::U32.into();
    }
    let mut body = function.take_body();
    let mut rewriter = Rewriter {
        b: Builder::new(function),
        buffers,
        narrow,
        labels,
    };
    rewriter.block(&mut body, &[]);
    function.body = body;
}

/// For each label, the results that a `Break` gives and the parameters that a `Continue` does.
type Labels = FxHashMap<Label, [Values; 2]>;

fn receivers<'a>(exit: &Exit, labels: &'a Labels, yields: &'a [Value]) -> &'a [Value] {
    match exit {
        Exit::Break(label, _) => &labels[label][0],
        Exit::Continue(label, _) => &labels[label][1],
        _ => yields,
    }
}

/// The index of an access that needs only its low half.
fn short_index<'a>(function: &Function, op: &'a mut Op, buffers: bool) -> Option<&'a mut Value> {
    let is_short = buffers || !matches!(function[op.memory()?].space, Space::Global { .. });
    match op {
        Op::Load { index, .. } | Op::Store { index, .. } | Op::Atomic { index, .. } if is_short => {
            Some(index)
        }
        _ => None,
    }
}

struct Demand<'a> {
    function: &'a Function,
    buffers: bool,
    constants: Vec<Option<Constant>>,
    /// For each value, those of which it needs as many bits as it has itself.
    inputs: Vec<Values>,
    /// Whether each value has 64 bits, and could be computed in 32.
    narrow: Vec<bool>,
    /// The values whose high halves are used.
    whole: Vec<Value>,
    labels: Labels,
}

impl Demand<'_> {
    fn offer(&mut self, values: &[Value]) {
        for &value in values {
            self.narrow[value.index()] =
                matches!(self.function.scalar(value), Scalar::U64 | Scalar::I64);
        }
    }

    fn pass(&mut self, given: &[Value], receivers: &[Value]) {
        for (at, &value) in given.iter().enumerate() {
            match receivers.get(at) {
                Some(receiver) => self.inputs[receiver.index()].push(value),
                None => self.whole.push(value),
            }
        }
    }

    fn block(&mut self, block: &Block, yields: &[Value]) {
        block.insts.iter().for_each(|inst| self.inst(inst));
        let receivers: Values = receivers(&block.exit, &self.labels, yields).into();
        self.pass(block.exit.values(), &receivers);
    }

    fn inst(&mut self, inst: &Inst) {
        let mut operands = inst.op.operands();
        if let Op::Loop { label, body, .. } | Op::Scope { label, body } = &inst.op {
            (self.labels).insert(*label, [inst.results.clone(), body.params.clone()]);
            self.offer(&body.params);
            self.pass(&std::mem::take(&mut operands), &body.params);
        }
        let is_truncatable = self.is_truncatable(inst);
        if is_truncatable {
            self.offer(&inst.results);
        }
        for block in inst.op.blocks() {
            self.block(block, if is_truncatable { &inst.results } else { &[] });
        }
        if let (true, Some(result)) = (is_truncatable, inst.results.first()) {
            self.inputs[result.index()].extend(operands);
        } else {
            let has_index = inst.op.memory().is_some()
                && short_index(self.function, &mut inst.op.clone(), self.buffers).is_some();
            self.whole.extend(&operands[usize::from(has_index)..]);
        }
    }

    /// Whether the low half of each result needs no operand's high half.
    fn is_truncatable(&self, inst: &Inst) -> bool {
        use BinaryOp as B;
        match inst.op {
            Op::If { .. } | Op::Loop { .. } | Op::Scope { .. } | Op::Const(_) | Op::Select(..) => {
                true
            }
            Op::Unary(UnaryOp::Neg | UnaryOp::Not, _)
            | Op::Binary(B::Add | B::Sub | B::Mul | B::And | B::Or | B::Xor, ..) => true,
            Op::Binary(B::Shl, _, by) => self.constants[by.index()].is_some_and(|by| by.bits < 32),
            Op::Cast(a) | Op::Bitcast(a) => [a, inst.results[0]]
                .iter()
                .all(|&value| !self.function.scalar(value).is_float()),
            _ => false,
        }
    }
}

struct Rewriter<'f> {
    b: Builder<'f>,
    buffers: bool,
    /// Whether each value has become a `U32`.
    narrow: Vec<bool>,
    labels: Labels,
}

impl Rewriter<'_> {
    fn pass(&mut self, given: &mut [Value], receivers: &[Value]) {
        for (value, receiver) in given.iter_mut().zip(receivers) {
            if self.narrow[receiver.index()] {
                *value = self.b.cast(Scalar::U32, *value);
            }
        }
    }

    fn block(&mut self, block: &mut Block, yields: &[Value]) {
        let outer = std::mem::take(&mut self.b.insts);
        for mut inst in std::mem::take(&mut block.insts) {
            for nested in inst.op.blocks_mut() {
                self.block(nested, &inst.results);
            }
            self.b.location = inst.location;
            self.inst(&mut inst);
            self.b.insts.push(inst);
        }
        let receivers: Values = receivers(&block.exit, &self.labels, yields).into();
        self.pass(block.exit.values_mut(), &receivers);
        block.insts = std::mem::replace(&mut self.b.insts, outer);
    }

    fn inst(&mut self, inst: &mut Inst) {
        if let Some(index) = short_index(self.b.function, &mut inst.op, self.buffers) {
            *index = self.b.cast(Scalar::U32, *index);
        }
        let is_narrow = (inst.results.first()).is_some_and(|result| self.narrow[result.index()]);
        match &mut inst.op {
            Op::Loop { init, body, .. } => self.pass(init, &body.params),
            Op::If { .. } | Op::Cast(_) => {}
            _ if !is_narrow => {}
            Op::Const(constant) => *constant = Constant::new(Scalar::U32, constant.bits),
            &mut Op::Bitcast(a) => inst.op = Op::Cast(a),
            op => op.for_each_operand_mut(|value| {
                if self.b.scalar(*value) != Scalar::Bool {
                    *value = self.b.cast(Scalar::U32, *value);
                }
            }),
        }
    }
}
