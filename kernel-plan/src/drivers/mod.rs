//! Driver faults as data. `family.rs` says which compilers a driver is built from, and `table.rs`
//! which faults each has. Nothing else ties a fault to a driver.
//!
//! A [`WorkaroundKind`] that rewrites the kernel is a line of `pipeline.rs`. One that only
//! restricts what the planner may choose becomes a field of [`Driver`], in `look_up`.
//! docs/architecture.md has the recipe for adding one.

mod family;
mod table;
#[cfg(test)]
mod tests;

use lanefold_ir::target::{Capabilities, Dialect, Feature, Features};
use lanefold_lang::maths::Arithmetic;
use lanefold_passes::converge::Avoid;
use lanefold_passes::workarounds::MAX_NESTING;

use crate::Profile;
use table::{Behaviour, DriverRow, TABLE, TESTED};

/// A change to the code that makes a faulty driver give the right answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkaroundKind {
    /// Mark a load from writable memory as volatile if its value is used past a barrier, or past
    /// the start of a loop.
    VolatileLoads,
    /// Keep barriers out of branches, and give a loop that holds one a single exit.
    StraightBarriers,
    /// Use a fence for a subgroup's barrier. That is right only where lanes run in step.
    FenceSubgroups,
    /// Order atomic accesses to shared memory by fences of the whole device.
    FenceSharedAtomics,
    /// Use volatile loads for fences. That is right only where one thread runs a whole group.
    DropFences,
    /// Use lanefold's own multiply-add.
    EmulateMulAdd,
    /// Reduce a subgroup's integers by a scan, and a shuffle from its last lane.
    ScanIntegers,
    /// Emulate a kernel's subgroups, unless the build log says that the driver vectorised it.
    EmulateUnvectorised,
    /// Limit the size of a group's private arrays.
    SmallStack,
    /// Limit the size of one item's private arrays.
    SmallLocals,
    /// Fail a kernel whose loops the driver has cut short.
    GuardLoops,
    /// Hide the operands of float divisions, and of roundings to `f32`, from the driver's
    /// optimiser.
    HideZerosInQuotients,
    /// The same for all float arithmetic.
    HideZeros,
    /// Do 8- and 16-bit integer arithmetic in 32 bits.
    WidenIntegers,
    /// Hide from the driver's optimiser that an integer is negated.
    HideNegations,
    /// Hide the constants by which an id is multiplied, but for powers of two.
    HideIdFactors,
    /// Hide that a 64-bit integer is a widened `i32`.
    HideSignExtensions,
    /// Start each loop with an exit that is never taken.
    IdleExits,
    /// Hide from the optimiser some idioms of integers, and the bits of floats.
    HideIdioms,
    /// Hide one operand of each comparison of floats.
    HideComparisons,
    /// Hide the constant with which a chosen float is compared.
    HideBounds,
    /// Hide the arguments of the library's float functions.
    HideArguments,
    /// Hide the sign of a float whose absolute value is taken.
    HideSigns,
    /// Hide that an integer was a float.
    HideTruncations,
    /// Hide that an integer is the lesser or the greater of two.
    HideExtremes,
    /// Hide the float constants that a kernel chooses between.
    HideChoices,
    /// Make what a loop changes in a branch seem to differ between items from the start.
    VaryCarried,
    /// Hide that an integer is a remainder.
    HideRemainders,
    /// Divide 64-bit integers by multiplying.
    ExpandDivisions,
    /// Mask the indices of private arrays, and hide those that hold a product.
    MaskIndices,
    /// Hide the indices of stores to private arrays, so that none become a `memset`.
    HideFills,
    /// Make the index of each conditional access to a private array seem to differ between items.
    VaryPrivateAccesses,
    /// Make the address of each conditional load from a buffer seem to differ between items.
    VaryLoads,
    /// Let no branch have a bare loop for each arm, nor be made so by the optimiser.
    UnpairLoops,
    /// Gather early exits so that they nest less deeply, and refuse what is still too deep.
    ShallowBranches,
    /// Keep the driver from vectorising a loop that may call its library or fold floats.
    ScalarLoops,
}

/// What is known of a driver apart from the table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The workarounds whose reproducers it has failed, each with the reason.
    pub shown: Vec<(WorkaroundKind, &'static str)>,
    /// The workarounds that the table is not to give it. Only tests have any.
    pub doubted: Vec<WorkaroundKind>,
}

