//! Pure operations as expressions. `lanefold_ir::emit::check` has ruled out the forms that `legalize` removes.

use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, CompareOp, MathOp, Op, Scalar, UnaryOp};

use crate::syntax::Expression;
use crate::writer::SourceWriter;

/// Defines the conversions of `f16`. Without an extension, OpenCL C has them only for memory.
pub(crate) const HALVES: &str = "\
float lanefold_from_half(uint bits) { ushort h = (ushort)bits; return vload_half(0, (private half *)&h); }
uint lanefold_to_half(float x) { ushort h; vstore_half_rte(x, 0, (private half *)&h); return h; }
";

impl SourceWriter<'_> {
    /// The expression for `op`, which gives a `ty`, or `None` if OpenCL C has none.
    pub fn expression(&self, op: &Op, ty: Scalar) -> Option<Expression> {
        Some(match *op {
            Op::Const(constant) => Expression::literal(constant),
            Op::Param(param) if ty == Scalar::Bool => {
                Expression::loose(format!("{} != 0", self.params[param.index()]))
            }
            Op::Param(param) => Expression::tight(&self.params[param.index()]),
            Op::Builtin(id) => builtin(id)?.cast(ty),
            Op::Unary(op, a) => unary(op, self.scalar(a), self.get(a))?,
            Op::Binary(op, a, b) => binary(op, ty, self.get(a), self.get(b)),
            Op::Compare(op, a, b) => infix(self.get(a), comparison(op), self.get(b)),
            Op::Select(condition, yes, no) => {
                let [condition, yes, no] = [condition, yes, no].map(|value| self.get(value));
                narrow(Expression::loose(format!("{condition} ? {yes} : {no}")), ty)
            }
            Op::Cast(a) => self.get(a).cast(ty),
            Op::Bitcast(a) => self.get(a).bitcast(ty),
            Op::Math(op, ref operands) => {
                let operands: Vec<&Expression> = operands.iter().map(|&a| self.get(a)).collect();
                Expression::call(&function_name(op), &operands)
            }
            _ => return None,
        })
    }
}

fn builtin(id: Builtin) -> Option<Expression> {
    let (name, axis) = match id {
        Builtin::GlobalId(axis) => ("global_id", axis),
        Builtin::LocalId(axis) => ("local_id", axis),
        Builtin::GroupId(axis) => ("group_id", axis),
        Builtin::GroupSize(axis) => ("local_size", axis),
        Builtin::GroupCount(axis) => ("num_groups", axis),
        Builtin::SubgroupId | Builtin::Lane => return None,
    };
    Some(Expression::tight(format!("get_{name}({axis})")))
}

fn infix(a: &Expression, operator: &str, b: &Expression) -> Expression {
    Expression::loose(format!("{a} {operator} {b}"))
}

/// Undoes C's promotion to `int`.
fn narrow(result: Expression, ty: Scalar) -> Expression {
    if ty.is_int() && ty.bits() < 32 {
        result.cast(ty)
    } else {
        result
    }
}

/// The type in which to compute so as to wrap, if `ty` is signed or would be promoted to `int`,
/// where an overflow is undefined.
fn wrapping_type(ty: Scalar) -> Option<Scalar> {
    let wide = ty.unsigned().max(Scalar::U32);
    (ty.is_int() && ty != wide).then_some(wide)
}

fn unary(op: UnaryOp, ty: Scalar, a: &Expression) -> Option<Expression> {
    Some(match (op, wrapping_type(ty)) {
        (UnaryOp::Neg, Some(wide)) => Expression::loose(format!("-{}", a.cast(wide))).cast(ty),
        (UnaryOp::Neg, None) => Expression::loose(format!("-{a}")),
        (UnaryOp::Not, _) if ty == Scalar::Bool => Expression::loose(format!("!{a}")),
        (UnaryOp::Not, _) => narrow(Expression::tight(format!("~{a}")), ty),
        (UnaryOp::CountOnes, _) => Expression::call("popcount", &[a]).cast(Scalar::U32),
        (UnaryOp::LeadingZeros, _) => Expression::call("clz", &[a]).cast(Scalar::U32),
        (UnaryOp::FromHalf, _) => Expression::call("lanefold_from_half", &[a]),
        (UnaryOp::ToHalf, _) => Expression::call("lanefold_to_half", &[a]),
        (UnaryOp::ReverseBits | UnaryOp::TrailingZeros, _) => return None,
    })
}

fn binary(op: BinaryOp, ty: Scalar, a: &Expression, b: &Expression) -> Expression {
    let call = |name: &str| Expression::call(name, &[a, b]);
    let (operator, wraps) = match op {
        BinaryOp::Add => ("+", true),
        BinaryOp::Sub => ("-", true),
        BinaryOp::Mul => ("*", true),
        BinaryOp::Shl => ("<<", true),
        BinaryOp::Shr => (">>", false),
        BinaryOp::Div => ("/", false),
        BinaryOp::Rem if ty.is_float() => return call("fmod"),
        BinaryOp::Rem => ("%", false),
        BinaryOp::And => ("&", false),
        BinaryOp::Or => ("|", false),
        BinaryOp::Xor => ("^", false),
        BinaryOp::MulHigh => return call("mul_hi"),
        BinaryOp::Min => return call(if ty.is_float() { "fmin" } else { "min" }),
        BinaryOp::Max => return call(if ty.is_float() { "fmax" } else { "max" }),
    };
    match wrapping_type(ty) {
        Some(wide) if wraps => infix(&a.cast(wide), operator, &b.cast(wide)).cast(ty),
        _ => narrow(infix(a, operator, b), ty),
    }
}

fn comparison(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "==",
        CompareOp::Ne => "!=",
        CompareOp::Lt => "<",
        CompareOp::Le => "<=",
        CompareOp::Gt => ">",
        CompareOp::Ge => ">=",
    }
}

/// Most functions have Rust's name.
fn function_name(op: MathOp) -> String {
    let name = match op {
        MathOp::Abs => "fabs",
        MathOp::RoundTiesEven => "rint",
        MathOp::MulAdd => "fma",
        MathOp::InverseSqrt => "rsqrt",
        MathOp::Ln => "log",
        MathOp::Ln1p => "log1p",
        MathOp::Powf => "pow",
        _ => return format!("{op:?}").to_ascii_lowercase(),
    };
    name.to_owned()
}
