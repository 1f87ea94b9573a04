//! What is known of each compiler.

use lanefold_ir::target::Api;

use super::WorkaroundKind;
use super::family::{Family, Version};
use crate::{Processor, Profile};

/// One compiler, over a range of its versions. Every row that covers a device applies.
pub(super) struct DriverRow {
    /// The compiler.
    pub family: Family,
    /// Other names by which people know the driver.
    pub aliases: &'static [&'static str],
    /// The interface, if the row covers only one.
    pub api: Option<Api>,
    /// The first version that the row covers.
    pub since: Version,
    /// The first version that it does not.
    pub before: Version,
    /// What it gets wrong, each with the reason.
    pub workarounds: &'static [(WorkaroundKind, &'static str)],
    /// The limit of its `SmallStack` or `SmallLocals`.
    pub private_bytes: u64,
    /// The words that its `EmulateUnvectorised` looks for.
    pub log: &'static str,
    /// What it does better than its API promises, and what suits it.
    pub behaviours: &'static [Behaviour],
}

/// Something that a driver was measured to do, which no query reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Behaviour {
    /// Its multiply-add rounds once.
    Fuses,
    /// Its `f32` division and square root are correctly rounded.
    ExactF32,
    /// See [`Arithmetic::slow_reciprocal`](lanefold_lang::maths::Arithmetic::slow_reciprocal).
    SlowReciprocal,
    /// Its `f64` division and square root are correctly rounded.
    ExactF64,
    /// See [`Arithmetic::slow_library`](lanefold_lang::maths::Arithmetic::slow_library).
    SlowLibrary,
    /// Its minimum and maximum of floats ignore a NaN.
    MinMaxIgnoreNan,
    /// It converts to and from `f16`, to the nearest and with denormals.
    ConvertsHalves,
    /// It takes inline PTX, which can add floats in a buffer atomically.
    TakesPtx,
    /// A subgroup's sum of floats that are all -0 is -0.
    SumsKeepZeros,
    /// Its `read_mem_fence` and `write_mem_fence` order memory across work-groups.
    FencesCoverDevice,
    /// See [`Driver::slow_wide_subgroups`](super::Driver::slow_wide_subgroups).
    SlowWideSubgroups,
    /// See [`Driver::prefers_item_loops`](super::Driver::prefers_item_loops).
    PrefersItemLoops,
    /// See [`Driver::weak_loop_vectoriser`](super::Driver::weak_loop_vectoriser).
    WeakLoopVectoriser,
    /// See [`Driver::barriers_copy`](super::Driver::barriers_copy).
    BarriersCopy,
    /// See [`Driver::understates_group_limit`](super::Driver::understates_group_limit).
    UnderstatesGroupLimit,
    /// See [`Driver::free_masks`](super::Driver::free_masks).
    FreeMasks,
    /// See [`Driver::allocates_per_argument`](super::Driver::allocates_per_argument).
    AllocatesPerArgument,
    /// See [`Driver::masked_items_pay_for_loops`](super::Driver::masked_items_pay_for_loops).
    MaskedItemsPayForLoops,
    /// See [`Driver::events_complete_in_order`](super::Driver::events_complete_in_order).
    EventsCompleteInOrder,
}

impl DriverRow {
    /// A row for every version of `family`, which says nothing yet.
    const fn of(family: Family) -> Self {
        Self {
            family,
            aliases: &[],
            api: None,
            since: (0, 0),
            before: (u32::MAX, 0),
            workarounds: &[],
            private_bytes: 0,
            log: "",
            behaviours: &[],
        }
    }

    /// A row for the versions from `since` up to `before`.
    const fn between(family: Family, since: Version, before: Version) -> Self {
        Self {
            since,
            before,
            ..Self::of(family)
        }
    }

    pub fn covers(&self, profile: &Profile) -> bool {
        let version = self.family.version_in(profile);
        version.is_some_and(|version| (self.since..self.before).contains(&version))
            && (self.api).is_none_or(|api| api == profile.dialect.capabilities().api)
    }
}