/// What the table and the [`Findings`] say of one device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    /// Names that it goes by, but does not report.
    pub aliases: Vec<&'static str>,
    /// The workarounds that it needs, each with the reason.
    pub workarounds: Vec<(WorkaroundKind, &'static str)>,
    /// What it reports, and what it was measured to have besides.
    pub features: Features,
    /// What its dialect defines, and what it was measured to do besides.
    pub capabilities: Capabilities,
    /// What its floats can be trusted with.
    pub arithmetic: Arithmetic,
    /// How many bytes the private arrays of one group may take.
    pub stack_bytes: Option<u64>,
    /// How many bytes those of one item may take.
    pub item_bytes: Option<u64>,
    /// What the build log must say, or the kernel's subgroups do not work.
    pub vectorised: Option<&'static str>,
    /// What collectives must not be lowered to.
    pub avoid: Avoid,
    /// Its loop vectoriser may crash on a call of its library.
    pub crashes_on_calls_in_loops: bool,
    /// It ends an item's loops after a fixed number of iterations.
    pub limits_iterations: bool,
    /// How deeply branches and loops may nest.
    pub max_nesting: Option<usize>,
    /// Past 16 lanes it shuffles, and past 32 it reduces, more slowly than shared memory does.
    pub slow_wide_subgroups: bool,
    /// It vectorises a loop in one item better than it does the items of a group.
    pub prefers_item_loops: bool,
    /// Its loop vectoriser gives up on a loop that holds a check, and runs the remainder of any
    /// other loop as scalar code. Loop versioning and strip-mining therefore pay.
    pub weak_loop_vectoriser: bool,
    /// At a barrier in a loop, it copies every live value of every item, the uniform ones too.
    pub barriers_copy: bool,
    /// It reports a far lower limit on a compiled kernel's group than it has.
    pub understates_group_limit: bool,
    /// It masks lanes at no cost, so edge groups need no dispatch of their own.
    pub free_masks: bool,
    /// It allocates memory for each argument of each launch, so words are packed into vectors.
    /// Other drivers are not given packed arguments, which make their loops slower.
    pub allocates_per_argument: bool,
    /// A loop under a branch takes time for every item, even those that are masked off, unless the
    /// branch picks item 0.
    pub masked_items_pay_for_loops: bool,
    /// It completes a context's events in the order of their submission, so a wait for one queue's event
    /// includes other queues' work. Its `clFinish` waits for only the one queue.
    pub events_complete_in_order: bool,
}

/// Every workaround that the table gives to any driver.
pub fn all_workarounds() -> Vec<WorkaroundKind> {
    let entries = TABLE.iter().flat_map(|row| row.workarounds);
    let mut kinds: Vec<WorkaroundKind> = entries.map(|entry| entry.0).collect();
    kinds.sort_by_key(|&kind| kind as usize);
    kinds.dedup();
    kinds
}

/// Whether lanefold's suite has been run on this driver and version, so that the table holds all
/// that its reproducers would show.
pub fn is_tested(profile: &Profile) -> bool {
    let covers =
        |(processor, row): &(_, DriverRow)| *processor == profile.processor && row.covers(profile);
    profile.findings.doubted.is_empty() && TESTED.iter().any(covers)
}

/// Looks a device up. An unknown driver is trusted with what its API promises, and with whatever
/// its [`Findings`] do not speak against.
pub fn of(profile: &Profile) -> Driver {
    #[cfg(feature = "fault-injection")]
    return look_up(profile, |kind| !is_left_out(&format!("{kind:?}")));
    #[cfg(not(feature = "fault-injection"))]
    look_up(profile, |_| true)
}

/// The same, as if it did not need `workaround`.
pub(crate) fn without(profile: &Profile, workaround: WorkaroundKind) -> Driver {
    look_up(profile, |kind| kind != workaround)
}

/// Whether a test runs without the workaround or the pass `name`, to show a driver's fault.
#[cfg(feature = "fault-injection")]
pub(crate) fn is_left_out(name: &str) -> bool {
    let without = std::env::var("LANEFOLD_INTERNAL_WITHOUT").unwrap_or_default();
    without.split(',').any(|it| it == name)
}

