//! Finds the features that a kernel needs, and the first line that needs one the device lacks.

use super::{Builtin, Dialect, Feature, Features, Native, Options, Span};
use crate::{BinaryOp, Exit, Function, Inst, Location, Memory, Op, Scalar, Space};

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
    /// For an instruction that a back end cannot write.
    pub fn not_lowered(function: &Function, inst: &Inst) -> Self {
        let mut what = match &inst.op {
            Op::Scope { .. } => "a scope".to_owned(),
            Op::Collective(_) => "a collective".to_owned(),
            op => format!("`{op:?}`"),
        };
        if let Some(&value) = inst.op.operands().last() {
            what += &format!(" on {}", function.ty(value));
        }
        let location = inst.location;
        Self::NotLowered { what, location }
    }

    /// For an exit that does not lead out of the innermost construct.
    pub fn stray_exit(function: &Function, exit: &Exit) -> Self {
        Self::NotLowered {
            what: format!("the exit `{exit:?}`"),
            location: function.location,
        }
    }

    /// For shared memory that has no length, or that is still to be zeroed.
    pub fn unprepared(function: &Function, memory: &Memory) -> Self {
        let what = format!("the unprepared shared memory `{}`", memory.name);
        Self::NotLowered {
            what,
            location: function.location,
        }
    }
}

/// The features that a legalised kernel cannot do without. It is an error if `options` lacks one.
pub fn needs(function: &Function, options: &Options) -> Result<Features, EmitError> {
    let mut needed = Features::NONE;
    let mut missing = None;
    function.body.visit(&mut |inst| {
        inst_needs(function, inst, options.dialect, &mut |feature| {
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
        });
    });
    missing.map_or(Ok(needed), Err)
}

fn inst_needs(function: &Function, inst: &Inst, dialect: Dialect, need: &mut dyn FnMut(Feature)) {
    let vulkan = dialect == Dialect::Vulkan;
    for &result in &inst.results {
        match function.ty(result) {
            Scalar::F64 => need(Feature::Float64),
            Scalar::U8 | Scalar::I8 if vulkan => need(Feature::Int8),
            Scalar::U16 | Scalar::I16 if vulkan => need(Feature::Int16),
            _ => {}
        }
    }
    let moved = function.access_type(inst);
    match &inst.op {
        Op::Load { memory, .. } | Op::Store { memory, .. } if vulkan => {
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
        Op::Native(native, operands) => {
            native.feature(dialect).into_iter().for_each(&mut *need);
            let ty = operands.first().map(|&value| function.ty(value));
            if vulkan && matches!(ty, Some(Scalar::U64 | Scalar::I64)) {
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
            Self::Ballot => Feature::SubgroupBallot,
            Self::Any => Feature::SubgroupVote,
            Self::Shuffle | Self::ShuffleXor => Feature::SubgroupShuffle,
            Self::Combine {
                span: Span::Cluster(_),
                ..
            } => Feature::SubgroupClustered,
            Self::Combine {
                op: BinaryOp::Add | BinaryOp::Min | BinaryOp::Max,
                ..
            } if dialect != Dialect::Vulkan => Feature::Subgroups,
            Self::Combine { .. } => Feature::SubgroupArithmetic,
        })
    }
}
