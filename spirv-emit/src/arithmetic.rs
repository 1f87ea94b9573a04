//! Operators, comparisons and casts. `lanefold_ir::emit::check` has ruled out the forms that `legalize` removes.

use lanefold_ir::target::Feature;
use lanefold_ir::{BinaryOp, CompareOp, Constant, Scalar, UnaryOp, Value};
use spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl, Word};

use crate::flavour::Environment::{Kernel, Shader};
use crate::flavour::Flavour;
use crate::writer::Writer;

/// Chooses the form for a float, a signed or any other type.
pub(crate) fn by_kind<T>(ty: Scalar, float: T, signed: T, unsigned: T) -> T {
    if ty.is_float() {
        float
    } else if ty.is_signed() {
        signed
    } else {
        unsigned
    }
}

impl<F: Flavour> Writer<'_, F> {
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Word {
        let (ty, a) = (self.scalar(a), self.id(a));
        let op = match op {
            UnaryOp::Neg if ty.is_float() => return self.float_op(Op::FNegate, ty, &[a]),
            UnaryOp::Neg => Op::SNegate,
            // LLVM's translator never writes `OpLogicalNot`, and some readers end the process on one.
            UnaryOp::Not if ty == Scalar::Bool && F::ENVIRONMENT == Kernel => {
                let yes = self.out.constant(ty, 1);
                return self.out.op(Op::LogicalNotEqual, ty, &[a, yes]);
            }
            UnaryOp::Not if ty == Scalar::Bool => Op::LogicalNot,
            UnaryOp::Not => Op::Not,
            UnaryOp::ReverseBits => Op::BitReverse,
            UnaryOp::FromHalf | UnaryOp::ToHalf => return self.half(op, a),
            _ => return self.count(op, ty, a),
        };
        self.out.op(op, ty, &[a])
    }

    /// A shader converts one of a pair, which needs no feature.
    fn half(&mut self, op: UnaryOp, a: Word) -> Word {
        if F::ENVIRONMENT == Kernel {
            let half = self.out.half();
            if op == UnaryOp::ToHalf {
                let narrow = self.out.typed(Op::FConvert, half, &[a]);
                let bits = self.out.op(Op::Bitcast, Scalar::U16, &[narrow]);
                return self.out.resize(bits, Scalar::U16, Scalar::U32);
            }
            let bits = self.out.resize(a, Scalar::U32, Scalar::U16);
            let narrow = self.out.typed(Op::Bitcast, half, &[bits]);
            return self.out.op(Op::FConvert, Scalar::F32, &[narrow]);
        }
        let pair = self.out.vector(Scalar::F32, 2);
        if op == UnaryOp::ToHalf {
            let zero = self.out.constant(Scalar::F32, 0);
            let both = self.out.typed(Op::CompositeConstruct, pair, &[a, zero]);
            return self.extended(Glsl::PackHalf2x16 as Word, Scalar::U32, &[both]);
        }
        let operands = [
            self.out.import(F::INSTRUCTIONS),
            Glsl::UnpackHalf2x16 as Word,
            a,
        ];
        let both = self.out.typed(Op::ExtInst, pair, &operands);
        self.out.op(Op::CompositeExtract, Scalar::F32, &[both, 0])
    }

    fn count(&mut self, op: UnaryOp, ty: Scalar, a: Word) -> Word {
        let count = match (op, F::ENVIRONMENT) {
            (UnaryOp::CountOnes, Shader) => self.out.op(Op::BitCount, ty, &[a]),
            // Both searches give -1 for zero, which these steps turn into 32.
            (UnaryOp::LeadingZeros, Shader) => {
                let highest = self.extended(Glsl::FindUMsb as Word, ty, &[a]);
                let top = self.out.u32(31);
                self.out.op(Op::ISub, ty, &[top, highest])
            }
            (_, Shader) => {
                let lowest = self.extended(Glsl::FindILsb as Word, ty, &[a]);
                let width = self.out.u32(32);
                self.extended(Glsl::UMin as Word, ty, &[lowest, width])
            }
            (UnaryOp::CountOnes, Kernel) => self.extended(Cl::popcount as Word, ty, &[a]),
            (UnaryOp::LeadingZeros, Kernel) => self.extended(Cl::clz as Word, ty, &[a]),
            (_, Kernel) => self.extended(Cl::ctz as Word, ty, &[a]),
        };
        self.out.resize(count, ty.unsigned(), Scalar::U32)
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Word {
        let ty = self.scalar(a);
        let operands = [self.id(a), self.id(b)];
        let native = match op {
            BinaryOp::And if ty == Scalar::Bool => Op::LogicalAnd,
            BinaryOp::Or if ty == Scalar::Bool => Op::LogicalOr,
            BinaryOp::Xor if ty == Scalar::Bool => Op::LogicalNotEqual,
            BinaryOp::Add => by_kind(ty, Op::FAdd, Op::IAdd, Op::IAdd),
            BinaryOp::Sub => by_kind(ty, Op::FSub, Op::ISub, Op::ISub),
            // Adding -0 changes no product, whether it is rounded first or not.
            BinaryOp::Mul if ty.is_float() && self.products_lose_signs() => {
                let zero = self.out.constant(ty, Constant::float(ty, -0.0).bits);
                return self.multiply_add(ty, &[operands[0], operands[1], zero]);
            }
            BinaryOp::Mul => by_kind(ty, Op::FMul, Op::IMul, Op::IMul),
            BinaryOp::Div => by_kind(ty, Op::FDiv, Op::SDiv, Op::UDiv),
            BinaryOp::Rem if F::ENVIRONMENT == Shader || ty.is_int() => {
                by_kind(ty, Op::FRem, Op::SRem, Op::UMod)
            }
            BinaryOp::And => Op::BitwiseAnd,
            BinaryOp::Or => Op::BitwiseOr,
            BinaryOp::Xor => Op::BitwiseXor,
            BinaryOp::Shl => Op::ShiftLeftLogical,
            BinaryOp::Shr if ty.is_signed() => Op::ShiftRightArithmetic,
            BinaryOp::Shr => Op::ShiftRightLogical,
            BinaryOp::Rem | BinaryOp::MulHigh | BinaryOp::Min | BinaryOp::Max => {
                return self.extended(Self::extended_binary(op, ty), ty, &operands);
            }
        };
        if ty.is_float() {
            self.float_op(native, ty, &operands)
        } else {
            self.out.op(native, ty, &operands)
        }
    }

    /// A driver that translates shaders with SPIRV-Cross keeps a `NoContraction` product apart from
    /// other operations by writing it as `fma(a, b, 0)`, which turns -0 into +0.
    fn products_lose_signs(&self) -> bool {
        F::ENVIRONMENT == Shader
            && !self.function.attributes.fast_math
            && !self.options.features.has(Feature::SignedProducts)
    }

    fn extended_binary(op: BinaryOp, ty: Scalar) -> Word {
        match (op, F::ENVIRONMENT) {
            (BinaryOp::Min, Shader) => by_kind(ty, Glsl::NMin, Glsl::SMin, Glsl::UMin) as Word,
            (BinaryOp::Max, Shader) => by_kind(ty, Glsl::NMax, Glsl::SMax, Glsl::UMax) as Word,
            (BinaryOp::Min, Kernel) => by_kind(ty, Cl::fmin, Cl::s_min, Cl::u_min) as Word,
            (BinaryOp::Max, Kernel) => by_kind(ty, Cl::fmax, Cl::s_max, Cl::u_max) as Word,
            (BinaryOp::MulHigh, Kernel) if ty.is_signed() => Cl::s_mul_hi as Word,
            (BinaryOp::MulHigh, Kernel) => Cl::u_mul_hi as Word,
            (BinaryOp::Rem, Kernel) => Cl::fmod as Word,
            _ => unreachable!("{op:?} has no extended instruction here"),
        }
    }

    fn float_op(&mut self, op: Op, ty: Scalar, operands: &[Word]) -> Word {
        let id = self.out.op(op, ty, operands);
        F::mark_float(self, id);
        id
    }

    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Word {
        let ty = self.scalar(a);
        let native = match op {
            CompareOp::Eq if ty == Scalar::Bool => Op::LogicalEqual,
            CompareOp::Ne if ty == Scalar::Bool => Op::LogicalNotEqual,
            CompareOp::Eq => by_kind(ty, Op::FOrdEqual, Op::IEqual, Op::IEqual),
            CompareOp::Ne => by_kind(ty, Op::FUnordNotEqual, Op::INotEqual, Op::INotEqual),
            CompareOp::Lt => by_kind(ty, Op::FOrdLessThan, Op::SLessThan, Op::ULessThan),
            CompareOp::Le => by_kind(
                ty,
                Op::FOrdLessThanEqual,
                Op::SLessThanEqual,
                Op::ULessThanEqual,
            ),
            CompareOp::Gt => by_kind(ty, Op::FOrdGreaterThan, Op::SGreaterThan, Op::UGreaterThan),
            CompareOp::Ge => by_kind(
                ty,
                Op::FOrdGreaterThanEqual,
                Op::SGreaterThanEqual,
                Op::UGreaterThanEqual,
            ),
        };
        self.out.op(native, Scalar::Bool, &[self.id(a), self.id(b)])
    }

    pub fn cast(&mut self, to: Scalar, a: Value) -> Word {
        let (from, a) = (self.scalar(a), self.id(a));
        let native = match (from.is_float(), to.is_float()) {
            _ if from == to => return a,
            (false, false) => return self.out.resize(a, from, to),
            (true, _) => by_kind(to, Op::FConvert, Op::ConvertFToS, Op::ConvertFToU),
            (false, true) if from.is_signed() => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
        };
        let id = self.out.op(native, to, &[a]);
        // Otherwise a driver may fuse a rounding with a widening after it, and so drop it.
        if F::ENVIRONMENT == Shader && to.is_float() {
            F::mark_float(self, id);
        }
        id
    }

    pub fn bitcast(&mut self, to: Scalar, a: Value) -> Word {
        if self.scalar(a).is_float() == to.is_float() {
            return self.id(a);
        }
        self.out.op(Op::Bitcast, to, &[self.id(a)])
    }
}
