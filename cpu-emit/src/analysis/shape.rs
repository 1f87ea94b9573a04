//! How a value varies across the active lanes of a gang.

use lanefold_ir::{BinaryOp, Builtin, CompareOp, Constant, Function, Op, Scalar, UnaryOp, Value};

use super::Analysis;

/// The largest stride that is followed. Offsets between lanes then fit an instruction, and no index
/// wraps within a gang, since a buffer is further than this from 2^32 elements.
const MAX_STRIDE: i64 = 1 << 20;

/// How a value varies across the active lanes of a gang.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Lane `l` holds `first + l * stride`, wrapping, so only `first` is computed. It has at least
    /// `zeros` trailing zeros. Only integers of 32 and 64 bits have a stride other than 0.
    Linear { stride: i64, zeros: u32 },
    /// It is kept in vectors. In most gangs it probably has the stride `guess`, as an index does that
    /// is clamped, wrapped or divided. An access tests for that.
    Varying { guess: Option<i64> },
}

impl Shape {
    pub const UNIFORM: Self = Self::uniform(0);
    pub const VARYING: Self = Self::Varying { guess: None };

    const fn uniform(zeros: u32) -> Self {
        Self::Linear { stride: 0, zeros }
    }

    /// The stride, if it is sure.
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Linear { stride, .. } => Some(stride),
            Self::Varying { .. } => None,
        }
    }

    /// The stride, sure or not.
    pub fn guess(self) -> Option<i64> {
        match self {
            Self::Linear { stride, .. } => Some(stride),
            Self::Varying { guess } => guess,
        }
    }

    pub fn is_uniform(self) -> bool {
        self.stride() == Some(0)
    }

    pub fn is_linear(self) -> bool {
        self.stride().is_some()
    }

    fn zeros(self) -> u32 {
        match self {
            Self::Linear { zeros, .. } => zeros,
            Self::Varying { .. } => 0,
        }
    }

    /// The shape of a value that is one of two in the whole gang.
    pub fn join(self, other: Self) -> Self {
        match (self.stride(), other.stride()) {
            (Some(stride), Some(same)) if stride == same => Self::Linear {
                stride,
                zeros: self.zeros().min(other.zeros()),
            },
            _ => Self::Varying {
                guess: match (self.guess(), other.guess()) {
                    (Some(0), guess) | (guess, Some(0)) => guess,
                    (a, b) => a.filter(|_| a == b),
                },
            },
        }
    }

    /// The shape of a value that each lane chooses by `condition`, among values of this shape.
    pub fn chosen_by(self, condition: Self) -> Self {
        match condition.is_uniform() {
            true => self,
            false => Self::Varying {
                guess: condition.guess().and(self.guess()),
            },
        }
    }
}

impl Analysis {
    /// The shape of the result, of type `ty`, of a pure operation.
    pub(super) fn derive(&self, function: &Function, op: &Op, ty: Scalar) -> Shape {
        let lanes = self.width.ilog2();
        let (mut are_uniform, mut are_linear) = (true, true);
        op.for_each_operand(|&operand| {
            are_uniform &= self.shape(operand).is_uniform();
            are_linear &= self.shape(operand).is_linear();
        });
        match *op {
            Op::Const(constant) => return Shape::uniform(constant.bits.trailing_zeros().min(32)),
            Op::Builtin(Builtin::LocalId(0)) => return linear(1, lanes),
            Op::Builtin(Builtin::GlobalId(0)) => {
                return linear(1, lanes.min(self.group[0].trailing_zeros()));
            }
            Op::Builtin(Builtin::GroupSize(axis)) => {
                return Shape::uniform(self.group[usize::from(axis)].trailing_zeros());
            }
            Op::Select(condition, a, b) => {
                return (self.shape(a).join(self.shape(b))).chosen_by(self.shape(condition));
            }
            _ => {}
        }
        let is_word = |ty: Scalar| ty.is_int() && ty.bits() >= 32;
        let mut on_words = is_word(ty) || ty == Scalar::Bool;
        op.for_each_operand(|&operand| on_words &= is_word(function.scalar(operand)));
        let exact = (on_words && are_linear).then(|| self.exact(function, op, ty));
        match exact.flatten() {
            Some(shape) => shape,
            None if are_uniform => Shape::UNIFORM,
            None => Shape::Varying {
                guess: self.guess(op, ty).filter(|it| it.abs() <= MAX_STRIDE),
            },
        }
    }

    /// For a linear value whose lanes differ in their low bits only, with no carry out of those, how
    /// many bits they are.
    pub fn lane_bits(&self, value: Value) -> Option<u32> {
        let shape = self.shape(value);
        let last = u64::try_from(shape.stride()?).ok()? * u64::from(self.width - 1);
        Some(u64::BITS - last.leading_zeros()).filter(|&bits| bits <= shape.zeros())
    }

