//! What a back end checks first: that the kernel is valid in its last stage, and that the device has
//! the features that it needs.

use crate::target::{Dialect, EmitOptions, Feature, Features, Synchronization};
use crate::{
    BinaryOp, Builtin, Function, Inst, LaneSpan, Location, MemoryOrder, Native, Op, Scalar, Space,
    Stage, validate,
};

/// Why a back end cannot write a kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EmitError {
    /// The kernel needs what the device lacks.
    #[error("{location}: the device lacks {}", feature.describe())]
    Missing {
        /// What it lacks.
        feature: Feature,
        /// The first line that needs it.
        location: Location,
    },
    /// The kernel is past a limit of the language.
    #[error("the kernel has {count} {what}, and the limit is {limit}")]
    TooLarge {
        /// What there are too many of.
        what: &'static str,
        /// How many there are.
        count: u64,
        /// How many there may be.
        limit: u64,
    },
    /// A pass should have removed something.
    #[error("{location}: {what} reached the back end, which is a fault in lanefold")]
    NotLowered {
        /// What was left.
        what: String,
        /// Its line.
        location: Location,
    },
}

impl EmitError {
    /// For a valid instruction that one back end cannot write, such as a ballot in OpenCL C.
    pub fn not_lowered(function: &Function, inst: &Inst) -> Self {
        let mut what = format!("`{:?}`", inst.op);
        if let Some(&value) = inst.op.operands().last() {
            what += &format!(" on {}", function.ty(value));
        }
        let location = inst.location;
        Self::NotLowered { what, location }
    }
}

/// Validates a kernel as [`Stage::Structured`], in release builds too, and gives the features that it
/// cannot do without. It is an error if `options` lacks one.
pub fn check(function: &Function, options: &EmitOptions) -> Result<Features, EmitError> {
    let stage = Stage::Structured(options.dialect);
    validate(function, stage).map_err(|invalid| EmitError::NotLowered {
        what: format!("invalid IR ({})", invalid.message),
        location: invalid.location,
    })?;
    let mut needed = Features::NONE;
    let mut missing = None;
    let orders_groups = Synchronization::of(function).orders_groups;
    function.body.visit(&mut |inst| {
        let mut need = |feature| {
            needed = needed.with(feature, true);
            if missing.is_none() && !options.features.has(feature) {
                let known = inst.location != Location::UNKNOWN;
                let location = if known {
                    inst.location
                } else {
                    function.location
                };
                missing = Some(EmitError::Missing { feature, location });
            }
        };
        inst_needs(function, inst, options.dialect, &mut need);
        let order = function.order_across_groups(inst);
        if orders_groups && order.is_some_and(|order| order != MemoryOrder::Relaxed) {
            need(Feature::DeviceFences);
        }
    });
    missing.map_or(Ok(needed), Err)
}

fn inst_needs(function: &Function, inst: &Inst, dialect: Dialect, need: &mut dyn FnMut(Feature)) {
    let widths_are_optional = !dialect.capabilities().all_integer_widths;
    for &result in &inst.results {
        match function.scalar(result) {
            Scalar::F64 => need(Feature::Float64),
            Scalar::U8 | Scalar::I8 if widths_are_optional => need(Feature::Int8),
            Scalar::U16 | Scalar::I16 if widths_are_optional => need(Feature::Int16),
            _ => {}
        }
    }
    let moved = function.access_type(inst);
    match &inst.op {
        Op::Load { memory, .. } | Op::Store { memory, .. } if widths_are_optional => {
            match (&function[*memory].space, moved.map(Scalar::bits)) {
                (Space::Global { .. }, Some(8)) => need(Feature::Storage8),
                (Space::Global { .. }, Some(16)) => need(Feature::Storage16),
                _ => {}
            }
        }
        Op::Atomic { op, memory, .. } => {
            let shared = matches!(function[*memory].space, Space::Shared { .. });
            let feature = |ty: Scalar| Feature::for_atomic(*op, ty, shared);
            moved.and_then(feature).into_iter().for_each(need);
        }
        Op::Builtin(Builtin::SubgroupId | Builtin::Lane) => need(Feature::Subgroups),
        Op::Native(Native::Matrix(_), _) => need(Feature::Matrices),
        Op::Native(native, operands) => {
            native.feature(dialect).into_iter().for_each(&mut *need);
            let ty = operands.first().map(|&value| function.scalar(value));
            if widths_are_optional && matches!(ty, Some(Scalar::U64 | Scalar::I64)) {
                need(Feature::SubgroupInt64);
            }
        }
        _ => {}
    }
}

impl Native {
    /// What a device must have to run it.
    pub fn feature(self, dialect: Dialect) -> Option<Feature> {
        Some(match self {
            Self::GroupBarrier => return None,
            Self::SubgroupBarrier => Feature::Subgroups,
            Self::Matrix(_) => Feature::Matrices,
            Self::Ballot => Feature::SubgroupBallot,
            Self::Any => Feature::SubgroupVote,
            Self::Shuffle | Self::ShuffleXor => Feature::SubgroupShuffle,
            Self::Combine {
                span: LaneSpan::Cluster(_),
                ..
            } => Feature::SubgroupClustered,
            Self::Combine {
                op: BinaryOp::Add | BinaryOp::Min | BinaryOp::Max,
                ..
            } if dialect.capabilities().core_subgroup_arithmetic => Feature::Subgroups,
            Self::Combine { .. } => Feature::SubgroupArithmetic,
        })
    }
}
