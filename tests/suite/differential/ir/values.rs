//! Writes the expressions of a random kernel.
//!
//! Devices may differ in a NaN's bits, in the zero that `min` picks, in denormals and in the last
//! bit of a float division, so none of those reaches a result.

use lanefold_ir::message::Site;
use lanefold_ir::*;

use super::super::random::Random;
use super::generate::{Generator, INPUT, INPUT_WORDS, Known};

impl Generator {
    pub fn any_type(&mut self) -> Scalar {
        at_most(self.widest, self.random.pick(&Scalar::ALL))
    }

    pub fn number_type(&mut self) -> Scalar {
        at_most(self.widest, self.random.pick(&Scalar::ALL[1..]))
    }

    pub fn int_type(&mut self) -> Scalar {
        self.random.pick(&Scalar::ALL[1..9])
    }

    pub fn know(&mut self, b: &Builder, value: Value, uniform: bool) -> Known {
        let ty = b.scalar(value);
        self.values.push(Known { value, ty, uniform });
        Known { value, ty, uniform }
    }

    pub fn value(&mut self, b: &mut Builder, ty: Scalar) -> Value {
        self.operand(b, ty, 1).value
    }

    /// A value that the whole work-group shares.
    pub fn uniform_value(&mut self, b: &mut Builder, ty: Scalar) -> Known {
        let shared = |known: &&Known| known.uniform && known.ty.is_int();
        let shared: Vec<Known> = self.values.iter().filter(shared).copied().collect();
        let source = match self.random.below(3) {
            0 if !shared.is_empty() => self.random.recent(&shared).value,
            1 if !self.teams.is_empty() => b.id(Id::Group(Axis::Linear)),
            _ => b.param(ParamId(0)),
        };
        let shifted = b.binary_with(BinaryOp::Shr, source, self.random.pick(&[0, 0, 1, 2, 9]));
        let value = if ty == Scalar::Bool {
            let bit = b.binary_with(BinaryOp::And, shifted, 1);
            b.compare_with(CompareOp::Eq, bit, 0)
        } else {
            b.cast(ty, shifted)
        };
        self.know(b, value, true)
    }

    /// A condition that holds for few items.
    pub fn rare(&mut self, b: &mut Builder) -> Value {
        let (item, salt) = (b.id(Id::Global(Axis::Linear)), self.value(b, Scalar::U64));
        let mixed = b.binary(BinaryOp::Add, item, salt);
        let low = b.binary_with(BinaryOp::And, mixed, 15);
        b.compare_with(CompareOp::Eq, low, self.random.below(16) as u64)
    }

    /// The bits of `value` as a `U64`, with one pattern for every NaN.
    pub fn bits_of(&mut self, b: &mut Builder, mut value: Value) -> Value {
        let ty = b.scalar(value);
        if ty.is_float() {
            let nan = b.compare(CompareOp::Ne, value, value);
            let (bits, pattern) = (
                b.bitcast(ty.unsigned(), value),
                b.constant(ty.unsigned(), 1),
            );
            value = b.select(nan, pattern, bits);
        }
        b.cast(Scalar::U64, value)
    }

    /// An index below `len`, or else one that has been checked.
    pub fn index(&mut self, b: &mut Builder, len: u64) -> Value {
        if self.random.percent(35) {
            return b.constant(Scalar::U64, self.random.below(len as usize) as u64);
        }
        let any = self.value(b, Scalar::U64);
        let index = match self.random.below(8) {
            0 => b.binary_with(BinaryOp::Rem, any, len + 1),
            1 | 2 => b.binary_with(BinaryOp::Min, any, len - 1),
            _ => b.binary_with(BinaryOp::Rem, any, len),
        };
        let holds = b.compare_with(CompareOp::Lt, index, len);
        check(b, holds, &[index]);
        index
    }

    fn id(&mut self, b: &mut Builder) -> Known {
        let axis = Axis::Index(self.random.below(self.rank) as u8);
        let axis = self.random.pick(&[axis, Axis::Linear]);
        let ids = [
            (Id::Global(axis), false),
            (Id::Global(Axis::Linear), false),
            (Id::GlobalRange(axis), true),
            (Id::Local(axis), false),
            (Id::Local(Axis::Linear), false),
            (Id::Group(axis), true),
            (Id::GroupRange(axis), true),
            (Id::GroupMembers, true),
            (Id::SubgroupMembers, false),
        ];
        let (id, uniform) = self
            .random
            .pick(&ids[..if self.teams.is_empty() { 3 } else { 9 }]);
        let value = b.id(id);
        self.know(b, value, uniform)
    }