/// The drivers that the whole suite has been run on. Any other runs the reproducers.
pub(super) const TESTED: &[(Processor, DriverRow)] = &[
    (Processor::Cpu, DriverRow::of(Family::Host)),
    (
        Processor::Cpu,
        DriverRow::between(Family::Pocl, (3, 1), (3, 2)),
    ),
    (
        Processor::Cpu,
        DriverRow::between(Family::Pocl, (7, 1), (7, 2)),
    ),
    // Release 2026.2 reports itself as 2026.22.
    (
        Processor::Cpu,
        DriverRow::between(Family::IntelCpu, (2026, 22), (2026, 23)),
    ),
    (
        Processor::Cpu,
        DriverRow {
            api: Some(Api::Vulkan),
            ..DriverRow::between(Family::Gallivm, (22, 3), (22, 4))
        },
    ),
    (
        Processor::Cpu,
        DriverRow {
            api: Some(Api::Vulkan),
            ..DriverRow::between(Family::Gallivm, (26, 2), (26, 3))
        },
    ),
    (
        Processor::Gpu,
        DriverRow::between(Family::Nvidia, (580, 0), (581, 0)),
    ),
];

const GROUP_WIDE_BARRIERS: (WorkaroundKind, &str) = (
    WorkaroundKind::FenceSubgroups,
    "it takes a subgroup's barrier for the work-group's, and loses what follows one that the \
     other subgroups skip",
);
const POSITIVE_MIN: (WorkaroundKind, &str) = (
    WorkaroundKind::HideNegations,
    "it takes the negative of `MIN` to be positive",
);
const LOSES_A_ZEROS_SIGN: (WorkaroundKind, &str) = (
    WorkaroundKind::HideChoices,
    "it gives +0 for the -0 of a choice between that and 1 or -1",
);

