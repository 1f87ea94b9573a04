//! What a short kernel computes between its loads and its stores.

use lanefold_ir::BinaryOp::*;
use lanefold_ir::*;

use super::super::values::{check, integer};
use super::Writer;
use super::arrays::number;

impl Writer {
    /// Brings one more value into scope, or has an effect. Control flow nests `depth` deep.
    pub fn step(&mut self, b: &mut Builder, depth: usize) {
        b.location.line += 1;
        let x = self.random.recent(&self.values);
        let value = match self.random.below(if depth > 0 { 40 } else { 32 }) {
            0..18 => self.arithmetic(b, x),
            18..21 => {
                let (condition, y) = (self.condition(b), self.operand(b, b.scalar(x)));
                b.select(condition, x, y)
            }
            21..24 => b.cast(self.any_type(), x),
            24..26 => {
                let id = self.id(b);
                let id = b.cast(b.scalar(x), id);
                b.binary(self.random.pick(&[Add, Mul]), x, id)
            }
            26..29 => {
                let input = self.random.pick(&self.inputs);
                return self.read(b, &input);
            }
            29 => self.look_up(b, x),
            30 => {
                let (key, rare) = (b.cast(Scalar::U16, x), self.random.pick(&[7, 12345, 54321]));
                let holds = b.compare_with(CompareOp::Ne, key, rare);
                return check(b, holds, &[x]);
            }
            31 if self.random.percent(40) => return self.count(b),
            31 => {
                let output = self.random.pick(&self.outputs);
                return self.write(b, &output, false);
            }
            32..36 => self.branch(b, b.scalar(x), depth - 1),
            _ => self.repeat(b, x, depth - 1),
        };
        self.values.push(value);
    }

    fn id(&mut self, b: &mut Builder) -> Value {
        let axis = Axis::Index(self.random.pick(&self.axes) as u8);
        let axis = self.random.pick(&[axis, Axis::Linear]);
        let ids = [Id::Global, Id::GlobalRange, Id::Local, Id::Group];
        b.id(self.random.pick(&ids[..if self.grouped { 4 } else { 2 }])(
            axis,
        ))
    }

    /// A value in scope as a `ty`, a constant or an argument.
    pub fn operand(&mut self, b: &mut Builder, ty: Scalar) -> Value {
        let fixed = number(&mut self.random, ty);
        match self.random.below(10) {
            0 => b.value(ty, Op::Const(fixed)),
            1 => self.argument(b, fixed),
            _ => b.cast(ty, self.random.recent(&self.values)),
        }
    }

    pub fn condition(&mut self, b: &mut Builder) -> Value {
        use CompareOp::*;
        let x = self.random.recent(&self.values);
        match self.random.below(10) {
            0 => self.past_a_bound(b),
            1 => {
                let switch = Constant::bool(self.random.percent(50));
                self.argument(b, switch)
            }
            2..5 if b.scalar(x).is_int() => {
                let bit = b.binary_with(And, x, self.random.pick(&[1, 2, 4]));
                b.compare_with(self.random.pick(&[Eq, Ne]), bit, 0)
            }
            2..7 => b.compare_with(self.random.pick(&[Lt, Gt, Eq, Ge]), x, 0),
            _ => {
                let y = self.operand(b, b.scalar(x));
                b.compare(self.random.pick(&[Lt, Le, Gt, Ge, Eq, Ne]), x, y)
            }
        }
    }

    pub fn arithmetic(&mut self, b: &mut Builder, x: Value) -> Value {
        let y = self.operand(b, b.scalar(x));
        self.operation(b, x, y)
    }

    /// An operation on `x`, and perhaps `y`, whose result every device gives exactly.
    pub fn operation(&mut self, b: &mut Builder, x: Value, y: Value) -> Value {
        use MathOp::*;
        let ty = b.scalar(x);
        match self.random.below(12) {
            // The absolute value and the lesser, as a branch-free `if`.
            0 | 1 => {
                let (zero, negative) = (b.constant(ty, 0), b.unary(UnaryOp::Neg, x));
                let (than, yes, no) =
                    self.random
                        .pick(&[(zero, negative, x), (y, x, y), (y, y, x)]);
                let less = b.compare(CompareOp::Lt, x, than);
                b.select(less, yes, no)
            }
            _ if ty.is_int() => integer(&mut self.random, b, x, y),
            2..5 => {
                let op = self
                    .random
                    .pick(&[Abs, Abs, Floor, Ceil, Trunc, Round, RoundTiesEven]);
                b.value(ty, Op::Math(op, [x][..].into()))
            }
            5 if self.random.percent(30) => b.value(ty, Op::Math(MulAdd, [x, y, x][..].into())),
            5 => b.unary(UnaryOp::Neg, x),
            _ => b.binary(self.random.pick(&[Add, Add, Sub, Mul, Mul, Min, Max]), x, y),
        }
    }

