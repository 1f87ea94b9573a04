//! What is known of each driver. No other library code names one.

use lanefold_ir::target::Api;

use super::{Version, Workaround};
use crate::Processor;

/// One driver, over a range of its versions. Every row that matches a device applies.
pub(super) struct Row {
    /// Lower-case words that its `Identity::driver` holds.
    pub name: &'static [&'static str],
    /// Other names by which people know it.
    pub aliases: &'static [&'static str],
    /// The interface that it implements.
    pub api: Api,
    /// The kind of device, if it covers only one.
    pub device: Option<Processor>,
    /// The first version that the row covers.
    pub since: Version,
    /// The first version that it does not.
    pub before: Version,
    /// What it gets wrong, each with the reason.
    pub workarounds: &'static [(Workaround, &'static str)],
    /// The limit of its `SmallStack` or `SmallLocals`.
    pub local_bytes: u64,
    /// The words that its `EmulateUnvectorised` looks for.
    pub log: &'static str,
    /// What it does better than its API promises, and what suits it.
    pub traits: &'static [Trait],
}

/// Something that a driver was measured to do, which no query reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trait {
    /// Its multiply-add rounds once.
    Fuses,
    /// Its `f32` division and square root are correctly rounded.
    ExactF32,
    /// Its `f64` division and square root are correctly rounded.
    ExactF64,
    /// A subgroup's sum of floats that are all -0 is -0.
    SumsKeepZeros,
    /// See [`Driver::slow_wide_subgroups`](super::Driver::slow_wide_subgroups).
    SlowWideSubgroups,
    /// See [`Driver::item_loops`](super::Driver::item_loops).
    ItemLoops,
    /// See [`Driver::rigid_loops`](super::Driver::rigid_loops).
    RigidLoops,
    /// See [`Driver::free_masks`](super::Driver::free_masks).
    FreeMasks,
    /// See [`Driver::dear_arguments`](super::Driver::dear_arguments).
    DearArguments,
    /// See [`Driver::lone_loops`](super::Driver::lone_loops).
    LoneLoops,
}

const OPENCL: Row = Row {
    name: &[],
    aliases: &[],
    api: Api::OpenCl,
    device: None,
    since: (0, 0),
    before: (u32::MAX, 0),
    workarounds: &[],
    local_bytes: 0,
    log: "",
    traits: &[],
};
const VULKAN: Row = Row {
    api: Api::Vulkan,
    ..OPENCL
};
const POCL: &[&str] = &["portable computing language"];
const GROUP_WIDE_BARRIERS: (Workaround, &str) = (
    Workaround::FenceSubgroups,
    "it takes a subgroup's barrier for the work-group's, and loses what follows one that the \
     other subgroups skip",
);
const WRONG_NARROW_INTEGERS: (Workaround, &str) = (
    Workaround::WidenIntegers,
    "it does not wrap some 8- and 16-bit results, such as the negative of `i16::MIN`",
);
const FORGETS_NAN: (Workaround, &str) = (
    Workaround::HideComparisons,
    "it takes `x.abs() >= 0.0` to hold for a NaN",
);
const KEEPS_NAN: (Workaround, &str) = (
    Workaround::HideBounds,
    "it keeps a NaN that the second of two limits by one constant should drop",
);
const POSITIVE_MIN: (Workaround, &str) = (
    Workaround::HideNegations,
    "it takes the negative of `MIN` to be positive",
);
const LOSES_A_ZEROS_SIGN: (Workaround, &str) = (
    Workaround::HideChoices,
    "it gives +0 for the -0 of a choice between that and 1 or -1",
);

