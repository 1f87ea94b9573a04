//! What each dialect defines. Passes ask for a capability and never which dialect it is, so a new
//! target answers every question in this file.

use crate::{BinaryOp, CompareOp, Function, Inst, MathOp, Op, Scalar, UnaryOp};

/// The language that a driver takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// SPIR-V for Vulkan 1.2.
    Vulkan,
    /// SPIR-V for OpenCL, of the lowest version that has what the kernel uses.
    OpenCl,
    /// OpenCL C 1.2.
    OpenClC,
    /// The IR itself, which lanefold's own compiler turns into the host's machine code.
    Host,
}

/// The interface through which the runtime reaches a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Api {
    Vulkan,
    OpenCl,
    /// There is no driver.
    Host,
}

/// What every device of one dialect has. What only some have is a [`Feature`](super::Feature).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The interface that takes it.
    pub api: Api,
    /// `CountOnes`, `LeadingZeros` and `TrailingZeros` take a `U64`, and not only a `U32`.
    pub counts_64_bits: bool,
    /// It has `TrailingZeros`.
    pub trailing_zeros: bool,
    /// It has `ReverseBits` of a `U32`.
    pub reverse_bits: bool,
    /// It has `MulHigh` of 32-bit integers.
    pub mul_high_32: bool,
    /// It has `MulHigh` of 64-bit integers.
    pub mul_high_64: bool,
    /// `Rem` is defined for negative integers.
    pub signed_remainder: bool,
    /// `Min` and `Max` of floats ignore a NaN.
    pub min_max_ignore_nan: bool,
    /// It has `Round`, with halves going away from zero.
    pub round: bool,
    /// A `Cast` of a float to any integer saturates, and gives 0 for a NaN.
    pub saturating_casts: bool,
    /// Its compiler turns a division by a constant into a multiplication.
    pub optimizes_divisions: bool,
    /// It has scopes, and exits from a loop other than the innermost.
    pub outer_exits: bool,
    /// It has instructions or functions for powers, logarithms and angles, however loose.
    pub transcendentals: bool,
    /// It has a library of float functions with stated accuracy, a multiply-add that rounds once,
    /// and correctly rounded `f64` division and square root.
    pub maths_library: bool,
    /// Integers of every width work in arithmetic, buffers and subgroup operations, with no feature.
    pub all_integer_widths: bool,
    /// Any device with subgroups can reduce and scan them by `Add`, `Min` and `Max`.
    pub core_subgroup_arithmetic: bool,
    /// An item's subgroup and lane follow from its local linear id.
    pub lanes_follow_local_ids: bool,
    /// A subgroup that takes a branch together reaches the subgroup operations in it together, with
    /// no feature.
    pub subgroups_reconverge: bool,
    /// A kernel that requires a subgroup size may have only so many subgroups in a group.
    pub limits_subgroup_count: bool,
    /// A driver runs items in SIMD lanes as it finds them, on a CPU too. Other drivers for CPUs
    /// compile a group into a loop over its items, and vectorise that.
    pub simt: bool,
    /// The entry point is named after the kernel, and not `main`.
    pub named_entry_point: bool,
}

impl Dialect {
    /// What every device that takes it has.
    pub const fn capabilities(self) -> Capabilities {
        match self {
            Self::Vulkan => Capabilities {
                api: Api::Vulkan,
                counts_64_bits: false,
                trailing_zeros: true,
                reverse_bits: true,
                mul_high_32: false,
                mul_high_64: false,
                signed_remainder: false,
                min_max_ignore_nan: false,
                round: false,
                saturating_casts: false,
                optimizes_divisions: true,
                outer_exits: false,
                transcendentals: true,
                maths_library: false,
                all_integer_widths: false,
                core_subgroup_arithmetic: false,
                lanes_follow_local_ids: false,
                subgroups_reconverge: false,
                limits_subgroup_count: true,
                simt: true,
                named_entry_point: false,
            },
            Self::OpenCl => Capabilities {
                api: Api::OpenCl,
                counts_64_bits: true,
                trailing_zeros: true,
                reverse_bits: false,
                mul_high_32: false,
                mul_high_64: true,
                signed_remainder: true,
                min_max_ignore_nan: true,
                round: true,
                saturating_casts: false,
                optimizes_divisions: true,
                outer_exits: false,
                transcendentals: true,
                maths_library: true,
                all_integer_widths: true,
                core_subgroup_arithmetic: true,
                lanes_follow_local_ids: true,
                subgroups_reconverge: true,
                limits_subgroup_count: false,
                simt: false,
                named_entry_point: true,
            },
            Self::OpenClC => Capabilities {
                trailing_zeros: false,
                ..Self::OpenCl.capabilities()
            },
            Self::Host => Capabilities {
                api: Api::Host,
                mul_high_32: true,
                round: false,
                saturating_casts: true,
                optimizes_divisions: false,
                outer_exits: true,
                transcendentals: false,
                maths_library: false,
                simt: true,
                named_entry_point: false,
                ..Self::OpenCl.capabilities()
            },
        }
    }
}

impl From<Dialect> for Capabilities {
    fn from(dialect: Dialect) -> Self {
        dialect.capabilities()
    }
}

impl Capabilities {
    /// Whether a back end has one instruction for the arithmetic of `inst`. That instruction may
    /// still be undefined for some operands, as a shift by the width is.
    pub fn has_instruction(&self, function: &Function, inst: &Inst) -> bool {
        let ty = |value| function.scalar(value);
        match inst.op {
            Op::Unary(UnaryOp::Neg | UnaryOp::Not | UnaryOp::FromHalf | UnaryOp::ToHalf, _) => true,
            Op::Unary(UnaryOp::ReverseBits, a) => self.reverse_bits && ty(a) == Scalar::U32,
            Op::Unary(UnaryOp::TrailingZeros, _) if !self.trailing_zeros => false,
            Op::Unary(_, a) => ty(a) == Scalar::U32 || ty(a) == Scalar::U64 && self.counts_64_bits,
            Op::Binary(BinaryOp::MulHigh, a, _) => match ty(a).bits() {
                32 => self.mul_high_32,
                64 => self.mul_high_64,
                _ => false,
            },
            Op::Binary(BinaryOp::Rem, a, _) => self.signed_remainder || !ty(a).is_signed(),
            Op::Binary(BinaryOp::Min | BinaryOp::Max, a, _) => ty(a) != Scalar::Bool,
            Op::Compare(CompareOp::Eq | CompareOp::Ne, ..) => true,
            Op::Compare(_, a, _) => ty(a) != Scalar::Bool,
            Op::Cast(a) => {
                let (from, to) = (ty(a), ty(inst.results[0]));
                let is_narrow = from.is_float() && to.is_int() && to.bits() < 32;
                from != Scalar::Bool && (self.saturating_casts || !is_narrow)
            }
            Op::Math(MathOp::Round, _) => self.round,
            _ => true,
        }
    }
}
