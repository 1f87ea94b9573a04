//! The operations. Each computes what Rust computes in a release build.

use crate::{
    AtomicOp, Block, Collective, Constant, Label, MemoryId, MemoryOrder, ParamId, SiteId, Value,
    Values, Var,
};
use crate::{Builtin, Native};

/// What an instruction does. Result types are those of its result values.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Op {
    Const(Constant),
    Param(ParamId),
    /// An id of the launch as the user sees it, as a `U64`.
    Id(Id),
    /// An id of the dispatch as the hardware sees it, as a `U32` or `U64`.
    Builtin(Builtin),
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Compare(CompareOp, Value, Value),
    /// Condition, value if true, value if false.
    Select(Value, Value, Value),
    /// Rust's `as`, from any type to any but `Bool`. It saturates from floats, and NaN gives 0.
    Cast(Value),
    /// The same bits as another type of that width.
    Bitcast(Value),
    /// A float function, on operands of the result's type.
    Math(MathOp, Values),
    Get(Var),
    Set(Var, Value),
    /// Gives a shared memory its length, which must fold to a constant once the group size and
    /// the specialised parameters are known.
    Allocate {
        memory: MemoryId,
        len: Value,
    },
    /// Reads at a `U32` or `U64` index, which must be in bounds. With 2 or 4 results it reads that
    /// many neighbours from global memory, at an address aligned to their total size. A `volatile`
    /// load happens exactly once.
    Load {
        memory: MemoryId,
        index: Value,
        volatile: bool,
    },
    /// Writes 1, 2 or 4 values, under the rules of `Load`.
    Store {
        memory: MemoryId,
        index: Value,
        values: Values,
    },
    /// The scope is the device for global memory, and the work-group for shared memory.
    Atomic {
        op: AtomicOp,
        memory: MemoryId,
        index: Value,
        operands: Values,
        order: MemoryOrder,
    },
    /// Orders this item's accesses to global and shared memory, for the whole device.
    Fence(MemoryOrder),
    /// Unless `holds`, reports the site's message with `args` and stops this item.
    Check {
        holds: Value,
        site: SiteId,
        args: Values,
    },
    /// Prints the site's message with `args`.
    Print {
        site: SiteId,
        args: Values,
    },
    /// A group operation that means the same on every device, under any control flow.
    Collective(Box<Collective>),
    /// One of the driver's group instructions.
    Native(Native, Values),
    /// Runs one arm. An arm that yields gives the results.
    If {
        condition: Value,
        then: Box<Block>,
        otherwise: Box<Block>,
    },
    /// Runs `body` with `init` as its parameters, and again at each `Continue`, until a `Break`
    /// gives the results.
    Loop {
        label: Label,
        init: Values,
        body: Box<Block>,
    },
    /// Runs `body` once. A `Yield` or a `Break` gives the results.
    Scope {
        label: Label,
        body: Box<Block>,
    },
}

/// An id or an extent of the launch. No mapping changes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Id {
    /// By index it includes the range's offset. The linear one counts the range's items from 0.
    Global(Axis),
    Local(Axis),
    Group(Axis),
    GlobalRange(Axis),
    /// The full shape, also in an edge group.
    LocalRange(Axis),
    GroupRange(Axis),
    /// How many items of this work-group are in the range.
    GroupMembers,
    /// W. An item's lane is its local linear id modulo W.
    SubgroupWidth,
    /// One bit for each lane of this subgroup that is in the range.
    SubgroupMembers,
}

impl Id {
    /// Whether it is the same for every item of a launch.
    pub const fn is_uniform(self) -> bool {
        matches!(
            self,
            Self::GlobalRange(_) | Self::LocalRange(_) | Self::GroupRange(_) | Self::SubgroupWidth
        )
    }

    /// Whether it depends on how the items are grouped.
    pub const fn sees_groups(self) -> bool {
        !matches!(self, Self::Global(_) | Self::GlobalRange(_))
    }
}

/// One index of the range, or all of them linearised in the kernel's index order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Axis {
    Index(u8),
    Linear,
}

/// An operation on one value. The three counts give a `U32`, and the rest the operand's type
/// unless they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnaryOp {
    /// Wraps for every integer, and flips a float's sign.
    Neg,
    /// For integers and `Bool`.
    Not,
    ReverseBits,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    /// The `F32` that equals the `f16` in the low bits of a `U32`.
    FromHalf,
    /// The bits of the `f16` that is nearest to an `F32`, as a `U32`.
    ToHalf,
}

/// An operation on two values of one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The high half of the full product of two integers.
    MulHigh,
    /// An integer division by zero, or of `MIN` by -1, must never be executed: it may trap.
    Div,
    /// Has the sign of the dividend, and the rules of `Div`.
    Rem,
    /// Ignores a NaN, as `f32::min` does.
    Min,
    Max,
    /// For integers and `Bool`, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// The amount has the type of the value, and is masked to its width.
    Shl,
    /// As `Shl`. It is arithmetic for signed types.
    Shr,
}

/// A comparison of two values of one type. With a NaN, only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A float method of std. Where a driver's is missing or loose, the planner inlines lanefold's, so
/// a back end writes the native instruction for each that remains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MathOp {
    Abs,
    Floor,
    Ceil,
    Trunc,
    /// Halves go away from zero.
    Round,
    RoundTiesEven,
    MulAdd,
    Sqrt,
    /// `1 / sqrt(x)` within 2 ULP, for a positive `x`. Only lanefold's own functions use it.
    InverseSqrt,
    Cbrt,
    Hypot,
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Log2,
    Log10,
    Ln1p,
    Powf,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

impl MathOp {
    /// Whether it has one right result, which every device gives.
    pub const fn is_exact(self) -> bool {
        matches!(
            self,
            Self::Abs
                | Self::Floor
                | Self::Ceil
                | Self::Trunc
                | Self::Round
                | Self::RoundTiesEven
                | Self::MulAdd
                | Self::Sqrt
        )
    }

    /// How many operands it takes.
    pub const fn arity(self) -> usize {
        match self {
            Self::MulAdd => 3,
            Self::Hypot | Self::Powf | Self::Atan2 => 2,
            _ => 1,
        }
    }
}