    /// A checked read of `input`, at an index that the planner may or may not prove.
    fn input(&mut self, b: &mut Builder, ty: Scalar) -> Value {
        let (id, len) = (self.id(b).value, b.param(ParamId(1)));
        let scaled = b.binary_with(BinaryOp::Mul, id, self.random.pick(&[1, 1, 1, 2]));
        let moved = b.binary_with(
            BinaryOp::Add,
            scaled,
            self.random.pick(&[0, 1, 5, 9, 30, !0]),
        );
        let index = match self.random.below(8) {
            0 => moved,
            1 | 2 => b.binary(BinaryOp::Rem, moved, len),
            3 => b.binary_with(BinaryOp::Min, moved, INPUT_WORDS - 1),
            _ => b.binary_with(BinaryOp::And, moved, INPUT_WORDS - 1),
        };
        let holds = b.compare(CompareOp::Lt, index, len);
        check(b, holds, &[len, index]);
        let word = b.load(Scalar::U64, INPUT, index);
        match ty {
            Scalar::Bool => b.compare_with(CompareOp::Lt, word, 10),
            Scalar::F32 | Scalar::F64 => {
                let bits = match self.widest {
                    Scalar::F64 => word,
                    _ => {
                        let high = b.binary_with(BinaryOp::Shr, word, 32);
                        b.cast(Scalar::U32, high)
                    }
                };
                let wide = b.bitcast(self.widest, bits);
                let value = b.cast(ty, wide);
                no_denormal(b, value)
            }
            _ => b.cast(ty, word),
        }
    }

    /// A value in scope, or a new one.
    fn operand(&mut self, b: &mut Builder, ty: Scalar, depth: usize) -> Known {
        let known: Vec<Known> = self.values.iter().filter(|k| k.ty == ty).copied().collect();
        if !known.is_empty() && self.random.percent(55) {
            return self.random.recent(&known);
        }
        if depth > 0 && self.random.percent(50) {
            return self.compute(b, ty, depth - 1);
        }
        let vars = self
            .vars
            .iter()
            .filter(|&&var| b.function[var].ty.scalar() == ty);
        let vars: Vec<Var> = vars.copied().collect();
        let arrays: Vec<_> = self.arrays.iter().filter(|a| a.1 == ty).copied().collect();
        let (value, uniform) = match self.random.below(10) {
            0..4 if !vars.is_empty() => (b.get(self.random.pick(&vars)), false),
            2..6 if !arrays.is_empty() && depth > 0 => {
                let (memory, _, len) = self.random.pick(&arrays);
                let index = self.index(b, len);
                (b.load(ty, memory, index), false)
            }
            4..8 => (b.value(ty, Op::Const(constant(&mut self.random, ty))), true),
            8 if ty != Scalar::Bool => {
                let id = self.id(b);
                (b.cast(ty, id.value), id.uniform)
            }
            _ => (self.input(b, ty), false),
        };
        self.know(b, value, uniform)
    }

    /// A new operation, on operands up to `depth` operations deep.
    pub fn compute(&mut self, b: &mut Builder, ty: Scalar, depth: usize) -> Known {
        let mut uniform = true;
        let mut take = |g: &mut Self, b: &mut Builder, ty| {
            let known = g.operand(b, ty, depth);
            uniform &= known.uniform;
            known.value
        };
        let value = match self.random.below(10) {
            0 => {
                let [c, x, y] = [Scalar::Bool, ty, ty].map(|ty| take(self, b, ty));
                b.select(c, x, y)
            }
            1..=7 if ty == Scalar::Bool => {
                use CompareOp::*;
                let of = self.any_type();
                let [x, y] = [of, of].map(|ty| take(self, b, ty));
                b.compare(self.random.pick(&[Eq, Ne, Lt, Le, Gt, Ge, Lt, Gt]), x, y)
            }
            1 | 2 => {
                let from = self.any_type();
                let x = take(self, b, from);
                self.convert(b, ty, x)
            }
            _ => {
                let [x, y] = [ty, ty].map(|ty| take(self, b, ty));
                match ty {
                    Scalar::Bool => {
                        let op = self
                            .random
                            .pick(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]);
                        let not = b.unary(UnaryOp::Not, y);
                        b.binary(op, x, self.random.pick(&[y, not]))
                    }
                    Scalar::F32 | Scalar::F64 => self.float(b, x, y),
                    _ => integer(&mut self.random, b, x, y),
                }
            }
        };
        self.know(b, value, uniform)
    }

    fn convert(&mut self, b: &mut Builder, ty: Scalar, x: Value) -> Value {
        let from = b.scalar(x);
        if from.is_float() && ty.is_int() && self.random.percent(25) {
            let bits = self.bits_of(b, x);
            return b.cast(ty, bits);
        }
        let value = match from.bits() == ty.bits() && from.is_int() && self.random.percent(30) {
            true => b.bitcast(ty, x),
            false => b.cast(ty, x),
        };
        if ty.is_float() {
            no_denormal(b, value)
        } else {
            value
        }
    }

    fn float(&mut self, b: &mut Builder, x: Value, y: Value) -> Value {
        use {BinaryOp::*, MathOp::*};
        let value = match self.random.below(8) {
            0 => return b.unary(UnaryOp::Neg, x),
            1 => {
                let op = self
                    .random
                    .pick(&[Abs, Floor, Ceil, Trunc, Round, RoundTiesEven]);
                return b.value(b.scalar(x), Op::Math(op, [x][..].into()));
            }
            2 => {
                let value = b.binary(self.random.pick(&[Min, Max]), x, y);
                return no_negative_zero(b, value);
            }
            3 | 4 => {
                let product = b.binary(Mul, x, y);
                b.binary(self.random.pick(&[Add, Sub]), product, x)
            }
            _ => b.binary(self.random.pick(&[Add, Sub, Mul]), x, y),
        };
        no_denormal(b, value)
    }
}

