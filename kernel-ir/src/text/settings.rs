//! Every setting that an operation can have, for the parser to choose from.

use crate::{AtomicOp, Axis, BinaryOp, CompareOp, Id, MathOp, MemoryOrder, Role, Team, UnaryOp};
use crate::{Builtin, LaneSpan, Native};

macro_rules! lists {
    ($($list:ident: $ty:ident = $($variant:ident)*;)*) => {
        $(pub(super) const $list: &[$ty] = &[$($ty::$variant),*];)*
    };
}

lists! {
    ROLES: Role = Value Specialized Extent Stride Zero;
    ORDERS: MemoryOrder = Relaxed Acquire Release AcqRel;
    ATOMIC: AtomicOp = Load Store Swap CompareExchange Add Sub Min Max And Or Xor;
    UNARY: UnaryOp = Neg Not ReverseBits CountOnes LeadingZeros TrailingZeros FromHalf ToHalf;
    BINARY: BinaryOp = Add Sub Mul MulHigh Div Rem Min Max And Or Xor Shl Shr;
    COMPARE: CompareOp = Eq Ne Lt Le Gt Ge;
    MATH: MathOp = Abs Floor Ceil Trunc Round RoundTiesEven MulAdd Sqrt InverseSqrt Cbrt Hypot Exp Exp2 ExpM1
        Ln Log2 Log10 Ln1p Powf Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh;
}

const WIDTHS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

pub(super) fn ids() -> Vec<Id> {
    let mut ids = vec![Id::GroupMembers, Id::SubgroupWidth, Id::SubgroupMembers];
    for axis in (0..16).map(Axis::Index).chain([Axis::Linear]) {
        ids.extend([Id::Global(axis), Id::Local(axis), Id::Group(axis)]);
        ids.extend([
            Id::GlobalRange(axis),
            Id::LocalRange(axis),
            Id::GroupRange(axis),
        ]);
    }
    ids
}

pub(super) fn builtins() -> Vec<Builtin> {
    let mut all = vec![Builtin::SubgroupId, Builtin::Lane];
    for axis in 0..3 {
        all.extend([
            Builtin::GlobalId(axis),
            Builtin::LocalId(axis),
            Builtin::GroupId(axis),
        ]);
        all.extend([Builtin::GroupSize(axis), Builtin::GroupCount(axis)]);
    }
    all
}

pub(super) fn teams() -> Vec<Team> {
    let chunks = WIDTHS.map(Team::Chunk).into_iter();
    chunks.chain([Team::WorkGroup, Team::Subgroup]).collect()
}

pub(super) fn natives() -> Vec<Native> {
    let mut all = vec![
        Native::GroupBarrier,
        Native::SubgroupBarrier,
        Native::Ballot,
    ];
    all.extend([Native::Any, Native::Shuffle, Native::ShuffleXor]);
    let spans = [LaneSpan::Reduce, LaneSpan::Inclusive, LaneSpan::Exclusive];
    for span in spans.into_iter().chain(WIDTHS.map(LaneSpan::Cluster)) {
        all.extend(BINARY.iter().map(|&op| Native::Combine { op, span }));
    }
    all
}
