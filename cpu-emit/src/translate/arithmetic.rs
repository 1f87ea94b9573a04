//! Pure operations. Most are the same instruction on a scalar and on a vector.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, types};
use lanefold_ir::{BinaryOp, CompareOp, MathOp, Op, Scalar, UnaryOp, Value};
use smallvec::smallvec;

use super::lanes::{scalar_type, vector_type};
use super::{Reg, Regs, Translator};

impl Translator<'_> {
    /// The registers of `result`, which `op` defines.
    pub(super) fn pure(&mut self, op: &Op, result: Value) -> Regs {
        let ty = self.function.scalar(result);
        let shorter = self.combined(op, ty);
        let op = shorter.as_ref().unwrap_or(op);
        if let Some((value, by)) = self.as_shift(op, ty) {
            let regs = self.shaped_as(value, result);
            let by = self.int(types::I32, by.into());
            return (regs
                .into_iter()
                .map(|a| self.binary(BinaryOp::Shl, ty, a, by)))
            .collect();
        }
        let operands = op.operands();
        if self.analysis.shape(result).is_linear() {
            if let Some((value, by)) = self.as_rotation(op, ty) {
                let value = self.first(value);
                return smallvec![self.pos.ins().rotl_imm_u(value, by)];
            }
            let regs: Regs = operands.iter().map(|&it| self.first(it)).collect();
            return smallvec![self.apply(op, ty, &regs)];
        }
        let by_lane = self.analysis.goes_lane_by_lane(op, ty);
        match *op {
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, b) if ty.is_int() => {
                self.divide_vectors(op, a, b)
            }
            _ if by_lane => self.assemble(ty, |this, lane| {
                let regs: Regs = operands.iter().map(|&it| this.lane(it, lane)).collect();
                this.apply(op, ty, &regs)
            }),
            Op::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), a, by) => {
                let (regs, by) = (self.vector(a), self.first(by));
                regs.into_iter()
                    .map(|a| self.binary(op, ty, a, by))
                    .collect()
            }
            Op::Compare(op, a, b) => self.compare_vectors(op, a, b),
            Op::Select(condition, a, b) => {
                let [mask, a, b] = [condition, a, b].map(|it| self.vector(it));
                self.blend(&mask, &a, &b)
            }
            Op::Cast(a) => {
                let regs = self.vector(a);
                self.cast_vectors(self.function.scalar(a), ty, &regs)
            }
            _ => {
                let all: Vec<Regs> = operands.iter().map(|&it| self.vector(it)).collect();
                let count = self.vectors(ty);
                let part =
                    |at: usize| self.apply(op, ty, &Regs::from_iter(all.iter().map(|it| it[at])));
                (0..count).map(part).collect()
            }
        }
    }

    /// With `fast_math`, the multiply-add that a sum is.
    fn combined(&self, op: &Op, ty: Scalar) -> Option<Op> {
        let fuses = ty.is_float() && self.function.attributes.fast_math && self.host.has_fma();
        let (true, &Op::Binary(BinaryOp::Add, a, b)) = (fuses, op) else {
            return None;
        };
        let fused = |(product, addend): (Value, Value)| match self.definitions[product.index()]? {
            &Op::Binary(BinaryOp::Mul, x, y) => {
                Some(Op::Math(MathOp::MulAdd, smallvec![x, y, addend]))
            }
            _ => None,
        };
        [(a, b), (b, a)].into_iter().find_map(fused)
    }

    /// The integer that `op` multiplies by a power of two, and its exponent.
    fn as_shift(&self, op: &Op, ty: Scalar) -> Option<(Value, u32)> {
        let (true, &Op::Binary(BinaryOp::Mul, a, b)) = (ty.is_int(), op) else {
            return None;
        };
        let factor = self.analysis.constants[b.index()]?.bits;
        factor.is_power_of_two().then(|| (a, factor.ilog2()))
    }

    /// The value that `op` rotates to the left, and by how much.
    fn as_rotation(&self, op: &Op, ty: Scalar) -> Option<(Value, i64)> {
        let &Op::Binary(BinaryOp::Or, a, b) = op else {
            return None;
        };
        let shift = |value: Value, wanted: BinaryOp| match *self.definitions[value.index()]? {
            Op::Binary(op, of, by) if op == wanted => {
                Some((of, self.analysis.constants[by.index()]?.bits))
            }
            _ => None,
        };
        let rotation = |(a, b): (Value, Value)| {
            let ((value, left), (same, right)) =
                (shift(a, BinaryOp::Shl)?, shift(b, BinaryOp::Shr)?);
            let is_whole =
                matches!(ty, Scalar::U32 | Scalar::U64) && left + right == ty.bits().into();
            (value == same && is_whole).then_some((value, left as i64))
        };
        [(a, b), (b, a)].into_iter().find_map(rotation)
    }

    /// `op` on scalars. If it keeps the layout of its lanes, it also takes one vector of each operand.
    fn apply(&mut self, op: &Op, ty: Scalar, regs: &[Reg]) -> Reg {
        match *op {
            Op::Const(constant) => self.constant(scalar_type(ty), constant),
            Op::Param(param) => self.params[param.index()],
            Op::Builtin(id) => self.builtin(id, ty),
            Op::Unary(op, _) => self.unary(op, ty, regs[0]),
            Op::Binary(op, ..) => self.binary(op, ty, regs[0], regs[1]),
            Op::Compare(op, a, _) => self.compare(op, self.function.scalar(a), regs[0], regs[1]),
            Op::Select(..) => self.pos.ins().select(regs[0], regs[1], regs[2]),
            Op::Cast(a) => self.cast(self.function.scalar(a), ty, regs[0]),
            Op::Bitcast(_) => {
                let is_vector = self.type_of(regs[0]).is_vector();
                let to = if is_vector {
                    vector_type(ty)
                } else {
                    scalar_type(ty)
                };
                let bits = self.reinterpret(to, regs[0]);
                self.wrap(ty, bits)
            }
            Op::Math(op, _) => self.math(op, regs),
            _ => unreachable!("{op:?} is lowered before a back end"),
        }
    }

    /// Extends the low bits of an integer of 8 or 16 bits again.
    pub(super) fn wrap(&mut self, ty: Scalar, reg: Reg) -> Reg {
        match ty {
            Scalar::U8 | Scalar::U16 => {
                let mask = self.int(self.type_of(reg), ty.mask() as i64);
                self.pos.ins().band(reg, mask)
            }
            Scalar::I8 | Scalar::I16 => {
                let unused = self.int(types::I32, (32 - ty.bits()).into());
                let high = self.pos.ins().ishl(reg, unused);
                self.pos.ins().sshr(high, unused)
            }
            _ => reg,
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Scalar, a: Reg) -> Reg {
        let result = match op {
            UnaryOp::Neg if ty.is_float() => self.pos.ins().fneg(a),
            UnaryOp::Neg => self.pos.ins().ineg(a),
            UnaryOp::Not if self.type_of(a) == types::I8 => self.pos.ins().bxor_imm_u(a, 1),
            UnaryOp::Not => self.pos.ins().bnot(a),
            UnaryOp::CountOnes => self.pos.ins().popcnt(a),
            UnaryOp::LeadingZeros => self.pos.ins().clz(a),
            UnaryOp::TrailingZeros => self.pos.ins().ctz(a),
            UnaryOp::ReverseBits | UnaryOp::FromHalf | UnaryOp::ToHalf => {
                unreachable!("{op:?} is expanded for this target")
            }
        };
        match ty == Scalar::U32 && self.type_of(result) == types::I64 {
            true => self.pos.ins().ireduce(types::I32, result),
            false => self.wrap(ty, result),
        }
    }

    /// The amount of a shift is a scalar.
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
        use BinaryOp as B;
        if ty.is_float() {
            return match op {
                B::Add => self.pos.ins().fadd(a, b),
                B::Sub => self.pos.ins().fsub(a, b),
                B::Mul => self.pos.ins().fmul(a, b),
                B::Div => self.pos.ins().fdiv(a, b),
                B::Min | B::Max => self.extreme(op, a, b),
                _ => unreachable!("{op:?} of floats is expanded for this target"),
            };
        }
        if op == B::MulHigh && self.type_of(a).is_vector() {
            let ([a_low, a_high], [b_low, b_high]) = (self.widen(ty, a), self.widen(ty, b));
            let products = [
                self.pos.ins().imul(a_low, b_low),
                self.pos.ins().imul(a_high, b_high),
            ];
            return self.shuffle(types::I32X4, products, 4, &[1, 3, 5, 7]);
        }
        let ins = self.pos.ins();
        let result = match (op, ty.is_signed()) {
            (B::Add, _) => ins.iadd(a, b),
            (B::Sub, _) => ins.isub(a, b),
            (B::Mul, _) => ins.imul(a, b),
            (B::MulHigh, true) => ins.smulhi(a, b),
            (B::MulHigh, false) => ins.umulhi(a, b),
            (B::Div, true) => ins.sdiv(a, b),
            (B::Div, false) => ins.udiv(a, b),
            (B::Rem, true) => ins.srem(a, b),
            (B::Rem, false) => ins.urem(a, b),
            (B::Min, true) => ins.smin(a, b),
            (B::Min, false) => ins.umin(a, b),
            (B::Max, true) => ins.smax(a, b),
            (B::Max, false) => ins.umax(a, b),
            (B::And, _) => ins.band(a, b),
            (B::Or, _) => ins.bor(a, b),
            (B::Xor, _) => ins.bxor(a, b),
            (B::Shl, _) => ins.ishl(a, b),
            (B::Shr, true) => ins.sshr(a, b),
            (B::Shr, false) => ins.ushr(a, b),
        };
        match op {
            B::Add | B::Sub | B::Mul | B::Shl => self.wrap(ty, result),
            _ => result,
        }
    }

    /// The minimum or maximum that ignores a NaN. Cranelift knows the first choice as one instruction.
    fn extreme(&mut self, op: BinaryOp, a: Reg, b: Reg) -> Reg {
        let (less, greater) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
        let takes_a = self.pos.ins().fcmp(FloatCC::LessThan, less, greater);
        let (ty, b_is_nan) = (
            self.type_of(a),
            self.pos.ins().fcmp(FloatCC::NotEqual, b, b),
        );
        if !ty.is_vector() {
            let chosen = self.pos.ins().select(takes_a, a, b);
            return self.pos.ins().select(b_is_nan, a, chosen);
        }
        let takes_a = self.reinterpret(ty, takes_a);
        let chosen = self.pos.ins().bitselect(takes_a, a, b);
        self.blend_one(b_is_nan, a, chosen)
    }

    /// On vectors, the result's lanes are as wide as the operands'.
    pub(super) fn compare(&mut self, op: CompareOp, ty: Scalar, a: Reg, b: Reg) -> Reg {
        use CompareOp as C;
        let (float, signed) = match op {
            C::Eq => (FloatCC::Equal, IntCC::Equal),
            C::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            C::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            C::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            C::Gt => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
            C::Ge => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
        };
        match ty {
            Scalar::F32 | Scalar::F64 => self.pos.ins().fcmp(float, a, b),
            Scalar::U32 | Scalar::U64 => self.pos.ins().icmp(signed.unsigned(), a, b),
            _ => self.pos.ins().icmp(signed, a, b),
        }
    }

    pub(super) fn compare_vectors(&mut self, op: CompareOp, a: Value, b: Value) -> Regs {
        let (ty, a, b) = (self.function.scalar(a), self.vector(a), self.vector(b));
        let each = |(&a, &b): (&Reg, &Reg)| self.compare(op, ty, a, b);
        let masks: Regs = a.iter().zip(&b).map(each).collect();
        match ty.bits() {
            64 => self.low_halves(&masks),
            _ => masks,
        }
    }

    /// An `f64` holds any 32-bit integer, and their quotient closely enough to truncate. Wider ones
    /// are divided lane by lane, with 1 for the divisor of an inactive lane.
    fn divide_vectors(&mut self, op: BinaryOp, a: Value, b: Value) -> Regs {
        let (ty, a, b) = (self.function.scalar(a), self.vector(a), self.vector(b));
        if ty.bits() == 64 {
            let b = self.where_active(&b, ty, 1);
            return self.assemble(ty, |this, lane| {
                let (a, b) = (this.extract(&a, lane), this.extract(&b, lane));
                this.binary(op, ty, a, b)
            });
        }
        let [x, y] = [&a, &b].map(|regs| self.cast_vectors(ty, Scalar::F64, regs));
        let exact: Regs = (x.into_iter().zip(y))
            .map(|(x, y)| self.pos.ins().fdiv(x, y))
            .collect();
        let quotients = self.cast_vectors(Scalar::F64, ty, &exact);
        if op == BinaryOp::Div {
            return quotients;
        }
        let remainder = |at: usize| {
            let whole = self.pos.ins().imul(quotients[at], b[at]);
            self.binary(BinaryOp::Sub, ty, a[at], whole)
        };
        (0..a.len()).map(remainder).collect()
    }

    fn math(&mut self, op: MathOp, regs: &[Reg]) -> Reg {
        let a = regs[0];
        match op {
            MathOp::Abs => self.pos.ins().fabs(a),
            MathOp::Floor => self.pos.ins().floor(a),
            MathOp::Ceil => self.pos.ins().ceil(a),
            MathOp::Trunc => self.pos.ins().trunc(a),
            MathOp::RoundTiesEven => self.pos.ins().nearest(a),
            MathOp::Sqrt => self.pos.ins().sqrt(a),
            MathOp::InverseSqrt => {
                let (one, root) = (self.float(self.type_of(a), 1.0), self.pos.ins().sqrt(a));
                self.pos.ins().fdiv(one, root)
            }
            MathOp::MulAdd if self.host.has_fma() => self.pos.ins().fma(a, regs[1], regs[2]),
            // Only `fast_math` and lanefold's own functions leave one, and they let it round twice.
            MathOp::MulAdd => {
                let product = self.pos.ins().fmul(a, regs[1]);
                self.pos.ins().fadd(product, regs[2])
            }
            _ => unreachable!("{op:?} is inlined for this target"),
        }
    }
}