pub(super) const TABLE: &[Row] = &[
    Row {
        name: POCL,
        aliases: &["pocl"],
        workarounds: &[
            (
                Workaround::HideArguments,
                "it gives 0 for `floor`, `exp` and others of what it knows to be a NaN",
            ),
            (
                Workaround::StraightBarriers,
                "it loses and repeats stores around a barrier in a branch, even one that the \
                 whole group takes",
            ),
            (
                Workaround::SmallStack,
                "it keeps the local arrays of a whole group on one thread's stack, and overflows it",
            ),
        ],
        // Half of the usual 8 MiB.
        local_bytes: 4 << 20,
        traits: &[Trait::ItemLoops, Trait::RigidLoops, Trait::DearArguments],
        ..OPENCL
    },
    Row {
        name: POCL,
        before: (7, 0),
        workarounds: &[(
            Workaround::HideComparisons,
            "it gives -0 for `if x < 0.0 { -0.0 } else { x }` of +0",
        )],
        ..OPENCL
    },
    Row {
        name: POCL,
        since: (7, 0),
        workarounds: &[
            KEEPS_NAN,
            (
                Workaround::VolatileLoads,
                "it repeats a load after a barrier instead of keeping its value",
            ),
        ],
        ..OPENCL
    },
    Row {
        name: &["intel", "opencl"],
        device: Some(Processor::Cpu),
        workarounds: &[
            GROUP_WIDE_BARRIERS,
            (
                Workaround::EmulateUnvectorised,
                "in a kernel that it fails to vectorise, each lane is a subgroup of its own, and a \
                 ballot aborts the process",
            ),
            POSITIVE_MIN,
            KEEPS_NAN,
            (
                Workaround::HideTruncations,
                "with AVX-512, it gives -0 for `-0.5 as i32 as f32`",
            ),
            (
                Workaround::HideExtremes,
                "with AVX-512, it gets `y - x.min(z) - 1` wrong in items that fill no vector",
            ),
            (
                Workaround::HideIdFactors,
                "it can repeat the first vector's values of a multiple of an id",
            ),
            (
                Workaround::UnpairLoops,
                "it gives all items one item's choice of constant, after a branch between two loops",
            ),
            (
                Workaround::ScalarLoops,
                "when it vectorises a loop, it reorders sums and products of floats, and can crash \
                 on a call of its library",
            ),
            (
                Workaround::SmallLocals,
                "it keeps some 40 copies of an item's local arrays on the stack of the thread \
                 that waits, and overflows it",
            ),
        ],
        // A third of the 2 MiB that Rust gives a thread, since wider subgroups take more.
        local_bytes: 16 << 10,
        log: "was successfully vectorized",
        traits: &[Trait::FreeMasks, Trait::LoneLoops, Trait::SlowWideSubgroups],
        ..OPENCL
    },
    Row {
        name: &["llvmpipe"],
        aliases: &["lavapipe", "lvp"],
        workarounds: &[
            (
                Workaround::SmallLocals,
                "it crashes on 256 KiB of local arrays an item",
            ),
            (
                Workaround::ShallowBranches,
                "it ignores conditions nested more than 80 deep, and nests each early exit",
            ),
        ],
        local_bytes: 64 << 10,
        traits: &[Trait::ExactF32, Trait::ExactF64, Trait::FreeMasks],
        ..VULKAN
    },
    Row {
        name: &["llvmpipe"],
        since: (23, 0),
        workarounds: &[
            GROUP_WIDE_BARRIERS,
            (
                Workaround::HideSigns,
                "it gets the bits of `x.abs()` wrong if it knows `x` to be negative",
            ),
        ],
        ..VULKAN
    },
    Row {
        name: &["llvmpipe"],
        since: (26, 2),
        workarounds: &[(
            Workaround::HideZerosInQuotients,
            "it gives 0 for 0.0 / 0.0 if either is a constant, and merges two roundings",
        )],
        ..VULKAN
    },
    Row {
        name: &["llvmpipe"],
        before: (26, 2),
        workarounds: &[
            LOSES_A_ZEROS_SIGN,
            (
                Workaround::GuardLoops,
                "it ends every loop silently once an item has run 65,535 iterations",
            ),
            (
                Workaround::FenceSharedAtomics,
                "it takes an atomic access to shared memory that acquires or releases for a \
                 barrier, so subgroups that make fewer of them pass the real one early",
            ),
            (
                Workaround::IdleExits,
                "a value loaded in a loop is 0 after it, for an item that leaves before others",
            ),
            (
                Workaround::HideSignExtensions,
                "it compares an `i32` that is widened to `i64` wrongly with a constant",
            ),
            (
                Workaround::HideZeros,
                "it drops a sum with a constant 0.0, and gives 0 for a product with one",
            ),
        ],
        ..VULKAN
    },
    Row {
        name: &["nvidia"],
        workarounds: &[
            WRONG_NARROW_INTEGERS,
            FORGETS_NAN,
            LOSES_A_ZEROS_SIGN,
            POSITIVE_MIN,
            (
                Workaround::HideIdioms,
                "it cannot compile a three-way comparison, gets 64-bit saturation, carries and \
                 parity wrong, saturates the low half of `x as u64`, and loses a NaN's bits",
            ),
            (
                Workaround::ExpandDivisions,
                "it can give one 64-bit division the result of the next",
            ),
            (
                Workaround::MaskIndices,
                "it picks the wrong element of a local array if the index's arithmetic wraps",
            ),
            (
                Workaround::ScanIntegers,
                "in a kernel with many conditions, it guards a subgroup's reduction of integers by \
                 the wrong one, and skips it",
            ),
            (
                Workaround::SmallLocals,
                "it fails to compile 16 KiB of local arrays, with no reason given",
            ),
        ],
        local_bytes: 15 << 10,
        traits: &[Trait::Fuses, Trait::ExactF64, Trait::SumsKeepZeros],
        ..VULKAN
    },
    Row {
        name: &["nvidia"],
        workarounds: &[
            WRONG_NARROW_INTEGERS,
            FORGETS_NAN,
            LOSES_A_ZEROS_SIGN,
            POSITIVE_MIN,
            (
                Workaround::VaryCarried,
                "a subgroup shares one copy of a count that a loop steps in a branch, if the \
                 loop's exits are in that branch",
            ),
            (
                Workaround::SmallLocals,
                "it reserves an item's local arrays for every thread that the GPU can hold, and \
                 fails with no reason given if they do not fit",
            ),
        ],
        local_bytes: 64 << 10,
        ..OPENCL
    },
];
