//! The reproducers of each workaround, and their inputs.
//!
//! These run in the user's process. So a fault that can crash or hang has no reproducer, and goes
//! by compiler family alone.

mod floats;
mod groups;
mod integers;
mod loops;

use lanefold_ir::Scalar;
use lanefold_plan::drivers::WorkaroundKind as W;

use super::kernel::Reproducer;

/// A driver that fails any of these needs the workaround.
pub(super) fn of(workaround: W) -> &'static [Reproducer] {
    match workaround {
        W::HideZeros => floats::HIDE_ZEROS,
        W::HideZerosInQuotients => floats::HIDE_ZEROS_IN_QUOTIENTS,
        W::HideChoices => floats::HIDE_CHOICES,
        W::HideComparisons => floats::HIDE_COMPARISONS,
        W::HideBounds => floats::HIDE_BOUNDS,
        W::HideArguments => floats::HIDE_ARGUMENTS,
        W::HideSigns => floats::HIDE_SIGNS,
        W::HideTruncations => floats::HIDE_TRUNCATIONS,
        W::EmulateMulAdd => floats::EMULATE_MUL_ADD,
        W::HideNegations => integers::HIDE_NEGATIONS,
        W::HideSignExtensions => integers::HIDE_SIGN_EXTENSIONS,
        W::WidenIntegers => integers::WIDEN_INTEGERS,
        W::HideIdioms => integers::HIDE_IDIOMS,
        W::ExpandDivisions => integers::EXPAND_DIVISIONS,
        W::MaskIndices => integers::MASK_INDICES,
        W::HideIdFactors => integers::HIDE_ID_FACTORS,
        W::IdleExits => loops::IDLE_EXITS,
        W::GuardLoops => loops::GUARD_LOOPS,
        W::HideFills => loops::HIDE_FILLS,
        W::UnpairLoops => loops::UNPAIR_LOOPS,
        W::ScalarLoops => loops::SCALAR_LOOPS,
        W::VolatileLoads => groups::VOLATILE_LOADS,
        W::FenceSharedAtomics => groups::FENCE_SHARED_ATOMICS,
        // Their faults can crash the process.
        W::StraightBarriers
        | W::SmallStack
        | W::SmallLocals
        | W::EmulateUnvectorised
        | W::VaryLoads
        | W::VaryPrivateAccesses
        | W::HideExtremes
        | W::ShallowBranches => &[],
        // Its fault hangs the compiler.
        W::HideRemainders => &[],
        // Its fault could hang, and it is right only where lanes are known to run in step.
        W::FenceSubgroups => &[],
        // It is right only where one thread is known to run a whole group.
        W::DropFences => &[],
        // Its fault has shown only in very large kernels.
        W::ScanIntegers => &[],
        // Its fault has shown only in loops that may never end, and only without the check that those get.
        W::VaryCarried => &[],
    }
}

type Inputs = (Scalar, &'static [u64]);

/// The bits of each value of a type.
macro_rules! bits {
    ($ty:ident: $($value:expr),*) => {
        &[$($ty::to_bits($value) as u64),*]
    };
}

const FLOATS: Inputs = (
    Scalar::F32,
    bits![f32: 0.0, -0.0, 1.0, -2.0, -0.5, 5e9, f32::INFINITY, f32::NEG_INFINITY, f32::NAN],
);
const DOUBLES: Inputs = (Scalar::F64, bits![f64: 0.0, 1.0, -2.0]);
/// Their sum depends on its order.
const FRACTIONS: Inputs = (Scalar::F32, bits![f32: 0.1, 0.7, 1.3, 0.017, 2.9]);
/// The edges of `i32` and of `i16`.
const INTEGERS: Inputs = (
    Scalar::I32,
    &[
        0x8000_0000,
        0xffff_fff9,
        0xffff_ffff,
        0,
        1,
        0x7fff,
        0x8000,
        0x7fff_ffff,
    ],
);
const SHORTS: Inputs = (Scalar::I16, &[0x8000, 0xffff, 1, 0x7fff]);
/// The edges of 64-bit integers. The last rounds to one `f32` directly, and to another through `f64`.
const WORDS: Inputs = (
    Scalar::U64,
    &[
        0,
        1,
        2,
        7,
        0xffff_ffff,
        0x8_0000_0000,
        0x026d_cb0d_8b77_d3b2,
        1 << 63,
        u64::MAX - 37,
        u64::MAX,
        (1 << 60) + (1 << 36) + 1,
    ],
);
const SMALL: Inputs = (Scalar::U32, &[101, 92, 3, 74, 105, 56, 97, 88]);
/// Numbers with no pattern.
const HASHES: Inputs = (Scalar::U32, &{
    let (mut hashes, mut at) = ([0; 64], 0);
    while at < hashes.len() {
        hashes[at] = ((at as u32).wrapping_mul(0x9e37_79b9) >> 9) as u64;
        at += 1;
    }
    hashes
});
