//! What a run found: the kernel's own failures and hazards, and faults that are not the kernel's.

use std::fmt;

use lanefold_ir::{Location, SiteId};

/// What a launch did, apart from writing memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The first failure of each check that failed, in the order met.
    pub failures: Vec<ItemMessage>,
    /// How many items failed a check.
    pub failed_items: u64,
    /// The first race or skipped barrier. The launch still ran to its end.
    pub hazard: Option<Hazard>,
    /// The prints, in the order met.
    pub prints: Vec<ItemMessage>,
    /// How many prints were past the limit.
    pub dropped_prints: u64,
}

/// A failed check or a print. [`Site::render`](lanefold_ir::message::Site::render) gives its words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemMessage {
    /// Its place and text.
    pub site: SiteId,
    /// The bits of its arguments.
    pub args: Vec<u64>,
    /// The global id of its item.
    pub item: Vec<u64>,
}

/// A mistake in a kernel that other devices do not report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Hazard {
    /// Two items access one element, at least one writes, and nothing orders them.
    #[error(
        "data race on `{memory}` at {spot}: {first} and {second}, {}",
        if *same_group {
            "with no barrier between them"
        } else {
            "and they are in different work-groups"
        }
    )]
    Race {
        /// The memory's name.
        memory: String,
        /// Where in it.
        spot: Spot,
        /// The access that the interpreter ran first.
        first: RacingAccess,
        /// The other.
        second: RacingAccess,
        /// Whether one work-group holds both items.
        same_group: bool,
    },
    /// An item that has neither returned nor panicked goes past a work-group barrier.
    #[error(
        "divergent barrier: item {reached:?} waits at the barrier at {location}, which item \
         {skipped:?} of the same work-group skips"
    )]
    SkippedBarrier {
        /// The barrier.
        location: Location,
        /// The global id of an item that reached it.
        reached: Vec<u64>,
        /// The global id of one that did not.
        skipped: Vec<u64>,
    },
}

impl Hazard {
    /// The line of the later access, or of the barrier.
    pub fn location(&self) -> Location {
        match self {
            Self::Race { second, .. } => second.location,
            Self::SkippedBarrier { location, .. } => *location,
        }
    }

    /// The global id of the item that made the later access, or skipped the barrier.
    pub fn item(&self) -> &[u64] {
        match self {
            Self::Race { second, .. } => &second.item,
            Self::SkippedBarrier { skipped, .. } => skipped,
        }
    }
}

/// A place in a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// The offset in a buffer, which holds any types.
    Byte(usize),
    /// The index in shared memory, where nested arrays are flat and each field is apart.
    Element(usize),
}

impl fmt::Display for Spot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte(offset) => write!(out, "byte {offset}"),
            Self::Element(index) => write!(out, "element {index}"),
        }
    }
}

/// One side of a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RacingAccess {
    /// What it does.
    pub kind: AccessKind,
    /// Its line.
    pub location: Location,
    /// The global id of its item.
    pub item: Vec<u64>,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl fmt::Display for RacingAccess {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
            AccessKind::AtomicRead => "atomically reads",
            AccessKind::AtomicWrite => "atomically writes",
        };
        write!(out, "item {:?} {verb} it at {}", self.item, self.location)
    }
}

/// Why a launch could not run to its end. None of these is the kernel author's mistake.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InterpretError {
    /// The launch does not fit the function.
    #[error("cannot interpret this launch: {0}")]
    Launch(String),
    /// The IR did something that it must never do, such as an access out of bounds.
    #[error("fault in lanefold's compiler: at {location}, item {item:?} {what}")]
    Compiler {
        /// What it did.
        what: String,
        /// The line of the instruction.
        location: Location,
        /// The global id of the item.
        item: Vec<u64>,
    },
    /// The launch's iteration limit ran out.
    #[error("the loop at {0} was still running at the limit on iterations")]
    IterationLimit(Location),
}

impl InterpretError {
    pub(crate) fn not_plain() -> Self {
        Self::Launch("its tiles have not been expanded to plain code".to_owned())
    }
}
