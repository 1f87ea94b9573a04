//! What a device may lack, so that a kernel which needs it gets a clear error.

use crate::{AtomicOp, Scalar};

macro_rules! features {
    ($($name:ident: $text:literal,)*) => {
        /// Something that only some devices have. Each is described with its Vulkan or OpenCL name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Feature {
            $(#[doc = $text] $name,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// What it is, to follow "the device lacks".
            pub const fn describe(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

features! {
    Int8: "`u8` and `i8` (shaderInt8)",
    Int16: "`u16` and `i16` (shaderInt16)",
    Float64: "`f64` (shaderFloat64, cl_khr_fp64)",
    Storage8: "8-bit values in buffers (storageBuffer8BitAccess)",
    Storage16: "16-bit values in buffers (storageBuffer16BitAccess)",
    GlobalAtomic64: "64-bit atomics in buffers (shaderBufferInt64Atomics, cl_khr_int64_extended_atomics)",
    SharedAtomic64: "64-bit atomics in shared memory (shaderSharedInt64Atomics, cl_khr_int64_extended_atomics)",
    GlobalAddF32: "atomic `f32` addition in buffers (shaderBufferFloat32AtomicAdd)",
    SharedAddF32: "atomic `f32` addition in shared memory (shaderSharedFloat32AtomicAdd)",
    GlobalAddF64: "atomic `f64` addition in buffers (shaderBufferFloat64AtomicAdd)",
    SharedAddF64: "atomic `f64` addition in shared memory (shaderSharedFloat64AtomicAdd)",
    Subgroups: "subgroups (VK_SUBGROUP_FEATURE_BASIC_BIT, cl_khr_subgroups)",
    SubgroupVote: "subgroup votes (VK_SUBGROUP_FEATURE_VOTE_BIT, cl_khr_subgroup_non_uniform_vote)",
    SubgroupBallot: "subgroup ballots (VK_SUBGROUP_FEATURE_BALLOT_BIT, cl_khr_subgroup_ballot)",
    SubgroupShuffle: "subgroup shuffles (VK_SUBGROUP_FEATURE_SHUFFLE_BIT, cl_khr_subgroup_shuffle)",
    SubgroupArithmetic: "subgroup arithmetic (VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, cl_khr_subgroup_non_uniform_arithmetic)",
    SubgroupClustered: "clustered subgroup arithmetic (VK_SUBGROUP_FEATURE_CLUSTERED_BIT, cl_khr_subgroup_clustered_reduce)",
    SubgroupInt64: "64-bit integers in subgroup operations (shaderSubgroupExtendedTypes)",
    Matrices: "cooperative matrices (cooperativeMatrix, shaderFloat16)",
    Bf16Matrices: "cooperative matrices of `bf16` (shaderBFloat16CooperativeMatrix)",
    Reconvergence: "maximal reconvergence (shaderMaximalReconvergence)",
    SubgroupUniformFlow: "reconvergence in branches that a whole subgroup takes (shaderSubgroupUniformControlFlow)",
    DeviceFences: "fences that order memory across work-groups (CL_DEVICE_ATOMIC_SCOPE_DEVICE), so atomics in buffers can only be `Relaxed`",
    OrderedAtomics: "atomic accesses that acquire or release by themselves (CL_DEVICE_ATOMIC_ORDER_ACQ_REL)",
    Fma: "a multiply-add that rounds once (shaderFmaFloat32, shaderFmaFloat64)",
    SignedProducts: "products that keep the sign of a zero under `NoContraction` (not promised with VK_KHR_portability_subset)",
    MemoryModel: "the Vulkan memory model (vulkanMemoryModel)",
    KeepSpecialsF32: "a mode that keeps NaN, infinity and -0 in `f32` (shaderSignedZeroInfNanPreserveFloat32)",
    KeepSpecialsF64: "a mode that keeps NaN, infinity and -0 in `f64` (shaderSignedZeroInfNanPreserveFloat64)",
    KeepDenormalsF32: "a mode that keeps denormals in `f32` (shaderDenormPreserveFloat32)",
    KeepDenormalsF64: "a mode that keeps denormals in `f64` (shaderDenormPreserveFloat64)",
    RoundToEvenF32: "a mode that rounds `f32` to nearest (shaderRoundingModeRTEFloat32)",
    RoundToEvenF64: "a mode that rounds `f64` to nearest (shaderRoundingModeRTEFloat64)",
}

impl Feature {
    /// What an atomic access needs. Floats move as integers, and only their addition is native.
    pub const fn for_atomic(op: AtomicOp, ty: Scalar, shared: bool) -> Option<Self> {
        let adds = matches!(op, AtomicOp::Add | AtomicOp::Sub);
        Some(match (ty, shared) {
            (Scalar::F32, false) if adds => Self::GlobalAddF32,
            (Scalar::F32, true) if adds => Self::SharedAddF32,
            (Scalar::F64, false) if adds => Self::GlobalAddF64,
            (Scalar::F64, true) if adds => Self::SharedAddF64,
            (_, false) if ty.bits() == 64 => Self::GlobalAtomic64,
            (_, true) if ty.bits() == 64 => Self::SharedAtomic64,
            _ => return None,
        })
    }
}

/// A set of features.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u64);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every feature.
    pub const ALL: Self = Self((1 << Feature::ALL.len()) - 1);

    /// Whether it holds `feature`.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    /// This set, with `feature` in it or not.
    #[must_use]
    pub const fn with(self, feature: Feature, present: bool) -> Self {
        Self(self.0 & !(1 << feature as u32) | (present as u64) << feature as u32)
    }

    /// Its members.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        let all = Feature::ALL.iter().copied();
        all.filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        let add = |set: Self, feature: Feature| set.with(feature, true);
        features.into_iter().fold(Self::NONE, add)
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.iter()).finish()
    }
}
