//! Float functions, from each flavour's extended instruction set.

use lanefold_ir::target::Feature;
use lanefold_ir::{MathOp, Scalar, Value};
use spirv::{Capability, GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl, Word};

use crate::flavour::Environment::Shader;
use crate::flavour::Flavour;
use crate::writer::Writer;

impl<F: Flavour> Writer<'_, F> {
    /// Appends instruction `number` of the flavour's extended set.
    pub fn extended(&mut self, number: Word, ty: Scalar, operands: &[Word]) -> Word {
        let set = self.out.import(F::INSTRUCTIONS);
        self.out
            .op(Op::ExtInst, ty, &[&[set, number], operands].concat())
    }

    /// Gives `None` if the flavour has no such function.
    pub fn math(&mut self, op: MathOp, operands: &[Value]) -> Option<Word> {
        let ty = self.scalar(*operands.first()?);
        if F::ENVIRONMENT == Shader && op == MathOp::MulAdd {
            return Some(self.multiply_add(ty, &self.ids(operands)));
        }
        let number = if F::ENVIRONMENT == Shader {
            glsl(op, ty)? as Word
        } else {
            opencl(op) as Word
        };
        Some(self.extended(number, ty, &self.ids(operands)))
    }

    /// A shader's multiply-add. GLSL's may round once or twice.
    pub fn multiply_add(&mut self, ty: Scalar, operands: &[Word]) -> Word {
        let id = if self.options.features.has(Feature::Fma) && !self.function.attributes.fast_math {
            self.out.extension("SPV_KHR_fma");
            self.out.capability(Capability::FMAKHR);
            self.out.op(Op::FmaKHR, ty, operands)
        } else {
            self.extended(Glsl::Fma as Word, ty, operands)
        };
        F::mark_float(self, id);
        id
    }
}

fn glsl(op: MathOp, ty: Scalar) -> Option<Glsl> {
    Some(match op {
        MathOp::Abs => Glsl::FAbs,
        MathOp::Floor => Glsl::Floor,
        MathOp::Ceil => Glsl::Ceil,
        MathOp::Trunc => Glsl::Trunc,
        MathOp::RoundTiesEven => Glsl::RoundEven,
        MathOp::MulAdd => Glsl::Fma,
        MathOp::Sqrt => Glsl::Sqrt,
        MathOp::InverseSqrt => Glsl::InverseSqrt,
        _ if ty == Scalar::F64 => return None,
        MathOp::Exp => Glsl::Exp,
        MathOp::Exp2 => Glsl::Exp2,
        MathOp::Ln => Glsl::Log,
        MathOp::Log2 => Glsl::Log2,
        MathOp::Powf => Glsl::Pow,
        MathOp::Sin => Glsl::Sin,
        MathOp::Cos => Glsl::Cos,
        MathOp::Tan => Glsl::Tan,
        MathOp::Asin => Glsl::Asin,
        MathOp::Acos => Glsl::Acos,
        MathOp::Atan => Glsl::Atan,
        MathOp::Atan2 => Glsl::Atan2,
        MathOp::Sinh => Glsl::Sinh,
        MathOp::Cosh => Glsl::Cosh,
        MathOp::Tanh => Glsl::Tanh,
        MathOp::Asinh => Glsl::Asinh,
        MathOp::Acosh => Glsl::Acosh,
        MathOp::Atanh => Glsl::Atanh,
        MathOp::Round
        | MathOp::Cbrt
        | MathOp::Hypot
        | MathOp::ExpM1
        | MathOp::Log10
        | MathOp::Ln1p => return None,
    })
}

fn opencl(op: MathOp) -> Cl {
    match op {
        MathOp::Abs => Cl::fabs,
        MathOp::Floor => Cl::floor,
        MathOp::Ceil => Cl::ceil,
        MathOp::Trunc => Cl::trunc,
        MathOp::Round => Cl::round,
        MathOp::RoundTiesEven => Cl::rint,
        MathOp::MulAdd => Cl::fma,
        MathOp::Sqrt => Cl::sqrt,
        MathOp::InverseSqrt => Cl::rsqrt,
        MathOp::Cbrt => Cl::cbrt,
        MathOp::Hypot => Cl::hypot,
        MathOp::Exp => Cl::exp,
        MathOp::Exp2 => Cl::exp2,
        MathOp::ExpM1 => Cl::expm1,
        MathOp::Ln => Cl::log,
        MathOp::Log2 => Cl::log2,
        MathOp::Log10 => Cl::log10,
        MathOp::Ln1p => Cl::log1p,
        MathOp::Powf => Cl::pow,
        MathOp::Sin => Cl::sin,
        MathOp::Cos => Cl::cos,
        MathOp::Tan => Cl::tan,
        MathOp::Asin => Cl::asin,
        MathOp::Acos => Cl::acos,
        MathOp::Atan => Cl::atan,
        MathOp::Atan2 => Cl::atan2,
        MathOp::Sinh => Cl::sinh,
        MathOp::Cosh => Cl::cosh,
        MathOp::Tanh => Cl::tanh,
        MathOp::Asinh => Cl::asinh,
        MathOp::Acosh => Cl::acosh,
        MathOp::Atanh => Cl::atanh,
    }
}
