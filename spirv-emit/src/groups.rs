//! Barriers and subgroup operations.

use lanefold_ir::target::Feature;
use lanefold_ir::{BinaryOp, Scalar, Value};
use lanefold_ir::{LaneSpan, Native};
use spirv::{GroupOperation, Op, Scope, Word};

use crate::arithmetic::by_kind;
use crate::flavour::Environment::Kernel;
use crate::flavour::Flavour;
use crate::writer::Writer;

impl<F: Flavour> Writer<'_, F> {
    pub fn barrier(&mut self, native: Native) {
        let scope = match native {
            Native::GroupBarrier => Scope::Workgroup,
            _ => Scope::Subgroup,
        };
        let scope = self.out.u32(scope as Word);
        let buffers = self.sharing.barriers_order_buffers || F::ENVIRONMENT == Kernel;
        let semantics = self.semantics_over(true, true, buffers);
        self.out
            .code
            .put(Op::ControlBarrier, &[scope, scope, semantics]);
    }

    /// Writes a subgroup operation that has a result.
    pub fn subgroup(&mut self, native: Native, operands: &[Value]) -> Option<Word> {
        let ty = self.scalar(*operands.first()?);
        let mut words = self.ids(operands);
        words.insert(0, self.out.u32(Scope::Subgroup as Word));
        let op = match native {
            Native::GroupBarrier | Native::SubgroupBarrier | Native::Matrix(_) => return None,
            Native::Ballot => return Some(self.ballot(&words)),
            Native::Any => Op::GroupNonUniformAny,
            Native::Shuffle => Op::GroupNonUniformShuffle,
            Native::ShuffleXor => Op::GroupNonUniformShuffleXor,
            Native::Combine { op, span } => {
                let operation = match span {
                    LaneSpan::Reduce => GroupOperation::Reduce,
                    LaneSpan::Inclusive => GroupOperation::InclusiveScan,
                    LaneSpan::Exclusive => GroupOperation::ExclusiveScan,
                    LaneSpan::Cluster(size) => {
                        words.push(self.out.u32(size));
                        GroupOperation::ClusteredReduce
                    }
                };
                words.insert(1, operation as Word);
                let uniform = native.feature(self.options.dialect) == Some(Feature::Subgroups);
                combiner(op, ty, uniform)?
            }
        };
        Some(self.out.op(op, ty, &words))
    }

    /// The first 64 lanes of a ballot.
    fn ballot(&mut self, operands: &[Word]) -> Word {
        let four = self.out.vector(Scalar::U32, 4);
        let ballot = self.out.typed(Op::GroupNonUniformBallot, four, operands);
        let [low, high] = [0, 1].map(|at| {
            let half = self
                .out
                .op(Op::CompositeExtract, Scalar::U32, &[ballot, at]);
            self.out.resize(half, Scalar::U32, Scalar::U64)
        });
        let shift = self.out.constant(Scalar::U64, 32);
        let high = self
            .out
            .op(Op::ShiftLeftLogical, Scalar::U64, &[high, shift]);
        self.out.op(Op::BitwiseOr, Scalar::U64, &[high, low])
    }
}

/// With `uniform`, OpenCL's older instruction, which every lane must reach.
fn combiner(op: BinaryOp, ty: Scalar, uniform: bool) -> Option<Op> {
    Some(match op {
        _ if ty == Scalar::Bool => return None,
        BinaryOp::Add if uniform => by_kind(ty, Op::GroupFAdd, Op::GroupIAdd, Op::GroupIAdd),
        BinaryOp::Min if uniform => by_kind(ty, Op::GroupFMin, Op::GroupSMin, Op::GroupUMin),
        BinaryOp::Max if uniform => by_kind(ty, Op::GroupFMax, Op::GroupSMax, Op::GroupUMax),
        BinaryOp::Add if ty.is_float() => Op::GroupNonUniformFAdd,
        BinaryOp::Add => Op::GroupNonUniformIAdd,
        BinaryOp::Mul if ty.is_float() => Op::GroupNonUniformFMul,
        BinaryOp::Mul => Op::GroupNonUniformIMul,
        BinaryOp::Min => by_kind(
            ty,
            Op::GroupNonUniformFMin,
            Op::GroupNonUniformSMin,
            Op::GroupNonUniformUMin,
        ),
        BinaryOp::Max => by_kind(
            ty,
            Op::GroupNonUniformFMax,
            Op::GroupNonUniformSMax,
            Op::GroupNonUniformUMax,
        ),
        BinaryOp::And => Op::GroupNonUniformBitwiseAnd,
        BinaryOp::Or => Op::GroupNonUniformBitwiseOr,
        BinaryOp::Xor => Op::GroupNonUniformBitwiseXor,
        _ => return None,
    })
}