fn look_up(profile: &Profile, keeps: impl Fn(WorkaroundKind) -> bool) -> Driver {
    let (target, findings) = (profile.dialect.capabilities(), &profile.findings);
    let rows = TABLE.iter().filter(|row| row.covers(profile));
    let has = |wanted: Behaviour| rows.clone().any(|row| row.behaviours.contains(&wanted));
    let listed = (rows.clone().flat_map(|row| row.workarounds))
        .filter(|entry| !findings.doubted.contains(&entry.0));
    // The guard's own test would be folded away without the exits of `IdleExits`.
    let guard = (findings.shown.iter()).find(|entry| entry.0 == WorkaroundKind::GuardLoops);
    let exits = guard.map(|_| (WorkaroundKind::IdleExits, "`GuardLoops` needs it"));
    let mut workarounds: Vec<(WorkaroundKind, &str)> = Vec::new();
    for &entry in listed.chain(&findings.shown).chain(&exits) {
        if keeps(entry.0) && workarounds.iter().all(|it| it.0 != entry.0) {
            workarounds.push(entry);
        }
    }
    let needs = |workaround| workarounds.iter().any(|entry| entry.0 == workaround);
    let asking_for = |workaround| {
        let asks = |row: &&DriverRow| row.workarounds.iter().any(|entry| entry.0 == workaround);
        rows.clone().find(asks).filter(|_| needs(workaround))
    };
    let promises_fma = target.maths_library || profile.features.has(Feature::Fma);
    let takes_ptx = has(Behaviour::TakesPtx) && profile.dialect == Dialect::OpenClC;
    let measured = [
        (Feature::DeviceFences, has(Behaviour::FencesCoverDevice)),
        (Feature::GlobalAddF32, takes_ptx),
    ];
    let measured = measured.into_iter().filter(|it| it.1).map(|it| it.0);
    Driver {
        aliases: rows.clone().flat_map(|row| row.aliases).copied().collect(),
        features: profile.features.iter().chain(measured).collect(),
        capabilities: Capabilities {
            min_max_ignore_nan: target.min_max_ignore_nan || has(Behaviour::MinMaxIgnoreNan),
            ..target
        },
        arithmetic: Arithmetic {
            library: target.maths_library,
            only_ieee: !target.transcendentals,
            slow_library: has(Behaviour::SlowLibrary),
            fuses: promises_fma && !needs(WorkaroundKind::EmulateMulAdd) || has(Behaviour::Fuses),
            exact_f32: profile.exact_division || has(Behaviour::ExactF32),
            slow_reciprocal: has(Behaviour::SlowReciprocal)
                && profile.features.has(Feature::RoundToEvenF32),
            exact_f64: target.maths_library || has(Behaviour::ExactF64),
            halves: has(Behaviour::ConvertsHalves) && profile.dialect != Dialect::OpenCl,
            has_f64: profile.features.has(Feature::Float64),
        },
        stack_bytes: asking_for(WorkaroundKind::SmallStack)
            .map(|row| row.private_bytes.min(profile.limits.thread_stack_bytes / 2)),
        item_bytes: asking_for(WorkaroundKind::SmallLocals).map(|row| row.private_bytes),
        vectorised: asking_for(WorkaroundKind::EmulateUnvectorised).map(|row| row.log),
        avoid: Avoid {
            conditional_barriers: needs(WorkaroundKind::StraightBarriers),
            integer_reductions: needs(WorkaroundKind::ScanIntegers),
            negative_zero_sums: !has(Behaviour::SumsKeepZeros),
        },
        crashes_on_calls_in_loops: needs(WorkaroundKind::ScalarLoops),
        limits_iterations: needs(WorkaroundKind::GuardLoops),
        max_nesting: needs(WorkaroundKind::ShallowBranches).then_some(MAX_NESTING),
        slow_wide_subgroups: has(Behaviour::SlowWideSubgroups),
        prefers_item_loops: has(Behaviour::PrefersItemLoops),
        weak_loop_vectoriser: has(Behaviour::WeakLoopVectoriser),
        barriers_copy: has(Behaviour::BarriersCopy),
        understates_group_limit: has(Behaviour::UnderstatesGroupLimit),
        free_masks: has(Behaviour::FreeMasks),
        allocates_per_argument: has(Behaviour::AllocatesPerArgument),
        masked_items_pay_for_loops: has(Behaviour::MaskedItemsPayForLoops),
        events_complete_in_order: has(Behaviour::EventsCompleteInOrder),
        workarounds,
    }
}