    /// The stride of a sum, a difference or a multiple, from the strides of its operands.
    fn affine(&self, op: &Op) -> Option<i64> {
        let stride = |value: Value| self.shape(value).guess();
        let constant = |value: Value| Some(signed(self.constants[value.index()]?));
        match *op {
            Op::Unary(UnaryOp::Neg | UnaryOp::Not, a) => Some(-stride(a)?),
            Op::Binary(BinaryOp::Add, a, b) => Some(stride(a)? + stride(b)?),
            Op::Binary(BinaryOp::Sub, a, b) => Some(stride(a)? - stride(b)?),
            Op::Binary(BinaryOp::Mul, a, b) => match (constant(a), constant(b)) {
                (_, Some(factor)) => stride(a)?.checked_mul(factor),
                (Some(factor), _) => stride(b)?.checked_mul(factor),
                _ => (stride(a)? == 0 && stride(b)? == 0).then_some(0),
            },
            Op::Binary(BinaryOp::Shl, a, b) => {
                stride(a)?.checked_mul(1 << constant(b).filter(|by| (0..32).contains(by))?)
            }
            _ => None,
        }
        .filter(|stride| stride.unsigned_abs() <= MAX_STRIDE as u64)
    }

    /// For an operation on linear integers of 32 or 64 bits.
    fn exact(&self, function: &Function, op: &Op, ty: Scalar) -> Option<Shape> {
        use BinaryOp as B;
        let zeros = |value: Value| self.shape(value).zeros();
        let constant = |value: Value| self.constants[value.index()].map(|it| it.bits);
        // Whether `b` is uniform, and has none of the bits in which the lanes of `a` differ.
        let is_above = |a: Value, b: Value| {
            self.shape(b).is_uniform() && self.lane_bits(a).is_some_and(|bits| bits <= zeros(b))
        };
        if let Some(stride) = self.affine(op) {
            let known = match *op {
                Op::Unary(UnaryOp::Neg, a) => zeros(a),
                Op::Binary(B::Add | B::Sub, a, b) => zeros(a).min(zeros(b)),
                Op::Binary(B::Mul, a, b) => zeros(a) + zeros(b),
                Op::Binary(B::Shl, a, b) => zeros(a) + constant(b)? as u32,
                _ => 0,
            };
            return Some(linear(stride, known));
        }
        match *op {
            Op::Cast(a) | Op::Bitcast(a) => {
                let widens = function.scalar(a).bits() < ty.bits();
                (!widens || self.lane_bits(a).is_some()).then(|| self.shape(a))
            }
            Op::Binary(B::Shr, a, b) => {
                (u64::from(self.lane_bits(a)?) <= constant(b)?).then_some(Shape::UNIFORM)
            }
            Op::Binary(B::And, a, b) if is_above(a, b) => {
                Some(Shape::uniform(zeros(a).max(zeros(b))))
            }
            Op::Binary(B::And, a, b) => {
                (self.lane_bits(a)? <= constant(b)?.trailing_ones()).then(|| self.shape(a))
            }
            Op::Binary(B::Or | B::Xor, a, b) => {
                let (low, high) = [(a, b), (b, a)]
                    .into_iter()
                    .find(|it| is_above(it.0, it.1))?;
                let stride = self.shape(low).stride()?;
                Some(linear(stride, zeros(low).min(zeros(high))))
            }
            Op::Compare(CompareOp::Lt | CompareOp::Ge, a, b)
            | Op::Compare(CompareOp::Gt | CompareOp::Le, b, a) => {
                is_above(a, b).then_some(Shape::UNIFORM)
            }
            _ => None,
        }
    }

    fn guess(&self, op: &Op, ty: Scalar) -> Option<i64> {
        use BinaryOp as B;
        let guess = |value: Value| self.shape(value).guess();
        match *op {
            _ if ty.is_float() => None,
            Op::Compare(_, a, b) => guess(a).and(guess(b)).and(Some(0)),
            Op::Cast(a) | Op::Bitcast(a) => guess(a),
            Op::Binary(B::Min | B::Max, a, b) => self.shape(a).join(self.shape(b)).guess(),
            Op::Binary(B::Rem | B::And, a, b) if guess(b) == Some(0) => guess(a),
            Op::Binary(B::Div | B::MulHigh | B::Shr, a, b) if guess(b) == Some(0) => {
                guess(a).filter(|stride| stride.abs() <= 1).and(Some(0))
            }
            Op::Binary(B::Or | B::Xor, a, b) => (guess(a)? == 0 && guess(b)? == 0).then_some(0),
            _ => self.affine(op),
        }
    }
}

fn linear(stride: i64, zeros: u32) -> Shape {
    let zeros = zeros.min(32);
    Shape::Linear { stride, zeros }
}

/// A constant as the signed number with its bits.
pub(crate) fn signed(constant: Constant) -> i64 {
    let unused = 64 - constant.ty.bits();
    (constant.bits << unused) as i64 >> unused
}