/// `ty`, or the float `widest` in place of `F64`.
pub fn at_most(widest: Scalar, ty: Scalar) -> Scalar {
    if ty == Scalar::F64 { widest } else { ty }
}

pub fn constant(random: &mut Random, ty: Scalar) -> Constant {
    match ty.is_float() {
        true => Constant::float(ty, random.float()),
        false => Constant::new(ty, random.word()),
    }
}

pub fn check(b: &mut Builder, holds: Value, args: &[Value]) {
    let text = format!("check {} failed", b.function.sites.len());
    let site = b.function.add_site(Site::text(b.location, text));
    let args = args.into();
    b.effect(Op::Check { holds, site, args });
}

/// An operation on two integers of one type, or on `x` and a constant.
pub fn integer(random: &mut Random, b: &mut Builder, x: Value, mut y: Value) -> Value {
    use {BinaryOp::*, UnaryOp::*};
    let ty = b.scalar(x);
    if random.percent(15) {
        let ops = [
            Neg,
            Not,
            ReverseBits,
            CountOnes,
            LeadingZeros,
            TrailingZeros,
        ];
        let value = b.unary(random.pick(&ops), x);
        return b.cast(ty, value);
    }
    if random.percent(35) {
        y = b.value(ty, Op::Const(constant(random, ty)));
    }
    let ops = [
        Add, Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr,
    ];
    let op = random.pick(&ops);
    if matches!(op, Div | Rem) {
        let zero = b.compare_with(CompareOp::Eq, y, 0);
        let least = b.compare_with(CompareOp::Eq, x, 1 << (ty.bits() - 1));
        let minus_one = b.compare_with(CompareOp::Eq, y, !0);
        let overflows = b.binary(And, least, minus_one);
        let traps = b.binary(Or, zero, overflows);
        let (fine, three) = (b.unary(Not, traps), b.constant(ty, 3));
        match random.below(8) {
            0 => check(b, fine, &[]),
            1..=3 => {
                let divide = |b: &mut Builder| Exit::Yield([b.binary(op, x, y)][..].into());
                return b.if_else(fine, divide, |_| Exit::Yield([x][..].into()))[0];
            }
            _ => y = b.select(traps, three, y),
        }
    }
    b.binary(op, x, y)
}

/// `x`, or a zero of its sign if a product of two such could be denormal.
fn no_denormal(b: &mut Builder, x: Value) -> Value {
    let ty = b.scalar(x);
    let size = b.value(ty, Op::Math(MathOp::Abs, [x][..].into()));
    let tiny = b.compare_with(CompareOp::Lt, size, Constant::float(ty, 1e-12).bits);
    let zero = b.binary_with(BinaryOp::Mul, x, 0);
    b.select(tiny, zero, x)
}

pub fn no_negative_zero(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(b.scalar(x).unsigned(), x);
    let is_negative_zero = b.compare_with(CompareOp::Eq, bits, 1 << (b.scalar(x).bits() - 1));
    let zero = b.constant(b.scalar(x), 0);
    b.select(is_negative_zero, zero, x)
}
