//! Which of a driver's float operations are good enough to keep.

use lanefold_ir::{BinaryOp, MathOp, Op, Scalar, UnaryOp};

/// What a driver's floats can be trusted with. The default is what Vulkan promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arithmetic {
    /// It has OpenCL's maths library.
    pub library: bool,
    /// It has IEEE 754's basic operations and its roundings to an integer, and no other function.
    pub only_ieee: bool,
    /// That library's roundings, circular functions and their inverses are mostly slower than lanefold's.
    pub slow_library: bool,
    /// Its multiply-add rounds once.
    pub fuses: bool,
    /// Its `f32` division and square root are correctly rounded.
    pub exact_f32: bool,
    /// Its `f32` division is a long sequence, so a reciprocal is better made from an inverse square
    /// root. It also fuses, flushes denormals, and gives that root of 0 and of infinity.
    pub slow_reciprocal: bool,
    /// Its `f64` division and square root are correctly rounded.
    pub exact_f64: bool,
    /// It converts to and from `f16`, to the nearest and with denormals.
    pub halves: bool,
    /// It has `f64`.
    pub has_f64: bool,
}

impl Arithmetic {
    /// Whether lanefold's routine must stand in for the driver's `operation` on `ty`.
    pub fn replaces(self, operation: Operation, ty: Scalar, fast_math: bool) -> bool {
        use MathOp as M;
        let wide = ty == Scalar::F64;
        let exact = if wide { self.exact_f64 } else { self.exact_f32 };
        match operation {
            Operation::Math(M::Abs | M::InverseSqrt) => false,
            Operation::FromHalf | Operation::ToHalf => !self.halves,
            Operation::Div | Operation::Math(M::Sqrt) => !exact && !fast_math,
            Operation::Math(M::MulAdd) => !self.fuses && !fast_math,
            Operation::Math(M::Floor | M::Ceil | M::Trunc | M::RoundTiesEven) if self.only_ieee => {
                false
            }
            _ if self.only_ieee => true,
            // A library may be within its bound and still give 24.999998 for the square of 5.
            Operation::Math(M::Powf | M::Log10 | M::Cbrt) if !fast_math => true,
            Operation::Math(M::Exp2 | M::Log2) if wide && !fast_math => true,
            Operation::Math(M::Sin | M::Cos | M::Tan | M::Asin | M::Acos | M::Atan | M::Atan2)
                if self.slow_library =>
            {
                true
            }
            // With `fast_math` a driver would cancel the sum that rounds.
            Operation::Math(M::Floor | M::Ceil | M::Trunc | M::Round | M::RoundTiesEven)
                if self.slow_library =>
            {
                !fast_math
            }
            _ if self.library => false,
            // Vulkan has no such instructions, and its `Round` may send a half either way.
            Operation::Math(M::Round | M::Cbrt | M::Hypot | M::ExpM1 | M::Log10 | M::Ln1p) => true,
            Operation::Math(M::Floor | M::Ceil | M::Trunc | M::RoundTiesEven) => wide,
            Operation::Rem | Operation::Math(_) => wide || !fast_math,
        }
    }
}

/// A float operation that a driver may get wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `a / b`.
    Div,
    /// `a % b`.
    Rem,
    /// A method of std.
    Math(MathOp),
    /// The conversion from `f16`.
    FromHalf,
    /// The conversion to `f16`.
    ToHalf,
}

impl Operation {
    /// The operation that `op` is, given the type of its result.
    pub fn of(op: &Op, ty: Scalar) -> Option<Self> {
        match *op {
            Op::Binary(BinaryOp::Div, ..) if ty.is_float() => Some(Self::Div),
            Op::Binary(BinaryOp::Rem, ..) if ty.is_float() => Some(Self::Rem),
            Op::Math(math, _) => Some(Self::Math(math)),
            Op::Unary(UnaryOp::FromHalf, _) => Some(Self::FromHalf),
            Op::Unary(UnaryOp::ToHalf, _) => Some(Self::ToHalf),
            _ => None,
        }
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Div | Self::Rem => 2,
            Self::Math(math) => math.arity(),
            Self::FromHalf | Self::ToHalf => 1,
        }
    }

    /// The types of its operands, given that of its result.
    pub fn operands(self, ty: Scalar) -> Vec<Scalar> {
        match self {
            Self::Div | Self::Rem | Self::Math(_) => vec![ty; self.arity()],
            Self::FromHalf => vec![Scalar::U32],
            Self::ToHalf => vec![Scalar::F32],
        }
    }
}