pub(super) const TABLE: &[DriverRow] = &[
    DriverRow {
        behaviours: &[
            Behaviour::ExactF32,
            Behaviour::ExactF64,
            Behaviour::MaskedItemsPayForLoops,
        ],
        ..DriverRow::of(Family::Host)
    },
    // Its workaround also covers the fault of the next row, which these versions have too.
    DriverRow {
        before: (19, 0),
        workarounds: &[(
            WorkaroundKind::HideComparisons,
            "it gives -0 for `if x < 0.0 { -0.0 } else { x }` of +0",
        )],
        ..DriverRow::of(Family::Llvm)
    },
    DriverRow {
        since: (19, 0),
        workarounds: &[(
            WorkaroundKind::HideBounds,
            "it keeps a NaN that the second of two limits by one constant should drop",
        )],
        ..DriverRow::of(Family::Llvm)
    },
    DriverRow {
        aliases: &["pocl"],
        workarounds: &[
            (
                WorkaroundKind::HideArguments,
                "it gives 0 for `floor`, `exp` and others of what it knows to be a NaN",
            ),
            (
                WorkaroundKind::StraightBarriers,
                "it loses and repeats stores around a barrier in a branch, even one that the \
                 whole group takes",
            ),
            (
                WorkaroundKind::SmallStack,
                "it keeps the local arrays of a whole group, and the values that are live across a \
                 barrier, on one thread's stack, and overflows it",
            ),
        ],
        // Half of the usual 8 MiB.
        private_bytes: 4 << 20,
        behaviours: &[
            Behaviour::PrefersItemLoops,
            Behaviour::WeakLoopVectoriser,
            Behaviour::BarriersCopy,
            Behaviour::AllocatesPerArgument,
        ],
        ..DriverRow::of(Family::Pocl)
    },
    DriverRow {
        since: (7, 0),
        workarounds: &[(
            WorkaroundKind::VolatileLoads,
            "it repeats a load after a barrier instead of keeping its value",
        )],
        behaviours: &[Behaviour::SlowLibrary],
        ..DriverRow::of(Family::Pocl)
    },
    DriverRow {
        workarounds: &[
            GROUP_WIDE_BARRIERS,
            (
                WorkaroundKind::EmulateUnvectorised,
                "in a kernel that it fails to vectorise, each lane is a subgroup of its own, and a \
                 ballot aborts the process",
            ),
            POSITIVE_MIN,
            (
                WorkaroundKind::HideTruncations,
                "with AVX-512, it gives -0 for `-0.5 as i32 as f32`",
            ),
            (
                WorkaroundKind::HideExtremes,
                "with AVX-512, it gets `y - x.min(z) - 1` wrong in items that fill no vector",
            ),
            (
                WorkaroundKind::HideIdFactors,
                "it can repeat the first vector's values of a multiple of an id",
            ),
            (
                WorkaroundKind::VaryPrivateAccesses,
                "it reads a local array at a uniform index even when no item does, and crashes, and \
                 gets such a store wrong in a divergent branch",
            ),
            (
                WorkaroundKind::HideFills,
                "it loses the fill of a local array with one repeated byte, such as zeros",
            ),
            (
                WorkaroundKind::UnpairLoops,
                "it gives all items one item's choice of constant, after a branch between two loops",
            ),
            (
                WorkaroundKind::ScalarLoops,
                "when it vectorises a loop, it reorders sums and products of floats, and can crash \
                 on a call of its library",
            ),
            (
                WorkaroundKind::SmallLocals,
                "it keeps some 40 copies of an item's local arrays on the stack of the thread \
                 that waits, and overflows it",
            ),
        ],
        // A third of the 2 MiB that Rust gives a thread, since wider subgroups take more.
        private_bytes: 16 << 10,
        log: "was successfully vectorized",
        behaviours: &[
            Behaviour::FreeMasks,
            Behaviour::MaskedItemsPayForLoops,
            Behaviour::SlowWideSubgroups,
        ],
        ..DriverRow::of(Family::IntelCpu)
    },
    DriverRow {
        before: (26, 2),
        workarounds: &[
            LOSES_A_ZEROS_SIGN,
            (
                WorkaroundKind::HideSignExtensions,
                "it compares an `i32` that is widened to `i64` wrongly with a constant",
            ),
        ],
        ..DriverRow::of(Family::Nir)
    },
    DriverRow {
        since: (23, 0),
        workarounds: &[(
            WorkaroundKind::HideSigns,
            "it gets the bits of `x.abs()` wrong if it knows `x` to be negative",
        )],
        ..DriverRow::of(Family::Nir)
    },
    DriverRow {
        since: (26, 2),
        workarounds: &[(
            WorkaroundKind::HideZerosInQuotients,
            "it gives 0 for 0.0 / 0.0 if either is a constant, and merges two roundings",
        )],
        ..DriverRow::of(Family::Nir)
    },
    DriverRow {
        workarounds: &[
            (
                WorkaroundKind::SmallLocals,
                "it crashes on 256 KiB of local arrays an item",
            ),
            (
                WorkaroundKind::ShallowBranches,
                "it ignores conditions nested more than 80 deep, and nests each early exit",
            ),
        ],
        private_bytes: 64 << 10,
        behaviours: &[Behaviour::FreeMasks],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        api: Some(Api::Vulkan),
        aliases: &["lavapipe", "lvp"],
        behaviours: &[Behaviour::ExactF32, Behaviour::ExactF64],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        api: Some(Api::OpenCl),
        before: (25, 0),
        workarounds: &[
            (
                WorkaroundKind::WidenIntegers,
                "it crashes on some 8-bit arithmetic, and gets some wrong",
            ),
            (WorkaroundKind::DropFences, "it takes a fence for a barrier"),
            (
                WorkaroundKind::EmulateMulAdd,
                "its multiply-add gives -0 for `-0.0 * 1.0 + 0.0`",
            ),
        ],
        behaviours: &[Behaviour::UnderstatesGroupLimit],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        // Under OpenCL it has no ordered atomics, so fences stand in for them anyway.
        api: Some(Api::Vulkan),
        before: (26, 2),
        workarounds: &[(
            WorkaroundKind::FenceSharedAtomics,
            "it takes an atomic access to shared memory that acquires or releases for a barrier, \
             so subgroups that make fewer of them pass the real one early",
        )],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        since: (23, 0),
        workarounds: &[
            GROUP_WIDE_BARRIERS,
            (
                WorkaroundKind::VaryLoads,
                "it makes a load with a uniform address even when no item reaches it, and crashes",
            ),
        ],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        before: (26, 2),
        workarounds: &[
            (
                WorkaroundKind::GuardLoops,
                "it ends every loop silently once an item has run 65,535 iterations",
            ),
            (
                WorkaroundKind::IdleExits,
                "a value loaded in a loop is 0 after it, for an item that leaves before others",
            ),
            (
                WorkaroundKind::HideZeros,
                "it drops a sum with a constant 0.0, and gives 0 for a product with one",
            ),
        ],
        ..DriverRow::of(Family::Gallivm)
    },
    DriverRow {
        workarounds: &[
            (
                WorkaroundKind::WidenIntegers,
                "it does not wrap some 8- and 16-bit results, such as the negative of `i16::MIN`",
            ),
            (
                WorkaroundKind::HideComparisons,
                "it takes `x.abs() >= 0.0` to hold for a NaN",
            ),
            LOSES_A_ZEROS_SIGN,
            POSITIVE_MIN,
        ],
        behaviours: &[Behaviour::MinMaxIgnoreNan, Behaviour::ConvertsHalves],
        ..DriverRow::of(Family::Nvidia)
    },
    DriverRow {
        api: Some(Api::Vulkan),
        workarounds: &[
            (
                WorkaroundKind::HideIdioms,
                "it cannot compile a three-way comparison, gets 64-bit saturation, carries and \
                 parity wrong, saturates the low half of `x as u64`, and loses a NaN's bits",
            ),
            (
                WorkaroundKind::ExpandDivisions,
                "it can give one 64-bit division the result of the next",
            ),
            (
                WorkaroundKind::MaskIndices,
                "it picks the wrong element of a local array if the index's arithmetic wraps",
            ),
            (
                WorkaroundKind::ScanIntegers,
                "in a kernel with many conditions, it guards a subgroup's reduction of integers by \
                 the wrong one, and skips it",
            ),
            (
                WorkaroundKind::SmallLocals,
                "it fails to compile 16 KiB of local arrays, with no reason given",
            ),
        ],
        private_bytes: 15 << 10,
        behaviours: &[
            Behaviour::Fuses,
            Behaviour::ExactF64,
            Behaviour::SumsKeepZeros,
        ],
        ..DriverRow::of(Family::Nvidia)
    },
    // Once a shader asks for rounding to the nearest, each division may call a subroutine, and the
    // kernel then gets no more than 64 registers.
    DriverRow {
        api: Some(Api::Vulkan),
        since: (580, 0),
        behaviours: &[Behaviour::SlowReciprocal],
        ..DriverRow::of(Family::Nvidia)
    },
    DriverRow {
        api: Some(Api::OpenCl),
        workarounds: &[
            (
                WorkaroundKind::HideRemainders,
                "it never finishes compiling a long chain of remainders, as of a ring buffer",
            ),
            (
                WorkaroundKind::VaryCarried,
                "a subgroup shares one copy of a count that a loop steps in a branch, if the \
                 loop's exits are in that branch",
            ),
            (
                WorkaroundKind::SmallLocals,
                "it reserves an item's local arrays for every thread that the GPU can hold, and \
                 fails with no reason given if they do not fit",
            ),
        ],
        private_bytes: 64 << 10,
        behaviours: &[
            Behaviour::FencesCoverDevice,
            Behaviour::TakesPtx,
            Behaviour::EventsCompleteInOrder,
        ],
        ..DriverRow::of(Family::Nvidia)
    },
];