    /// A function of a float whose last bits may differ between devices.
    pub fn inexact(&mut self, b: &mut Builder, x: Value) -> Value {
        use MathOp::*;
        if self.random.percent(35) {
            let y = self.operand(b, b.scalar(x));
            // Either zero may come from `min`, and the sum makes both positive.
            let y = b.binary_with(Add, y, 0);
            return b.binary(Div, x, y);
        }
        let op = self.random.pick(&[Sqrt, Sqrt, Sqrt, Exp, Ln, Sin, Tanh]);
        b.value(b.scalar(x), Op::Math(op, [x][..].into()))
    }

    /// The element at `key` of a constant table, or of a local array.
    fn look_up(&mut self, b: &mut Builder, key: Value) -> Value {
        let (element, len) = (self.any_type(), self.random.pick(&[2, 3, 4, 8]));
        let data = (0..len)
            .map(|_| number(&mut self.random, element).bits)
            .collect();
        let private = self.random.percent(50);
        let space = match private {
            true => Space::Private { element, len },
            false => Space::Constant { element, data },
        };
        let name = format!("table{}", b.function.memories.len());
        let memory = b.function.add_memory(Memory { name, space });
        for index in (0..len).filter(|_| private) {
            let (index, value) = (b.constant(Scalar::U64, index), self.operand(b, element));
            b.store(memory, index, value);
        }
        let key = b.cast(Scalar::U64, key);
        let index = b.binary_with(Rem, key, len);
        b.load(element, memory, index)
    }

    /// A few steps, and the last value of them as a `ty`.
    fn steps(&mut self, b: &mut Builder, ty: Scalar, depth: usize) -> Value {
        for _ in 0..self.random.below(3) {
            self.step(b, depth);
        }
        match self.random.percent(75) {
            true => b.cast(ty, *self.values.last().unwrap()),
            false => self.operand(b, ty),
        }
    }

    fn branch(&mut self, b: &mut Builder, ty: Scalar, depth: usize) -> Value {
        let condition = self.condition(b);
        let [then, otherwise] = [(); 2].map(|()| {
            let arm = |b: &mut Builder| {
                Exit::Yield([self.scoped(|this| this.steps(b, ty, depth))][..].into())
            };
            Box::new(b.block(Values::new(), arm))
        });
        b.value(
            ty,
            Op::If {
                condition,
                then,
                otherwise,
            },
        )
    }

    /// A fold over a window of an input, or over nothing, which may end early.
    fn repeat(&mut self, b: &mut Builder, start: Value, depth: usize) -> Value {
        let (ty, counter) = (
            b.scalar(start),
            self.random
                .pick(&[Scalar::U64, Scalar::U64, Scalar::U32, Scalar::I32]),
        );
        let most = if depth > 0 {
            self.random.pick(&[2, 3, 4, 9, 19])
        } else {
            3
        };
        let bound = match self.random.below(3) {
            0 => b.constant(counter, most),
            1 => self.argument(b, Constant::new(counter, most)),
            _ => {
                let any = self.operand(b, counter);
                let bound = b.binary_with(Rem, any, most + 1);
                b.binary_with(Add, bound, self.random.below(2) as u64)
            }
        };
        let zero = b.constant(counter, 0);
        b.repeat(&[zero, start], &[ty.into()], |b, label, params| {
            let (turn, state) = (params[0], params[1]);
            let leave = Exit::Break(label, [state][..].into());
            let done = b.compare(CompareOp::Ge, turn, bound);
            b.exit_if(done, leave.clone());
            let next = self.scoped(|this| {
                this.turn(b, turn, state);
                if this.random.percent(15) {
                    let found = this.condition(b);
                    b.exit_if(found, leave);
                }
                let term = this.steps(b, ty, depth);
                if this.random.percent(30) {
                    let keeps = this.condition(b);
                    return b.select(keeps, state, term);
                }
                b.binary(this.random.pick(&[Add, Add, Min, Max]), state, term)
            });
            Exit::Continue(label, [b.binary_with(Add, turn, 1), next][..].into())
        })[0]
    }

    /// Brings into scope what a turn of a loop works on.
    fn turn(&mut self, b: &mut Builder, turn: Value, state: Value) {
        // A float that fed its own product could become denormal.
        if b.scalar(state).is_int() {
            self.values.push(state);
        }
        if self.random.percent(30) {
            return self.values.push(turn);
        }
        let input = self.random.pick(&self.inputs);
        let (mut at, turn) = (input.own(b), b.cast(Scalar::U64, turn));
        let axis = self.random.below(at.len());
        at[axis] = match self.random.percent(50) {
            true => b.binary(Add, at[axis], turn),
            false => turn,
        };
        if self.random.percent(65) {
            at[axis] = self.confine(b, &input, axis, at[axis]);
        }
        self.fetch(b, &input, &at);
    }
}
