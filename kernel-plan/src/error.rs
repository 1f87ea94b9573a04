//! Why a launch cannot be planned. Each error names the cause and the numbers; the runtime adds the
//! kernel's name and the device's.

use lanefold_ir::Location;
use lanefold_ir::emit::EmitError;
use lanefold_passes::launch::Race;

/// Why a launch cannot be planned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum PlanError {
    #[error("the kernel takes ids of rank {kernel}, but the range has rank {range}")]
    Rank { kernel: usize, range: usize },
    #[error("the group {group:?} has rank {}, but the range has rank {rank}", group.len())]
    GroupRank { group: Vec<u64>, rank: usize },
    #[error("the group {group:?} holds no items")]
    EmptyGroup { group: Vec<u64> },
    #[error("the kernel fixes its group size at {kernel:?}, but the launch asks for {range:?}")]
    GroupFixed { kernel: Vec<u64>, range: Vec<u64> },
    #[error("the group {group:?} holds {items} items, but the limit is {limit}")]
    GroupTooLarge {
        group: Vec<u64>,
        items: u64,
        limit: u64,
    },
    #[error(
        "a `Tile` needs full subgroups, so launch with `NdRange::groups` and a group whose size is a \
         multiple of {width}"
    )]
    PartialSubgroups { width: u32 },
    #[error("the product of the extents {extents:?} overflows: the limit is 2^63 - 1 items")]
    TooManyItems { extents: Vec<u64> },
    #[error("{counts:?} groups of {size:?} overflow: the limit is 2^63 - 1 items")]
    GroupsOverflow { counts: Vec<u64>, size: Vec<u64> },
    #[error("the extents {extents:?} need {needed} dispatches, but the limit is {limit}")]
    TooManyDispatches {
        extents: Vec<u64>,
        needed: u64,
        limit: u64,
    },
    #[error("the Direct mapping has 3 dimensions, but the range has rank {rank}")]
    NotDirect { rank: usize },
    #[error(
        "the Folded mapping needs groups one item thick past the 3 fastest dimensions, but the \
         group is {group:?}"
    )]
    NotFolded { group: Vec<u64> },
    #[error("the kernel needs {needed} bytes of shared memory, but the device has {limit}")]
    SharedMemory { needed: u64, limit: u64 },
    #[error(
        "a group of {items} items needs {needed} bytes for its local arrays and for the values \
         that it keeps across barriers, but the driver's stack holds {limit}"
    )]
    Stack { items: u64, needed: u64, limit: u64 },
    #[error("each item needs {needed} bytes for its local arrays, but the driver takes {limit}")]
    Locals { needed: u64, limit: u64 },
    #[error(
        "the kernel nests branches and loops {depth} deep, counting each `else if`, `match` arm and \
         early exit, but the driver takes {limit}"
    )]
    Nesting { depth: usize, limit: usize },
    #[error(
        "{location}: the length of the shared slice `{name}` must be made of constants, \
         specialised values and the group's size"
    )]
    SharedLength { name: String, location: Location },
    #[error(
        "with its calls inlined, the kernel has {count} checks that may fail, but the limit is \
         {limit}: make a loop of what repeats, or bound the indices"
    )]
    Checks { count: usize, limit: usize },
    #[error(
        "the kernel reads {count} numbers from its arguments, but the limit is {limit}: pass a \
         long array in a buffer"
    )]
    Scalars { count: usize, limit: usize },
    #[error(transparent)]
    Race(#[from] Box<Race>),
    /// The device lacks something that the kernel uses.
    #[error(transparent)]
    Emit(#[from] EmitError),
    #[error("{location}: this panic's message shows {count} numbers, but the limit is {limit}")]
    Message {
        location: Location,
        count: usize,
        limit: usize,
    },
    #[error("LANEFOLD_DISABLE names `{name}`, which is no pass: the passes are {known}")]
    UnknownPass { name: String, known: String },
    /// A fault in lanefold itself.
    #[error("internal error in lanefold, in {pass}: {message}")]
    Internal { pass: String, message: String },
    /// The planner tried a plan for a range of arguments, and that needs more than it has. It never
    /// returns this.
    #[error("this plan needs a variant or a number that is not at hand")]
    NotCompiled,
}
